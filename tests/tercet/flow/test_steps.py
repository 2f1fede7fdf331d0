"""What each key of a step means."""

import itertools

import pytest

from tercet.errors import Failure
from tercet.flow.news import Cancel, Lost, Unserved
from tercet.settings import Limits
from tests.tercet.flow.world import World, failing, step


@pytest.fixture
def world():
    return World()


def test_a_skipped_step_gives_null_and_its_dependants_run(world):
    task = world.finish(
        step("a", when="input.go"),
        step("b", input=["${{ steps.a.output }}", "${{ steps.a.status }}"]),
        input={"go": False},
    )
    assert task["output"] == [None, "skipped"]


def test_an_optional_failure_says_why_and_fails_nothing(world):
    world.tool("bad", failing())
    task = world.finish(
        step("a", "bad", optional=True), step("b", input="${{ [steps.a.output, steps.a.error.code] }}")
    )
    assert (task["status"], task["output"]) == ("succeeded", [None, "TOOL_FAILED"])


def test_optional_applies_to_each_item(world):
    world.tool("odd", lambda n: n if n % 2 else failing("invalid")(n))
    task = world.finish(
        step("a", "odd", "${{ item }}", for_each=[1, 2, 3], optional=True),
        output={"got": "${{ steps.a.output }}", "why": "${{ steps.a.errors[1].code }}"},
    )
    assert task["output"] == {"got": [1, None, 3], "why": "INVALID_INPUT"}
    assert task["step"]["a"]["progress"] == {"total": 3, "done": 3, "failed": 1}


def test_a_failed_item_fails_the_task_and_starts_no_more(world):
    world.tool("odd", lambda n: n if n != 2 else failing()(n))
    task = world.finish(
        step("a", "odd", "${{ item }}", for_each=[0, 1, 2, 3], parallel=1), step("b", needs=["a"])
    )
    assert task["error"]["detail"] == "Step 'a': Item 2: as scripted"
    assert (world.called("odd"), task["step"]["b"]["status"]) == ([0, 1, 2], "cancelled")


@pytest.mark.parametrize(("items", "code"), [("text", "INVALID_PLAN"), ([0] * 6, "LIMIT_EXCEEDED")])
def test_for_each_needs_a_list_within_the_limit(items, code):
    task = World(limits=Limits(items=5)).finish(
        step("a", for_each="${{ input.items }}"), input={"items": items}
    )
    assert (task["error"]["code"], task["error"]["errors"][0]["field"]) == (code, "steps[0].for_each")


@pytest.mark.parametrize(("input", "started"), [("${{ item }}", 240), ("${{ lists.range(item) }}", 15)])
def test_only_an_items_own_costly_expression_makes_a_decision_start_fewer(world, input, started):
    world.submit(step("a", input=input, for_each="${{ lists.range(300) }}", parallel=300))
    assert len(world.queued) == started


def test_a_long_list_runs_in_bounded_batches_and_ends_in_order(world):
    task = world.finish(step("a", input="${{ item }}", for_each=list(range(700)), parallel=700))
    assert task["output"] == list(range(700))
    assert sum(type == "items" for type, _ in world.events[task["task_id"]]) <= 100


@pytest.mark.parametrize(
    ("kind", "attempts", "code"),
    [
        ("invalid", 1, "INVALID_INPUT"),
        ("broken", 1, "TOOL_FAILED"),
        ("slow", 3, "AGENT_TIMEOUT"),
        ("cut", 3, "TOOL_UNAVAILABLE"),
        ("overloaded", 3, "TOOL_UNAVAILABLE"),
        ("unreachable", 3, "TOOL_UNAVAILABLE"),
    ],
)
def test_the_kind_of_failure_decides_the_retries(world, kind, attempts, code):
    world.tool("t", failing(kind, acted=True), idempotent=True)
    task = world.finish(step("a", "t"))
    assert (task["step"]["a"]["attempts"], task["error"]["code"]) == (attempts, code)
    assert len({job.key for _, job, _ in world.calls}) == 1


