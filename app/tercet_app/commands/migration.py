"""Report each MCP method's calls, success rate and P95, and whether it is ready to switch to REST."""

import argparse
import asyncio

from rich.table import Table

from tercet.client import Client
from tercet.errors import error
from tercet.settings.loading import load_settings
from tercet_adapters.mcp_adapter.bare import Aliases
from tercet_adapters.mcp_adapter.migration import READY_P95, READY_RATE, Row, report
from tercet_app.commands import terminal
from tercet_app.connection import running_server


def add_arguments(parser: argparse.ArgumentParser) -> None:
    about = "the address of each replica that serves MCP (default: the configured or running server)"
    parser.add_argument("urls", nargs="*", metavar="URL", help=about)
    parser.add_argument("--json", action="store_true", help="print the report as JSON")


def run(args: argparse.Namespace) -> int:
    rows = asyncio.run(_rows(args))
    if args.json:
        terminal.print_value({"methods": rows})
    elif not rows:
        terminal.note("No method has been called through the MCP adapter since the server started.")
    else:
        if not terminal.out.is_terminal:
            terminal.out.width = 1000  # so that each row stays on one line
        terminal.out.print(_table(rows), soft_wrap=False)
        terminal.note(
            f"Counted since the server started. Ready is over {READY_RATE:.1%}, and under {READY_P95 * 1000:g} ms."
        )
    return 0


async def _rows(args: argparse.Namespace) -> list[Row]:
    settings, scrapes = load_settings(args.project), []
    for url in dict.fromkeys(args.urls) or [settings.url or await running_server(args.project)]:
        if not url:
            advice = "Start `tercet serve`, or name the adapter's address."
            raise error(
                "AGENT_UNAVAILABLE", "No server is running, and it keeps the counts", "URL", None, advice
            )
        base = url.rstrip("/").removesuffix("/metrics").removesuffix("/mcp")
        async with Client(base, "none", retry_for=0) as client:  # /metrics needs no token
            scrapes.append(await client.metrics())
    try:
        return report(scrapes, {name: alias.rest for name, alias in Aliases(settings.mcp).items()})
    except ValueError:
        advice = "Name the address of a Tercet server."
        raise error(
            "AGENT_UNAVAILABLE", "What answers at /metrics isn't Tercet", "URL", None, advice
        ) from None


def _table(rows: list[Row]) -> Table:
    table = Table(box=None, pad_edge=False)
    for title in ("method", "calls", "success", "P95", "ready", "REST call"):
        table.add_column(
            title, justify="right" if title in ("calls", "success", "P95") else "left", overflow="fold"
        )
    for row in rows:
        rate = "-" if row.success_rate is None else f"{int(row.success_rate * 10_000) / 100:.2f}%"
        p95 = "-" if row.p95 is None else f"{row.p95 * 1000:,.0f} ms"
        cells = (row.method, f"{row.calls:,}", rate, p95, "yes" if row.ready else "no", row.rest)
        table.add_row(*map(terminal.line, cells))
    return table
