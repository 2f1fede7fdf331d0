"""`POST /mcp`. A session's id holds all that must be known of it, so any replica can answer."""

import asyncio
import secrets
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Send

from tercet.values import encode
from tercet_adapters.mcp_adapter.adapter import MCPAdapter
from tercet_adapters.mcp_adapter.callers import Caller
from tercet_adapters.mcp_adapter.conversation import HANDSHAKES, LOUD, Conversation
from tercet_adapters.mcp_adapter.web.gate import json_response
from tercet_adapters.server_events import Events, hung_up

WATCH_AFTER = 0.1  # most calls are over before it is worth watching their connection
MOST_QUIET = 10_000


class Streamable:
    def __init__(self, adapter: MCPAdapter) -> None:
        self._adapter = adapter
        self._quiet: dict[str, None] = {}  # the sessions that asked this process for no logs

    async def post(self, request: Request, body: bytes, caller: Caller, send: Send) -> Response | None:
        """None if the answer went as a stream of events. Raises if an agent refuses the token."""
        headers, events = request.headers, Events(send)
        session = headers.get("mcp-session-id", "")[:100] or None
        agreed = agreed if (agreed := (session or "").partition(".")[0]) in HANDSHAKES else None
        streams = "text/event-stream" in headers.get("accept", "")

        async def notify(message: Any) -> None:
            await events.event(encode(message))

        version = headers.get("mcp-protocol-version") or agreed
        talk = Conversation(self._adapter, notify if streams else None, version, session, headers)
        talk.level = level = "error" if session in self._quiet else "info"
        reply = await self._watched(talk, body, caller, request, events if streams and version else None)
        if session and talk.level != level:  # or a slow call would undo a level that was set meanwhile
            self._remember(session, talk.level)
        if events.begun:
            if reply:
                await notify(reply)
            await events.end()
            return None
        if talk.refusal and not isinstance(reply, list):
            raise talk.refusal
        if reply is None:
            return Response(status_code=202)
        greeted = {"Mcp-Session-Id": f"{talk.version}.{secrets.token_hex(16)}"} if talk.greeted else None
        return json_response(reply, talk.status, greeted)

    async def _watched(
        self, talk: Conversation, body: bytes, caller: Caller, request: Request, events: Events | None
    ) -> Any:
        watchers: list[asyncio.Task[None]] = []

        async def on_hang_up() -> None:
            await hung_up(request.receive)
            for call in list(talk.calls):
                call.deserted = True
                if talk.modern:  # from 2026-07-28 on, that is how a client cancels
                    self._adapter.spawn(call.withdraw())

        def watch() -> None:
            watchers.append(asyncio.create_task(on_hang_up()))
            if events:
                watchers.append(asyncio.create_task(events.keep_alive()))

        timer = asyncio.get_running_loop().call_later(WATCH_AFTER, watch)
        try:
            return await talk.answer(body, caller)
        finally:
            timer.cancel()
            for watcher in watchers:
                watcher.cancel()

    def _remember(self, session: str, level: str) -> None:
        self._quiet.pop(session, None)
        if level not in LOUD:
            self._quiet[session] = None
        if len(self._quiet) > MOST_QUIET:
            del self._quiet[next(iter(self._quiet))]
