"""Which pages of other origins may call the API."""

import re
from collections.abc import Sequence

from starlette.types import ASGIApp

from tercet.errors import error


def admitting_pages(app: ASGIApp, origins: Sequence[str], methods: set[str]) -> ASGIApp:
    """Let pages from these origins call the API. They need a token like anyone, and no cookie counts."""
    from starlette.middleware.cors import CORSMiddleware

    return CORSMiddleware(
        app,
        allow_origins=origins,
        allow_methods=sorted(methods),
        allow_headers=["*"],
        expose_headers=[
            "X-Error-Code",
            "Location",
            "Retry-After",
            "Idempotent-Replayed",
            "Content-Disposition",
            "Mcp-Session-Id",
            "WWW-Authenticate",
        ],
    )


def origin_of(text: str) -> str:
    """As a browser writes it."""
    origin = text.strip().lower().removesuffix("/")
    if not re.fullmatch(r"\*|[a-z][a-z\d+.-]*://[^/?#@*\s]+", origin):
        advice = "Give a scheme, a host and any port, such as http://localhost:8080."
        raise error("INVALID_PROJECT", f"{text!r} is not an origin", "cors_origins", text, advice)
    return origin.removesuffix({"http": ":80", "https": ":443"}.get(origin.partition(":")[0], ""))
