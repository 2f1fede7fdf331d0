"""The `Tasks` protocol on Redis."""

import asyncio
import contextlib
import re
import time
from collections.abc import AsyncGenerator, Callable, Sequence
from typing import TypeVar

from msgspec import json

from tercet import metrics
from tercet.engine import Receipt, no_such_task
from tercet.errors import Problem, TercetError, error
from tercet.flow.history import History
from tercet.flow.news import News, Submitted
from tercet.flow.records import Missing
from tercet.settings import Limits
from tercet.task_ids import TASK_ID
from tercet.tasks import ENDINGS, Event, Status
from tercet_broker import refusals
from tercet_broker.locks import lock_name
from tercet_broker.redis import changes
from tercet_broker.redis.admission import Admission
from tercet_broker.redis.cache import Cache
from tercet_broker.redis.calls import (
    ENDED,
    Call,
    Events,
    Hold,
    Load,
    Lock,
    Meter,
    Page,
    Reply,
    Signal,
    Submit,
)
from tercet_broker.redis.keys import Keys
from tercet_broker.redis.listener import Listener
from tercet_broker.redis.loader import Gone, Loader
from tercet_broker.redis.monitor import Monitor
from tercet_broker.redis.wire import Wire
from tercet_broker.shelves import shelf_of

T = TypeVar("T")
EVENTS_PAGE = 200
POLL = 5  # seconds, in case a wake-up never comes
LIKELY_HERE = 0.25
_TIES = 8  # tasks that may have been created in the same microsecond
_SHELVES = ("active", "waiting", *ENDINGS)


