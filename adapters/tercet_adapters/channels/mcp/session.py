"""One connection to a server, on the SDK: the handshake, the tool list and calls. It raises only Failure."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Mapping
from importlib.metadata import version
from typing import Any

from mcp import ClientSession, MCPError, types
from mcp.client.subscriptions import listen
from mcp.shared.exceptions import ConnectionClosedError
from mcp.shared.jsonrpc_dispatcher import JSONRPCDispatcher

from tercet.errors import Failure, Kind, bad_output
from tercet.logs import StepLog
from tercet.tools.mcp_servers import Server
from tercet.tools.offers import Offer
from tercet.values import as_text
from tercet_adapters.channels.mcp import stdio, web
from tercet_adapters.channels.mcp.launch import Launch
from tercet_adapters.channels.mcp.noise import Noise
from tercet_adapters.channels.mcp.results import too_large
from tercet_adapters.channels.quoting import line

MOST_TOOLS = 10_000
_CLIENT = types.Implementation(name="tercet", version=version("tercet"))

# What they would log is told in the step's error, and theirs would show whole messages and addresses.
for _name in ("mcp.client", "client", "httpx2", "httpcore2"):
    logging.getLogger(_name).setLevel(logging.CRITICAL)


class _Dispatcher(JSONRPCDispatcher[Any]):
    """Keeps the tool list as it came, since the SDK refuses the whole of it for one bad tool."""

    owner: "Session"
    page: dict[str, Any]

    async def send_raw_request(
        self, method: str, params: Mapping[str, Any] | None, *more: Any, **keys: Any
    ) -> dict[str, Any]:
        result = await super().send_raw_request(method, params, *more, **keys)
        if method == "tools/list":
            self.page = result
        return result

    async def run(self, *arguments: Any, **keys: Any) -> None:
        try:
            await super().run(*arguments, **keys)
        finally:
            self.owner.lose()


class Session:
    _sdk: ClientSession
    _dispatcher: _Dispatcher

    def __init__(self, server: Server, launch: Launch, largest: int) -> None:
        self.server, self.launch, self._largest = server, launch, largest
        self.noise = Noise(server.name, launch.redactor)
        self.stirred = asyncio.Event()  # it is lost, or its tool list is in doubt
        self.closed = asyncio.Event()
        self.lost = False
        self.exit_code: int | None = None

    def lose(self) -> None:
        self.lost = True
        self.stirred.set()

    @contextlib.asynccontextmanager
    async def opened(self) -> AsyncIterator[None]:
        if self.server.transport == "stdio":
            transport = stdio.spawned(self.launch, self.noise, self._largest, self._exited)
        else:
            transport = web.connected(self.server.transport, self.launch, self._largest)
        try:
            async with transport as streams:
                self._dispatcher = _Dispatcher(*streams)
                self._dispatcher.owner = self
                self._sdk = ClientSession(
                    dispatcher=self._dispatcher,
                    client_info=_CLIENT,
                    message_handler=self._notified,
                    validate_tool_results=False,
                )
                async with self._sdk:
                    yield
        except Exception as cause:
            raise self._failure(cause) from None
        finally:
            self.lose()
            self.closed.set()

    async def greet(self) -> str:
        """Says who answered. `initialize` goes first, as some older servers die of a method that they don't know."""
        try:
            await self._sdk.initialize()
        except (MCPError, web.Refused) as cause:
            if self.lost or (isinstance(cause, web.Refused) and cause.failure.kind != "invalid"):
                raise
            try:
                await self._sdk.discover()
            except (MCPError, web.Refused, ValueError):
                raise cause from None
        info = self._sdk.server_info
        who = line(f"{info.name} {info.version}", self.launch.redactor) if info else "a server"
        return f"{who}, on revision {self._sdk.protocol_version}"

    async def offers(self) -> list[Offer]:
        listed: list[Any] = []
        cursors: list[str | None] = [None]
        while True:
            try:
                params = types.PaginatedRequestParams(cursor=cursors[-1]) if cursors[-1] else None
                with contextlib.suppress(ValueError):
                    self._dispatcher.page = {}
                    await self._sdk.list_tools(params=params)
            except (MCPError, web.Refused) as cause:
                if isinstance(cause, MCPError) and cause.code == types.METHOD_NOT_FOUND:
                    return []  # it has only resources or prompts
                raise self._failure(cause) from None
            if not isinstance(tools := self._dispatcher.page.get("tools"), list):
                raise bad_output("Its answer to tools/list has no list of tools")
            listed += tools
            if len(listed) > MOST_TOOLS:
                raise bad_output(f"It lists more than {MOST_TOOLS:,} tools")
            cursor = self._dispatcher.page.get("nextCursor")
            if not cursor or not isinstance(cursor, str) or cursor in cursors:
                return await asyncio.to_thread(self._offers, listed)
            cursors.append(cursor)

    def _offers(self, listed: list[Any]) -> list[Offer]:
        named = (tool for tool in listed if isinstance(tool, dict) and isinstance(tool.get("name"), str))
        return [Offer.of(self.launch.redactor.value(tool) | {"name": tool["name"]}) for tool in named]

    async def subscribe(self) -> None:
        """From revision 2026-07-28 on, a server tells of changes only when asked to."""
        with contextlib.suppress(Exception):  # the list is also read now and then
            async with listen(self._sdk, tools_list_changed=True) as changes:
                async for _ in changes:
                    self.stirred.set()

    async def call(self, name: str, arguments: dict[str, Any], key: str, log: StepLog) -> dict[str, Any]:
        """If it is cancelled, the SDK tells the server."""

        async def progressed(progress: float, total: float | None, message: str | None) -> None:
            done = f"{progress:g}/{total:g}" if total else f"{progress:g}"
            log.write(f"progress {done} {line(message or '', self.launch.redactor)}".rstrip() + "\n")

        try:
            meta: Any = {"tercet/idempotencyKey": key}
            result = await self._sdk.call_tool(name, arguments, progress_callback=progressed, meta=meta)
        except Exception as cause:
            raise self._failure(cause) from None
        return result.model_dump(by_alias=True, mode="json", exclude_none=True)

    def _exited(self, code: int) -> None:
        self.exit_code = code

    async def _notified(self, message: Any) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self.stirred.set()
        elif isinstance(message, types.LoggingMessageNotification):
            self.noise.hear(f"{message.params.level}: {as_text(message.params.data)}")

    def _failure(self, cause: BaseException) -> Failure:
        while isinstance(cause, BaseExceptionGroup):
            cause = cause.exceptions[0]
        if isinstance(cause, Failure):
            return cause
        if isinstance(cause, web.Refused):
            if cause.session_lost:
                self.lose()
                return Failure("unreachable", cause.failure.problem.detail, may_have_acted=False)
            return cause.failure
        said = line(str(cause) or type(cause).__name__, self.launch.redactor)
        if isinstance(cause, ConnectionClosedError):
            if self.server.transport != "http":
                self.lose()
            return Failure("cut", "The connection closed before it answered", may_have_acted=True)
        if not isinstance(cause, MCPError):
            return bad_output(f"Its answer can't be used: {said}")
        if cause.code == stdio.TOO_LARGE or (said.startswith("SSE stream failed") and "exceed" in said):
            return too_large(self._largest)
        kind: Kind = "invalid" if cause.code == types.INVALID_PARAMS else "broken"
        return Failure(kind, f"It answered with error {cause.code}: {said}", may_have_acted=True)
