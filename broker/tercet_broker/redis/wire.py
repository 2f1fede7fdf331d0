"""One held connection, on which the calls of a loop turn share a round trip and a run of the script."""

import asyncio
import contextlib
import logging
import secrets
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from hashlib import sha1
from itertools import count
from typing import Protocol

from msgspec import Raw, Struct, msgpack
from redis.asyncio import ConnectionPool
from redis.exceptions import RedisError

from tercet.errors import Problem, TercetError
from tercet.settings import KIB
from tercet_broker.redis.calls import Answer, Batch, Call, Claimed, Renew, Reply, Want
from tercet_broker.redis.duplex import converse

log = logging.getLogger("tercet.broker")
MAX_CALLS, MAX_BYTES, MAX_WEIGHT = 128, 256 * KIB, 512  # of one batch, so that no script runs long
FEW_CALLS = 24  # too few to be worth two batches
TIMEOUT = 5  # for Redis to answer
REPLICA_WAIT_MS = 2000
_encode = msgpack.Encoder().encode
_decode = msgpack.Decoder(Answer).decode


class _Pending(Struct, gc=False):
    call: Raw
    weight: int
    durable: bool
    touches: Sequence[str]
    future: "asyncio.Future[Reply]"


class Ask(Struct, gc=False):
    """What a batch may claim on its way back, and whom to give it to."""

    wants: list[Want]
    room: dict[str, int]
    took: Callable[[str, list[Claimed], list[str]], None]  # the lease, its claims, and queues that have more
    alone: bool = False  # no other batch may leave until it is back


class _Flight(Struct, gc=False):
    calls: list[_Pending]
    lease: str
    ask: Ask
    awaits_replica: bool


class Taker(Protocol):
    def ask(self, touched: Iterable[str]) -> Ask:
        """`touched` names a queue for each job that the batch adds or ends."""

    def disconnected(self) -> None:
        """No batch that was under way will come back."""


def unavailable(reason: str) -> TercetError:
    return TercetError(Problem.of("BROKER_UNAVAILABLE", f"Redis is not available: {reason}"), retry_after=1)


