"""Turns a Decision into what the scripts write."""

import math
import re
from collections.abc import Awaitable, Callable

from tercet.files import FILE_ID, FILES, Blobs
from tercet.flow.advance import open_task
from tercet.flow.decision import PLANNER, Decision
from tercet.flow.draft import LARGE
from tercet.flow.news import News, Spec, Submitted
from tercet.flow.records import Head
from tercet.settings import KIB, Limits
from tercet.values import encode
from tercet_broker.redis.calls import ENDED, Change, Hold, Move, Signal, Submit
from tercet_broker.redis.wire import Wire
from tercet_broker.shelves import shelf_of
from tercet_broker.spill import pack_news, spill

_FILE = re.compile(f"{FILES}({FILE_ID})".encode())
_FILES_A_CALL = 500
SMALL_TASK = 64 * KIB  # it is loaded whole, and has nothing in the store


class Changes:
    def __init__(
        self, wire: Wire, send: Callable[[Hold], Awaitable[object]], blobs: Blobs, limits: Limits
    ) -> None:
        """`send` is how to reach Redis: a worker insists, and a caller's request doesn't."""
        self._wire, self._send, self._blobs, self._limits = wire, send, blobs, limits

    async def submission(self, task: Submitted, fingerprint: str, kind: str) -> tuple[Submit, Decision]:
        spec = task.spec
        decision = open_task(task, spec.created_at, self._limits)
        call = Submit(spec.task_id, fingerprint, self._wire.token(), spec.rights.owner, kind)
        call.change = await self.change(spec, decision)
        if borrowed := spec.follows or spec.judges:
            call.pins["borrows"] = borrowed
        if spec.reruns:
            call.pins["keeps"] = spec.reruns
        return call, decision

    async def change(self, spec: Spec, decision: Decision, packed: str | None = None) -> Change:
        """With `packed`, an ending's, that stands for all the task's records."""
        head, before = decision.head, decision.before
        version = ENDED if head.phase == "ended" else self._wire.token()
        fields: list[str] = []
        change = Change(
            version,
            fields,
            dropped=decision.dropped,
            parked=decision.parked,
            audit=decision.audit,
            packed=packed,
        )
        if not packed:
            texts = await self._spilled(spec.task_id, decision) if decision.large else decision.texts
            fields += "version", version, "head", encode(head).decode()
            for name, run in decision.runs.items():
                fields += name, encode(run).decode()
            for name, text in texts.items():
                fields += name, text.decode()
            if head.stored > SMALL_TASK:
                fields += "large", "1"

        if before is None or head.status != before.status:
            change.status = head.status
            fields += () if packed else ("status", head.status)
        change.move = _move(spec, before, head)
        if decision.halt:
            change.halt, change.awaits_halt = decision.halt, not head.halted
        if decision.received:
            change.received = decision.received[0], encode(decision.received[1]).decode()
        for type, body in decision.events:
            change.events += type, encode(body).decode()
        for job, event in decision.jobs:
            started, data = (event[0], encode(event[1]).decode()) if event else (False, False)
            change.jobs += job.name, job.queue, encode(job).decode(), started, data
        for name, at in decision.timers.items():
            change.timers[name] = str(math.ceil(at * 1000))
        for child in decision.children:
            change.children.append((await self.submission(child, "", "subtask"))[0])
        for task_id, news in decision.messages:
            change.messages.append(Signal(task_id, await self.news(task_id, news)))
        return change

    async def news(self, task_id: str, news: News) -> str:
        return await pack_news(self._spill, task_id, news, LARGE)

    async def _spilled(self, task_id: str, decision: Decision) -> dict[str, bytes]:
        """Its texts, with references for the large ones."""
        references = await self._spill(task_id, [decision.texts[name] for name in decision.large])
        return decision.texts | dict(zip(decision.large, map(str.encode, references), strict=True))

    async def _spill(self, task_id: str, texts: list[bytes]) -> list[str]:
        """Redis hears first, so that a write which is then refused or lost leaves nothing in the store for good."""
        await self._send(Hold([], task_id, values=True))
        return await spill(self._blobs, task_id, texts)


def holds(task_id: str, decision: Decision) -> list[Hold]:
    """The calls that keep the files which a decision's values name."""
    if not (files := _FILE.findall(b" ".join(decision.texts.values()))):
        return []
    ids = [file.decode() for file in set(files)]
    return [Hold(ids[start : start + _FILES_A_CALL], task_id) for start in range(0, len(ids), _FILES_A_CALL)]


def weight(decision: Decision) -> int:
    return 1 + len(decision.jobs) + len(decision.timers) + len(decision.messages) + 4 * len(decision.children)


def queues(decision: Decision) -> list[str]:
    """Those that it adds jobs to. A sub-task begins with the planner."""
    found = [job.queue for job, _ in decision.jobs]
    return found + [PLANNER] * len(decision.children)


def _move(spec: Spec, before: Head | None, head: Head) -> Move | None:
    shelf, old = shelf_of(head.status), shelf_of(before.status) if before else None
    asking, asked = head.approvals > 0, before is not None and before.approvals > 0
    if shelf == old and asking == asked:
        return None
    created = str(int(spec.created_at * 1e6))
    return Move(spec.rights.owner, created, shelf, old, None if asking == asked else asking)
