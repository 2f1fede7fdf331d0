"""Who may come in, and what the others are told."""

import ipaddress
import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection
from starlette.responses import Response

from tercet.errors import CODES, TercetError, error
from tercet.settings import Settings
from tercet.values import encode
from tercet_adapters.mcp_adapter import rpc

METADATA = "/.well-known/oauth-protected-resource"


class Gate:
    def __init__(self, settings: Settings, origins: Sequence[str]) -> None:
        self._settings, self._public = settings, (settings.mcp.public_url or "").rstrip("/")
        self._origins = {*origins, "/".join(self._public.lower().split("/")[:3])} - {""}

    def check(self, request: HTTPConnection) -> None:
        """Against DNS rebinding, by which a page reaches a server on its visitor's machine."""
        headers = request.headers
        origin, host = headers.get("origin"), headers.get("host", "localhost")
        if origin is not None and not ({origin, "*"} & self._origins or _is_loopback(_host(origin))):
            raise error(
                "FORBIDDEN", "Pages of this origin may not call", "Origin", origin, "Add it to cors_origins."
            )
        name = _host(f"//{host}")
        if _is_loopback(name) or name == _host(self._public) or not _is_loopback(request.scope["server"][0]):
            return
        # A page can add these too, but its POST and its WebSocket always show their origin.
        if not ("x-forwarded-for" in headers or "forwarded" in headers):
            advice = "Use localhost, or set mcp.public_url to the address that clients use."
            raise error("FORBIDDEN", "This server doesn't go by that name", "Host", host, advice)

    def metadata(self, request: HTTPConnection) -> Response:
        """RFC 9728."""
        auth, base = self._settings.auth, self._base(request)
        own = auth.public_url or (None if auth.issuer else base)
        document = {
            "resource": base + request.scope["path"].removeprefix(METADATA),
            "resource_name": "Tercet",
            "authorization_servers": [*filter(None, [own]), *(each.issuer for each in auth.trusted)],
            "bearer_methods_supported": ["header", "query"],
        }
        return json_response({key: value for key, value in document.items() if value})

    def refusal(self, request: HTTPConnection, cause: TercetError, asked: Any = None) -> Response:
        status, headers = CODES[cause.code].status, {"X-Error-Code": cause.code}
        if status == 401:
            resource = "/mcp" if request.scope["path"].startswith("/mcp") else "/sse"
            headers["WWW-Authenticate"] = (
                f'Bearer resource_metadata="{self._base(request)}{METADATA}{resource}"'
            )
        if status == 405:
            headers["Allow"] = "GET" if request.scope["method"] == "POST" else "POST"
        if status in (429, 503):
            headers["Retry-After"] = str(math.ceil(cause.retry_after or 1))
        return json_response(rpc.reply(asked, error=rpc.refusal(cause.problem).body), status, headers)

    def _base(self, request: HTTPConnection) -> str:
        secure = request.headers.get("x-forwarded-proto") in ("https", "wss")
        host = "".join(
            c for c in request.headers.get("host", "") if c.isascii() and (c.isalnum() or c in ".-_:[]")
        )
        return self._public or f"http{'s' * secure}://{host}"


def token_of(request: HTTPConnection) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    if token := (token if scheme.lower() == "bearer" else request.query_params.get("token", "")).strip():
        return token
    advice = "Send 'Authorization: Bearer KEY', or add ?token=KEY; `tercet key --audience mcp` prints one."
    raise error("UNAUTHENTICATED", "The request has no token", "Authorization", None, advice)


def json_response(body: Any, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(encode(body), status, headers, "application/json")


@lru_cache(maxsize=256)
def _host(url: str) -> str:
    try:
        return urlsplit(url).hostname or "?" * bool(url)
    except ValueError:
        return "?"


@lru_cache(maxsize=256)
def _is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified
