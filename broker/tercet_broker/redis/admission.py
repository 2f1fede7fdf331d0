"""Lets a few submits in at a time. A crowd of them would starve the work that is already accepted."""

import asyncio

from tercet.errors import Problem, TercetError
from tercet_broker.redis.wire import Wire, unavailable

AT_ONCE, MOST_WAITING = 64, 4096  # in one process


class Admission:
    def __init__(self, wire: Wire) -> None:
        self._wire, self._inside, self._waiting = wire, asyncio.Semaphore(AT_ONCE), 0
        self.leave = self._inside.release

    async def enter(self) -> None:
        """Unless it raises, `leave` must follow."""
        if self._waiting >= MOST_WAITING:
            detail = (
                f"{MOST_WAITING:,} submits are waiting at this server; send fewer at once, or add servers"
            )
            raise TercetError(Problem.of("TOO_MANY_TASKS", detail), retry_after=1)
        failures = self._wire.failures
        self._waiting += 1
        try:
            await self._inside.acquire()
        finally:
            self._waiting -= 1
        if self._wire.failures != failures:  # or each in its turn would wait for a Redis that hangs
            self.leave()
            raise unavailable("it doesn't answer")
