"""Serve the planner, the executor, the evaluator, MCP and the issuer on one port, or only those named."""

import argparse
import asyncio
import contextlib
import os
import socket
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO
from urllib.parse import urlsplit

from tercet.services import OWN_SERVICES, SERVICES
from tercet.settings.loading import load_settings
from tercet.values import encode
from tercet_app.commands import amounts
from tercet_app.connection import SERVER_FILE
from tercet_app.home import private_folder
from tercet_app.locks import try_lock
from tercet_app.role import Role


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--port", type=amounts.between(0, 65535), default=8000, help="0 takes a free one (default: 8000)"
    )
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: loopback)")
    parser.add_argument(
        "--workers", type=amounts.count, default=1, metavar="N", help="processes to run (default: 1)"
    )
    parser.add_argument(
        "--service", action="append", choices=OWN_SERVICES, help="serve only this one; repeats"
    )
    parser.add_argument(
        "--tools",
        action="append",
        metavar="GLOB",
        help="run only these tools, or with '!GLOB' all but these; repeats",
    )
    parser.add_argument(
        "--wait",
        action=argparse.BooleanOptionalAction,
        default="KUBERNETES_SERVICE_HOST" in os.environ,
        help="if the broker is down at the start, wait for it, not ready (the default under Kubernetes)",
    )


def run(args: argparse.Namespace) -> int:
    from tercet_app.http_server import listen
    from tercet_app.stack import broker
    from tercet_app.workers import run_workers

    folder, settings = args.project, load_settings(args.project)
    agents = frozenset(args.service or SERVICES)
    listeners = listen(args.host, args.port, args.workers)
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(args.host, args.host)
    url = f"http://{f'[{host}]' if ':' in host else host}:{listeners[0].getsockname()[1]}"

    with contextlib.ExitStack() as stack:
        role = Role(folder, settings, "", agents, tuple(args.tools or ["*"]), args.workers)
        redis = stack.enter_context(broker(folder, settings)) if role.needs_broker else None

        def ready() -> None:
            if agents >= frozenset(SERVICES):
                stack.enter_context(_announced(folder, url))
            served = [name for name in SERVICES if name in agents] + ["issuer"] * role.serves_issuer
            lines = [f"Tercet serves the {', '.join(served or ['MCP adapter'])} at {url}"]
            if redis:
                lines.append(f"Watch its {settings.engine.title()} with: {redis.cli or _cli_line(redis.url)}")
            lines += [f"MCP clients connect to {url}/mcp"] * role.serves_mcp
            print("\n".join(lines) + "\n", end="", flush=True)

        role = replace(role, redis_url=redis.url) if redis else role
        if not (redis and args.wait) or _waited(role, listeners):
            run_workers(role, listeners, ready)
    return 0


def _waited(role: Role, listeners: list[socket.socket]) -> bool:
    from tercet_app.observing import set_up_log
    from tercet_app.waiting import broker_answered

    set_up_log(role.settings)
    return asyncio.run(broker_answered(role, listeners))


def _cli_line(url: str) -> str:
    """Without the password."""
    parts = urlsplit(url)
    if parts.scheme == "unix":
        return f"redis-cli -s {parts.path}"
    line = f"redis-cli -u {parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
    return f"{line} --askpass" if parts.password else line


@contextlib.contextmanager
def _announced(folder: Path, url: str) -> Iterator[None]:
    """Tell the project's other commands where the server is, unless another server already does."""
    private_folder(folder)
    with (folder / SERVER_FILE).open("ab") as file:
        if try_lock(file) or _after_a_moment(file):
            file.truncate(0)
            file.write(encode({"format": 1, "url": url, "pid": os.getpid()}))
            file.flush()
        yield


def _after_a_moment(file: IO[bytes]) -> bool:
    """A command that looks for a server holds the lock briefly."""
    time.sleep(0.05)
    return try_lock(file)
