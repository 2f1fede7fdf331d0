"""Puts the MCP adapter in front of a process's REST application, and builds it when it is first asked for."""

import asyncio
import contextlib
import secrets
from collections.abc import AsyncIterator, Awaitable
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from starlette.types import ASGIApp, Receive, Scope, Send

from tercet.errors import Failure, error
from tercet.services import SERVICES
from tercet.settings.auth import Client
from tercet.tokens import Verifier
from tercet.tokens.reading import refusal
from tercet_adapters.credentials.sources import Logins
from tercet_agents.rest.cors import admitting_pages, origin_of
from tercet_app.issuer.grants import Caller, Denied, Issuer
from tercet_app.role import Role

if TYPE_CHECKING:
    from tercet.client.transport import Wire
    from tercet_adapters.mcp_adapter.web import Site

_METADATA = "/.well-known/oauth-protected-resource"
PATHS = frozenset(
    {"/mcp", "/mcp/", "/sse", "/sse/", "/messages", _METADATA, f"{_METADATA}/mcp", f"{_METADATA}/sse"}
)
# Beside the signing key, the adapter is a client of the issuer that needs no secret.
_BUILT_IN = Caller("mcp", Client([], [*SERVICES], grants=("token_exchange",)), 0)


class Beside(NamedTuple):
    """What a process that has a broker lends its adapter."""

    verifier: Verifier
    issuer: Issuer | None


class Door:
    def __init__(self, role: Role, app: ASGIApp, beside: Beside | None) -> None:
        self._role, self._app, self._beside = role, app, beside
        self._opening: asyncio.Future[ASGIApp] | None = None
        self._site: Site | None = None
        self.exits = contextlib.AsyncExitStack()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"] not in PATHS:
            return await self._app(scope, receive, send)
        return await (await self.open())(scope, receive, send)

    def open(self) -> Awaitable[ASGIApp]:
        self._opening = self._opening or asyncio.ensure_future(self._build())
        return self._opening if self._opening.done() else asyncio.shield(self._opening)

    async def warm(self) -> None:
        await self.open()
        assert self._site
        await self._site.adapter.protocol()

    def close(self) -> None:
        if self._site:
            self._site.adapter.closing.set()

    async def _build(self) -> ASGIApp:
        await asyncio.to_thread(import_module, "tercet_adapters.mcp_adapter.web")
        from tercet_adapters.discovery import Discovering
        from tercet_adapters.mcp_adapter import MCPAdapter, callers, wires
        from tercet_adapters.mcp_adapter.web import Site

        role, settings, beside = self._role, self._role.settings, self._beside
        network = await self.exits.enter_async_context(Discovering(settings))
        reach: dict[str, Wire] = {
            name: wires.networked(network, address) if address else wires.in_process(self._app)
            for name, address in _addresses(role).items()
        }
        wire, logins = wires.by_host(reach), Logins(role.folder, settings.auth)
        secret, exchange = secrets.token_bytes(), callers.at_issuer(wire, logins)
        if beside and beside.issuer:
            secret, exchange = beside.issuer.keyring.path.read_bytes(), partial(_exchange, beside.issuer)
        else:
            with contextlib.suppress(Failure):  # each exchange then says what is wrong
                secret = logins.of("mcp")[1].encode()
        vet = partial(beside.verifier.admit, services=frozenset({"mcp"})) if beside else None
        origins = [origin_of(text) for text in settings.cors_origins]
        self._site = Site(MCPAdapter(settings), callers.Callers(exchange, wire, vet), origins, secret)
        self.exits.push_async_callback(self._site.aclose)
        if not origins:
            return self._site
        return admitting_pages(self._site, origins, {"GET", "POST", "DELETE"})


@contextlib.asynccontextmanager
async def door(role: Role, app: ASGIApp, beside: Beside | None) -> AsyncIterator[Door]:
    """Settings that are wrong stop the start, and not the first call."""
    front = Door(role, app, beside)
    _addresses(role)
    if not (beside and beside.issuer) and "mcp" in role.agents:
        _require_login(role)
    async with front.exits:
        if role.settings.mcp.methods:
            await front.open()
        yield front


def _addresses(role: Role) -> dict[str, str | None]:
    """None for what is in this process."""
    settings = role.settings
    found = {"issuer": settings.auth.issuer}
    for agent, address in (("planner", settings.mcp.planner), ("executor", settings.mcp.executor)):
        found[agent] = None if agent in role.agents else address or settings.url
        if agent not in role.agents and not found[agent]:
            detail, advice = (
                f"The MCP adapter doesn't know where the {agent} is",
                "Set it to the agent's address.",
            )
            raise error("INVALID_PROJECT", detail, f"mcp.{agent}", None, advice)
    return found


def _require_login(role: Role) -> None:
    if not role.settings.auth.issuer:
        detail = "The MCP adapter has no issuer to exchange its callers' tokens at"
        raise error("INVALID_PROJECT", detail, "auth.issuer", None, "Set it to the issuer's address.")
    try:
        Logins(role.folder, role.settings.auth).of("mcp")
    except Failure as cause:
        advice = "Make one with `tercet secret mcp`, for a client that has the grant token_exchange."
        raise error("INVALID_PROJECT", cause.problem.detail, "auth.logins.mcp", None, advice) from None


async def _exchange(issuer: Issuer, form: dict[str, str]) -> tuple[str, float]:
    try:
        granted = await issuer.grant(_BUILT_IN, form, issuer.public_url or "")
    except Denied as denied:
        raise refusal(denied.detail) from None
    return granted.access_token, granted.expires_in
