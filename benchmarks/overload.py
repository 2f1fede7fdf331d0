"""Tercet, offered twice what it can do. Run as `python -m benchmarks.overload`."""

import argparse
import asyncio
import os
import shutil
import signal
import sys
import time
import uuid
from collections import Counter
from contextlib import suppress
from pathlib import Path

import uvloop

from benchmarks import steady
from benchmarks.bench import Bench, Invalid, Side, count, fresh_bench, wait_until
from benchmarks.caller import ECHO, Caller, processes
from benchmarks.sides import tercet
from benchmarks.workloads import pipeline

SAMPLES = 10
LIVE_TASKS = 20
WAITS = {"plan": {"steps": [{"id": "wait", "approval": True, **ECHO}]}}


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped
    parser = argparse.ArgumentParser("python -m benchmarks.overload", description=__doc__)
    parser.add_argument("--seconds", type=count, default=300, help="of overload (300)")
    parser.add_argument("--workers", type=count, default=1, help="Tercet's processes (1)")
    args, server = parser.parse_args(), shutil.which("redis-server") or "valkey-server"
    try:
        with fresh_bench(server, "everysec") as bench:
            lasting = pipeline.measure(tercet.start(bench, args.workers), args.seconds)
        print(f"With no overload it does {lasting:,.0f} tasks/s for {args.seconds} s.", flush=True)
        with fresh_bench(server, "everysec") as bench:
            overload(bench, args.workers, args.seconds, lasting)
        with fresh_bench(server, "everysec") as bench:
            for limit, outcome in refusals(bench).items():
                print(f"At {limit}: {outcome}")
    except Invalid as cause:
        sys.exit(str(cause))


def overload(bench: Bench, workers: int, seconds: int, lasting: float) -> None:
    """The `lasting` rate is below that of a short run, since each rewrite of Redis's log takes longer."""
    bench.redis.config_set("maxmemory", bench.redis.info("memory")["total_system_memory"] // 3)
    side = tercet.start(bench, workers)
    capacity = pipeline.measure(side, min(seconds, 10))
    print(
        f"In a short run it does {capacity:,.0f} tasks/s. Offering {2 * capacity:,.0f} a second for {seconds} s."
    )

    async def offer_and_watch() -> tuple[Counter[str], float]:
        return await asyncio.gather(steady.offer(side, 2 * capacity, seconds), _watch(side, lasting, seconds))

    before, cpu = side.succeeded(), time.process_time()
    outcomes, rate = uvloop.run(offer_and_watch())
    load = (time.process_time() - cpu) / seconds
    print(f"It kept {rate / lasting:.0%} of its lasting rate, and {rate / capacity:.0%} of the short run's.")
    print(f"The load took {load:.0%} of a core.")
    for outcome, times in outcomes.most_common():
        print(f"{times:>12,} {outcome}")
    wait_until(side.idle, "some tasks have not ended")
    accepted, succeeded = outcomes[steady.ACCEPTED], side.succeeded() - before
    if not accepted <= succeeded <= accepted + outcomes[steady.LOST]:
        raise Invalid(f"{accepted:,} tasks were accepted, and {succeeded:,} succeeded")
    print("Every accepted task succeeded.")


async def _watch(side: Side, capacity: float, seconds: int) -> float:
    """Prints a row for each tenth of the time, and gives the rate over all of it."""
    print("second  tasks/s  share  Redis MB  MB of each of Tercet's processes")
    redis_pid = side.bench.redis.info("server")["process_id"]
    first = last = (time.monotonic(), side.succeeded())
    for sample in range(1, SAMPLES + 1):
        await asyncio.sleep(first[0] + seconds * sample / SAMPLES - time.monotonic())
        now = (time.monotonic(), side.succeeded())
        rate, last = _rate(last, now), now
        stored = side.bench.redis.info("memory")["used_memory"] / 1e6
        sizes = "  ".join(f"{size:.0f}" for size in _megabytes(redis_pid))
        print(
            f"{now[0] - first[0]:6.0f} {rate:8,.0f} {rate / capacity:6.0%} {stored:9,.0f}  {sizes}",
            flush=True,
        )
    return _rate(first, last)


def _rate(earlier: tuple[float, int], later: tuple[float, int]) -> float:
    return (later[1] - earlier[1]) / (later[0] - earlier[0])


def _megabytes(redis_pid: int) -> list[float]:
    """Resident, of all that this program has started but Redis."""
    sizes = []
    for pid in sorted(set(processes(os.getpid())) - {redis_pid, *processes(redis_pid)}):
        with suppress(FileNotFoundError):
            pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
            sizes.append(pages * os.sysconf("SC_PAGE_SIZE") / 1e6)
    return sizes


def refusals(bench: Bench) -> dict[str, str]:
    """The answer at each limit. They are lowered, since the load need not reach them."""
    caller = Caller(tercet.start(bench, 1, {"TERCET_LIMITS__LIVE_TASKS": str(LIVE_TASKS)}))

    def submit() -> str:
        key = {"X-Idempotency-Key": uuid.uuid4().hex}
        answer = caller.http.post("/agents/executor/run", json=WAITS, headers=key)
        code, told = answer.headers.get("x-error-code", ""), "retry-after" in answer.headers
        return steady.outcome_of(answer.status_code, code, told)

    for _ in range(LIVE_TASKS):
        submit()
    crowded = submit()
    bench.redis.setrange("ballast", 20_000_000, "x")  # so that the margin below Redis's own limit is wide
    bench.redis.config_set("maxmemory", int(bench.redis.info("memory")["used_memory"] / 0.85))
    with suppress(Invalid):
        wait_until(lambda: submit() != crowded, "nothing changed", 10)  # it samples Redis's memory
    return {f"a limit of {LIVE_TASKS} live tasks": crowded, "85% of Redis's memory": submit()}


if __name__ == "__main__":
    main()
