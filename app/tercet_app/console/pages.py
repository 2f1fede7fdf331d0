"""Serves the console's own files. They hold no data, so they need no token."""

import hashlib
from functools import cache
from pathlib import Path

from fastapi import Request, Response

from tercet.errors import error
from tercet.rights import Rights
from tercet_agents.rest.requests import header
from tercet_agents.rest.routes import Route
from tercet_agents.rest.services import Services
from tercet_app.console import joining

STATIC = Path(__file__).with_name("static")
SHEETS = ("theme", "controls", "layout", "parts", "tables", "task")  # a later one overrides an earlier
_MEDIA_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "connect-src 'self'",
    "img-src 'self' data:",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",  # with no policy allowed, no string can become markup
    "trusted-types 'none'",
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "Cross-Origin-Opener-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


@cache
def _files() -> dict[str, bytes]:
    """A request's path is only ever a key of this."""
    return {
        "main.js": joining.script(STATIC / "main.js").encode(),
        "main.css": b"\n".join((STATIC / "styles" / f"{name}.css").read_bytes() for name in SHEETS),
        **{name: (STATIC / name).read_bytes() for name in ("index.html", "icon.svg")},
    }


def _send(request: Request, name: str) -> Response:
    body = _files()[name]
    headers = _HEADERS | {"ETag": f'"{hashlib.sha256(body).hexdigest()[:16]}"'}
    if header(request, b"if-none-match") == headers["ETag"]:
        return Response(None, 304, headers)
    return Response(body, 200, headers, _MEDIA_TYPES[Path(name).suffix])


async def console_page(services: Services, request: Request, rights: Rights) -> Response:
    """The console. `tercet console` opens it signed in."""
    return _send(request, "index.html")


async def console_asset(services: Services, request: Request, rights: Rights) -> Response:
    """A script or a style sheet of the console."""
    name = request.path_params["asset"]
    if name in ("", "index.html"):  # the page's links are relative, for a proxy that adds a prefix
        return Response(None, 308, {"Location": "../console"})
    if name not in _files():
        raise error("NOT_FOUND", "The console has no such file", "path", name, "Open /console.")
    return _send(request, name)


ROUTES = [
    Route("GET", "/console", console_page, None, "text/html"),
    Route("GET", "/console/{asset:path}", console_asset, None, "text/*"),
]
