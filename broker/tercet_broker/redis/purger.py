"""Removes ended tasks after their retention, and from the store what no task names any more."""

import asyncio
import logging

from tercet.errors import TercetError
from tercet.files import Blobs
from tercet_broker.redis.calls import Purge
from tercet_broker.redis.wire import Wire

log = logging.getLogger("tercet.broker")


class Purger:
    def __init__(self, wire: Wire, blobs: Blobs, retention: float) -> None:
        self._wire, self._blobs = wire, blobs
        self._every = min(5, retention / 4)

    async def run(self) -> None:
        while True:
            try:
                await self._purge()
            except OSError as cause:
                log.error("The store could not drop an expired file: %s", cause)
            except TercetError:
                pass  # the wire has said so
            await asyncio.sleep(self._every)

    async def _purge(self) -> None:
        dropped: list[str] = []
        while True:
            reply = await self._wire.call(Purge(dropped), weight=256)
            for orphan in (dropped := list(reply.orphans)):
                kind, name = orphan.split()
                await (self._blobs.drop_file(name) if kind == "file" else self._blobs.drop_values(name))
            if not (dropped or reply.more):
                return
