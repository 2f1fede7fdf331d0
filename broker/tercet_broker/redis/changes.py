"""Turns a Decision into what the scripts write."""

import math
import re
from collections.abc import Awaitable, Callable

from tercet.files import FILE_ID, FILES, Blobs
from tercet.flow.advance import open_task
from tercet.flow.decision import Decision
from tercet.flow.draft import LARGE
from tercet.flow.news import News, Spec, Submitted
from tercet.flow.records import Head
from tercet.settings import KIB, Limits
from tercet.values import encode
from tercet_broker.redis.calls import ENDED, Change, Hold, Move, Queued, Signal, Submit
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
        call = Submit(spec.task_id, fingerprint, self._wire.token(), spec.rights.owner, _created(spec), kind)
        call.change = await self.change(spec, decision)
        if borrowed := spec.follows or spec.judges:
            call.pins["borrows"] = borrowed
        if spec.reruns:
            call.pins["keeps"] = spec.reruns
        return call, decision

    async def change(self, spec: Spec, decision: Decision) -> Change:
        head, before = decision.head, decision.before
        version = ENDED if head.phase == "ended" else self._wire.token()
        fields = ["version", version, "head", encode(head).decode()]
        change = Change(
            version, fields, dropped=decision.dropped, parked=decision.parked, audit=decision.audit
        )
        for name, run in decision.runs.items():
            fields += name, encode(run).decode()
        texts = decision.texts
        if decision.large:
            references = await self._spill(spec.task_id, [texts[name] for name in decision.large])
            texts = texts | {
                name: text.encode() for name, text in zip(decision.large, references, strict=True)
            }
        if head.stored > SMALL_TASK:
            fields += "large", "1"
        for name, text in texts.items():
            fields += name, text.decode()

        if before is None or head.status != before.status:
            change.status = head.status
            fields += "status", head.status
        change.move = _move(spec, before, head)
        if decision.halt:
            change.halt, change.awaits_halt = decision.halt, not head.halted
        if decision.received:
            change.received = decision.received[0], encode(decision.received[1]).decode()
        for type, data in decision.events:
            change.events += type, encode(data).decode()
        for job, event in decision.jobs:
            started = event and (event[0], encode(event[1]).decode())
            change.jobs.append(Queued(job.name, job.queue, encode(job).decode(), started))
        for name, at in decision.timers.items():
            change.timers[name] = str(math.ceil(at * 1000))
        for child in decision.children:
            change.children.append((await self.submission(child, "", "subtask"))[0])
        for task_id, news in decision.messages:
            change.messages.append(Signal(task_id, await self.news(task_id, news)))
        return change

    async def news(self, task_id: str, news: News) -> str:
        return await pack_news(self._spill, task_id, news, LARGE)

    async def _spill(self, task_id: str, texts: list[bytes]) -> list[str]:
        """Redis hears first, so that a write which is then refused or lost leaves nothing in the store for good."""
        await self._send(Hold([], task_id, values=True))
        return await spill(self._blobs, task_id, texts)


def holds(task_id: str, decision: Decision) -> list[Hold]:
    """The calls that keep the files which a decision's values name."""
    files: set[bytes] = set()
    for text in decision.texts.values():
        files.update(_FILE.findall(text))
    if not files:
        return []
    ids = [file.decode() for file in files]
    return [Hold(ids[start : start + _FILES_A_CALL], task_id) for start in range(0, len(ids), _FILES_A_CALL)]


def weight(change: Change) -> int:
    return 1 + len(change.jobs) + len(change.timers) + len(change.messages) + 4 * len(change.children)


def queues(change: Change) -> list[str]:
    found = [job.queue for job in change.jobs]
    for child in change.children:
        found += queues(child.change) if child.change else ()
    return found


def _created(spec: Spec) -> str:
    return str(int(spec.created_at * 1e6))


def _move(spec: Spec, before: Head | None, head: Head) -> Move | None:
    shelf, old = shelf_of(head.status), shelf_of(before.status) if before else None
    asking, asked = head.approvals > 0, before is not None and before.approvals > 0
    if shelf == old and asking == asked:
        return None
    return Move(spec.rights.owner, _created(spec), shelf, old, None if asking == asked else asking)