@pytest.mark.parametrize(
    ("kind", "code"), [("slow", "AGENT_TIMEOUT"), ("cut", "OUTCOME_UNKNOWN"), ("broken", "TOOL_FAILED")]
)
def test_an_unsafe_step_that_may_have_acted_gets_neither_retry_nor_fallback(world, kind, code):
    world.tool("pay", failing(kind, acted=True), fallback="echo")
    task = world.finish(step("a", "pay"))
    assert (len(world.calls), task["error"]["code"], task["error"]["retryable"]) == (1, code, False)


def test_an_unsafe_step_that_surely_did_nothing_is_retried_after_the_time_asked(world):
    world.tool("pay", failing("overloaded", times=1, retry_after=40))
    task_id = world.submit(step("a", "pay"))
    world.run(seconds=39)
    assert (world.task(task_id)["status"], world.task(task_id)["step"]["a"]["waiting_on"]["reason"]) == (
        "waiting",
        "retry",
    )
    world.run()
    assert (world.task(task_id)["status"], len(world.calls)) == ("succeeded", 2)


def test_a_fallback_takes_over_but_not_for_bad_input(world):
    world.tool("second", lambda _: "second")
    world.tool("first", failing("broken"), fallback="second")
    world.tool("picky", failing("invalid"), fallback="second")
    task = world.finish(step("a", "first"))
    assert (task["output"], task["step"]["a"]["tool"]) == ("second", "second")
    assert world.finish(step("a", "picky"))["error"]["code"] == "INVALID_INPUT"


def lose(world, task_id, make):
    [(key, job)] = world.queued.items()
    del world.queued[key]
    world.send(task_id, make(job))
    world.run(until=lambda: not world.inboxes[task_id])
    return job


def test_a_safe_step_gets_three_deliveries_and_the_last_alone(world):
    task_id = world.submit(step("a"))
    jobs = [lose(world, task_id, lambda job: Lost(job.name, job.careful)) for _ in range(3)]
    assert [job.alone for job in jobs] == [False, False, True]
    assert world.task(task_id)["error"]["code"] == "TOOL_FAILED"


def test_a_lost_unsafe_step_runs_again_only_if_it_never_began(world):
    world.tool("pay")
    task_id = world.submit(step("a", "pay"))
    for begun in (False, False, False, False, True):
        lose(world, task_id, lambda job, begun=begun: Lost(job.name, begun))
    assert (world.task(task_id)["error"]["code"], world.queued) == ("OUTCOME_UNKNOWN", {})


def test_an_unserved_tool_is_unavailable(world):
    task_id = world.submit(step("a"))
    lose(world, task_id, lambda job: Unserved(job.name))
    assert world.task(task_id)["error"]["code"] == "TOOL_UNAVAILABLE"


def test_until_repeats_with_the_last_output_and_a_new_key(world):
    world.tool("count", lambda n: n + 1)
    task = world.finish(
        step("a", "count", "${{ last == null ? 0 : last }}", until="output == 4 && last == 3", every=10)
    )
    assert (task["output"], world.called("count")) == (4, [0, 1, 2, 3])
    assert len({job.key for _, job, _ in world.calls}) == 4
    assert world.now > 1030
    assert sum(name.startswith(("in:", "out:", "log:")) for name in world.texts[task["task_id"]]) == 3


def test_until_is_bounded_by_the_budget_and_the_deadline(world):
    forever = step("a", until="false", every=10)
    assert world.finish(forever, constraints={"max_steps": 5})["error"]["code"] == "BUDGET_EXCEEDED"
    assert len(world.calls) == 5
    assert world.finish(forever, constraints={"timeout": 25})["error"]["code"] == "AGENT_TIMEOUT"


def test_an_approval_stops_the_clock_and_binds_the_input(world):
    ticket = itertools.count()
    world.tool("draw", lambda _: next(ticket), idempotent=True)
    steps = step("a", "draw"), step("b", input="${{ steps.a.output }}", approval={"message": "Sure?"})
    task_id = world.submit(
        *steps, step("c", "wait", {"seconds": 8}, needs=["b"]), constraints={"timeout": 10}
    )
    world.run(seconds=1000)
    task = world.task(task_id)
    assert (task["status"], task["step"]["b"]["waiting_on"]["detail"], world.called("echo")) == (
        "waiting",
        "Sure?",
        [],
    )
    world.now += 1000
    world.answer(task_id, "b")
    world.answer(task_id, "b", approved=False)
    world.run()
    assert (world.task(task_id)["status"], world.called("echo")) == ("succeeded", [0])


