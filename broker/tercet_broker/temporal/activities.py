"""Runs jobs as activities, with a worker for each queue that this process serves."""

import asyncio
import contextlib
from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta
from typing import Any, TypeVar

from temporalio import activity
from temporalio.common import RawValue
from temporalio.worker import Worker

from tercet.engine import Lane
from tercet.errors import TercetError
from tercet.flow.history import History
from tercet.flow.news import Outcome, Stopped
from tercet.flow.records import Known
from tercet_broker.faults import crashed
from tercet_broker.temporal.connection import Connection, Gone
from tercet_broker.temporal.messages import Work
from tercet_broker.temporal.reader import Reader
from tercet_broker.temporal.turns import Turns

T = TypeVar("T")
HEARTBEAT = 0.5  # seconds; its answer is how a cancel arrives
_NEVER = timedelta(days=3650)


class _Claim:
    def __init__(self, work: Work, reader: Reader) -> None:
        self.task_id, self.job, self._given, self._reader = work.task_id, work.job, work.known, reader
        self._state, self._values = Known(), Known()

    async def read(self, view: Callable[[History], T]) -> T:
        state, values = self._state, self._values
        await self._reader.take(self.task_id, state, values, self._given)
        self._given = {}
        while True:
            try:
                return await self._reader.complete(
                    self.task_id, state, values, lambda: view(History(state, values))
                )
            except TercetError as cause:
                if cause.code != "BROKER_UNAVAILABLE":
                    raise
                await asyncio.sleep(HEARTBEAT)

    def show(self, log: str, event: tuple[str, dict[str, Any]] | None) -> None:
        """A log is shown when its attempt ends: each piece would be an event of the history."""


class Activities:
    def __init__(self, connection: Connection, reader: Reader, turns: Turns, lease: float) -> None:
        self.polling: dict[str, asyncio.Task[None]] = {}
        self._connection, self._reader, self._turns = connection, reader, turns
        self._beat = min(HEARTBEAT, lease / 4)
        self._lanes: dict[str, Lane] = {}
        self._stops: dict[str, asyncio.Event] = {}
        self._leaving: set[asyncio.Task[None]] = set()
        self._running: set[asyncio.Task[Outcome]] = set()
        self._pools: dict[str, asyncio.Semaphore] = {}
        self._alone = asyncio.Lock()

    def serve(self, lanes: Mapping[str, Lane]) -> None:
        self._lanes |= lanes
        for queue in self.polling.keys() - lanes.keys():
            self._stops.pop(queue).set()
            self._leaving.add(task := self.polling.pop(queue))
            task.add_done_callback(self._leaving.discard)
        for queue in lanes.keys() - self.polling.keys():
            self._pools.setdefault(lanes[queue].pool, asyncio.Semaphore(lanes[queue].slots))
            stop = self._stops[queue] = asyncio.Event()
            self.polling[queue] = asyncio.create_task(self._poll(queue, stop), name=f"worker of {queue}")

    async def _poll(self, queue: str, stop: asyncio.Event) -> None:
        while not stop.is_set():
            try:
                worker = Worker(
                    self._connection.client,
                    task_queue=self._connection.name(queue),
                    activities=[self._activity],
                    max_concurrent_activities=self._lanes[queue].slots,
                    max_heartbeat_throttle_interval=timedelta(seconds=self._beat),
                    graceful_shutdown_timeout=_NEVER,  # `drain` stops them
                )
            except RuntimeError:  # a tool has come back, and the SDK still counts its last worker
                if not self._leaving:
                    raise
                await asyncio.sleep(self._beat)
            else:
                async with worker:
                    await stop.wait()

    @activity.defn(dynamic=True)
    async def _activity(self, arguments: Sequence[RawValue]) -> str:
        work: Work = activity.payload_converter().from_payload(arguments[0].payload, Work)
        self._running.add(job := asyncio.create_task(self._work(_Claim(work, self._reader))))
        job.add_done_callback(self._running.discard)
        await self._outlast(job, on_cancel=job.cancel)
        outcome = Stopped(work.job.name, begun=False) if job.cancelled() else job.result()
        await self._outlast(news := asyncio.create_task(self._turns.news(work.task_id, outcome)))
        return news.result()

    async def _outlast(
        self, task: "asyncio.Task[Any]", on_cancel: Callable[[], object] = lambda: None
    ) -> None:
        """An activity that has begun always answers with its outcome, even once it is cancelled."""
        while not task.done():
            try:
                if not (await asyncio.wait([task], timeout=self._beat))[0]:
                    activity.heartbeat()
            except asyncio.CancelledError:
                on_cancel()

    async def _work(self, claim: _Claim) -> Outcome:
        job, begun = claim.job, False
        lane = self._lanes[job.queue]
        try:
            async with self._alone if job.alone else contextlib.nullcontext(), self._pools[lane.pool]:
                begun = True
                return await lane.handler(claim)
        except (asyncio.CancelledError, Gone):
            return Stopped(job.name, begun)
        except Exception:
            return crashed(claim.task_id, job, begun)

    async def drain(self, seconds: float | None, grace: float) -> None:
        self.serve({})
        if leaving := set(self._leaving):
            await asyncio.wait(leaving, timeout=seconds)
            for job in self._running:
                job.cancel()
            await asyncio.wait(leaving, timeout=grace)
