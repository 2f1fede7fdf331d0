"""Takes jobs' outcomes through `advance` and commits them; on any conflict, to the task's inbox instead."""

import asyncio
import logging
from collections.abc import Callable, Sequence

from tercet import metrics
from tercet.files import Blobs
from tercet.flow.advance import advance
from tercet.flow.decision import Decision
from tercet.flow.draft import BATCH
from tercet.flow.news import Abort, News, Outcome
from tercet.flow.records import Missing
from tercet.settings import Limits
from tercet_broker.faults import is_passing, stuck
from tercet_broker.redis import changes
from tercet_broker.redis.cache import committed
from tercet_broker.redis.calls import ENDED, Commit, Reply
from tercet_broker.redis.claims import Held
from tercet_broker.redis.loader import Copy, Gone, Loader, Moved
from tercet_broker.redis.packing import pack
from tercet_broker.redis.wire import Wire
from tercet_broker.spill import unpack_news

log = logging.getLogger("tercet.broker")
Group = list[tuple[Held, Outcome]]


class Settler:
    def __init__(
        self,
        wire: Wire,
        loader: Loader,
        builder: changes.Changes,
        blobs: Blobs,
        limits: Limits,
        on_timer: Callable[[float], None],
    ) -> None:
        self._wire, self._loader, self._blobs = wire, loader, blobs
        self._limits, self._on_timer = limits, on_timer
        self._changes = builder
        self._waiting: dict[str, Group] = {}

    async def settle(self, held: Held, outcome: Outcome, done: Callable[[Held], None]) -> None:
        """Outcomes that come while their task's commit is under way go together in its next."""
        if (waiting := self._waiting.get(held.task_id)) is not None:
            waiting.append((held, outcome))
            return
        waiting = self._waiting[held.task_id] = [(held, outcome)]
        try:
            while group := waiting[:BATCH]:
                try:
                    await self._commit(held.copy, group)
                except OSError as cause:
                    log.error("The store failed, and task %s waits for it: %s", held.task_id, cause)
                    await asyncio.sleep(1)
                    continue
                del waiting[: len(group)]
                for each, _ in group:
                    done(each)
        finally:
            del self._waiting[held.task_id]
            for each, _ in waiting:
                done(each)  # their leases lapse

    async def _commit(self, copy: Copy, group: Group) -> None:
        while group:
            call, outcomes, touches = Commit(copy.task_id, [], []), [], []
            for held, outcome in group:
                call.jobs.append(held.job.name)
                call.leases.append(held.lease)
                outcomes.append(outcome)
                touches.append(held.job.queue)
                if held.pace:
                    call.paces[held.job.name] = held.pace
            try:
                decision = None if copy.busy else await self._decide(copy, outcomes)
            except Exception:
                decision = None  # the task moved; or a fault, which the flow job will meet too, and deal with
            if decision and not copy.busy:
                reply = await self._write(copy, call, decision, touches)
            else:
                call.news = [await self._changes.news(copy.task_id, outcome) for outcome in outcomes]
                reply = await self._wire.insist(call, len(group), touches)
                copy.busy |= reply.outcome == "committed"
            if reply.outcome == "committed":
                return
            copy.busy |= reply.outcome == "moved"
            group = [pair for pair in group if pair[0].job.name not in reply.lost]

    async def drain(self, held: Held, texts: list[str]) -> None:
        """A flow job. Nothing else can commit to its task until it is done."""
        copy = held.copy
        call = Commit(copy.task_id, [held.job.name], [held.lease], drained=len(texts))
        try:
            decision = await self._decide(copy, await unpack_news(self._blobs, copy.task_id, texts))
        except (Moved, Gone):
            decision = None
        except Exception as cause:
            if is_passing(cause):
                raise
            log.exception("Task %s can't go on", copy.task_id)
            decision = await self._decide(copy, [Abort(stuck(cause))])
        if decision is None or (await self._write(copy, call, decision, [])).outcome == "moved":
            await self._wire.insist(Commit(copy.task_id, call.jobs, call.leases, drained=0))

    async def _decide(self, copy: Copy, news: Sequence[News]) -> Decision | None:
        while True:
            try:
                return advance(copy.state, news, copy.values, self._wire.now(), self._limits)
            except Missing as miss:
                await self._loader.fill(copy, miss.names)

    async def _write(self, copy: Copy, call: Commit, decision: Decision, touches: list[str]) -> Reply:
        state, spec, call.version = copy.state, copy.values["spec"], copy.version
        packed = pack(copy.task_id, state, copy.values, decision) if decision.head.phase == "ended" else None
        change = call.change = await self._changes.change(spec, decision, packed)
        for hold in changes.holds(copy.task_id, decision):
            await self._wire.insist(hold, len(hold.files))
        weight = len(call.jobs) + changes.weight(decision)
        reply = await self._wire.insist(call, weight, touches + changes.queues(decision))
        if reply.outcome == "committed":
            if copy.state is state:
                committed(copy, decision, change.version)
            if change.version == ENDED:
                metrics.task_ended(decision.head, spec.created_at)
            if decision.timers:
                self._on_timer(min(decision.timers.values()))
        return reply
