import asyncio
import json
import random

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tercet.errors import TercetError
from tercet_adapters.mcp_adapter.migration import gauges, report
from tests.adapters.mcp_adapter.talk import PROJECT, outside
from tests.app.command_line import tercet
from tests.support.projects import ledger, python_tool
from tests.support.waiting import eventually

SPECIFICATION = """
    def subtract(p): return p[0] - p[1] if isinstance(p, list) else p["minuend"] - p["subtrahend"]
    def total(p): return sum(p)
    def get_data(p): return ["hello", 5]
"""
METHODS = {
    "hello": {"playbook": "greet", "input": {"name": "${{ params.who }}"}},
    "start": {"tool": "gate", "wait": False},
    "hurry": {"tool": "gate", "timeout": 1},
    "result": {"task": "${{ params.task_id }}", "timeout": 0.2},
    "unused": {"tool": "echo"},
}


async def ask(server, method, params=None, **more):
    return (await server.http.post("/mcp", json={"id": 1, "method": method, "params": params}, **more)).json()


def bald(reply):
    """Without the optional `data`, and in one order."""
    if isinstance(reply, list):
        return sorted(map(bald, reply), key=str)
    reply.get("error", {}).pop("data", None)
    return dict(sorted(reply.items()))


async def test_the_specifications_examples_get_its_answers(stack):
    cases = outside("jsonrpc/examples.json")["cases"]
    tools = [python_tool("subtract"), python_tool("get_data"), python_tool("total") | {"name": "sum"}]
    server = await stack(tools=tools, files={"tools/kit.py": SPECIFICATION})
    assert len(cases) == 15
    for case in cases:
        response = await server.http.post("/mcp", content=case["request"])
        got = bald(response.json()) if response.content else None
        assert got == (case["response"] and bald(case["response"])), case["name"]


async def test_calls_batches_and_errors(stack):
    server = await stack(**PROJECT)
    assert await ask(server, "echo", {"a": 1}) == {"id": 1, "result": {"a": 1}}
    batch = [
        {"method": "greet", "params": {"name": "Ada"}},
        {"id": 2, "method": "greet", "params": {"name": 1}},
        {"id": 3, "method": "fail", "params": {"kind": "invalid"}},
        {"id": 4, "method": "gret"},
        {"jsonrpc": "2.0", "id": 5, "method": "ping"},
        {"jsonrpc": "2.0", "method": "note", "params": {"quiet": True}},
    ]
    first, *errors, pong = (
        await server.http.post("/mcp", content=b"\xef\xbb\xbf" + json.dumps(batch).encode())
    ).json()
    assert first == {"id": None, "result": {"text": "Hello, Ada"}} and pong["result"] == {}
    assert [(each["id"], each["error"]["code"]) for each in errors] == [(2, -32000), (3, -32603), (4, -32601)]
    assert errors[0]["error"]["data"]["errors"][0]["field"] == "input.name"
    assert await eventually(lambda: ledger(server.folder)) == [{"quiet": True}]
    assert "1 to 100" in (await server.http.post("/mcp", json=[{"method": "note"}] * 101)).text
    assert (await server.http.post("/mcp", content=b" " * (2**20 + 1))).status_code == 413


async def test_old_names_live_on_and_a_timeout_names_its_task(stack):
    server = await stack(**PROJECT, mcp={"methods": METHODS})
    assert (await ask(server, "hello", {"who": "${{ 1 }}"}))["result"] == {"text": "Hello, ${{ 1 }}"}
    lacking = (await ask(server, "hello", {}))["error"]
    assert lacking["code"] == -32000 and "params.who" in lacking["data"]["errors"][0]["suggestion"]
    started = (await ask(server, "start", {"until": "go"}))["result"]
    late = (await ask(server, "hurry", {"until": "go"}))["error"]
    assert (late["code"], late["data"]["code"]) == (-32603, "AGENT_TIMEOUT")
    assert started["task_id"] in (await ask(server, "result", started))["error"]["message"]
    (server.folder / "go").touch()
    for task_id in (started["task_id"], late["data"]["task_id"]):
        await server.ended(task_id)
        assert (await ask(server, "result", {"task_id": task_id}))["result"] == {"until": "go"}
    for params, headers in (
        (started, server.auth("bob")),
        ({"task_id": "../audit"}, None),
        ({"task_id": 3}, None),
    ):
        assert (await ask(server, "result", params, headers=headers))["error"]["data"]["code"] == "NOT_FOUND"