class Wire:
    def __init__(self, pool: ConnectionPool, script: str, key: str) -> None:
        self.taker: Taker  # set before it runs
        self.replicas = self.failures = 0
        self.clock_offset = 0.0
        self.beat = time.monotonic()
        self._connection = pool.make_connection()
        self._script, self._sha, self._key = script, sha1(script.encode()).hexdigest(), key
        self._pending, self._flights = deque[_Pending](), deque[_Flight]()
        self._answered = 0  # calls whose callers have yet to hear
        self._poked = False
        self._loop, self._wake = asyncio.get_running_loop(), asyncio.Event()
        self._name, self._serial = secrets.token_urlsafe(6), count()
        self._down = False

    def token(self) -> str:
        """A name that no process has used, for a lease or a version."""
        return f"{self._name}{next(self._serial):x}"

    def now(self) -> float:
        return time.time() + self.clock_offset

    def call(self, call: Call, weight: int = 1, touches: Sequence[str] = ()) -> "asyncio.Future[Reply]":
        """`weight` is about how many jobs or records the call handles; `touches` names their queues."""
        future: asyncio.Future[Reply] = self._loop.create_future()
        self._pending.append(_Pending(Raw(_encode(call)), weight, call.durable, touches, future))
        self._wake.set()
        return future

    def send(self, call: Call) -> None:
        """For a call whose loss does no harm. It goes with the next batch, ahead of that batch's claims."""
        self.call(call).add_done_callback(asyncio.Future.exception)

    async def insist(self, call: Call, weight: int = 1, touches: Sequence[str] = ()) -> Reply:
        """Send a call that is safe to repeat until Redis answers it."""
        while True:
            try:
                return await self.call(call, weight, touches)
            except TercetError:
                await asyncio.sleep(0.1)

    async def flush(self) -> None:
        """Wait until the claims of a batch that is under way have been handed over."""
        with contextlib.suppress(TercetError):
            await self.call(Renew([], [], []))

    def poke(self) -> None:
        """Send a batch even if there are no calls, to claim jobs."""
        self._poked = True
        self._wake.set()

    async def run(self) -> None:
        pause = 0.0
        try:
            while True:
                try:
                    async with asyncio.timeout(TIMEOUT) as patience:
                        await self._connection.connect()
                        await self._connection.send_command(
                            "SCRIPT", "LOAD", self._script, check_health=False
                        )
                        await self._connection.read_response()
                        patience.reschedule(None)
                        await converse(self._connection, self._write(patience), self._read(patience))
                except (RedisError, OSError) as cause:
                    pause = min(0.25, pause * 2 + 0.01) if self._down else 0
                    await self._fail(cause)
                    await asyncio.sleep(pause)
        finally:
            await self._connection.disconnect(nowait=True)

    async def _write(self, patience: asyncio.Timeout) -> None:
        flights, send = self._flights, self._connection.send_command
        while True:
            await self._wake.wait()
            self._wake.clear()
            if not self._may_send():
                continue
            calls, self._poked = self._next_batch(), False
            ask = self.taker.ask([queue for each in calls for queue in each.touches])
            flight = _Flight(
                calls, self.token(), ask, self.replicas > 0 and any(each.durable for each in calls)
            )
            flights.append(flight)
            if len(flights) == 1:
                patience.reschedule(self._loop.time() + TIMEOUT)
            batch = _encode(Batch(flight.lease, [each.call for each in calls], ask.wants, ask.room))
            await send("EVALSHA", self._sha, 1, self._key, batch, check_health=False)
            if flight.awaits_replica:
                await send("WAIT", 1, REPLICA_WAIT_MS, check_health=False)

    def _may_send(self) -> bool:
        """Under load a second batch follows the first, so that Redis need not wait for this process to hear."""
        if not self._flights:
            return self._poked or bool(self._pending)
        return len(self._flights) == 1 and len(self._pending) >= FEW_CALLS and not self._flights[0].ask.alone

    def _next_batch(self) -> list[_Pending]:
        """Redis gets half of the calls that are about, and works on them while this process has the rest."""
        pending, calls = self._pending, list[_Pending]()
        about = len(pending) + self._answered + sum(len(flight.calls) for flight in self._flights)
        most, self._answered = min(max(FEW_CALLS, about // 2), MAX_CALLS), 0
        size = weight = 0
        while pending and len(calls) < most:
            size, weight = size + len(pending[0].call), weight + pending[0].weight
            if calls and (size > MAX_BYTES or weight > MAX_WEIGHT):
                break
            calls.append(pending.popleft())
        return calls

    async def _read(self, patience: asyncio.Timeout) -> None:
        flights, read = self._flights, self._connection.read_response
        while True:
            answer = _decode(await read())
            replicated = not flights[0].awaits_replica or bool(await read())
            patience.reschedule(self._loop.time() + TIMEOUT if len(flights) > 1 else None)
            flight = flights.popleft()
            if self._pending or self._poked:  # first, so that they leave before the callers run
                self._answered = len(flight.calls)
                self._wake.set()
            self._hand_over(flight, answer, replicated)

    def _hand_over(self, flight: _Flight, answer: Answer, replicated: bool) -> None:
        self._set_clock(answer.now)
        for sent, result in zip(flight.calls, answer.results, strict=True):
            if result.fault:
                log.error("A script failed: %s", result.fault)
            if sent.future.done():
                continue
            if result.fault or (sent.durable and not replicated):
                sent.future.set_exception(unavailable(result.fault or "no replica confirmed the write"))
            else:
                sent.future.set_result(result)
        if self._down:
            self._down = False
            log.warning("Redis is back")
        self.beat = time.monotonic()
        flight.ask.took(flight.lease, answer.claims, answer.more)

    def _set_clock(self, redis_ms: int) -> None:
        """The reply is a little old, so only a difference beyond any delay is one between the clocks."""
        offset = redis_ms / 1000 - time.time()
        if offset > self.clock_offset or offset < self.clock_offset - 1:
            self.clock_offset = offset

    async def _fail(self, cause: Exception) -> None:
        self.failures += 1
        await self._connection.disconnect(nowait=True)
        if not self._down:
            self._down = True
            log.warning(
                "Redis is not available, and running work waits for it: %s", str(cause) or "no answer"
            )
        self.beat = time.monotonic()
        self.taker.disconnected()
        for sent in (*(each for flight in self._flights for each in flight.calls), *self._pending):
            if not sent.future.done():
                sent.future.set_exception(unavailable(_reason(cause)))
        self._flights.clear()
        self._pending.clear()


def _reason(cause: Exception) -> str:
    """For callers, who need not learn Redis's address."""
    return "it doesn't answer" if isinstance(cause, OSError) or "onnect" in str(cause) else str(cause)
