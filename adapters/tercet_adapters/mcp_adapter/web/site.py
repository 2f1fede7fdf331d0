"""The adapter's paths, as an ASGI application."""

import contextlib
from collections.abc import Sequence
from typing import Any

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send
from starlette.websockets import WebSocket

from tercet import values
from tercet.errors import TercetError, error
from tercet_adapters.mcp_adapter.adapter import MCPAdapter
from tercet_adapters.mcp_adapter.callers import Callers
from tercet_adapters.mcp_adapter.web.gate import METADATA, Gate, token_of
from tercet_adapters.mcp_adapter.web.sse import Streams
from tercet_adapters.mcp_adapter.web.streamable import Streamable
from tercet_adapters.mcp_adapter.web.websocket import converse


class _Request(Request):
    """Starlette searches the headers at each look, and MCP takes a dozen."""

    headers: Any = None

    def __init__(self, scope: Scope, receive: Receive) -> None:
        super().__init__(scope, receive)
        raw = scope["headers"]
        once = {name.decode("latin-1"): value.decode("latin-1") for name, value in raw}
        self.headers = once if len(once) == len(raw) else Headers(scope=scope)


class Site:
    def __init__(self, adapter: MCPAdapter, callers: Callers, origins: Sequence[str], secret: bytes) -> None:
        """Replicas share the `secret`."""
        self.adapter, self._callers = adapter, callers
        self._gate = Gate(adapter.settings, origins)
        self._streamable, self._streams = Streamable(adapter), Streams(adapter, callers, secret)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "websocket":
            return await self._socket(WebSocket(scope, receive, send))
        request, body = _Request(scope, receive), b""
        try:
            self._gate.check(request)
            body = await self._body(request)
            response = await self._route(request, body, send)
        except ClientDisconnect:
            return None
        except TercetError as cause:
            asked = None
            with contextlib.suppress(TercetError):
                asked = values.decode(body, "message")
            response = self._gate.refusal(request, cause, asked)
        return await response(scope, receive, send) if response else None

    async def aclose(self) -> None:
        self._streams.relay.close()
        await self.adapter.aclose()

    async def _route(self, request: Request, body: bytes, send: Send) -> Response | None:
        path = request.scope["path"].removesuffix("/")
        wanted = "POST" if path in ("/mcp", "/messages") else "GET"
        if request.method != wanted:
            detail = f"This path doesn't take {request.method}"
            raise error("METHOD_NOT_ALLOWED", detail, "method", request.method, f"Use {wanted}.")
        if path.startswith(METADATA):
            return self._gate.metadata(request)
        caller = await self._callers.admit(token := token_of(request))
        if path == "/mcp":
            return await self._streamable.post(request, body, caller, send)
        if path == "/sse":
            await self._streams.open(request, caller, send)
            return None
        await self._streams.post(request.query_params.get("session", ""), token, body)
        return Response(status_code=202)

    async def _socket(self, socket: WebSocket) -> None:
        try:
            self._gate.check(socket)
            await self._callers.admit(token := token_of(socket))
        except TercetError as cause:
            return await socket.send_denial_response(self._gate.refusal(socket, cause))
        return await converse(socket, self.adapter, self._callers, token)

    async def _body(self, request: Request) -> bytes:
        body, limit = b"", self.adapter.settings.limits.body
        async for piece in request.stream():
            if len(body := body + piece) > limit:
                advice = "Upload large data with POST /files, and pass its URI."
                raise error("TOO_LARGE", f"The message is over {limit:,} bytes", "body", None, advice)
        return body
