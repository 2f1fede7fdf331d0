"""A job that this process holds."""

import asyncio
import time
from collections.abc import Callable
from typing import TypeVar

from tercet.flow.decision import Event, Job
from tercet.flow.history import History
from tercet.flow.records import Missing, log_name
from tercet.values import encode
from tercet_broker.redis.calls import Show, texts_of
from tercet_broker.redis.loader import Copy, Loader, Moved
from tercet_broker.redis.wire import Wire

T = TypeVar("T")


class Held:
    __slots__ = (
        "_loader",
        "_wire",
        "copy",
        "job",
        "lease",
        "mark",
        "pace",
        "since",
        "stopped",
        "task",
        "task_id",
        "working",
    )

    def __init__(self, job: Job, lease: str, copy: Copy, loader: Loader, wire: Wire, mark: str) -> None:
        self.job, self.lease, self.copy, self.task_id = job, lease, copy, copy.task_id
        self.task: asyncio.Task[None] | None = None  # which runs it, and then commits it
        self.working = self.stopped = False  # while it is working, its task may be cancelled
        self.mark, self.since = mark, time.monotonic()
        self.pace = ""  # what its outcome says of its downstream's load
        self._loader, self._wire = loader, wire

    async def read(self, view: Callable[[History], T]) -> T:
        while True:
            try:
                return view(History(self.copy.state, self.copy.values))
            except Missing as miss:
                try:
                    await self._loader.fill(self.copy, miss.names)
                except Moved:
                    continue

    def show(self, log: str, event: Event | None) -> None:
        events = texts_of(event) if event else []
        name = self.job.name
        self._wire.send(Show(self.task_id, name, self.lease, log_name(name), encode(log).decode(), events))

    def stop(self) -> None:
        if not self.stopped:
            self.stopped = True
            if self.task and self.working:
                self.task.cancel()

    def heed(self, state: str) -> None:
        """Act on what a renewal said."""
        if state != "held" and not (state == "gently" and self.job.spared):
            self.stop()
