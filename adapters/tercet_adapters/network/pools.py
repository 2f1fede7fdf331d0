"""An httpx transport whose cost a request doesn't grow with the number in flight.

It never sends a request again that may have arrived, and `may_have_arrived` says whether one did. Callers bound the
number of requests, and the time of each with `asyncio.timeout`: httpx's own timeouts aren't read.
"""

import asyncio
import os
import ssl
import time
from collections import deque
from collections.abc import AsyncIterator
from functools import cached_property

import httpx

from tercet_adapters.network.connection import Connection, NotDelivered
from tercet_adapters.network.resolver import Resolver

IDLE = 1.0  # well under what servers allow (gunicorn 2 s; uvicorn, Node and Apache 5), so that we close first
PROOF = 0.25  # a connection that stays open this long shows that its server keeps them alive
CONNECT, CONNECT_BEFORE_NEXT = 10.0, 2.0
MOST_POOLS = 1024
HURRY = "tercet.hurry"  # a request's extension: its sender has other places to try
_SENT = "tercet.sent"


def may_have_arrived(request: httpx.Request) -> bool:
    return bool(request.extensions.get(_SENT))


class Pools(httpx.AsyncBaseTransport):
    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        self._pools: dict[tuple[str, bytes, int | None], _Pool] = {}

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        pool, body = self._pool(request.url), await request.aread()
        addresses = await self._resolver.addresses(pool.host)
        if connection := pool.take(addresses):
            try:
                return await _exchange(pool, connection, request, body)
            except NotDelivered:
                pool.keeps_alive = False
        return await _exchange(pool, await self._connect(pool, addresses, request), request, body)

    async def probe(self, request: httpx.Request) -> None:
        """Connect as for this request, and send nothing."""
        pool = self._pool(request.url)
        (await self._connect(pool, await self._resolver.addresses(pool.host), request)).close()

    async def aclose(self) -> None:
        for pool in self._pools.values():
            pool.close()
        await self._resolver.aclose()

    def _pool(self, url: httpx.URL) -> "_Pool":
        origin = (url.scheme, url.raw_host, url.port)
        if not (pool := self._pools.get(origin)):
            if len(self._pools) >= MOST_POOLS:
                self._pools.pop(
                    next(iter(self._pools))
                ).close()  # its requests go on, and a next makes a new one
            pool = self._pools[origin] = _Pool(url, self._tls if url.scheme == "https" else None)
        return pool

    async def _connect(self, pool: "_Pool", addresses: tuple[str, ...], request: httpx.Request) -> Connection:
        try:
            return await pool.connect(addresses, request.extensions.get(HURRY, False))
        except BaseException:
            self._resolver.doubt(pool.host)
            raise

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        try:
            return httpx.create_ssl_context()
        except OSError as cause:
            raise httpx.ConnectError(f"the certificates in SSL_CERT_FILE can't be read ({cause})") from None


class _Pool:
    """The idle connections to one origin, oldest first."""

    def __init__(self, url: httpx.URL, tls: ssl.SSLContext | None) -> None:
        self.host, self._port, self._tls = url.raw_host.decode(), url.port or (443 if tls else 80), tls
        self.keeps_alive = False  # some servers close after each answer, and don't say so
        self._idle: deque[Connection] = deque()
        self._failed_at: dict[str, float] = {}
        self._sweep: asyncio.TimerHandle | None = None
        self._closed = False

    def take(self, addresses: tuple[str, ...]) -> Connection | None:
        now = time.monotonic()
        while self._idle and (self.keeps_alive or now - self._idle[0].idle_since >= PROOF):
            connection = self._idle.pop() if self.keeps_alive else self._idle.popleft()
            if now - connection.idle_since < IDLE and connection.address in addresses:
                self.keeps_alive = connection.quiet()
                if self.keeps_alive:
                    return connection
            connection.close()
        return None

    def give_back(self, connection: Connection) -> None:
        if self._closed or not connection.recycle():
            return connection.close()
        connection.idle_since = time.monotonic()
        self._idle.append(connection)
        self._sweep = self._sweep or asyncio.get_running_loop().call_later(IDLE, self._close_old)
        return None

    async def connect(self, addresses: tuple[str, ...], hurry: bool) -> Connection:
        """Try every address, leaving those that failed lately for last."""
        self._failed_at = {address: self._failed_at.get(address, 0) for address in addresses}
        order, reasons = sorted(addresses, key=self._failed_at.__getitem__), []
        for address in order:
            try:
                async with asyncio.timeout(
                    CONNECT if address == order[-1] and not hurry else CONNECT_BEFORE_NEXT
                ):
                    return await self._open(address)
            except BaseException as cause:
                self._failed_at[address] = time.monotonic()
                if not isinstance(cause, OSError):
                    raise
                reasons.append(f"{_reason(cause)} at {address}")
        raise httpx.ConnectError("; ".join(reasons))

    def close(self) -> None:
        self._closed = True
        if self._sweep:
            self._sweep.cancel()
        while self._idle:
            self._idle.pop().close()

    async def _open(self, address: str) -> Connection:
        name = self.host.rstrip(".") if self._tls else None
        _, connection = await asyncio.get_running_loop().create_connection(
            lambda: Connection(address), address, self._port, ssl=self._tls, server_hostname=name
        )
        return connection

    def _close_old(self) -> None:
        while self._idle and time.monotonic() - self._idle[0].idle_since >= IDLE:
            self._idle.popleft().close()
        self._sweep = asyncio.get_running_loop().call_later(IDLE, self._close_old) if self._idle else None


class _Body(httpx.AsyncByteStream):
    def __init__(self, pool: _Pool, connection: Connection) -> None:
        self._pool, self._connection = pool, connection

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while (piece := await self._connection.read()) is not None:
            yield piece

    async def aclose(self) -> None:
        self._pool.give_back(self._connection)


async def _exchange(
    pool: _Pool, connection: Connection, request: httpx.Request, body: bytes
) -> httpx.Response:
    request.extensions[_SENT] = True
    try:
        head = await connection.ask(request, body)
    except BaseException as cause:
        request.extensions[_SENT] = not isinstance(cause, NotDelivered | httpx.LocalProtocolError)
        connection.close()
        raise
    stream = _Body(pool, connection)
    return httpx.Response(head.status_code, headers=head.headers.raw_items(), stream=stream, request=request)


def _reason(cause: OSError) -> str:
    if isinstance(cause, ssl.SSLCertVerificationError):
        return f"a certificate that isn't trusted ({cause.verify_message})"
    if isinstance(cause, ssl.SSLError):
        return f"no TLS ({cause.reason})"
    return os.strerror(cause.errno).lower() if cause.errno else "no answer"
