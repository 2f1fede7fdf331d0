"""The channels of one executor."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator
from urllib.parse import parse_qs, urlsplit

from tercet.channels import Channel
from tercet.credentials import Credentials
from tercet.errors import nearest
from tercet.files import Files
from tercet.models import Model
from tercet.project import Project
from tercet.secrets import SecretSource
from tercet.settings import Settings
from tercet.tools.mcp_servers import Server
from tercet.tools.offers import server_of
from tercet.tools.selection import Selection
from tercet_adapters.channels.builtin import BuiltinChannel
from tercet_adapters.channels.cli import CliChannel
from tercet_adapters.channels.entrusted import Entrusted
from tercet_adapters.channels.http import HttpChannel
from tercet_adapters.channels.mcp.channel import McpChannel
from tercet_adapters.channels.model import ModelChannel
from tercet_adapters.channels.python import PythonChannel
from tercet_app.projects import Projects
from tercet_app.role import Role

log = logging.getLogger("tercet.project")


@contextlib.asynccontextmanager
async def open_channels(
    role: Role,
    files: Files,
    credentials: Credentials | None,
    projects: Projects | None = None,
    model: Model | None = None,
) -> AsyncIterator[dict[str, Channel]]:
    folder, settings = role.folder, role.settings
    secrets, http = SecretSource(folder, settings), HttpChannel(settings)
    cli = CliChannel(settings, folder, files, open_broker=broker_is_open(settings, role.redis_url))

    def relist() -> None:
        if projects:
            projects.listings.set_own(mcp.listings())
            asyncio.get_running_loop().call_soon(projects.reoffer)  # not from within a follower

    mcp = McpChannel(settings, folder, files, relist)
    channels: dict[str, Channel] = {
        "builtin": BuiltinChannel(files, settings.limits),
        "http": Entrusted(http, secrets, credentials),
        "mcp": Entrusted(mcp, secrets, credentials),
        "python": PythonChannel(folder, files, settings.grace),
        "cli": Entrusted(cli, secrets, credentials),
    }
    if model:
        channels["model"] = ModelChannel(model)

    served = Selection(role.tools)

    def probe(project: Project) -> None:
        for tool in project.tools.values():
            if tool.channel == "http" and tool.name in served:
                http.problem(tool)

    async with contextlib.AsyncExitStack() as stack:
        for channel in channels.values():
            stack.push_async_callback(channel.aclose)
        if projects and "executor" in role.agents:
            known = projects.current.tools
            for glob in () if projects.current.servers else served.unmatched(known):
                log.warning("--tools %r matches no tool. %s", glob, nearest(glob, known))
            projects.follow(probe)
            projects.follow(lambda project: mcp.serve(_servers(project, served)))
        yield channels


def _servers(project: Project, served: Selection) -> dict[str, Server]:
    """Those that may have a tool for this executor."""
    wrapped = {server_of(tool, project.servers) for name, tool in project.wrapped().items() if name in served}
    return {
        name: server
        for name, server in project.servers.items()
        if name in wrapped or served.may_have(f"{name}.")
    }


def broker_is_open(settings: Settings, redis_url: str) -> bool:
    return is_open(redis_url) if settings.engine == "redis" else not settings.temporal.api_key


def is_open(redis_url: str) -> bool:
    """Whether anything with a network can use that Redis."""
    url = urlsplit(redis_url)
    return url.scheme.startswith("redis") and not (url.password or "password" in parse_qs(url.query))
