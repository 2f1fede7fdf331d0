"""What may befall Redis, or be done to it by hand."""

import asyncio
import logging
import re
import signal
from pathlib import Path

import pytest
from msgspec.structs import replace

from tercet.errors import TercetError
from tercet.flow.news import Answered, Cancel
from tercet.tasks import Answer
from tercet_broker.redis import admission, keys
from tests.broker.node import Gate, echo, refusal
from tests.support.redis_server import RedisServer, leftovers
from tests.support.waiting import eventually

FIXED = {"tasks", "meta", "estimates", "audit"}


def stored(client, namespace):
    names = {key.removeprefix(f"{namespace}:") for key in client.scan_iter(f"{namespace}:*")}
    return {name for name in names if not name.startswith("queue:")}


async def test_a_one_step_task_costs_a_write_for_each_hand_off(node, own_redis):
    one = (await node(own_redis.url)).serve()
    await one.finish("echo")
    with own_redis.client.monitor() as monitor:
        task_id = await one.start("echo", checks=[{"that": "true"}])
        await one.tasks.wait(task_id, 10)
        own_redis.client.echo("end")
        commands = list(_until_end(monitor))
    assert (
        sum(b'"HSET"' in command and b'"version"' in command for command in commands if b" lua]" in command)
        == 3
    )


def _until_end(monitor):
    while b'"ECHO" "end"' not in (line := monitor.connection.read_response(disable_decoding=True)):
        yield line


async def test_redis_restarts_empty(node, namespace, caplog):
    with RedisServer() as server:
        one = (await node(server.url)).serve()
        await one.finish("echo")
        server.kill()
        server.start()
        assert (await one.finish("echo", input=1)).output == 1
        await eventually(lambda: "lost its data" in caplog.text)


async def test_an_outage_longer_than_a_lease_loses_none(node, own_redis, namespace):
    gate = Gate()
    one, other = (await node(own_redis.url, lease=1)).serve(unsafe=gate), await node(own_redis.url, lease=1)
    task_id = await one.start("unsafe")
    await gate.entered.get()
    own_redis.kill()
    with pytest.raises(TercetError, match="BROKER_UNAVAILABLE"):
        await one.start("echo")
    await asyncio.sleep(2)
    assert one.jobs.stalled() is None
    own_redis.start()
    await other.tasks.wait(task_id, 1.5)
    gate.open.set()
    assert ((await other.ended(task_id)).status, gate.calls) == ("succeeded", 1)


async def test_redis_refuses_writes_until_leases_would_lapse(node, own_redis, namespace):
    gate = Gate()
    nodes = [(await node(own_redis.url, lease=1)).serve(concurrency=3, unsafe=gate) for _ in range(2)]
    ids = [await nodes[0].start("unsafe") for _ in range(10)]
    await gate.entered.get()
    own_redis.client.config_set("min-replicas-to-write", 1)
    gate.open.set()
    await asyncio.sleep(2)
    own_redis.client.config_set("min-replicas-to-write", 0)
    assert [(await nodes[1].ended(id)).status for id in ids] == ["succeeded"] * 10
    assert (gate.calls, leftovers(own_redis.client, namespace)) == (10, [])


async def test_a_deleted_stream_is_made_again_with_its_jobs(node, own_redis, namespace, caplog):
    gate = Gate()
    one = (await node(own_redis.url, lease=0.5)).serve(slots=1, unsafe=gate)
    ids = [await one.start("unsafe") for _ in range(3)]
    await gate.entered.get()
    own_redis.client.delete(f"{namespace}:queue:tool:unsafe")
    before = own_redis.client.info("commandstats")["cmdstat_evalsha"]["calls"]
    gate.open.set()
    assert [(await one.ended(id)).status for id in ids] == ["succeeded"] * 3
    assert own_redis.client.info("commandstats")["cmdstat_evalsha"]["calls"] - before < 500
    assert (gate.calls, [record for record in caplog.records if record.levelno > logging.INFO]) == (3, [])


@pytest.mark.parametrize(("tool", "calls", "code"), [("safe", 2, None), ("unsafe", 1, "OUTCOME_UNKNOWN")])
async def test_whoever_loses_a_lease_stops_and_can_write_nothing(
    node, redis_server, namespace, tool, calls, code
):
    gate = Gate()

    async def stubborn(input):
        try:
            return await gate(input)
        except asyncio.CancelledError:
            return "stale"

    one = (await node(lease=0.6)).serve(**{tool: stubborn})
    task_id = await one.start(tool, input="right")
    await gate.entered.get()
    redis_server.client.hdel(f"{namespace}:jobs:{task_id}", "1:s0#1")
    await gate.cancelled.get()
    gate.open.set()
    task = await one.ended(task_id)
    assert (task.error and task.error.code, task.output, gate.calls) == (
        code,
        None if code else "right",
        calls,
    )
    await eventually(lambda: not leftovers(redis_server.client, namespace))


async def test_a_stalled_loop_is_reported(node):
    one = (await node()).serve()
    assert one.jobs.stalled() is None
    [sweeper] = [task for task in asyncio.all_tasks() if task.get_name() == "sweeper"]
    sweeper.cancel()
    assert "sweeper" in await eventually(one.jobs.stalled)


