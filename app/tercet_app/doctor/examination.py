"""Runs every check at once, and reports them in the order in which they depend on each other."""

import asyncio
from pathlib import Path

from tercet.errors import TercetError
from tercet.project import Project
from tercet.settings import Settings
from tercet.settings.loading import load_settings
from tercet.tasks import Breaker
from tercet.tools.listed import Listed
from tercet.tools.mcp_servers import Server, read_servers
from tercet.tools.offers import Listing, named, server_of, unusable
from tercet_app.doctor import ground
from tercet_app.doctor.findings import Finding, Status, tried
from tercet_app.doctor.mcp_servers import check_mcp_server
from tercet_app.doctor.tools import check_tools
from tercet_app.plurals import counted

_MEND = "Correct that file."


async def examine(folder: Path, seconds: float) -> list[Finding]:
    try:
        settings = load_settings(folder)
        ground.vet_settings(folder, settings)
    except TercetError as cause:
        return [Finding.of("settings", cause.problem, _MEND)]
    project, servers, loaded = _load(folder, settings)
    breakers: list[Breaker] = []
    below, models, tools, examined = await asyncio.gather(
        _ground(folder, settings, project, seconds, breakers),
        _models(settings, seconds),
        check_tools(project, seconds) if project else asyncio.sleep(0, list[Finding]()),
        asyncio.gather(*(check_mcp_server(server, folder, settings, seconds) for server in servers.values())),
    )
    found = [Finding("settings", "ok", "They are valid"), *below, loaded, *tools]
    found += [finding for findings, _ in examined for finding in findings]
    if project:
        listings = {name: listing for name, (_, listing) in zip(servers, examined, strict=True)}
        project = project.offered(listings)
        found += [*_mcp_tools(project, listings), *_playbooks(project)]
    return [*found, *models, *(_breaker(each) for each in breakers if each.state in ("open", "paused"))]


def _load(folder: Path, settings: Settings) -> tuple[Project | None, dict[str, Server], Finding]:
    servers: dict[str, Server] = {}
    try:
        servers = read_servers(folder)
        apart = settings.discovery.executors and not (servers or (folder / "tools").is_dir())
        project = Project(folder, settings, Listed({}, "it is not read here") if apart else None)
    except TercetError as cause:
        return None, servers, Finding.of("project", cause.problem, _MEND)
    manifests = {name for name, tool in project.tools.items() if tool.channel not in ("builtin", "model")}
    counts = {
        "tool": manifests | set(project.wrapped()),
        "playbook": project.shelf.books,
        "MCP server": servers,
    }
    detail = ", ".join(counted(len(each), noun) for noun, each in counts.items())
    if not any(counts.values()):
        return (
            project,
            servers,
            Finding("project", "warning", detail, "Run `tercet init`, or name a --project."),
        )
    return project, servers, Finding("project", "ok", detail)


async def _ground(
    folder: Path, settings: Settings, project: Project | None, seconds: float, breakers: list[Breaker]
) -> list[Finding]:
    commands = [tool.manifest.cli for tool in project.tools.values()] if project else []
    needed: Status = "failed" if any(cli and not cli.sandbox for cli in commands) else "warning"

    async def store_and_broker() -> list[Finding]:
        store = await tried("store", ground.check_store(folder, settings), seconds, "Correct 'store'.")
        if store.status != "ok":
            return [store, Finding(settings.engine, "skipped", "It needs the store")]
        check = ground.check_broker(folder, settings, breakers)
        return [store, await tried(settings.engine, check, seconds, "Start it, or correct its address.")]

    cure = "Install bubblewrap, or use a kernel with Landlock."
    checks = [tried("sandbox", ground.check_sandbox(settings), seconds, cure, needed)]
    if settings.roots:
        checks.append(
            tried("roots", ground.check_roots(folder, settings), seconds, "Make it, or correct 'roots'.")
        )
    if settings.url:
        checks.append(tried("server", ground.check_server(folder), seconds, "Start it, or correct 'url'."))
    first, rest = await asyncio.gather(store_and_broker(), asyncio.gather(*checks))
    return [*first, *rest]


async def _models(settings: Settings, seconds: float) -> list[Finding]:
    checks = [
        tried(
            link,
            ground.check_model(settings, endpoint),
            seconds,
            f"Check '{link}': its url, name and api_key.",
        )
        for link, endpoint in zip(("model", "model.fallback"), settings.model.endpoints, strict=False)
    ]
    return await asyncio.gather(*checks) or [
        Finding("model", "skipped", "None is set, so only playbooks plan")
    ]


def _mcp_tools(project: Project, listings: dict[str, Listing]) -> list[Finding]:
    """Each wrapper, and each listed tool that can't be used."""
    offers = {name: named(project.servers[name], each.offers or []) for name, each in listings.items()}
    found, wrapped = [], project.wrapped()
    for name, wanted in wrapped.items():
        link, server = f"tool {name}", str(server_of(wanted, offers))
        if listings[server].offers is None:
            found.append(Finding(link, "skipped", f"It needs the MCP server '{server}'"))
        elif reason := unusable(wanted, offers[server]):
            found.append(
                Finding(link, "failed", reason, "Correct 'mcp.tool' in its manifest, or mend the server.")
            )
        else:
            found.append(Finding(link, "ok", f"It wraps {wanted}"))
    for listed in offers.values():
        for name in sorted(listed.keys() - wrapped.values()):
            if reason := unusable(name, listed):
                found.append(
                    Finding(f"tool {name}", "warning", reason, "Mend it, or name it in 'excludeTools'.")
                )
            elif (
                name not in project.tools
                or project.tools[name].manifest.wraps != name
                or (project.tools[name].channel != "mcp")
            ):
                cure = "Rename the server, or wrap its tool under another name."
                found.append(
                    Finding(f"tool {name}", "warning", "Another tool of this name hides the server's", cure)
                )
    return found


def _playbooks(project: Project) -> list[Finding]:
    misfits, found = dict(project.misfits()), []
    for name, book in project.shelf.books.items():
        link = f"playbook {name}"
        try:
            for step in book.playbook.steps:
                project.tools.get(step.tool)
        except TercetError:
            found.append(Finding(link, "skipped", "Some of its tools aren't known here"))
        else:
            fits = Finding(link, "ok", "It suits its tools")
            found.append(Finding.of(link, misfits[name], _MEND) if name in misfits else fits)
    return found


def _breaker(breaker: Breaker) -> Finding:
    cure = f"Once the cause is mended, run `tercet breaker reset {breaker.name}`."
    return Finding(f"breaker {breaker.name}", "warning", f"It is {breaker.state}", cure)
