"""Timeouts, cancellation and limits. Each runaway here also stops by itself."""

import asyncio
import os
import random
import signal
import sys
import tempfile
import tracemalloc
from pathlib import Path

import pytest

from tercet_adapters.sandboxes.sandbox import Unavailable
from tercet_adapters.sandboxes.supervisors import Supervisors
from tests.adapters.channels.cli.bench import marked, python, sh, until


def family(nap):
    """A child, a grandchild, and an orphan in a session of its own."""
    return sh(f"(setsid sleep {nap} &); sh -c 'sleep {nap} & echo ready >&2; wait' & sleep {nap}")


async def cancelled(step):
    step.cancel()
    with pytest.raises(asyncio.CancelledError):
        await step


async def test_a_cancel_ends_the_whole_tree(bench):
    await cancelled(await bench.start(family(bench.nap)))
    assert marked(bench.nap) == []
    assert (await bench.run(["echo", "1"])).output == 1


async def test_a_child_gets_its_grace_though_its_parent_ends_at_once(bench):
    child = f"trap 'sleep 0.1; echo tidied >&2; exit' TERM; echo ready >&2; sleep {bench.nap} & wait"
    await cancelled(await bench.start(sh('sh -c "$1" & wait', child)))
    assert bench.call.log.text().endswith("\ntidied\n")


async def test_what_ignores_term_is_killed_however_often_the_step_is_cancelled(benches, sandbox):
    bench = benches(sandbox, grace=0.2)
    step = await bench.start(sh(f"trap '' TERM; sleep {bench.nap} & echo ready >&2; wait"))
    while step.cancel():
        await asyncio.sleep(0.01)
    assert step.cancelled() and marked(bench.nap) == []


async def test_a_timeout(bench):
    failure = await bench.fails("AGENT_TIMEOUT", family(bench.nap), timeout=0.2)
    assert (failure.kind, failure.may_have_acted, marked(bench.nap)) == ("slow", True, [])


async def test_a_daemon_does_not_outlive_a_step_that_succeeds(bench):
    assert (await bench.run(sh(f"(setsid sleep {bench.nap} &); echo 1"))).output == 1
    assert marked(bench.nap) == []


async def test_cancels_at_random_moments_leave_nothing(benches, sandbox):
    bench, chance = benches(sandbox, grace=80), random.Random(7)
    for _ in range(40):
        step = asyncio.create_task(bench.run(family(bench.nap)))
        await asyncio.sleep(chance.choice([0, 0.003, 0.015, 0.04]) * chance.random())
        step.cancel()
        await until(step.done)  # by TERM, as the grace is longer than this waits
        assert step.cancelled() and marked(bench.nap) == []


EXECUTOR = """
import asyncio, pathlib, sys
from tests.adapters.channels.cli.bench import Bench, sh
async def main():
    bench = Bench(pathlib.Path(sys.argv[1]), sys.argv[2])
    nap = input()
    script = f"trap '' TERM; (setsid sleep {nap} &); pwd >&2; echo ready >&2; sleep {nap}"
    step = await bench.start(sh(script))
    print(bench.call.log.text().splitlines()[1], flush=True)
    await step
asyncio.run(main())
"""


async def test_killing_the_executor_kills_its_tools_and_removes_their_folders(bench):
    pipes = {"stdin": asyncio.subprocess.PIPE, "stdout": asyncio.subprocess.PIPE}
    argv = [sys.executable, "-c", EXECUTOR, bench.project, bench.sandbox]
    executor = await asyncio.create_subprocess_exec(
        *argv, **pipes, cwd=Path(__file__).parents[4], start_new_session=True
    )
    executor.stdin.write(f"{bench.nap}\n".encode())
    work = Path((await executor.stdout.readline()).decode().strip())
    assert marked(bench.nap) and work.is_absolute()
    os.killpg(executor.pid, signal.SIGKILL)
    await executor.wait()
    await until(lambda: not work.parent.exists())
    assert marked(bench.nap) == []


