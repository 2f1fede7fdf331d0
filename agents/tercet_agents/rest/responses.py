"""Answers: JSON, and errors as problem+json."""

import math
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import Response
from msgspec.structs import asdict

from tercet.errors import CODES, Problem, TercetError
from tercet.values import encode


class Refusal(Problem, frozen=True, kw_only=True):
    """An error as HTTP carries it (RFC 9457)."""

    title: str
    status: int


def status_of(code: str) -> int:
    return CODES[code].status or 422


class _Json(Response):
    """It skips Starlette's search of the headers for a length and a type."""

    background = None

    def __init__(self, body: bytes, status: int, headers: Mapping[str, str] | None) -> None:
        self.body, self.status_code = body, status
        self.raw_headers = [(b"content-length", b"%d" % len(body)), (b"content-type", b"application/json")]
        for name, value in headers.items() if headers else ():
            self.raw_headers.append((name.lower().encode(), value.encode("latin-1")))


def answer(body: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return _Json(encode(body), status, headers)


def refusal(cause: TercetError, headers: Mapping[str, str] | None = None) -> Response:
    status = status_of(cause.code)
    extra = {**(headers or {}), "X-Error-Code": cause.code}
    if status in (429, 503):
        extra["Retry-After"] = str(math.ceil(cause.retry_after or 1))
    if status == 401:
        extra["WWW-Authenticate"] = "Bearer"
    body = {"title": HTTPStatus(status).phrase, "status": status, **asdict(cause.problem)}
    return Response(encode(body), status, extra, "application/problem+json")
