"""uvicorn's HTTP, with Tercet's errors and one packet an answer."""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from tercet.errors import error
from tercet_agents.rest.responses import refusal


class _Joining:
    """uvicorn writes an answer's head and its body apart. A head that gives the body's length waits for it."""

    __slots__ = ("_head", "_transport", "is_closing")

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport, self.is_closing = transport, transport.is_closing
        self._head: bytes | None = None  # empty once it is sent

    def write(self, data: bytes) -> None:
        if self._head is None and b"\r\ncontent-length: " in data:
            self._head = data
        else:
            data, self._head = (self._head or b"") + data, b""
            self._transport.write(data)

    def close(self) -> None:
        if self._head and not self.is_closing():
            self.write(b"")
        self._transport.close()


class Protocol(HttpToolsProtocol):
    def on_headers_complete(self) -> None:
        before = self.cycle
        super().on_headers_complete()
        if self.cycle is not before and self.scope["method"] != "HEAD":
            self.cycle.transport = _Joining(self.transport)  # type: ignore[assignment]

    def send_400_response(self, msg: str) -> None:
        """Even what isn't HTTP gets an error in Tercet's shape."""
        response = refusal(error("MALFORMED_REQUEST", msg), {"Connection": "close"})
        headers = b"".join(b"%s: %s\r\n" % header for header in response.raw_headers)
        self.transport.write(b"HTTP/1.1 400 Bad Request\r\n%s\r\n%s" % (headers, bytes(response.body)))
        self.transport.close()
