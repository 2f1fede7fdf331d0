"""The tasks that this process has worked on lately, so that their next job, or a look at them, loads nothing."""

import asyncio
import time
from collections import OrderedDict

from tercet.flow.decision import Decision
from tercet.flow.news import Spec
from tercet.flow.records import empty_state
from tercet.settings import MIB
from tercet_broker.redis.calls import ENDED
from tercet_broker.redis.loader import Copy

MAX_TASKS, MAX_BYTES = 4096, 128 * MIB  # of the live ones that no job here is using
# Few ended ones are kept unless callers wait for them, since memory that is soon reused is much quicker.
MAX_ENDED, MAX_AWAITED, MAX_ENDED_BYTES = 32, 256, 32 * MIB
_OVERHEAD = 200  # bytes a record takes besides its text


class _Recent:
    """Copies, of which the oldest give way."""

    def __init__(self, most_bytes: int) -> None:
        self.copies: OrderedDict[str, Copy] = OrderedDict()
        self._most_bytes, self._bytes = most_bytes, 0

    def keep(self, copy: Copy, most: int) -> None:
        self.take(copy.task_id)
        while self.copies and (len(self.copies) >= most or self._bytes > self._most_bytes):
            self._bytes -= self.copies.popitem(last=False)[1].size
        self.copies[copy.task_id] = copy
        self._bytes += copy.size

    def take(self, task_id: str) -> Copy | None:
        if copy := self.copies.pop(task_id, None):
            self._bytes -= copy.size
        return copy

    def clear(self) -> None:
        self.copies.clear()
        self._bytes = 0


class Cache:
    def __init__(self, retention: float) -> None:
        self.watchers: dict[str, list[asyncio.Future[None]]] = {}  # told when no job here has their task
        self._used: dict[str, tuple[Copy, int]] = {}
        self._idle, self._ended = _Recent(MAX_BYTES), _Recent(MAX_ENDED_BYTES)
        self._life = min(60, retention / 2)  # after its retention, a task's id can be another task's

    def borrow(self, task_id: str) -> Copy:
        if used := self._used.get(task_id):
            self._used[task_id] = used[0], used[1] + 1
            return used[0]
        copy = self._idle.take(task_id)
        if not (copy and self._is_recent(copy)):
            copy = Copy(task_id)
        self._used[task_id] = copy, 1
        return copy

    def give_back(self, copy: Copy) -> None:
        task_id = copy.task_id
        _, users = self._used.pop(task_id)
        if users > 1:
            self._used[task_id] = copy, users - 1
            return
        copy.used_at = time.monotonic()
        if copy.version == ENDED:
            self._ended.keep(copy, MAX_AWAITED if self.watchers else MAX_ENDED)
        elif copy.version:
            self._idle.keep(copy, MAX_TASKS)
        for watcher in self.watchers.get(task_id, ()):
            if not watcher.done():
                watcher.set_result(None)

    def _is_recent(self, copy: Copy) -> bool:
        return time.monotonic() < copy.used_at + self._life

    def ended(self, task_id: str) -> Copy | None:
        copy = self._ended.copies.get(task_id)
        return copy if copy and self._is_recent(copy) else None

    def in_use(self, task_id: str) -> Copy | None:
        return used[0] if (used := self._used.get(task_id)) else None

    def spec(self, task_id: str) -> Spec | None:
        if not (copy := self.in_use(task_id)):
            copy = self._idle.copies.get(task_id) or self._ended.copies.get(task_id)
            copy = copy if copy and self._is_recent(copy) else None
        return copy.values.get("spec") if copy else None

    def opened(self, task_id: str, decision: Decision, version: str) -> None:
        """Keep a task that was just accepted."""
        copy = self.borrow(task_id)
        copy.state = empty_state()
        committed(copy, decision, version)
        self.give_back(copy)

    def forget(self) -> None:
        """Redis may come back without its last writes, and then a value can change after all."""
        self._idle.clear()
        self._ended.clear()
        for copy, _ in self._used.values():
            copy.saw(None)
            copy.values.clear()


def committed(copy: Copy, decision: Decision, version: str) -> None:
    copy.version = version
    copy.busy = bool(decision.messages) and any(task_id == copy.task_id for task_id, _ in decision.messages)
    copy.state["head"] = decision.head
    copy.state.update(decision.runs)
    copy.values.update(decision.values)
    for name in decision.dropped:
        copy.values.pop(name, None)
    copy.size = decision.head.stored + _OVERHEAD * (len(copy.state) + len(copy.values))
