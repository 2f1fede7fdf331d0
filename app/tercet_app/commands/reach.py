"""What every command that talks to a server shares: its options, and a client for as long as it runs."""

import argparse
import asyncio
import logging
import shlex
import signal
from collections.abc import Awaitable, Callable
from pathlib import Path

from tercet.client import Client
from tercet.errors import TercetError, error
from tercet_app.commands import terminal
from tercet_app.commands.main import INTERRUPTED
from tercet_app.connection import connect
from tercet_app.servers import is_project

Act = Callable[[Client, argparse.Namespace], Awaitable[int]]


def add_arguments(parser: argparse.ArgumentParser, json: str = "print JSON") -> None:
    parser.add_argument("--json", action="store_true", help=json)
    add_server(parser)


def add_server(parser: argparse.ArgumentParser) -> None:
    where = parser.add_argument_group("which server")
    where.add_argument("--url", help="the server's address (default: $TERCET_URL, or the project's own)")
    where.add_argument(
        "--profile", metavar="NAME", help="a server, a token and default inputs from your config"
    )
    parser.set_defaults(server=None)  # main fills it in


def run(args: argparse.Namespace, act: Act, *, anywhere: bool = False) -> int:
    """Only a command that makes sense `anywhere` starts a stack in a folder that is no project."""
    if not (anywhere or args.server.address or is_project(args.project)):
        advice = "Go to a project's folder, start one with `tercet init`, or name a server with --url."
        raise error("INVALID_PROJECT", "There is no project here", "project", str(args.project), advice)

    async def connected() -> int:
        if command := asyncio.current_task():
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, command.cancel)
        async with connect(args.server) as client:
            try:
                return await act(client, args)
            except TercetError as cause:
                from tercet_app.commands.advice import advised

                raise await advised(cause, client, args) from None

    logging.basicConfig(format="%(message)s", handlers=[terminal.LogLines(logging.WARNING)])
    try:
        return asyncio.run(connected())
    except asyncio.CancelledError:
        return INTERRUPTED


def command(args: argparse.Namespace, *words: str) -> str:
    """A line to type next, which reaches the same server."""
    project = None if args.project == Path.cwd() else args.project
    options = {"--project": project, "--url": args.url, "--profile": args.profile}
    return shlex.join(["tercet", *words, *(f"{name}={value}" for name, value in options.items() if value)])
