"""How the adapter's requests reach the agents: inside this process, or over the network."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from urllib.parse import unquote, urlencode

import httpx
from starlette.types import ASGIApp, Message, Send

from tercet.client.transport import Outgoing, Wire


def by_host(wires: Mapping[str, Wire]) -> Wire:
    """The adapter's clients address `http://planner` and `http://executor`."""
    return lambda request: wires[request.url.split("/", 3)[2]](request)


def _path(request: Outgoing) -> str:
    return "/" + request.url.split("/", 3)[3]


def networked(transport: httpx.AsyncBaseTransport, address: str) -> Wire:
    async def deliver(outgoing: Outgoing) -> httpx.Response:
        request = httpx.Request(
            outgoing.method,
            address.rstrip("/") + _path(outgoing),
            params=outgoing.query,
            headers=outgoing.headers,
            content=outgoing.body,
        )
        try:
            async with asyncio.timeout(outgoing.patience):
                response = await transport.handle_async_request(request)
                response.request = request
                if not outgoing.stream:
                    try:
                        await response.aread()
                    finally:
                        await response.aclose()
        except TimeoutError:
            raise httpx.ReadTimeout(f"nothing came within {outgoing.patience:g} s") from None
        return response

    return deliver


def in_process(app: ASGIApp) -> Wire:
    """Through the same routes as any request, with no socket and no HTTP to parse."""

    async def deliver(request: Outgoing) -> httpx.Response:
        if request.stream:
            body = _Streamed(app, request)
            start = await body.start()
            return _Response(start["status"], headers=start["headers"], stream=body)
        messages: list[Message] = []

        async def keep(message: Message) -> None:
            messages.append(message)

        await _call(app, request, keep)
        start, *pieces = messages
        return _Whole(start, b"".join([piece.get("body", b"") for piece in pieces]))

    return deliver


async def _call(app: ASGIApp, request: Outgoing, send: Send) -> None:
    path, unread = _path(request), [{"type": "http.request", "body": request.body or b""}]

    async def receive() -> Message:
        return unread.pop() if unread else await asyncio.Future[Message]()

    scope = {
        "type": "http",
        "http_version": "1.1",
        "scheme": "http",
        "method": request.method,
        "path": unquote(path),
        "raw_path": path.encode(),
        "query_string": urlencode(request.query).encode() if request.query else b"",
        "headers": [(name.lower().encode(), value.encode()) for name, value in request.headers.items()],
    }
    await app(scope, receive, send)


class _Response(httpx.Response):
    url = httpx.URL("http://localhost")  # errors name it, and it has no request


class _Whole(_Response):
    """One that has been read. httpx's own way to that state costs a tenth of a call. Header names are in lower case."""

    content = b""

    def __init__(self, start: Message, content: bytes) -> None:
        self.status_code, self.content, self.extensions = start["status"], content, {}
        self.headers = {name.decode(): value.decode() for name, value in start["headers"]}  # type: ignore[assignment]

    async def aread(self) -> bytes:
        return self.content


class _Streamed(httpx.AsyncByteStream):
    def __init__(self, app: ASGIApp, request: Outgoing) -> None:
        self._messages: asyncio.Queue[Message | None] = asyncio.Queue(4)
        self._serving = asyncio.create_task(self._serve(app, request))

    async def _serve(self, app: ASGIApp, request: Outgoing) -> None:
        try:
            await _call(app, request, self._messages.put)
        except Exception:
            await self._messages.put(None)

    async def _next(self) -> Message:
        if (message := await self._messages.get()) is None:
            raise httpx.ReadError("the answer was cut short")
        return message

    async def start(self) -> Message:
        try:
            return await self._next()
        except BaseException:
            await self.aclose()
            raise

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while True:
            message = await self._next()
            yield message.get("body", b"")
            if not message.get("more_body"):
                return

    async def aclose(self) -> None:
        self._serving.cancel()
