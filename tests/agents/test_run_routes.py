"""The three `run` routes."""

import asyncio
import json

import pytest

from tests.support.projects import KIT, ledger, python_tool

PLANNER, EXECUTOR, EVALUATOR = (f"/agents/{agent}/run" for agent in ("planner", "executor", "evaluator"))
GREET = {
    "name": "greet",
    "goals": ["greet {who} {times} times", "greet {who}"],
    "input_schema": {
        "type": "object",
        "required": ["who"],
        "properties": {"who": {"type": "string"}, "times": {"type": "integer", "default": 1}},
    },
    "steps": [{"id": "say", "tool": "echo", "input": "${{ input }}"}],
    "checks": [{"name": "few", "that": "output.times < 10"}],
}
TYPED = python_tool(
    "note", input_schema={"properties": {"n": {"type": "integer"}}, "additionalProperties": False}
)


@pytest.fixture
async def server(stack):
    return await stack(tools=[TYPED], playbooks=[GREET], files=KIT)


def plan(*steps, **more):
    return {"plan": {"steps": [{"id": "a", "tool": "echo"} | step for step in steps], **more}}


async def test_a_goal_passes_through_all_three_agents(server, redis_server, namespace):
    response = await server.post(PLANNER, {"goal": "  GREET 'Ada   Lovelace'  3 Times"})
    task_id = response.json()["task_id"]
    assert (response.status_code, response.headers["Location"]) == (201, f"/tasks/{task_id}")
    assert response.json() == {"task_id": task_id, "status": "accepted", "estimated_duration_ms": 1000}
    task = await server.ended(task_id)
    assert (task["status"], task["output"]) == ("succeeded", {"who": "Ada   Lovelace", "times": 3})
    assert task["verdict"]["checks"] == [
        {"name": "few", "passed": True, "observed": {"output.times": 3}, "error": None}
    ]
    journal = [entry for _, entry in redis_server.client.xrange(f"{namespace}:tasks")]
    assert [(entry["task_id"], entry["agent_id"]) for entry in journal] == [
        (task_id, agent) for agent in ("planner", "executor", "evaluator")
    ]


async def test_a_rejected_task_repeats_its_code_in_a_header(server):
    accepted = await server.client.run(playbook="greet", input={"who": "x", "times": 10})
    await server.ended(accepted.task_id)
    response = await server.http.get(f"/tasks/{accepted.task_id}")
    assert (response.status_code, response.headers["X-Error-Code"]) == (200, "CHECKS_FAILED")


