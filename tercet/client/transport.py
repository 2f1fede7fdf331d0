"""Requests that outlast a restart: retries within a bound, and every failure as a TercetError."""

import asyncio
import base64
import random
import ssl
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any, NamedTuple, TypeVar

import httpx
import msgspec

from tercet.errors import Problem, TercetError, error

T = TypeVar("T")
Token = str | Callable[[], str]
RETRIED = frozenset({429, 502, 503, 504})
FIRST_PAUSE, LONGEST_PAUSE = 0.05, 2.0
LOOPBACK = ("127.0.0.1", "localhost", "::1")
# A proxy from the environment can't reach this machine's loopback, and mustn't see its tokens.
_DIRECT = dict.fromkeys(str(httpx.URL(scheme="all", host=host)) for host in LOOPBACK)


class Outgoing(NamedTuple):
    method: str
    url: str
    query: dict[str, Any]
    headers: dict[str, str]
    body: bytes | AsyncIterator[bytes] | None
    stream: bool
    patience: float  # for the answer


Wire = Callable[[Outgoing], Awaitable[httpx.Response]]


class Transport:
    def __init__(
        self,
        token: Token,
        timeout: float,
        retry_for: float,
        wire: Wire | None = None,
        *,
        replays: bool = True,
        at_first: float | None = None,
    ) -> None:
        """`wire` takes the place of HTTP. Without `replays`, a key that an earlier request used is refused.

        `at_first` takes the place of `retry_for` until the server has answered once.
        """
        self._token = token
        self._timeout = timeout
        self._retry_for, self._at_first = retry_for, at_first
        self._wire, self._replays = wire or self._over_http, replays
        self._pools: dict[bool, httpx.AsyncClient] = {}

    def _http(self, url: str) -> httpx.AsyncClient:
        if (plain := url.startswith("http://")) not in self._pools:
            # Certificates take 30 ms to load. Without TLS, a context that trusts nobody will do.
            verify = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if plain else True
            limits = httpx.Limits(max_keepalive_connections=8)
            self._pools[plain] = httpx.AsyncClient(verify=verify, mounts=_DIRECT, limits=limits)
        return self._pools[plain]

    async def aclose(self) -> None:
        for pool in self._pools.values():
            await pool.aclose()

    def subject(self) -> str | None:
        """Whose the token says it is. A static key doesn't say."""
        try:
            claims = base64.urlsafe_b64decode(self._current_token().split(".")[1] + "==")
            return str(msgspec.json.decode(claims, type=dict[str, Any])["sub"])
        except (LookupError, ValueError, msgspec.DecodeError):
            return None

    async def fetch(self, shape: type[T], method: str, url: str, **options: Any) -> T:
        return _decoded(await self._send(method, url, stream=False, **options), shape)

    async def poll(self, shape: type[T], method: str, url: str, **options: Any) -> T | None:
        """None for a 204."""
        response = await self._send(method, url, stream=False, **options)
        return None if response.status_code == 204 else _decoded(response, shape)

    @asynccontextmanager
    async def stream(self, url: str, **options: Any) -> AsyncIterator[httpx.Response]:
        response = await self._send("GET", url, stream=True, **options)
        try:
            yield response
        finally:
            await response.aclose()

    def _current_token(self) -> str:
        return self._token if isinstance(self._token, str) else self._token()

    async def _send(self, method: str, url: str, **options: Any) -> httpx.Response:
        pause, failing_since = FIRST_PAUSE, None
        while True:
            try:
                with translated(url):
                    response = await self._attempt(method, url, **options)
                    self._at_first = None
                    if not (self._replays or failing_since) and "idempotent-replayed" in response.headers:
                        raise error("IDEMPOTENCY_KEY_REUSED", "The key was used for an earlier request")
                    if response.is_success:
                        return response
                    await response.aread()
            except TercetError as cause:
                if cause.code != "AGENT_UNAVAILABLE":
                    raise
                failure = cause
            else:
                failure = _refusal(response)
                if response.status_code not in RETRIED:
                    raise failure
            failing_since = failing_since or time.monotonic()
            delay = (failure.retry_after or 0) + random.uniform(pause / 2, pause)
            if time.monotonic() + delay > failing_since + (self._at_first or self._retry_for):
                raise failure
            await asyncio.sleep(delay)
            pause = min(2 * pause, LONGEST_PAUSE)

    async def _attempt(
        self,
        method: str,
        url: str,
        *,
        stream: bool,
        query: dict[str, Any] | None = None,
        headers: dict[str, str] | None = None,
        body: bytes | Callable[[], AsyncIterator[bytes]] | None = None,
        hold: float = 0,
    ) -> httpx.Response:
        token = header_text(self._current_token().strip(), "token", "UNAUTHENTICATED")
        outgoing = Outgoing(
            method,
            url,
            {key: value for key, value in (query or {}).items() if value is not None},
            {"Authorization": f"Bearer {token}", **(headers or {})},
            body() if callable(body) else body,
            stream,
            self._timeout + hold,
        )
        return await self._wire(outgoing)

    async def _over_http(self, outgoing: Outgoing) -> httpx.Response:
        http = self._http(outgoing.url)
        request = http.build_request(
            outgoing.method,
            outgoing.url,
            params=outgoing.query,
            headers=outgoing.headers,
            content=outgoing.body,
            timeout=httpx.Timeout(self._timeout, read=outgoing.patience),
        )
        return await http.send(request, stream=outgoing.stream)


def base_url(url: str) -> str:
    try:
        parsed = httpx.URL(url)
    except httpx.InvalidURL:
        parsed = httpx.URL()
    if parsed.scheme not in ("http", "https") or not parsed.host:
        advice = "Write it as http://HOST:PORT or https://HOST."
        raise error("INVALID_INPUT", "The server's address is not a URL", "url", url, advice)
    return url.rstrip("/")


def header_text(text: str, field: str, code: str = "INVALID_INPUT") -> str:
    """Checked here because httpx would quote a bad value, which may be a secret, in its error."""
    if not (text and text.isascii() and text.isprintable() and text == text.strip()):
        advice = "Use one line of ASCII, with no space at either end."
        raise error(code, f"The {field} is empty, or can't be sent in a header", field, None, advice)
    return text


@contextmanager
def translated(url: str) -> Iterator[None]:
    try:
        yield
    except httpx.RequestError as cause:
        raise unavailable(url, str(cause) or type(cause).__name__) from cause


def unavailable(url: str, why: str) -> TercetError:
    parsed = httpx.URL(url)
    origin = f"{parsed.scheme}://{parsed.netloc.decode()}"
    advice = "Check the address, and that `tercet serve` is running there."
    return error("AGENT_UNAVAILABLE", f"No agent answers at {origin}: {why}", "url", origin, advice)


def _decoded(response: httpx.Response, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(response.content, type=shape)
    except msgspec.DecodeError as cause:
        raise unavailable(str(response.url), f"its answer isn't Tercet's ({cause})") from None


def _refusal(response: httpx.Response) -> TercetError:
    try:
        problem = msgspec.json.decode(response.content, type=Problem)
    except msgspec.DecodeError:
        why = f"something else answered {response.status_code} {response.reason_phrase}"
        problem = unavailable(str(response.url), why).problem
    seconds = response.headers.get("retry-after", "")
    return TercetError(problem, float(seconds) if seconds.isdecimal() else None)