class RedisTasks:
    def __init__(
        self,
        keys: Keys,
        wire: Wire,
        listener: Listener,
        loader: Loader,
        cache: Cache,
        builder: changes.Changes,
        monitor: Monitor,
        limits: Limits,
        on_timer: Callable[[float], None],
    ) -> None:
        self._keys, self._wire, self._listener, self._loader, self._cache = (
            keys,
            wire,
            listener,
            loader,
            cache,
        )
        self._changes, self._monitor, self._limits, self._on_timer = builder, monitor, limits, on_timer
        self._admission, self.now = Admission(wire), wire.now

    async def _twice(self, call: Call, weight: int = 1, touches: Sequence[str] = ()) -> Reply:
        """One more try gets past a connection that had gone stale."""
        try:
            return await self._wire.call(call, weight, touches)
        except TercetError:
            return await self._wire.call(call, weight, touches)

    async def submit(
        self, task: Submitted, fingerprint: str, kind: str, locks: Sequence[str] = ()
    ) -> Receipt:
        task_id = task.spec.task_id
        await self._admission.enter()
        try:
            if self._monitor.full:
                if receipt := await self.receipt(task_id, fingerprint):
                    return receipt
                detail = "Redis has used 80% of its memory. Give it more, or shorten `retention`"
                raise TercetError(Problem.of("BROKER_FULL", detail), retry_after=10)
            call, decision = await self._changes.submission(task, fingerprint, kind)
            assert call.change
            call.max_live, call.locks = self._limits.live_tasks, list(map(lock_name, locks))
            self._monitor.wrote(4096 + decision.head.stored)
            reply = await self._twice(call, changes.weight(decision), changes.queues(decision))
        finally:
            self._admission.leave()
        receipt = self._receipt(reply, locks)
        assert receipt
        if reply.outcome == "accepted":
            self._cache.opened(task_id, decision, call.change.version)
            if call.change.version == ENDED:
                metrics.task_ended(decision.head, task.spec.created_at)
            self._on_timer(min(decision.timers.values(), default=float("inf")))
        for hold in changes.holds(task_id, decision):
            await self._twice(hold, len(hold.files))
        return receipt

    async def receipt(self, task_id: str, fingerprint: str) -> Receipt | None:
        return self._receipt(await self._twice(Submit(task_id, fingerprint)), ())

    def _receipt(self, reply: Reply, locks: Sequence[str]) -> Receipt | None:
        match reply.outcome:
            case "accepted" | "replayed":
                return Receipt(reply.estimate, replayed=reply.outcome == "replayed")
            case "reused":
                raise refusals.key_reused()
            case "crowded":
                detail = f"You have {self._limits.live_tasks:,} live tasks; let some end, or cancel them"
                raise TercetError(Problem.of("TOO_MANY_TASKS", detail), retry_after=5)
            case "held":
                raise refusals.lock_held(locks[reply.lock])
            case "gone":
                raise error("NOT_FOUND", "The task that this one builds on has just been removed")
        return None

    async def lock(self, task_id: str, locks: Sequence[str]) -> None:
        self._receipt(await self._wire.insist(Lock(task_id, list(map(lock_name, locks)))), locks)

    async def meter(self, task_ids: Sequence[str], tokens: int = 0) -> list[int]:
        return list((await self._wire.insist(Meter(list(task_ids), tokens))).totals)

    async def read(self, task_id: str, view: Callable[[History], T]) -> T:
        if copy := self._cache.ended(task_id):
            with contextlib.suppress(Missing):
                return view(History(copy.state, copy.values))
        try:
            return await self._loader.view(task_id, view)
        except Gone:
            raise no_such_task(task_id) from None

    async def owner(self, task_id: str) -> str:
        spec = self._cache.spec(task_id) or await self.read(task_id, lambda task: task.spec)
        return spec.rights.owner

    async def wait(self, task_id: str, seconds: float) -> None:
        if self._cache.in_use(task_id):
            deadline = time.monotonic() + seconds
            await self._wait_here(task_id, min(seconds, LIKELY_HERE))
            seconds = deadline - time.monotonic()
        if not self._cache.ended(task_id) and seconds > 0:
            await self._wait_anywhere(task_id, seconds)

    async def _wait_here(self, task_id: str, seconds: float) -> None:
        """A short task tends to end in the process that has it, which spares a subscription."""
        watchers = self._cache.watchers.setdefault(task_id, [])
        loop = asyncio.get_running_loop()
        watchers.append(left := loop.create_future())
        timer = loop.call_later(seconds, lambda: None if left.done() else left.set_result(None))
        try:
            await left
        finally:
            timer.cancel()
            watchers.remove(left)
            if not watchers:
                del self._cache.watchers[task_id]

    async def _wait_anywhere(self, task_id: str, seconds: float) -> None:
        wake = asyncio.Event()

        def hear(word: str | None) -> None:
            if word is None or word in ENDINGS:
                wake.set()

        with self._listener.listen(self._keys("status", task_id), hear), contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while (await self._twice(Load(task_id, []))).version not in ("", ENDED):
                    await _woken(wake)

    async def events(self, task_id: str, after: str | None = None) -> AsyncGenerator[Event, None]:
        wake, after = asyncio.Event(), after or "0-0"
        with self._listener.listen(self._keys("status", task_id), lambda _: wake.set()):
            while True:
                reply = await self._wire.insist(Events(task_id, after, EVENTS_PAGE), weight=4)
                for id, type, data in reply.events:
                    yield Event(id, type, json.decode(data))
                    after = id
                if len(reply.events) < EVENTS_PAGE:
                    if reply.version in ("", ENDED):
                        return
                    await _woken(wake)

    async def page(
        self, owner: str | None, status: Status | None, approvals: bool, cursor: str | None, limit: int
    ) -> tuple[list[str], str | None]:
        shelves = [shelf_of(status)] if status else list(_SHELVES)
        shelves = [f"{shelf}:{owner}" for shelf in shelves] if owner is not None else shelves
        if approvals and status not in ENDINGS:
            shelves.append("approval")
        before = _position(cursor) if cursor else None
        call = Page(shelves, str(before[0]) if before else "+inf", limit + _TIES)
        found = set((await self._twice(call, limit)).found)
        page = sorted((each for each in found if before is None or each < before), reverse=True)
        last = page[limit - 1] if len(page) > limit else None
        return [task_id for _, task_id in page[:limit]], last and f"{last[0]}.{last[1]}"

    async def signal(self, task_id: str, news: News) -> None:
        await self._twice(Signal(task_id, await self._changes.news(task_id, news)))

    async def hold_upload(self, file_id: str) -> None:
        await self._wire.insist(Hold([file_id]))  # a step that has done its work mustn't fail for this


async def _woken(wake: asyncio.Event) -> None:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(POLL):
            await wake.wait()
    wake.clear()


def _position(cursor: str) -> tuple[int, str]:
    if not (parts := re.fullmatch(rf"([0-9]{{1,17}})\.({TASK_ID})", cursor)):
        raise refusals.bad_cursor(cursor)
    return int(parts[1]), parts[2]