def test_the_clock_runs_again_after_an_approval(world):
    task_id = world.submit(step("a", "wait", {"seconds": 11}, approval=True), constraints={"timeout": 10})
    world.run()
    world.answer(task_id, "a")
    world.run()
    assert world.task(task_id)["error"]["code"] == "AGENT_TIMEOUT"


def test_a_for_each_is_asked_once_and_a_tools_own_approval_stays(world):
    world.tool("drop", approval=True)
    task_id = world.submit(
        step("a", "drop", "${{ item }}", for_each=[1, 2, 3], when="item != 2", approval=False)
    )
    world.run()
    assert not world.calls
    world.answer(task_id, "a")
    world.run()
    assert world.task(task_id)["output"] == [1, None, 3]


@pytest.mark.parametrize(("optional", "status"), [(False, "failed"), (True, "succeeded")])
def test_a_denial_stops_the_dependants(world, optional, status):
    task_id = world.submit(
        step("a", approval=True, optional=optional), step("b", needs=["a"]), step("c", needs=["b"])
    )
    world.answer(task_id, "a", approved=False)
    world.run()
    task = world.task(task_id)
    assert (task["status"], task["step"]["a"]["error"]["code"], world.calls) == (
        status,
        "APPROVAL_DENIED",
        [],
    )


def undoable(id, **more):
    return step(id, "book", undo={"tool": "unbook", "input": "${{ output }}"}, **more)


@pytest.fixture
def agency(world):
    world.tool("book")
    world.tool("unbook", idempotent=True)
    world.tool("bad", failing())
    return world


def test_finished_steps_are_undone_latest_first(agency):
    many = step(
        "c",
        "book",
        "${{ item }}",
        for_each=["c0", "c1"],
        parallel=1,
        needs=["b"],
        undo={"tool": "unbook", "input": "${{ item }}"},
    )
    task = agency.finish(undoable("a"), undoable("b", needs=["a"]), many, step("d", "bad", needs=["c"]))
    assert agency.called("unbook") == ["c1", "c0", "b", "a"]
    assert [shown["status"] for shown in task["steps"]] == ["undone", "undone", "undone", "failed"]
    assert task["error"]["code"] == "TOOL_FAILED"


def test_a_failed_undo_is_reported_and_the_rest_go_on(agency):
    def unbook(name):
        if name == "b":
            raise Failure("broken", "no refunds", may_have_acted=True)

    agency.tool("unbook", unbook)
    task = agency.finish(undoable("a"), undoable("b", needs=["a"]), step("c", "bad", needs=["b"]))
    assert (task["step"]["a"]["status"], task["step"]["b"]["undo"]["status"]) == ("undone", "failed")
    assert "no refunds" in task["error"]["errors"][0]["suggestion"]


def test_undoing_outlasts_a_cancel_and_the_deadline(agency):
    slow = step("a", "book", undo={"tool": "wait", "input": {"seconds": 100}})
    task_id = agency.submit(
        slow, step("b", "wait", {"seconds": 50}, needs=["a"]), constraints={"timeout": 10}
    )
    agency.run(until=lambda: agency.task(task_id)["status"] == "undoing")
    agency.send(task_id, Cancel("ann"))
    agency.run()
    task = agency.task(task_id)
    assert (task["status"], task["error"]["code"], task["step"]["a"]["status"]) == (
        "failed",
        "AGENT_TIMEOUT",
        "undone",
    )


def test_a_rejected_task_keeps_its_output_and_is_not_undone(agency):
    task = agency.finish(
        undoable("a"), checks=[{"name": "is b", "that": "output == 'b'"}, {"that": "output.x"}]
    )
    assert (task["error"]["code"], task["output"], agency.called("unbook")) == ("CHECKS_FAILED", "a", [])
    first, second = task["verdict"]["checks"]
    assert (first["name"], first["passed"], first["observed"]) == ("is b", False, {"output": "a"})
    assert not second["passed"] and "has no 'x'" in second["error"]


def test_a_task_may_hold_only_so_much():
    world = World(limits=Limits(task_data=10_000))
    task = world.finish(step("a", input="x" * 100, for_each=[0] * 200, parallel=1))
    assert task["error"]["code"] == "LIMIT_EXCEEDED"
