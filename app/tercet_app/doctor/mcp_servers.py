"""Each MCP server, link by link: its config, its command, the handshake and its tool list."""

import contextlib
from pathlib import Path

from msgspec.structs import replace

from tercet.errors import Failure
from tercet.settings import Settings
from tercet.tools.mcp_servers import Server
from tercet.tools.offers import Listing
from tercet_adapters.channels.mcp.link import Link
from tercet_app.doctor.findings import Finding
from tercet_app.plurals import counted


async def check_mcp_server(
    server: Server, folder: Path, settings: Settings, seconds: float
) -> tuple[list[Finding], Listing]:
    hurried = replace(server, startup_timeout=min(server.startup_timeout, seconds))
    link, failure = Link(hurried, folder, settings, lambda: None), None
    async with contextlib.aclosing(link):
        try:
            await link.session()
        except Failure as cause:
            failure = cause.problem
        reached, listing = link.stage, link.listing

    ignored = f"; ignored: {', '.join(server.ignored)}" if server.ignored else ""
    passed = {
        "config": f"{server.transport}, {'trusted' if server.trusted else 'not trusted'}{ignored}",
        "command": "Its program is found" if server.transport == "stdio" else "Its address is well formed",
        "handshake": link.greeting,
        "tools": counted(len(link.offers), "tool"),
    }
    findings: list[Finding] = []
    for stage, detail in passed.items():
        name = f"mcp {server.name}: {'url' if stage == 'command' and server.url else stage}"
        if failure and stage == reached:
            failure = replace(failure, detail=failure.detail.partition("didn't start. ")[2])
            found = Finding.of(name, failure, "Mend the server.")
            if hurried != server and failure.errors and failure.errors[0].field == "startupTimeout":
                found = replace(
                    found, cure="Check that it is an MCP server. If it is only slow, raise --timeout."
                )
            return [*findings, found], listing
        findings.append(Finding(name, "ok", detail))
    return findings, listing
