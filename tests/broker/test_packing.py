"""A small task that has ended is kept packed, and reads as it did."""

import random

import pytest

from tercet import views
from tercet.engine import Lane
from tercet.flow.news import Cancel
from tercet.values import encode
from tercet_broker.redis.packing import records_of
from tests.broker.node import Gate

ID = "c5e0601f-ffc1-4b69-a3a2-a0afce4744c3"
STORED = (
    "KLUv/WAdA40HAHKGFhqQtw2QqxpGo4OFF/u4Owe/rKyQiLRuzazMBsf0WgzC2M3CjuPZk0XoZwckDIGBHBJE0lov8+yoAd0sDjos"
    "qBukUyBSp6qbz56bz94G1lphSu6lSwdhwlVqNTcgEGYQKdQHIEQEGXSzkMO4C0jRgfskYYmA80+APYFB1IKYMgBLJ+i2AZNeoPoY"
    "ahrYvoQQDGRbB+GQokcgGGjuDnMRICdGYymwFRL7hqsFCkNI4PLwO4wlzNwqB1AFMEuertPlMkBMS7d0QfDCd9YITQDOdlAmQE12"
    "A8iApE5BbSAUyRFxMeKwNLT0uIGXzTwJAQE="
)


def fields(redis_server, namespace, task_id):
    return redis_server.client.hgetall(f"{namespace}:task:{task_id}")


def everything(task):
    steps = [views.step_place(task, step.id) for step in views.whole(task).steps]
    return encode([views.whole(task), [views.detail(task, place, 0, 100) for place in steps]])


def test_what_format_1_stored_still_opens():
    records = records_of(ID, {"a": STORED})
    assert records["out:1:say:0"] == '{"word":"hello"}'
    assert records["spec"].startswith(f'{{"task_id":"{ID}","rights":{{"owner":"operator"')
    assert records["plan:1"].startswith('{"steps":[{"id":"say","tool":"echo"')


async def test_it_is_one_block_whose_status_and_owner_stay_readable(node, redis_server, namespace):
    task_id = (await (await node()).serve().finish("echo", input={"word": "hello"})).task_id
    assert redis_server.client.object("encoding", f"{namespace}:task:{task_id}") == "listpack"
    kept = fields(redis_server, namespace, task_id)
    assert (kept["status"], kept["owner"], "head" in kept) == ("succeeded", "ann", False)


@pytest.mark.parametrize("seed", range(3))
async def test_any_process_reads_what_the_one_that_ended_it_had(node, redis_server, namespace, seed):
    one, other, rng = (await node()).serve(), await node(), random.Random(seed)
    forms = set()
    for size in (0, 10, 100, 500, 1000, 5000):
        text = "".join(rng.choices('aZ9 "\\/\n\0é𝄞@{', k=size))
        input = {"text": text, "numbers": [rng.random(), 2**63, -0.0, 1e300], "none": None}
        task = one.task(*["echo"] * rng.randint(1, 2), input=input, checks=[{"that": "true"}])
        input["own"] = task_id = task.spec.task_id
        await one.tasks.submit(task, "print", "test")
        assert (await one.ended(task_id)).output == input
        assert await other.tasks.read(task_id, everything) == await one.tasks.read(task_id, everything)
        assert (await other.tasks.receipt(task_id, "print")).replayed
        forms.add(tuple(name in fields(redis_server, namespace, task_id) for name in "ab"))
    assert forms >= {(True, True), (False, False)}


async def test_the_log_of_an_attempt_that_never_reported_is_kept(node, redis_server, namespace):
    one, other, gate = await node(), await node(), Gate()

    async def handle(claim):
        claim.show("so far", None)
        await gate(None)

    one.jobs.serve({"tool:safe": Lane(handle, "tools", 1)})
    task_id = await one.start("safe")
    await gate.entered.get()
    await one.tasks.signal(task_id, Cancel("ann"))
    assert (await one.ended(task_id)).status == "cancelled"
    step = await other.tasks.read(
        task_id, lambda task: views.detail(task, views.step_place(task, "s0"), 0, 1)
    )
    assert (step.status, step.log) == ("cancelled", "so far")


async def test_what_another_process_dropped_is_not_packed(node, redis_server, namespace):
    one, other, gates = await node(), await node(), [Gate() for _ in range(3)]
    until = {"until": "output == 2", "every": 0.01}
    task_id = await one.start({"id": "poll", "tool": "safe", **until})
    for turn, (worker, gate) in enumerate(zip((one, other, one), gates, strict=True)):
        worker.serve(safe=lambda _, gate=gate, turn=turn: gate(turn))
        await gate.entered.get()
        gate.open.set()
        await worker.jobs.drain(None)
    assert (await one.ended(task_id)).output == 2
    kept = fields(redis_server, namespace, task_id)
    assert "a" in kept
    values = {name for name in records_of(task_id, kept) if name.startswith(("in:", "out:"))}
    assert values == {"in:1:poll:2", "out:1:poll:2"}
