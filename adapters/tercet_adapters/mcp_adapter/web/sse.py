"""The transport of 2024-11-05: answers come on the stream from `GET /sse`, and requests go to `/messages`."""

import asyncio
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.types import Send

from tercet.errors import error
from tercet_adapters.mcp_adapter.adapter import MCPAdapter
from tercet_adapters.mcp_adapter.callers import Caller, Callers
from tercet_adapters.mcp_adapter.line import Line
from tercet_adapters.mcp_adapter.web.relay import Relay
from tercet_adapters.server_events import Events, hung_up


class Streams:
    def __init__(self, adapter: MCPAdapter, callers: Callers, secret: bytes) -> None:
        self._adapter, self._callers = adapter, callers
        self._lines: dict[str, tuple[str | None, Line]] = {}  # by session, with its owner
        self.relay = Relay(secret, adapter.settings, self._deliver)

    async def open(self, request: Request, caller: Caller, send: Send) -> None:
        events, session = Events(send), await self.relay.new_session(request.scope["server"][0])
        line = Line(self._adapter, events.event)
        self._lines[session] = caller.owner, line

        async def closed() -> None:
            await self._adapter.closing.wait()
            await line.finish()

        # A client that could send no header for the stream can't for its messages.
        token = {"token": given} if (given := request.query_params.get("token")) else {}
        ends = [asyncio.create_task(end) for end in (hung_up(request.receive), closed(), events.keep_alive())]
        try:
            # Relative, so that it holds behind a proxy that adds a prefix.
            await events.event(f"messages?{urlencode({'session': session, **token})}".encode(), b"endpoint")
            await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
            await events.end()
        finally:
            del self._lines[session]
            line.drop()
            for end in ends:
                end.cancel()

    async def post(self, session: str, token: str, body: bytes) -> None:
        take = self._deliver if session in self._lines else self.relay.forward
        if not await take(session, token, body):
            raise error("NOT_FOUND", "There is no such session", "session", None, "Open GET /sse again.")

    async def _deliver(self, session: str, token: str, body: bytes) -> bool:
        caller = await self._callers.admit(token)
        owner, line = self._lines.get(session, (None, None))
        if not line or owner != caller.owner:
            return False
        await line.take(body, caller)
        return True