NESTED = "[1,2,3,4,5,6,7,8,9,10]"
REFUSALS = {
    "malformed": (PLANNER, b'{"goal": ', 400, "MALFORMED_REQUEST", "body"),
    "not UTF-8": (PLANNER, b'{"goal": "\xff"}', 400, "MALFORMED_REQUEST", "body"),
    "half a character": (PLANNER, b'{"goal": "\\ud800"}', 400, "MALFORMED_REQUEST", "body"),
    "not an object": (PLANNER, [], 422, "INVALID_INPUT", "body"),
    "huge": (PLANNER, {"goal": "greet x", "input": "x" * 2**20}, 413, "TOO_LARGE", "body"),
    "deep": (PLANNER, b'{"input":' + b"[" * 64 + b"]" * 64 + b"}", 413, "TOO_LARGE", "body"),
    "very deep": (PLANNER, b"[" * 500_000, 413, "TOO_LARGE", "body"),
    "long goal": (PLANNER, {"goal": "greet " + "é" * 507}, 422, "INVALID_INPUT", "goal"),
    "no goal": (PLANNER, {}, 422, "INVALID_INPUT", "goal"),
    "typo": (PLANNER, {"gaol": "greet x"}, 422, "INVALID_INPUT", "gaol"),
    "bad constraint": (
        PLANNER,
        {"goal": "greet x", "constraints": {"timeout": -1}},
        422,
        "INVALID_INPUT",
        "constraints.timeout",
    ),
    "no playbook fits": (PLANNER, {"goal": "gret x"}, 422, "NO_PLAN", "goal"),
    "unknown playbook": (PLANNER, {"playbook": "great"}, 422, "NO_PLAN", "playbook"),
    "bad capture": (PLANNER, {"goal": "greet x many times"}, 422, "INVALID_INPUT", "input.times"),
    "fenced tool": (
        PLANNER,
        {"goal": "greet x", "constraints": {"tools": ["n*"]}},
        403,
        "FORBIDDEN",
        "steps[0].tool",
    ),
    "follows nothing": (PLANNER, {"goal": "greet x", "follows": "nope"}, 404, "NOT_FOUND", "task_id"),
    "unknown tool": (EXECUTOR, {"tool": "ehco"}, 422, "INVALID_PLAN", "tool"),
    "bad input": (EXECUTOR, {"tool": "note", "input": {"n": "1"}}, 422, "INVALID_INPUT", "input.n"),
    "server path": (
        EXECUTOR,
        {"tool": "files.list", "input": {"folder": "/etc"}},
        422,
        "INVALID_INPUT",
        "input.folder",
    ),
    "plan and tool": (EXECUTOR, plan({}) | {"tool": "echo"}, 422, "INVALID_INPUT", "plan"),
    "unknown tool in plan": (EXECUTOR, plan({"tool": "ehco"}), 422, "INVALID_PLAN", "steps[0].tool"),
    "typo in plan": (EXECUTOR, plan({"foreach": []}), 422, "INVALID_PLAN", "steps[0].foreach"),
    "cycle": (
        EXECUTOR,
        plan({"needs": ["b"]}, {"id": "b", "input": "${{ steps.a.output }}"}),
        422,
        "INVALID_PLAN",
        "steps[0]",
    ),
    "many steps": (EXECUTOR, plan(*({"id": f"s{n}"} for n in range(1001))), 422, "INVALID_PLAN", "steps"),
    "nested loops": (
        EXECUTOR,
        plan({"when": f"{NESTED}.all(x, " * 9 + "true" + ")" * 9}),
        422,
        "INVALID_PLAN",
        "steps[0].when",
    ),
    "a swelling string": (
        EXECUTOR,
        plan({"input": "${{ 'a'" + ".replace('a', 'aaaaaaaaaa')" * 12 + " }}"}),
        422,
        "INVALID_PLAN",
        "steps[0].input",
    ),
    "judges nothing": (EVALUATOR, {"task_id": "0" * 36}, 404, "NOT_FOUND", "task_id"),
}


async def test_each_bad_request_names_its_field_and_a_cure_and_makes_no_task(server):
    for name, (path, body, status, code, field) in REFUSALS.items():
        response = await server.post(path, content=body if isinstance(body, bytes) else json.dumps(body))
        problem = response.json()
        seen = (
            response.status_code,
            response.headers["X-Error-Code"],
            problem["code"],
            problem["errors"][0]["field"],
        )
        assert seen == (status, code, code, field), (name, problem)
        assert response.headers["Content-Type"] == "application/problem+json"
        assert problem["errors"][0]["suggestion"] and len(response.content) < 2000, name
    assert (await server.client.list()).tasks == []


async def test_limits_admit_what_is_just_within_them(server):
    nested = b'{"tool":"echo","input":' + b"[" * 63 + b"]" * 63 + b"}"
    assert (await server.post(EXECUTOR, content=b"\xef\xbb\xbf" + nested)).status_code == 201
    assert (await server.post(PLANNER, {"goal": "greet " + "é" * 506})).status_code == 201


async def test_a_body_without_a_length_is_cut_off_at_the_limit(server):
    async def chunks():
        for _ in range(20):
            yield b" " * 65536

    assert (await server.post(PLANNER, content=chunks())).headers["X-Error-Code"] == "TOO_LARGE"


async def test_the_root_leads_to_the_console(server):
    root = await server.http.get("/", follow_redirects=True)
    assert (root.status_code, root.url.path) == (200, "/console")
    assert "/docs" in root.history[0].text


