"""A model's plan is planned again after a rejection or a failure."""

import pytest

from tercet.flow.news import Cancel
from tests.tercet.flow.world import World, failing, step

PAY = step("pay", "pay", undo={"tool": "echo", "input": "refund"})


@pytest.fixture(params=range(5))
def world(request):
    world = World(request.param)
    world.tool("pay")
    world.tool("bad", failing(), idempotent=True)
    return world


def plan(*steps, that="true"):
    return {"steps": steps, "checks": [{"that": that}]}


def finish(world, *plans, **constraints):
    task_id = world.ask(*plans, constraints=constraints)
    world.run()
    return world.task(task_id)


def test_finished_work_is_kept_and_not_undone(world):
    waits = step("w", "wait", {"seconds": 99}), step("g", approval=True)
    task = finish(
        world, plan(PAY, step("b", "bad", needs=["pay"]), *waits), plan(PAY, step("c", needs=["pay"]))
    )
    assert (task["status"], task["round"], task["usage"]["tokens"]) == ("succeeded", 2, 20)
    assert (world.called("pay"), world.called("echo"), world.timers) == (["pay"], ["c"], {})
    statuses = [data["status"] for type, data in world.events[task["task_id"]] if type == "task"]
    assert statuses[-4:] == ["planning", "running", "evaluating", "succeeded"]


def test_with_no_other_plan_it_ends_as_its_last_round_did(world):
    task = finish(world, plan(PAY, step("b", "bad", needs=["pay"])))
    assert (task["error"]["code"], task["round"], world.called("echo")) == ("TOOL_FAILED", 1, ["refund"])
    assert "it can't be done" in task["error"]["detail"]


def test_a_repeated_plan_ends_it_at_once(world):
    task = finish(world, *[plan(step("a"), that="false")] * 9, max_rounds=9)
    assert (task["error"]["code"], task["output"], task["usage"]["tokens"], len(world.calls)) == (
        "CHECKS_FAILED",
        "a",
        20,
        1,
    )


def test_three_rounds_by_default_under_one_budget(world):
    plans = [plan(step("a", input=n), that="false") for n in range(1, 9)]
    assert finish(world, *plans)["round"] == 3
    assert finish(world, *plans, max_steps=2)["error"]["code"] == "BUDGET_EXCEEDED"


def test_nothing_is_planned_around_an_unknown_outcome_or_a_denial(world):
    world.tool("pay", failing("cut", acted=True))
    assert finish(world, plan(PAY), plan(step("a")))["error"]["code"] == "OUTCOME_UNKNOWN"
    task_id = world.ask(plan(step("a", approval=True)), plan(step("b")))
    world.run()
    world.answer(task_id, "a", approved=False)
    world.run()
    assert (world.task(task_id)["error"]["code"], world.called("echo")) == ("APPROVAL_DENIED", [])


@pytest.mark.parametrize("moves", range(14))
def test_a_cancel_at_any_moment_is_not_planned_around(world, moves):
    task_id = world.ask(
        plan(PAY, step("b", "bad"), step("c")), plan(PAY, step("w", "wait", {"seconds": 9999}))
    )
    world.run(until=iter([False] * moves + [True]).__next__)
    world.send(task_id, Cancel("ann"))
    world.run()
    task = world.task(task_id)
    assert task["status"] == "cancelled"
    assert task["round"] == (world.history(task_id).head.planned or 1), "the steps are another round's"


def test_the_deadline_holds_across_rounds(world):
    first = plan(step("w", "wait", {"seconds": 8}), step("b", "bad", needs=["w"]))
    assert (
        finish(world, first, plan(step("x", "wait", {"seconds": 8})), timeout=10)["error"]["code"]
        == "AGENT_TIMEOUT"
    )
