"""Which task the running code works for, and its place in a trace, as a W3C `traceparent`."""

import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from contextvars import ContextVar
from typing import Protocol

from msgspec import Struct

_TRACEPARENT = re.compile(r"00-(?!0{32})[0-9a-f]{32}-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2}")


class Working(Struct, frozen=True, gc=False):
    task_id: str
    traceparent: str | None


class Span(Protocol):
    traceparent: str

    def failed(self, code: str) -> None: ...


# Opens a span, given its name, its task's id and its parent. With none, a caller's `traceparent` is only passed on.
Tracer = Callable[[str, str, str | None], AbstractContextManager[Span]]
working: ContextVar[Working | None] = ContextVar("working", default=None)


def valid(header: str | None) -> str | None:
    return header if header and _TRACEPARENT.fullmatch(header) else None


def traceparent() -> str | None:
    """What a tool should be told."""
    return now.traceparent if (now := working.get()) else None
