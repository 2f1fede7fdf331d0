"""A response that is a stream of server-sent events."""

import asyncio

from starlette.types import Receive, Send

PING = 15  # seconds, so that proxies keep the connection
_HEADERS = [
    (b"content-type", b"text/event-stream"),
    (b"cache-control", b"no-store"),
    (b"x-accel-buffering", b"no"),
]


class Events:
    """It begins with its first write."""

    def __init__(self, send: Send) -> None:
        self._send, self.begun, self._ended = send, False, False

    async def begin(self) -> None:
        await self._write(b"")

    async def event(self, data: bytes, name: bytes = b"message", id: bytes = b"") -> None:
        await self._write(b"%sevent: %s\ndata: %s\n\n" % (id and b"id: %s\n" % id, name, data))

    async def keep_alive(self) -> None:
        while True:
            await asyncio.sleep(PING)
            await self._write(b": ping\n\n")

    async def end(self) -> None:
        await self._write(b"", more=False)

    async def _write(self, body: bytes, more: bool = True) -> None:
        if self._ended:
            return
        begun, self.begun, self._ended = self.begun, True, not more
        if not begun:
            await self._send({"type": "http.response.start", "status": 200, "headers": _HEADERS})
        await self._send({"type": "http.response.body", "body": body, "more_body": more})


async def hung_up(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