async def test_a_killed_supervisor_fails_its_step_and_is_replaced(bench):
    step = await bench.start(family(bench.nap))
    (supervisor,) = bench.channel._supervisors._all
    await until(lambda: len(supervisor._groups) == 2)
    supervisor._process.kill()
    await asyncio.wait([step])
    assert (step.exception().kind, step.exception().may_have_acted) == ("cut", True)
    await until(lambda: not marked(bench.nap))
    assert (await bench.run(["echo", "1"])).output == 1
    assert not Path(supervisor.folder).exists()


HOLD = "import time; time.sleep(60)"
RUNAWAYS = [
    ("processes", 8, sh("for i in $(seq 30); do (setsid sleep 60 &); done; sleep 60")),
    ("processes", 8, sh("f() { [ $1 = 0 ] && exec sleep 60; f $(($1 - 1)) & f $(($1 - 1)); }; f 7")),
    ("memory", "48MiB", python(f"held = b'x' * 2**27; {HOLD}")),
    ("memory", "48MiB", python("bytearray(2**30)")),
    ("memory", "48MiB", python(f"import os; os.fork(); os.fork(); held = b'x' * 2**24; {HOLD}")),
    ("disk", "1MiB", sh("head -c 4000000 /dev/zero >a")),
    ("disk", "1MiB", sh('for i in $(seq 8); do head -c 500000 /dev/zero >"$TMPDIR/$i"; done; sleep 60')),
    ("disk", "1MiB", sh("touch $(seq 600)")),
    ("disk", "1MiB", sh("exec 3>a 4>b; rm a b; seq 150000 >&3; seq 150000 >&4; sleep 60")),
    ("stdout", "1MiB", sh('head -c 2000000 /dev/zero >"$1"', "${{ output_file }}")),
    ("log", "1MiB", sh("seq 400000 >&2")),
]


@pytest.mark.parametrize(("limit", "amount", "command"), RUNAWAYS)
async def test_a_runaway_is_stopped_and_its_neighbour_goes_on(bench, limit, amount, command):
    neighbour = await bench.start(sh(f"echo ready >&2; sleep {bench.nap}"))
    failure = await bench.fails("LIMIT_EXCEEDED", command, limits={limit: amount})
    assert f"cli.limits.{limit}" in str(failure) and not neighbour.done()
    await cancelled(neighbour)


async def test_the_kernel_s_limits_are_set_before_the_command_starts(bench):
    source = "import resource; print(resource.getrlimit(resource.RLIMIT_FSIZE)[1])"
    assert (
        await bench.run(python(source), limits={"disk": 10**6}, env={"A": "x" * 10**5})
    ).output == 10**6 + 1


async def test_memory_that_processes_share_counts_once(bench):
    source = "import os, time; held = b'x' * 2**25; first = os.fork(); second = os.fork(); time.sleep(0.3)"
    assert (await bench.run(python(source), limits={"memory": "100MiB"})).output is None


async def test_200_mb_of_text_leave_memory_flat_and_the_log_whole(bench):
    flood = "import sys\nfor _ in range(2000): sys.{}.write('世界🙂' * 10_000)"
    tracemalloc.start()
    try:
        await bench.fails("LIMIT_EXCEEDED", python(flood.format("stdout")))
        await bench.fails("LIMIT_EXCEEDED", python(flood.format("stderr")), limits={"log": "8MiB"})
        assert tracemalloc.get_traced_memory()[1] < 4 * 2**20
    finally:
        tracemalloc.stop()
    log = bench.call.log.text()
    assert "characters cut" in log and "\ufffd" not in log


async def test_many_threads_are_one_process(bench):
    source = (
        "import threading, time\nfor _ in range(30): threading.Thread(target=time.sleep, args=[0.2]).start()"
    )
    assert (await bench.run(python(source), limits={"processes": 2})).output is None


async def test_a_supervisor_that_cant_start_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(sys, "executable", str(tmp_path / "gone"))
    descriptors = len(os.listdir("/dev/fd"))  # noqa: PTH208
    with pytest.raises(Unavailable, match="gone"):
        async with Supervisors().lent(wasi=False):
            pass
    assert list(tmp_path.glob("*/*")) == []
    await until(lambda: len(os.listdir("/dev/fd")) <= descriptors)  # noqa: PTH208