async def test_retention_takes_only_what_has_ended_and_leaves_nothing(
    node, redis_server, namespace, tmp_path
):
    gate, client = Gate(), redis_server.client
    one = (await node(retention=0.3, lease=0.5)).serve(slots=1, safe=gate)
    await one.tasks.wait(await one.start("echo", input="x" * 300_000), 10)
    backlog = [await one.start("safe", input=at) for at in range(5)]
    await gate.entered.get()
    queue = f"{namespace}:queue:tool:safe"
    client.xdel(queue, *[entry for entry, _ in client.xrange(queue)[:2]])
    await eventually(lambda: not client.exists(f"{namespace}:ended"))
    assert [(await one.get(id)).status for id in backlog] == ["running"] * 5
    gate.open.set()
    await eventually(lambda: stored(client, namespace) == FIXED)
    assert (gate.calls, leftovers(client, namespace), list((tmp_path / "store").glob("values/*/*"))) == (
        5,
        [],
        [],
    )


async def test_a_nearly_full_redis_refuses_new_work_and_ends_the_rest(node, own_redis):
    gate = Gate()
    one = (await node(own_redis.url)).serve(safe=gate)
    task = one.task("safe", {"id": "b", "tool": "echo", "for_each": [0] * 50, "needs": ["s0"]})
    await one.tasks.submit(task, "same", "test")
    own_redis.client.config_set("maxmemory", own_redis.client.info("memory")["used_memory"] // 2)

    async def refused():
        try:
            await one.start("echo")
        except TercetError as cause:
            return cause.code

    assert await eventually(refused) == "BROKER_FULL"
    assert (await one.tasks.submit(task, "same", "test")).replayed
    gate.open.set()
    assert (await one.ended(task.spec.task_id)).status == "succeeded"


async def test_a_redis_that_evicts_or_holds_another_format_is_refused(node, own_redis, namespace):
    own_redis.client.hset(f"{namespace}:meta", "format", keys.FORMAT + 1)
    with pytest.raises(TercetError, match=f"format {keys.FORMAT + 1}"):
        await node(own_redis.url)
    own_redis.client.config_set("maxmemory", "1gb", "maxmemory-policy", "allkeys-lru")
    with pytest.raises(TercetError, match="evicts"):
        await node(own_redis.url)


async def test_with_a_replica_accepting_and_unsafe_starts_wait_for_it(node, namespace, unused_tcp_port):
    listening = "--bind", "127.0.0.1", "--port", str(unused_tcp_port), "--repl-diskless-sync-delay", "0"
    with (
        RedisServer(*listening) as primary,
        RedisServer("--replicaof", "127.0.0.1", str(unused_tcp_port)) as replica,
    ):
        await eventually(
            lambda: primary.client.info("replication").get("slave0", {}).get("state") == "online"
        )
        gate = Gate()
        one = await node(primary.url)
        task_id = await one.start("unsafe")
        assert replica.client.exists(f"{namespace}:task:{task_id}")
        replica.process.send_signal(signal.SIGSTOP)
        one.serve(unsafe=gate)
        with pytest.raises(TercetError, match="no replica"):
            await one.start("echo")
        assert gate.calls == 0
        replica.process.send_signal(signal.SIGCONT)
        gate.open.set()
        assert (await one.ended(task_id)).status == "succeeded"


async def test_a_lost_large_value_ends_its_task_with_the_cause(node, tmp_path, redis_server, namespace):
    one = await node()
    gated = {"id": "a", "tool": "wait", "input": {"seconds": 0}}
    task_id = await one.start(
        gated, {"id": "b", "tool": "echo", "input": "${{ input }}", "needs": ["a"]}, input="x" * 300_000
    )
    for path in (tmp_path / "store").glob("values/**/*"):
        if path.is_file():
            path.unlink()
    other = (await node()).serve()
    await other.tasks.wait(task_id, 20)
    assert "same `store`" in (await other.tasks.read(task_id, lambda task: task.head.error)).detail


async def test_cancels_at_any_moment_leave_nothing(node, redis_server, namespace):
    nodes = [(await node()).serve(slots=4, safe=echo, unsafe=echo) for _ in range(2)]

    async def cancel_after(turns):
        task_id = await nodes[0].start(
            {"id": "a", "tool": "unsafe", "for_each": [0] * 20, "undo": {"tool": "safe"}}
        )
        for _ in range(turns):
            await nodes[1].jobs.check()
        await nodes[1].tasks.signal(task_id, Cancel("ann"))
        return (await nodes[1].ended(task_id)).status

    assert "cancelled" in await asyncio.gather(*map(cancel_after, range(0, 60, 2)))
    await eventually(lambda: not leftovers(redis_server.client, namespace))


def test_the_manual_lists_every_key():
    manual = (Path(__file__).parents[2] / "docs/redis.md").read_text()
    listed = {re.sub("<.*", "", name) for name in re.findall(r"^\| `agent:([^`]+)`", manual, re.MULTILINE)}
    assert listed == set(keys.NAMES.values())


async def test_concurrency_holds_across_workers(node):
    gate = Gate()
    nodes = [(await node()).serve(concurrency=3, safe=gate) for _ in range(2)]
    ids = [await nodes[at % 2].start("safe") for at in range(12)]
    for _ in range(3):
        await gate.entered.get()
    queued = await nodes[0].get(ids[-1])
    assert (queued.steps[0].status, queued.steps[0].waiting_on.reason) == ("queued", "queue")
    gate.open.set()
    assert [(await nodes[0].ended(id)).status for id in ids] == ["succeeded"] * 12
    assert gate.most == 3


async def test_a_task_stays_while_another_builds_on_it(node):
    one = (await node(retention=1.5)).serve()
    first, unneeded = await one.finish("echo", input="kept"), await one.finish("echo")
    gated = {"id": "a", "tool": "echo", "approval": True}
    reading = {"id": "b", "tool": "echo", "input": "${{ previous.output }}", "needs": ["a"]}
    second = await one.start(gated, reading, spec={"follows": first.task_id})

    async def gone(task_id):
        return await one.tasks.receipt(task_id, "print") is None

    await eventually(lambda: gone(unneeded.task_id))
    await one.tasks.signal(second, Answered("1:a", Answer(True, "ann")))
    assert (await one.ended(second)).output == "kept"
    await eventually(lambda: gone(first.task_id))
    assert await refusal(one.get(first.task_id)) == "NOT_FOUND"


async def test_a_busy_tool_doesnt_starve_another_of_their_slots(node):
    one = (await node()).serve(slots=1, safe=echo)
    flood = await one.start({"id": "a", "tool": "safe", "for_each": [0] * 1000, "parallel": 1000})
    small = await one.finish("echo")
    assert small.ended_at < (await one.ended(flood)).ended_at


async def test_a_long_queue_is_not_taken_for_an_unserved_one(node):
    gate = Gate()
    one = (await node(queue_timeout=1, lease=1)).serve(slots=1, safe=gate)
    served = await one.start("safe", "safe")
    await one.finish("unsafe")
    gate.open.set()
    assert (await one.ended(served)).status == "succeeded"


async def test_a_key_that_is_used_again_after_its_retention_shares_nothing_with_its_old_task(node):
    one, other = (await node(retention=0.4)).serve(safe=echo), (await node(retention=0.4)).serve(unsafe=echo)
    spec = one.task("safe").spec
    for input in ("old", "new"):
        second = {"id": "b", "tool": "unsafe", "input": "${{ steps.s0.output }}"}
        task = replace(one.task("safe", second, input=input), spec=spec)
        await other.tasks.submit(task, input, "test")
        assert (await other.ended(spec.task_id)).output == input

        async def gone(input=input):
            return await one.tasks.receipt(spec.task_id, input) is None

        await eventually(gone)


async def test_a_crowd_of_submits_takes_turns_and_one_past_the_limit_is_refused(node, monkeypatch):
    monkeypatch.setattr(admission, "MOST_WAITING", 200)
    one = (await node()).serve(slots=8)
    crowd = admission.AT_ONCE + 200
    answers = await asyncio.gather(*(one.start("echo") for _ in range(crowd + 3)), return_exceptions=True)
    assert [(each.code, each.retry_after) for each in answers[crowd:]] == [("TOO_MANY_TASKS", 1)] * 3
    assert {(await one.ended(task_id)).status for task_id in answers[:crowd]} == {"succeeded"}


async def test_submits_that_wait_their_turn_are_refused_with_those_ahead(node, own_redis):
    one = await node(own_redis.url)
    own_redis.kill()
    codes = await asyncio.gather(*(refusal(one.start("echo")) for _ in range(10 * admission.AT_ONCE)))
    assert set(codes) == {"BROKER_UNAVAILABLE"}
    assert one.jobs._wire.failures < 10


async def test_submits_that_wait_their_turn_are_refused_once_redis_is_full(node):
    one = (await node()).serve()
    crowd = asyncio.gather(*(one.start("echo") for _ in range(2 * admission.AT_ONCE)), return_exceptions=True)
    await asyncio.sleep(0)
    one.jobs._monitor.full = True
    answers = await crowd
    assert {getattr(each, "code", each) for each in answers[admission.AT_ONCE :]} == {"BROKER_FULL"}
    assert {(await one.ended(task_id)).status for task_id in answers[: admission.AT_ONCE]} == {"succeeded"}


async def test_batches_that_overlap_claim_no_more_than_there_are_slots(node):
    gate = Gate()
    one = (await node()).serve(slots=5, safe=gate)
    ids = await asyncio.gather(*(one.start("safe") for _ in range(300)))
    await one.jobs.check()
    assert gate.most == 5
    gate.open.set()
    assert {(await one.ended(task_id)).status for task_id in ids} == {"succeeded"}
    assert (gate.most, gate.calls) == (5, 300)


async def test_work_goes_on_when_redis_forgets_its_scripts(node, own_redis):
    one = (await node(own_redis.url)).serve()
    own_redis.client.script_flush()
    assert (await one.finish("echo", input=1)).output == 1
