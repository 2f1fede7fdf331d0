"""Reads a request's parts, within their limits."""

import math
from functools import lru_cache
from typing import Any

from fastapi import Request
from starlette.datastructures import QueryParams

from tercet import values
from tercet.errors import TercetError, error
from tercet.settings import Limits

MAX_PAGE = 1000
PAGING: dict[str, tuple[Any, str]] = {
    "limit": ({"type": "integer", "minimum": 1, "maximum": MAX_PAGE}, "How many, at most."),
    "cursor": ("string", "The `next` of the page before."),
}
_query = lru_cache(maxsize=64)(QueryParams)  # callers that wait send the same few again and again


def header(request: Request, name: bytes) -> str | None:
    """`name` is in lower case. This is on every request's path, and cheaper than `request.headers`."""
    for key, value in request.scope["headers"]:
        if key == name:
            return str(value, "latin-1")
    return None


async def json_body(request: Request, limits: Limits, *, optional: bool = False) -> Any:
    """Whatever the content type says, so that `curl -d` works."""
    if int(header(request, b"content-length") or 0) > limits.body:
        raise _too_large(limits)
    body = b""
    while True:
        message = await request.receive()
        if message["type"] != "http.request":
            raise error("MALFORMED_REQUEST", "The body was cut short")
        body += message["body"]
        if len(body) > limits.body:
            raise _too_large(limits)
        if not message.get("more_body"):
            return {} if optional and not body.strip() else values.decode(body, "body", limits.nesting)


def _too_large(limits: Limits) -> TercetError:
    advice = "Upload large data with POST /files, and pass its URI."
    return error("TOO_LARGE", f"The body is over {limits.body:,} bytes", "body", None, advice)


def number(request: Request, name: str, default: float, least: float, most: float) -> float:
    if (text := _query(request.scope["query_string"]).get(name)) is None:
        return default
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not least <= value <= most:
        raise error(
            "INVALID_INPUT", f"'{name}' is out of range", name, text, f"Give a number from {least} to {most}."
        )
    return value


def flag(request: Request, name: str) -> bool:
    if not request.scope["query_string"]:
        return False
    text = _query(request.scope["query_string"]).get(name, "false")
    if text.lower() not in ("true", "1", "", "false", "0"):
        raise error("INVALID_INPUT", f"'{name}' is neither true nor false", name, text, "Give true or false.")
    return text.lower() in ("true", "1", "")
