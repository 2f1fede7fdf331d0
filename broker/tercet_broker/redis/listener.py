"""Pub/sub, which only ever says "look again": nothing is lost with a message."""

import asyncio
import contextlib
import math
from collections.abc import Callable, Iterator

from redis.asyncio import ConnectionPool
from redis.exceptions import RedisError

from tercet_broker.redis.duplex import converse

Hear = Callable[[str | None], None]  # a message; or None once subscribed, since some may have been missed


class Listener:
    def __init__(self, pool: ConnectionPool) -> None:
        self._connection = pool.make_connection()
        self._ears: dict[str, list[Hear]] = {}
        self._subscribed: set[str] = set()
        self._changed: set[str] = set()
        self._wake = asyncio.Event()

    @contextlib.contextmanager
    def listen(self, channel: str, hear: Hear) -> Iterator[None]:
        ears = self._ears.setdefault(channel, [])
        ears.append(hear)
        self._touch(channel)
        try:
            yield
        finally:
            ears.remove(hear)
            if not ears:
                del self._ears[channel]
                self._touch(channel)

    def _touch(self, channel: str) -> None:
        self._changed.add(channel)
        self._wake.set()

    async def run(self) -> None:
        while True:
            with contextlib.suppress(RedisError, OSError):
                await self._hold_connection()
            await asyncio.sleep(0.2)

    async def _hold_connection(self) -> None:
        await self._connection.connect()
        self._subscribed.clear()
        self._changed = set(self._ears)
        self._wake.set()
        await converse(self._connection, self._subscribe(), self._read())

    async def _subscribe(self) -> None:
        while await self._wake.wait():
            self._wake.clear()
            changed, self._changed = self._changed, set()
            join = (changed & self._ears.keys()) - self._subscribed
            leave = (changed - self._ears.keys()) & self._subscribed
            self._subscribed ^= join | leave
            for command, channels in (("SUBSCRIBE", join), ("UNSUBSCRIBE", leave)):
                if channels:
                    await self._connection.send_command(command, *channels, check_health=False)

    async def _read(self) -> None:
        while True:
            kind, channel, message = await self._connection.read_response(timeout=math.inf)
            if kind != b"unsubscribe":
                for hear in tuple(self._ears.get(channel.decode(), ())):
                    hear(message.decode(errors="replace") if kind == b"message" else None)
