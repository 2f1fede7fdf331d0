"""`/tasks`."""

import asyncio

import pytest

from tests.support.projects import KIT, ledger, python_tool
from tests.support.waiting import eventually

PAUSE = {"id": "a", "tool": "wait", "input": {"seconds": 99}}
ECHO = {"id": "a", "tool": "echo"}


@pytest.fixture
async def server(stack):
    return await stack(
        tools=[python_tool("note"), python_tool("gate"), python_tool("fail", idempotent=True)], files=KIT
    )


async def test_a_wait_gives_the_task_as_it_is_when_time_is_up(server):
    task_id = await server.start(PAUSE, {"id": "b", "tool": "echo", "needs": ["a"]})
    task = (await server.http.get(f"/tasks/{task_id}?wait=0.05")).json()
    assert (task["status"], [step["waiting_on"]["reason"] for step in task["steps"]]) == (
        "waiting",
        ["timer", "steps"],
    )


async def test_an_earlier_round_keeps_its_values_and_is_closed_to_an_approver(server):
    task_id = await server.start(
        {"id": "a", "tool": "echo", "input": "${{ round * 10 }}"},
        {"id": "b", "tool": "echo", "when": "round == 2", "approval": True},
        output="${{ steps.a.output }}",
        checks=[{"that": "output == 20"}],
        constraints={"max_rounds": 2},
    )
    await server.reach(task_id, "step", reason="approval")
    path = f"/tasks/{task_id}"
    first, second, now = [
        (await server.http.get(path + end)).json() for end in ("/rounds/1", "/rounds/2", "")
    ]
    assert (first["round"], first["output"], first["error"]["code"]) == (1, 10, "CHECKS_FAILED")
    assert [step["status"] for step in first["steps"]] == ["succeeded", "skipped"]
    assert first["verdict"]["checks"][0]["observed"] == {"output": 10}
    assert second == now
    assert [(await server.http.get(f"{path}/steps/a?round={n}")).json()["input"] for n in (1, 2)] == [10, 20]
    bob = server.auth("bob", None, ["tasks:approve"])
    for end, status in {"/steps/a": 200, "/steps/a?round=1": 403, "/rounds/1": 403}.items():
        assert (await server.http.get(path + end, headers=bob)).status_code == status


async def test_bad_parameters_are_named(server):
    task_id = await server.start(ECHO)
    for query, field in [
        ("/tasks?status=done", "status"),
        ("/tasks?limit=0", "limit"),
        ("/tasks?cursor=x", "cursor"),
        (f"/tasks/{task_id}?wait=nan", "wait"),
        (f"/tasks/{task_id}/steps/b", "step"),
        (f"/tasks/{task_id}/steps/a?round=0", "round"),
        (f"/tasks/{task_id}/rounds/2", "round"),
        (f"/tasks/{task_id}/rounds/last", "round"),
        ("/tasks/x%20y", "task_id"),
    ]:
        assert (await server.http.get(query)).json()["errors"][0]["field"] == field


async def test_listing_is_by_status_and_pages_to_the_end(server):
    running = await server.start({"id": "a", "tool": "gate", "input": {"until": "never"}})
    done = [(await server.finish(ECHO))["task_id"] for _ in range(5)]
    assert [task.task_id for task in (await server.client.list(status="running")).tasks] == [running]
    assert (await server.client.list(status="evaluating")).tasks == []
    listed, cursor = [], None
    while True:
        page = await server.client.list(status="succeeded", limit=2, cursor=cursor)
        listed += [task.task_id for task in page.tasks]
        if not (cursor := page.next):
            break
    assert listed == done[::-1]


async def test_a_listing_names_the_tool_of_a_direct_call(server):
    await server.finish(ECHO)
    await server.finish(ECHO, ECHO | {"id": "b"})
    assert [task.tool for task in (await server.client.list()).tasks] == [None, "echo"]


async def test_a_listing_is_by_owner_and_names_the_steps_that_wait_for_approval(server):
    ann, bob = server.auth("ann"), server.auth("bob", scopes=["tasks:read", "tasks:approve"])
    gated = [ECHO | {"id": id, "approval": True} for id in "abc"]
    hers = await server.start(*gated[:2], gated[2] | {"needs": ["a", "b"]}, headers=ann)
    own = await server.start(PAUSE)

    async def listed(owner, headers=None):
        page = (await server.http.get("/tasks", params={"owner": owner}, headers=headers)).json()
        return page.get("code") or {task["task_id"]: task["approvals"] for task in page["tasks"]}

    assert await listed("") == {own: [], hers: ["a", "b"]}
    assert await listed("me") == {own: []}
    assert await listed("ann") == await listed("ann", ann) == await listed("", bob) == {hers: ["a", "b"]}
    assert (await listed("me", bob), await listed("ann", bob)) == ({}, "FORBIDDEN")
    await server.client.approve(hers, "a", True)
    assert await listed("me", ann) == {hers: ["b"]}
    await server.client.cancel(hers)
    assert (await server.ended(hers))["approvals"] == []


async def test_a_cancel_stops_the_work_and_an_ending_never_changes(server):
    task_id = await server.start({"id": "a", "tool": "gate", "input": {"until": "never"}})
    await eventually(lambda: ledger(server.folder))
    assert (await server.http.delete(f"/tasks/{task_id}")).status_code == 202
    assert (await server.ended(task_id))["status"] == "cancelled"
    assert (await server.http.delete(f"/tasks/{task_id}")).status_code == 202
    assert (await server.http.delete(f"/tasks/{(await server.finish(ECHO))['task_id']}")).status_code == 409


