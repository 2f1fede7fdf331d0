"""The local activities: `advance`, with its Decision made small enough for a history; and checkpoints."""

import logging
import time
from functools import partial
from typing import Any

from temporalio import activity
from temporalio.exceptions import ApplicationError

from tercet import metrics
from tercet.errors import Problem, TercetError
from tercet.files import Blobs
from tercet.flow.advance import advance, open_task
from tercet.flow.decision import Decision, Event
from tercet.flow.news import Abort, News, Returned, Spec, Submitted
from tercet.flow.records import Head, Ref
from tercet.rights import Rights
from tercet.settings import KIB, Settings
from tercet.shapes import parse
from tercet.tasks import Usage
from tercet.values import encode
from tercet_broker.faults import is_passing, stuck
from tercet_broker.shelves import shelf_of
from tercet_broker.spill import pack_news, spill, unpack_news
from tercet_broker.temporal import messages
from tercet_broker.temporal.messages import Ending, Order, Plan, Start, Turn
from tercet_broker.temporal.reader import Reader
from tercet_broker.temporal.records import Records

log = logging.getLogger("tercet.broker")
audit = logging.getLogger("tercet.audit")
LARGE, FULL_TURN, SMALL = 4 * KIB, 128 * KIB, 128  # bytes: of a value; of a turn's values; not worth moving
MAX_RESULT = 256 * KIB


def shelf(head: Head) -> str:
    return "approval" if head.approvals else shelf_of(head.status)


def event_text(event: Event) -> str:
    return encode(event).decode()


class Turns:
    def __init__(self, reader: Reader, blobs: Blobs, settings: Settings) -> None:
        self._reader, self._blobs, self._settings = reader, blobs, settings
        self._spill = partial(spill, blobs)

    async def start(self, task: Submitted) -> Start:
        spec, settings = task.spec, self._settings
        decision = open_task(task, spec.created_at, settings.limits)
        turn = await self._turn(spec.task_id, decision, decision.values.get(decision.head.output or ""))
        start = Start(
            spec.task_id,
            spec.rights.owner,
            turn,
            settings.namespace,
            settings.lease,
            settings.queue_timeout,
            messages.FORMAT,
        )
        if spec.parent:
            problem = Problem.of("OUTCOME_UNKNOWN", "Its workflow was terminated")
            start.if_lost = encode(Returned(spec.parent.job, None, problem, Usage(), acted=True)).decode()
        return start

    async def news(self, task_id: str, news: News) -> str:
        return await pack_news(self._spill, task_id, news, LARGE)

    @activity.defn(name=messages.OPEN)
    async def open(self, task_id: str, asked: Any) -> Start:
        try:
            plan = parse(asked, Plan, "INVALID_INPUT")
        except TercetError as cause:
            raise ApplicationError(cause.problem.detail, type=cause.code, non_retryable=True) from None
        rights = Rights(plan.owner, plan.scopes)
        spec = Spec(task_id, rights, time.time(), plan.goal, plan.playbook, plan.constraints, plan.follows)
        return await self.start(Submitted(spec, plan.input))

    @activity.defn(name=messages.ADVANCE)
    async def advance(self, held: int, task_id: str, texts: list[str]) -> Turn:
        records = Records.live[held]
        try:
            return await self._advance(records, task_id, await unpack_news(self._blobs, task_id, texts))
        except Exception as cause:
            if is_passing(cause):
                raise
            log.exception("Task %s can't go on", task_id)
            return await self._advance(records, task_id, [Abort(stuck(cause))])

    async def _advance(self, records: Records, task_id: str, news: list[News]) -> Turn:
        state, values = records.state, records.values

        def decide() -> tuple[Decision, Any]:
            decision = advance(state, news, values, time.time(), self._settings.limits)
            assert decision
            name = decision.head.output if decision.head.status == "succeeded" else None
            return decision, name and (decision.values[name] if name in decision.values else values[name])

        decision, output = await self._reader.complete(task_id, state, values, decide, records)
        if decision.head.phase == "ended":
            metrics.task_ended(decision.head, values["spec"].created_at)
        return await self._turn(task_id, decision, output)

    async def _turn(self, task_id: str, decision: Decision, output: Any) -> Turn:
        head, before = decision.head, decision.before
        turn = Turn(
            timers=decision.timers, halt=decision.halt, awaits_halt=bool(decision.halt) and not head.halted
        )
        limit = (
            SMALL
            if sum(len(text) for text in decision.texts.values() if len(text) <= LARGE) > FULL_TURN
            else LARGE
        )
        large = [name for name, text in decision.texts.items() if len(text) > limit]
        turn.texts = {name: text.decode() for name, text in decision.texts.items() if len(text) <= limit}
        if large:
            references = await self._spill(task_id, [decision.texts[name] for name in large])
            turn.texts |= zip(large, references, strict=True)
        turn.texts |= {
            name: encode(record).decode() for name, record in (*decision.runs.items(), ("head", head))
        }
        turn.texts |= dict.fromkeys(decision.dropped)

        # A workflow isn't told when an activity is claimed, so what a claim would announce comes at once.
        turn.events = list(
            map(event_text, [*decision.events, *(event for _, event in decision.jobs if event)])
        )
        turn.orders = [Order(job, _title(job.name) if job.input else job.queue) for job, _ in decision.jobs]
        turn.messages = [(receiver, await self.news(receiver, news)) for receiver, news in decision.messages]
        turn.children = [await self.start(child) for child in decision.children]
        if before is None or shelf(before) != shelf(head):
            turn.shelf = shelf(head)
        if head.error and head.phase == "ended":
            turn.ending = Ending(code=head.error.code, detail=head.error.detail)
        elif head.phase == "ended":
            turn.ending = Ending(output if len(encode(output)) <= MAX_RESULT else None)
        for by, action, detail in decision.audit:
            audit.info("%s: %s %s %s", by, action, task_id, detail)
        return turn

    @activity.defn(name=messages.CHECKPOINT)
    async def checkpoint(self, held: int, task_id: str) -> str:
        records = Records.live[held]
        older = await self._reader.checkpoint(task_id, records.base) if records.base else {}
        texts = {name: text for name, text in (older | records.texts).items() if text is not None}
        return await self._blobs.put_value(task_id, encode(texts))


def _title(job: str) -> str:
    ref = Ref.of(job)
    return ref.step + ("" if ref.item is None else f"[{ref.item}]") + (" (undo)" if ref.undo else "")