async def test_the_frameworks_own_errors_have_codes_too(server):
    missing, wrong = await server.http.get("/agents/planer/run"), await server.http.get(PLANNER)
    assert (missing.headers["X-Error-Code"], missing.json()["errors"][0]["suggestion"]) == (
        "NOT_FOUND",
        f"Did you mean '{PLANNER}'?",
    )
    assert (wrong.status_code, wrong.headers["X-Error-Code"], wrong.headers["Allow"]) == (
        405,
        "METHOD_NOT_ALLOWED",
        "POST",
    )
    reader, writer = await asyncio.open_connection(*server.url.removeprefix("http://").split(":"))
    writer.write(b"not http\r\n\r\n")
    assert b"x-error-code: MALFORMED_REQUEST" in await reader.read()
    writer.close()


async def test_a_key_gives_the_first_answer_to_its_own_caller(server):
    first = await server.post(EXECUTOR, {"tool": "note", "input": {"n": 1}}, key="k")
    await server.ended(first.json()["task_id"])
    again = await server.http.post(
        EXECUTOR, content='{ "input": {"n": 1}, "tool": "note" }', headers={"Idempotency-Key": "k"}
    )
    assert (again.status_code, again.json(), again.headers["Idempotent-Replayed"]) == (
        201,
        first.json(),
        "true",
    )
    for body in ({"tool": "note", "input": {"n": 2}}, {"tool": "unknown"}):
        assert (await server.post(EXECUTOR, body, key="k")).headers[
            "X-Error-Code"
        ] == "IDEMPOTENCY_KEY_REUSED"
    assert ledger(server.folder) == [{"n": 1}]
    other = await server.post(EXECUTOR, {"tool": "echo"}, key="k", headers=server.auth("bob"))
    assert other.json()["task_id"] != first.json()["task_id"]
    keyless = await server.http.post(EXECUTOR, json={"tool": "echo"})
    assert (keyless.status_code, keyless.headers["X-Error-Code"]) == (400, "IDEMPOTENCY_KEY_MISSING")


async def test_what_a_caller_sends_is_data(server):
    values = {"a": [[], {}], "n": [2**63 - 1, 2**64 - 1], "t": ["${{ 1 + 1 }}", "日本語 \x00"]}
    assert (await server.ended((await server.client.call("echo", values)).task_id))["output"] == values
    accepted = await server.client.run("greet ${{ input.times }}")
    assert (await server.ended(accepted.task_id))["output"]["who"] == "${{ input.times }}"


async def test_an_expression_that_is_costly_for_its_input_fails_its_task(server):
    step = {"id": "a", "tool": "echo", "input": "${{ input.n.map(x, input.n.map(y, x * y)) }}"}
    task = await server.finish(step, input={"n": list(range(1000))})
    assert (task["error"]["code"], task["error"]["errors"][0]["field"]) == (
        "LIMIT_EXCEEDED",
        "steps[0].input",
    )


async def test_a_dry_run_shows_the_plan_and_runs_nothing(server):
    body = plan(
        {"tool": "note", "input": {"n": "${{ input.n }}"}}, {"id": "b", "input": "${{ steps.a.output }}"}
    )
    response = await server.http.post(f"{EXECUTOR}?dry_run=true", json=body | {"input": {"n": 4}})
    shown = [(step["tool"], step["safe"], step["needs"], step["input"]) for step in response.json()["steps"]]
    assert shown == [("note", False, [], {"n": 4}), ("echo", True, ["a"], "${{ steps.a.output }}")]
    assert (await server.client.list()).tasks == []


async def test_the_evaluator_judges_an_ended_task_again(server):
    judged = await server.ended((await server.client.run("greet x 7 times")).task_id)
    own = await server.ended((await server.client.evaluate(judged["task_id"])).task_id)
    assert (own["status"], own["verdict"]) == ("succeeded", judged["verdict"])
    checks = [{"that": "steps.say.output.times == input.times + 1"}]
    other = await server.ended(
        (await server.post(EVALUATOR, {"task_id": judged["task_id"], "checks": checks})).json()["task_id"]
    )
    assert other["error"]["errors"][0]["value"] == {"steps.say.output.times": 7, "input.times": 7}
    live = await server.start({"id": "a", "tool": "wait", "input": {"seconds": 99}})
    assert (await server.post(EVALUATOR, {"task_id": live, "checks": checks})).status_code == 409


