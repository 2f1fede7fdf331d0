"""Rubrics, the `model` tool, and the tokens that they use."""

import asyncio

import pytest

from tests.support.downstream import answer
from tests.support.model import HANG, Says, ScriptedModel, plan, step
from tests.support.waiting import eventually

ECHO, POLITE = {"id": "a", "tool": "echo", "input": "Dear Ann"}, [{"judge": "It is polite"}]


def ruling(passed, *steps):
    return {"reason": "it says so", "steps": steps, "passed": passed}


def asks(id, **more):
    return {"id": id, "tool": "model", "input": {"prompt": id}, **more}


async def test_a_pass_must_cite_steps_that_ran(planned):
    server = await planned(None)
    steps = ECHO, {"id": "skipped", "tool": "echo", "when": False}
    for reply, passed in [
        (ruling(True, "a"), True),
        (ruling(False, "a"), False),
        (ruling(True), False),
        (ruling(True, "a", "invented"), False),
        (ruling(True, "skipped"), False),
        ("Looks fine to me", False),
    ]:
        server.model.script = [reply]
        task = await server.finish(*steps, checks=POLITE)
        assert (task["verdict"]["passed"], task["usage"]["tokens"] > 0) == (passed, True), reply
    assert '<untrusted>"Dear Ann"</untrusted>' in server.model.prompts[0]


async def test_a_judge_that_is_away_passes_nothing_and_the_task_can_be_judged_later(planned):
    server = await planned(answer(401), ruling(True, "a"))
    task = await server.finish(ECHO, checks=POLITE)
    assert (task["error"]["code"], task["output"]) == ("AGENT_UNAVAILABLE", "Dear Ann")
    again = await server.ended((await server.client.evaluate(task["task_id"])).task_id)
    assert again["verdict"]["checks"][0]["observed"] == {"reason": "it says so", "steps": ["a"]}


@pytest.mark.parametrize("agent", ["judge", "planner"])
async def test_tokens_count_although_the_task_is_cancelled(planned, agent):
    server = await planned(ruling(True, "a"), HANG)  # to the planner, that is a reply to mend
    checks = [*POLITE, {"judge": "It is short"}]
    task_id = await (server.start(ECHO, checks=checks) if agent == "judge" else server.ask())
    await eventually(lambda: len(server.model.seen) == 2)
    await server.client.cancel(task_id)
    task = await server.ended(task_id)
    assert (task["status"], task["usage"]["tokens"]) == ("cancelled", 100)


async def test_with_no_model_a_rubric_fails_and_there_is_no_model_tool(stack):
    server = await stack()
    assert "No model" in (await server.finish(ECHO, checks=POLITE))["verdict"]["checks"][0]["error"]
    assert "Set 'model'" in (await server.post("/agents/executor/run", {"tool": "model"})).text


async def test_the_model_tool_is_held_to_its_schema(planned):
    server = await planned({"n": "two"}, {"n": 2}, "no")
    input = {"prompt": "count", "data": "a b", "schema": {"properties": {"n": {"type": "integer"}}}}
    task = await server.finish(asks("a", input=input))
    assert (task["output"], task["usage"]["tokens"]) == ({"n": 2}, 200)
    task = await server.finish(asks("a", input=input))
    assert (task["error"]["code"], task["usage"]["tokens"]) == ("BAD_OUTPUT", 300)
    task = await server.finish(
        asks("a", input=input | {"data": "word " * 9999}), constraints={"max_tokens": 999}
    )
    assert (task["error"]["code"], task["usage"]["tokens"]) == ("BUDGET_EXCEEDED", 0)


async def test_four_branches_on_two_workers_share_one_budget(project, serve):
    go = asyncio.Event()
    async with ScriptedModel(Says("1", tokens=(9000, 1000), after=go)).listening() as model:
        server = serve(project(model=model.settings()), "--workers", "2")
        firsts = [asks(f"a{n}") for n in range(4)]
        seconds = [asks(f"b{n}", needs=[f"a{n}"], optional=True) for n in range(4)]
        last = asks("last", needs=[each["id"] for each in seconds])
        task_id = await server.start(*firsts, *seconds, last, constraints={"max_tokens": 5000})
        await eventually(lambda: len(model.seen) == 4)
        go.set()
        task = await server.ended(task_id)
        server.process.terminate()
        server.process.wait()
    assert (task["error"]["code"], task["usage"]["tokens"], len(model.seen)) == ("BUDGET_EXCEEDED", 40000, 4)
    assert [each["output"] for each in task["steps"][:4]] == [1] * 4


async def test_sub_tasks_and_repairs_spend_their_roots_budget(planned):
    server = await planned(
        plan(step("a", "subtask", {"goal": "go on", "constraints": {"max_tokens": 9999}})), "prose"
    )
    task = await server.do(max_tokens=150)
    assert (task["error"]["code"], task["usage"]["tokens"], len(server.model.seen)) == (
        "BUDGET_EXCEEDED",
        200,
        2,
    )
