"""The worker loop: says which jobs this process has room for, and runs those that it is given."""

import asyncio
import contextlib
import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import partial

from msgspec import json

from tercet.engine import Lane
from tercet.flow.decision import Job
from tercet.flow.news import Outcome, Stopped
from tercet_broker.faults import crashed
from tercet_broker.redis.breakers import RedisBreakers
from tercet_broker.redis.cache import Cache
from tercet_broker.redis.calls import Begin, Claimed, Want
from tercet_broker.redis.claims import Held
from tercet_broker.redis.keys import FLOW
from tercet_broker.redis.loader import Gone, Loader
from tercet_broker.redis.settler import Settler
from tercet_broker.redis.wire import Ask, Wire

log = logging.getLogger("tercet.broker")
FLOW_SLOTS = 64
MAX_CLAIMS = 256  # a pool and a batch
_FLOW_JOB = Job(FLOW, FLOW)
_decode_job = json.Decoder(Job).decode
_Taken = tuple[Held, Claimed, Lane | None]  # a flow job has no lane


class Worker:
    def __init__(
        self, wire: Wire, loader: Loader, cache: Cache, settler: Settler, breakers: RedisBreakers
    ) -> None:
        self.held: set[Held] = set()
        self._wire, self._loader, self._cache, self._settler = wire, loader, cache, settler
        self._breakers = breakers
        self._lanes: Mapping[str, Lane] = {}
        self._flows = False
        self._running: dict[str, int] = defaultdict(int)
        self._promised: dict[str, int] = defaultdict(int)  # slots that batches under way may fill
        self._backlog: dict[str, None] = {}  # queues that may hold jobs, the longest unserved first
        self._hungry: set[str] = set()  # their pools
        self._tasks: set[asyncio.Task[None]] = set()
        self._alone = asyncio.Lock()

    def serve(self, lanes: Mapping[str, Lane]) -> None:
        self._lanes, self._flows = lanes, True

    def notice(self, queues: Iterable[str]) -> None:
        """Hear that these queues may hold jobs."""
        for queue in queues:
            if queue in self._lanes or (queue == FLOW and self._flows):
                self._backlog[queue] = None
                self._wire.poke()

    def ask(self, touched: Iterable[str]) -> Ask:
        backlog, self._backlog, lanes = self._backlog, {}, self._lanes
        self._hungry.clear()
        wants, room = list[Want](), dict[str, int]()
        if self._flows:
            wants.append(Want(FLOW, FLOW, None, FLOW in backlog))
            room[FLOW] = FLOW_SLOTS - self._running[FLOW]
        for queue, jobs in (dict.fromkeys(backlog, 0) | Counter(touched)).items():
            if lane := lanes.get(queue):
                pool, waiting = lane.pool, queue in backlog
                most, unfit = self._breakers.most(queue), bool(lane.unfit and lane.unfit())
                wants.append(Want(queue, pool, lane.concurrency, waiting, lane.digest, most, unfit))
                free = lane.slots - self._running[pool] - self._promised[pool]
                wanted = room.get(pool, 0) + (MAX_CLAIMS if waiting else jobs)
                room[pool] = max(0, min(MAX_CLAIMS, free, wanted))
        for pool, slots in room.items():
            self._promised[pool] += slots
        alone = any(want.most is not None for want in wants)  # or another batch would take as many again
        return Ask(wants, room, partial(self._took, lanes, room), alone)

    def _took(
        self,
        lanes: Mapping[str, Lane],
        room: dict[str, int],
        lease: str,
        claims: list[Claimed],
        more: list[str],
    ) -> None:
        for pool, slots in room.items():
            self._promised[pool] -= slots
        fed = set()
        flows, others = list[_Taken](), list[_Taken]()
        for claim in claims:
            job = _FLOW_JOB if claim.mark == FLOW else _decode_job(claim.payload)
            held = Held(job, lease, self._cache.borrow(claim.task_id), self._loader, self._wire, claim.mark)
            lane = None if job is _FLOW_JOB else lanes[job.queue]
            if lane:
                self._breakers.started(held)
            self._running[lane.pool if lane else FLOW] += 1
            self.held.add(held)
            (others if lane else flows).append((held, claim, lane))
            fed.add(job.queue)
        self._start(flows or others)
        if flows:  # their commits leave first, and Redis works on those while the other jobs run
            asyncio.get_running_loop().call_soon(self._start, others)
        for queue in sorted(more, key=fed.__contains__):
            self._backlog[queue] = None
            pool, slots = (FLOW, FLOW_SLOTS) if queue == FLOW else (lanes[queue].pool, lanes[queue].slots)
            self._hungry.add(pool)
            if self._running[pool] < slots:
                self._wire.poke()

    def disconnected(self) -> None:
        self._promised.clear()
        self._cache.forget()

    def _start(self, jobs: Iterable[_Taken]) -> None:
        create = asyncio.get_running_loop().create_task
        for held, claim, lane in jobs:
            held.task = create(self._run(held, claim, lane))
            self._tasks.add(held.task)

    def _free(self, pool: str) -> None:
        self._running[pool] -= 1
        if pool in self._hungry:
            self._wire.poke()

    def _done(self, held: Held) -> None:
        self.held.discard(held)
        self._cache.give_back(held.copy)

    async def _run(self, held: Held, claim: Claimed, lane: Lane | None) -> None:
        held.copy.saw(claim.version)
        try:
            if lane is None:
                return await self._drain(held, claim.more)
            refused = claim.mark == "refused"
            outcome = self._breakers.refusal(held, *claim.more) if refused else await self._work(held, lane)
            self._breakers.stopped(held)
            if lane.digest is not None:
                outcome = await self._breakers.learn(held, lane.digest, outcome)
            self._free(lane.pool)
            await self._settler.settle(held, outcome, self._done)
        except Exception:
            log.exception("A job could not be committed, and its lease will lapse")
        finally:
            self._tasks.discard(held.task)
            held.task = None

    async def _drain(self, held: Held, news: list[str]) -> None:
        try:
            await self._settler.drain(held, news)
        finally:
            self._free(FLOW)
            self._done(held)

    async def _work(self, held: Held, lane: Lane) -> Outcome:
        job, begun, alone = held.job, False, False
        held.working = True
        try:
            alone = job.alone and await self._alone.acquire()
            if job.careful and not held.stopped:
                reply = await self._wire.insist(Begin([held.task_id], [job.name], [held.lease], True))
                held.stopped |= reply.states[0] != "held"
            if held.stopped:
                return Stopped(job.name, begun=False)
            begun = True
            return await lane.handler(held)
        except (asyncio.CancelledError, Gone):
            return Stopped(job.name, begun)
        except Exception:
            return crashed(held.task_id, job, begun)
        finally:
            held.working = False
            if alone:
                self._alone.release()
            if held.task and held.stopped:
                held.task.uncancel()

    async def drain(self, seconds: float | None, grace: float) -> None:
        self._lanes, self._flows = {}, False
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._idle()
        for held in self.held:
            held.stop()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(grace):
                await self._idle()
        for task in self._tasks:
            task.cancel()

    async def _idle(self) -> None:
        await self._wire.flush()
        while self._tasks:
            await asyncio.wait(tuple(self._tasks))
