"""Run a local tool for a server elsewhere, which knows it as `remote`. It needs only a URL and a token."""

import argparse
import asyncio
import logging
from pathlib import Path

from tercet.client.transport import Token
from tercet.errors import error
from tercet_app.commands import amounts, terminal
from tercet_app.servers import choose_server, located


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("tool", metavar="TOOL", help="the name of a cli, python or http tool in this project")
    parser.add_argument("--url", help="the executor's address (default: the setting `url`)")
    about = "a file with the token, read at each request so that it can be renewed (default: TERCET_TOKEN)"
    parser.add_argument("--token-file", type=Path, metavar="FILE", help=about)
    parser.add_argument(
        "--slots", type=amounts.count, metavar="N", help="steps to run at once (default: as an executor)"
    )


def run(args: argparse.Namespace) -> int:
    from tercet_app.work.agent import work

    server = choose_server(args.project, args.url)
    settings = server.settings
    if not server.address:
        raise error(
            "INVALID_PROJECT", "There is no server to work for", "url", None, "Give --url, or TERCET_URL."
        )
    if not (token := _from_file(args.token_file) if args.token_file else server.token):
        advice = (
            f"On the server, run `tercet token --subject NAME --scope work:{args.tool}`. "
            "Put what it prints in TERCET_TOKEN, beside TERCET_URL or --url, or in a --token-file."
        )
        raise error("UNAUTHENTICATED", "There is no token", "token", None, advice)
    logging.basicConfig(format="%(asctime)s %(message)s", handlers=[terminal.LogLines()])
    logging.getLogger("tercet").setLevel(settings.log_level.upper())
    url = asyncio.run(located(server, server.address))
    asyncio.run(work(args.project, settings, args.tool, url, token, args.slots))
    return 0


def _from_file(path: Path) -> Token:
    last = ""

    def read() -> str:
        nonlocal last
        try:
            last = path.read_text("utf-8-sig", "replace").strip() or last  # it is empty while it is rewritten
        except OSError as cause:
            if not last:
                detail = f"The token file can't be read: {cause.strerror}"
                advice = "Check the path and its permissions."
                raise error("UNAUTHENTICATED", detail, "--token-file", str(path), advice) from None
        return last

    return read