async def test_a_wrong_method_stops_the_start(stack):
    with pytest.raises(TercetError, match=r"INVALID_PROJECT.*mcp\.methods\.old\.input"):
        await stack(mcp={"methods": {"old": {"tool": "echo", "input": "${{ input.x }}"}}})


async def test_no_message_is_an_internal_error(stack):
    server, rng = await stack(**PROJECT), random.Random(7)
    odd = [None, True, 1, 1.5, "", "é", [], [1], {}, {"_meta": 1}]
    methods = ["initialize", "tools/call", "resources/read", "prompts/get", "tasks/get", "tasks/list", "echo"]
    methods += ["logging/setLevel", "completion/complete", "notifications/cancelled", "resources/list", 1]
    keys = [
        "name",
        "arguments",
        "uri",
        "taskId",
        "cursor",
        "level",
        "requestId",
        "protocolVersion",
        "task",
        "_meta",
    ]
    for _ in range(250):
        params = {key: rng.choice([*odd, "echo"]) for key in rng.sample(keys, 4)}
        message = {"jsonrpc": "2.0", "id": rng.choice([1, 2, "a", *odd]), "method": rng.choice(methods)}
        message["params"] = rng.choice([params, params, params, rng.choice(odd)])
        headers = {"MCP-Protocol-Version": rng.choice(["2025-11-25", "2025-11-25", "2026-07-28", "1"])}
        response = await server.http.post("/mcp", json=message, headers=headers)
        assert response.status_code < 500 and "INTERNAL" not in response.text, message


@pytest.mark.parametrize("workers", ["1", "2"])
async def test_the_migration_report(project, serve, workers):
    server = serve(project(**PROJECT, mcp={"methods": METHODS}), "--workers", workers)
    server.http.headers["Connection"] = "close"  # so that the calls spread over the workers
    for method, params in [("hello", {"who": "a"})] * 3 + [("hello", {}), ("fail", {}), ("no such", {})]:
        await ask(server, method, params)
    shown = await asyncio.to_thread(tercet, "migration", "--json", cwd=server.folder)
    rows = {row["method"]: row for row in json.loads(shown.stdout)["methods"]}
    assert rows.keys() == {*METHODS, "fail"}
    assert [(rows[name]["calls"], rows[name]["success_rate"]) for name in ("hello", "fail", "unused")] == [
        (4, 0.75),
        (1, 0),
        (0, None),
    ]
    table = (await asyncio.to_thread(tercet, "migration", server.url, cwd=server.folder)).stdout
    assert "75.00%" in table and 'POST /agents/planner/run {"playbook": "greet"}' in table
    del rows["unused"], rows["start"], rows["hurry"], rows["result"]
    fields = {"calls": "calls", "success_ratio": "success_rate", "p95_seconds": "p95", "ready": "ready"}
    families = text_string_to_metric_families((await server.http.get("/metrics")).text)
    assert {
        (each.name.removeprefix("tercet_migration_"), each.labels["method"], each.labels["rest"]): each.value
        for family in families
        for each in family.samples
        if each.name.startswith("tercet_migration_")
    } == {
        (name, method, row["rest"]): row[field]
        for method, row in rows.items()
        for name, field in fields.items()
    }


@pytest.mark.parametrize(
    ("failed", "quick", "ready"), [(0, 1000, True), (1, 1000, False), (0, 951, True), (0, 949, False)]
)
def test_ready_is_over_99_9_percent_and_under_200_ms(failed, quick, ready):
    scrape = f"""
tercet_mcp_calls_total{{method="m",rest="r",outcome="ok"}} {1000 - failed}
tercet_mcp_calls_total{{method="m",rest="r",outcome="failed"}} {failed}
tercet_mcp_call_seconds_bucket{{method="m",le="0.2"}} {quick}
tercet_mcp_call_seconds_bucket{{method="m",le="0.3"}} 1000
tercet_mcp_call_seconds_bucket{{method="m",le="+Inf"}} 1000
"""
    [row] = report([scrape, scrape], {})
    assert (row.calls, row.ready) == (2000, ready)
    shown = {each.name: each.samples[0] for each in gauges(text_string_to_metric_families(scrape))}
    assert {name.removeprefix("tercet_migration_"): each.value for name, each in shown.items()} == {
        "calls": 1000,
        "success_ratio": row.success_rate,
        "p95_seconds": pytest.approx(row.p95),
        "ready": ready,
    }
    assert all(each.labels == {"method": "m", "rest": "r"} for each in shown.values())