async def test_a_step_shows_its_input_its_log_and_pages_of_items(server):
    wide = {"id": "a", "tool": "echo", "for_each": list(range(5)), "input": {"n": "${{ item }}"}}
    task = await server.finish(wide, {"id": "b", "tool": "gate", "input": {"no": "until"}, "optional": True})
    page = await server.client.step(task["task_id"], "a", cursor="2", limit=2)
    assert ([(item.index, item.input, item.output) for item in page.items], page.next) == (
        [(n, {"n": n}, {"n": n}) for n in (2, 3)],
        "4",
    )
    failed = await server.client.step(task["task_id"], "b")
    assert failed.input == {"no": "until"} and "KeyError" in failed.log


async def test_a_token_opens_only_its_own_doors(server):
    ann, bob = server.auth("ann"), server.auth("bob")
    task_id = await server.start(PAUSE, headers=ann)
    for method, path in [
        ("GET", ""),
        ("DELETE", ""),
        ("GET", "/events"),
        ("GET", "/steps/a"),
        ("POST", "/rerun"),
    ]:
        response = await server.http.request(
            method, f"/tasks/{task_id}{path}", headers=bob | {"Idempotency-Key": "k"}
        )
        assert response.status_code == 404, path
    assert (await server.http.get("/tasks", headers=bob)).json()["tasks"] == []

    async def code(headers, agent="executor", body=None):
        response = await server.post(f"/agents/{agent}/run", body or {"tool": "note"}, headers=headers)
        return response.headers.get("X-Error-Code")

    assert await code({"Authorization": ""}) == await code({"Authorization": "Bearer x"}) == "UNAUTHENTICATED"
    assert await code(server.auth("ann", ["planner"])) == "UNAUTHENTICATED"
    assert await code(server.auth("ann", scopes=["tasks:read", "tool:*"])) == "FORBIDDEN"
    assert await code(server.auth("ann", scopes=["tasks:write", "tool:echo"])) == "FORBIDDEN"
    undoing = {"plan": {"steps": [ECHO | {"undo": {"tool": "note"}}]}}
    assert await code(server.auth("ann", scopes=["tasks:write", "tool:echo"]), body=undoing) == "FORBIDDEN"
    assert (
        await code(bob, body={"tool": "echo", "follows": (await server.finish(ECHO, headers=ann))["task_id"]})
        == "NOT_FOUND"
    )


async def test_an_approver_sees_a_task_only_while_it_waits(server):
    approver = ["tasks:read", "tasks:write", "tasks:approve", "tool:*"]
    ann, bob = server.auth("ann", scopes=approver), server.auth("bob", scopes=["tasks:approve"])
    gated = {"id": "a", "tool": "note", "input": {"pay": "${{ 2 + 3 }}"}, "approval": {"by": "others"}}
    task_id = await server.start(gated, headers=ann)
    path = f"/tasks/{task_id}/steps/a"

    async def answer(headers, approved=True):
        return await server.http.post(
            f"{path}/approval", json={"approved": approved, "comment": "fine"}, headers=headers
        )

    assert [task["task_id"] for task in (await server.http.get("/tasks", headers=bob)).json()["tasks"]] == [
        task_id
    ]
    assert (await server.http.get(path, headers=bob)).json()["input"] == {"pay": 5}
    assert [(await answer(headers)).status_code for headers in (ann, server.auth("cy"))] == [403, 403]
    assert (await answer(bob)).json()["approval"] == {"approved": True, "by": "bob", "comment": "fine"}
    await server.ended(task_id)
    assert [(await answer(bob, approved)).status_code for approved in (True, False)] == [200, 409]
    assert (await server.http.get(path, headers=bob)).status_code == 404
    assert ledger(server.folder) == [{"pay": 5}]


async def test_of_two_answers_at_once_one_stands(server):
    task_id = await server.start(ECHO | {"approval": True})
    path = f"/tasks/{task_id}/steps/a/approval"
    yes, no = await asyncio.gather(
        *(server.http.post(path, json={"approved": approved}) for approved in (True, False))
    )
    status = (await server.ended(task_id))["status"]
    assert (yes.status_code, no.status_code, status) in [(200, 409, "succeeded"), (409, 200, "failed")]


async def test_a_rerun_keeps_results_and_takes_new_input(server):
    steps = (
        {"id": "a", "tool": "note", "input": "once"},
        {"id": "b", "tool": "fail", "needs": ["a"], "when": "input.fail"},
    )
    first = await server.finish(
        *steps, input={"fail": True}, constraints={"checks": [{"that": "steps.a.output == 1"}]}
    )
    same = await server.ended((await server.post(f"/tasks/{first['task_id']}/rerun")).json()["task_id"])
    mended = await server.ended((await server.client.rerun(same["task_id"], input={"fail": False})).task_id)
    assert [task["status"] for task in (first, same, mended)] == ["failed", "failed", "succeeded"]
    assert (ledger(server.folder), mended["reruns"], len(mended["verdict"]["checks"])) == (
        ["once"],
        same["task_id"],
        1,
    )


async def test_a_file_lasts_as_long_as_a_task_names_it(stack, tmp_path):
    server = await stack(retention=1)
    (tmp_path / "data").write_text("x")
    named, unnamed = [await server.client.upload(tmp_path / "data") for _ in range(2)]
    task_id = await server.start(PAUSE, input={"file": named})

    async def gone(uri):
        return (await server.http.get(uri.removeprefix("tercet:/"))).status_code == 404

    await eventually(lambda: gone(unnamed))
    assert not await gone(named)
    await server.client.cancel(task_id)
    await eventually(lambda: gone(named))
