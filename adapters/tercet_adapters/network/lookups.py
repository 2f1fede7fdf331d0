"""What names stand for, looked up again every few seconds while they are in use."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

import httpx

T = TypeVar("T")
REFRESH = 2.0
PATIENCE = 0.5  # how long a refresh may hold up calls that could use the last answer
MOST_NAMES = 1024


class NoAnswer(Exception):
    def __init__(self, reason: str, *, gone: bool) -> None:
        """`gone` if the source says that there is nothing, rather than fails to say."""
        super().__init__(reason)
        self.gone = gone


@dataclass(slots=True)
class _Name(Generic[T]):
    found: tuple[T, ...] = ()
    problem: str = ""
    fresh_until: float = 0
    asked_at: float = 0
    lookup: asyncio.Task[None] | None = None


class Lookups(Generic[T]):
    def __init__(self, find: Callable[[str], Awaitable[tuple[T, ...]]], refresh: float = REFRESH) -> None:
        """`find` gives at least one, or raises NoAnswer."""
        self._find, self._refresh = find, refresh
        self._names: dict[str, _Name[T]] = {}

    async def get(self, key: str) -> tuple[T, ...]:
        """At least one, or httpx.ConnectError. While the source fails, the last answer stands."""
        name = self._names.get(key) or self._add(key)
        now = time.monotonic()
        if now >= name.fresh_until:
            if not name.lookup:
                name.asked_at, name.lookup = now, asyncio.create_task(self._look_up(key, name))
            patience = name.asked_at + PATIENCE - now if name.found else None
            if patience is None or patience > 0:
                await asyncio.wait([name.lookup], timeout=patience)
        if not name.found:
            raise httpx.ConnectError(f"the name '{key}' can't be resolved ({name.problem})")
        return name.found

    def doubt(self, key: str) -> None:
        """Look the name up at its next use."""
        if name := self._names.get(key):
            name.fresh_until = 0

    async def aclose(self) -> None:
        lookups = [name.lookup for name in self._names.values() if name.lookup]
        for lookup in lookups:
            lookup.cancel()
        await asyncio.gather(*lookups, return_exceptions=True)

    def _add(self, key: str) -> _Name[T]:
        """Instances come and go, so the name that has been out of use the longest makes room."""
        if len(self._names) >= MOST_NAMES:
            idle = [each for each, name in self._names.items() if not name.lookup]
            if idle:
                del self._names[min(idle, key=lambda each: self._names[each].asked_at)]
        name = self._names[key] = _Name()
        return name

    async def _look_up(self, key: str, name: _Name[T]) -> None:
        try:
            name.found = await self._find(key)
        except NoAnswer as cause:
            name.problem = str(cause)
            if cause.gone:
                name.found = ()
        finally:
            name.lookup = None
        if name.found:
            name.fresh_until = time.monotonic() + self._refresh