async def test_a_requests_key_is_its_owners_and_a_playbooks_is_everyones(stack):
    steps = [{"id": "a", "tool": "wait", "input": {"seconds": 99}}]
    server = await stack(
        playbooks=[{"name": "trade", "steps": steps, "constraints": {"exclusive": "${{ input.symbol }}"}}]
    )

    async def status(owner, symbol, key=None):
        body = {"playbook": "trade", "input": {"symbol": symbol}, "constraints": {"exclusive": key}}
        return (await server.post(PLANNER, body, headers=server.auth(owner))).status_code

    assert [await status("ann", "A"), await status("bob", "A"), await status("bob", "B")] == [201, 409, 201]
    assert [await status("ann", "C", "k"), await status("ann", "D", "k"), await status("bob", "D", "k")] == [
        201,
        409,
        201,
    ]
    inner = await server.finish(
        {"id": "a", "tool": "subtask", "input": {"playbook": "trade", "input": {"symbol": "A"}}}
    )
    assert inner["error"]["code"] == "RESOURCE_CONFLICT"


async def test_too_many_live_tasks_say_when_to_come_back(stack):
    server = await stack(limits={"live_tasks": 1})
    await server.start({"id": "a", "tool": "wait", "input": {"seconds": 99}})
    response = await server.post(EXECUTOR, {"tool": "echo"})
    assert (response.status_code, response.json()["retryable"], response.headers["Retry-After"]) == (
        429,
        True,
        "5",
    )


async def test_an_output_must_fit_its_schema(stack):
    server = await stack(tools=[python_tool("note", output_schema={"type": "string"})], files=KIT)
    assert (await server.finish({"id": "a", "tool": "note"}))["error"]["code"] == "BAD_OUTPUT"


async def test_the_catalogs_and_the_description(server):
    tools = {tool.name: tool for tool in await server.client.tools()}
    assert (sorted(tools), tools["note"].safe, tools["echo"].safe) == (
        ["echo", "files.list", "note", "subtask", "wait"],
        False,
        True,
    )
    narrow = await server.http.get("/agents/executor/tools", headers=server.auth("ann", scopes=["tool:e*"]))
    assert [tool["name"] for tool in narrow.json()["tools"]] == ["echo"]
    assert [(book.name, book.goals) for book in await server.client.playbooks()] == [
        ("greet", GREET["goals"])
    ]
    assert {PLANNER, "/tasks/{task_id}", "/files"} <= (await server.http.get("/openapi.json")).json()[
        "paths"
    ].keys()


async def test_a_submit_that_waits_answers_with_its_task(server):
    body, wait = {"goal": "greet Ada"}, {"wait": 30}
    first = await server.post(PLANNER, body, key="k", params=wait)
    task = first.json()["task"]
    assert (first.status_code, task["status"], task["output"]["who"]) == (201, "succeeded", "Ada")
    assert task == await server.ended(first.json()["task_id"])
    again = await server.post(PLANNER, body, key="k", params=wait)
    assert (again.headers["Idempotent-Replayed"], again.json()) == ("true", first.json())
    assert (await server.client.call("echo", {"n": 1}, wait=30)).task.output == {"n": 1}


async def test_a_submit_that_waits_in_vain_answers_with_the_task_as_it_stands(server):
    accepted = await server.client.call("wait", {"seconds": 600}, wait=0.05)
    assert accepted.task.status == "waiting"
    await server.client.cancel(accepted.task_id)
    await server.ended(accepted.task_id)


@pytest.mark.parametrize(
    ("wait", "scopes", "code"), [(1, ["tasks:write", "tool:*"], "FORBIDDEN"), (301, [], "INVALID_INPUT")]
)
async def test_a_wait_that_is_refused_makes_no_task(server, wait, scopes, code):
    headers = server.auth("bo", scopes=scopes)
    response = await server.post(EXECUTOR, {"tool": "echo"}, headers=headers, params={"wait": wait})
    assert (response.headers["X-Error-Code"], response.json()["errors"][0]["field"]) == (code, "wait")
    assert (await server.client.list()).tasks == []
