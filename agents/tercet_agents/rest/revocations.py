"""Ends a request that is held open once its token is revoked."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from tercet.tokens.verifying import Grant, revoked

T = TypeVar("T")
RECHECK = 1  # seconds between looks at whether an open request's token was revoked


class Revocations:
    """One timer serves all requests, most of which are over long before it fires."""

    def __init__(self, is_revoked: Callable[[Grant], bool]) -> None:
        self._is_revoked, self._timed = is_revoked, False
        self._held: dict[asyncio.Timeout, Grant] = {}

    async def until_revoked(self, grant: Grant, work: Awaitable[T]) -> T:
        try:
            async with asyncio.Timeout(None) as limit:
                self._held[limit] = grant
                self._arm()
                return await work
        except TimeoutError:
            if limit.expired():
                raise revoked() from None
            raise
        finally:
            del self._held[limit]

    def _arm(self) -> None:
        if self._held and not self._timed:
            self._timed = True
            asyncio.get_running_loop().call_later(RECHECK, self._look)

    def _look(self) -> None:
        self._timed = False
        self._arm()
        for limit, grant in self._held.items():
            if not limit.expired() and self._is_revoked(grant):
                limit.reschedule(0)
