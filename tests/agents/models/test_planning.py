"""Goals that a model plans."""

import json

import pytest

from tercet_broker.redis import registry
from tests.agents.models.conftest import TOOLS
from tests.support.downstream import answer
from tests.support.model import HANG, KEY, Says, ScriptedModel, plan, step
from tests.support.projects import python_tool
from tests.support.redis_server import everything_in
from tests.support.waiting import eventually

GOOD = plan(step("a", input={"said": "${{ input.word }}"}), that="has(output.said)")
FAULTS = {
    "Reply is not JSON": "Sure! First I would call echo.",
    "cut off": Says(json.dumps(GOOD)[:30], "cut"),
    "no tool 'teleport'": plan(step("a", "teleport")),
    "cycle": plan(step("a", needs=["b"]), step("b", needs=["a"])),
    "input has no 'nope'": plan(step("a", input="${{ input.nope }}")),
    "has no steps": plan(output='"I have done it"'),
    "comes from no step": plan(step("a"), output='"done"'),
    "reads no result": plan(step("a"), that="true"),
    "doesn't suit the tool": plan(step("a", "wait", {"seconds": "soon"})),
    "request is computed": plan(step("a"), step("b", "subtask", {"goal": "${{ steps.a.output }}"})),
}


async def test_a_goal_is_planned_run_and_checked(planned, redis_server, namespace):
    server = await planned(f"```json\n{json.dumps(GOOD)}\n```", model={"input_price": 1, "output_price": 2})
    task = await server.do(input={"word": "hello"})
    assert (task["status"], task["output"], task["verdict"]["checked"]) == (
        "succeeded",
        {"said": "hello"},
        True,
    )
    assert (task["usage"]["tokens"], task["usage"]["cost"]) == (100, 0.00013)
    assert '{"word":"string"}' in server.model.prompts[0] and "hello" not in server.model.prompts[0]
    assert KEY not in everything_in(redis_server.client, namespace)


async def test_each_fault_is_mended_or_is_a_clear_error(planned):
    server = await planned(GOOD)
    for says, fault in FAULTS.items():
        server.model.script = [fault, GOOD]
        task = await server.do(f"mend: {len(says)} {says[::-1]}", {"word": "x"})
        assert (task["status"], task["usage"]["tokens"]) == ("succeeded", 200)
        assert says.lower() in server.model.prompts[-1].lower()
        server.model.script = [fault]
        task = await server.do("never mend", {"word": "x"})
        assert (task["error"]["code"], task["usage"]["tokens"]) == ("INVALID_PLAN", 300)
        assert says.lower() in task["error"]["detail"].lower()


@pytest.mark.parametrize(
    ("reply", "code", "says"),
    [
        (plan(cannot="no tool flies"), "NO_PLAN", "no tool flies"),
        (Says("I won't", "refused"), "NO_PLAN", "I won't"),
        (answer(429, retry_after=0), "AGENT_UNAVAILABLE", "429"),
        (HANG, "AGENT_TIMEOUT", "no answer within"),
    ],
)
async def test_no_plan_says_why(planned, reply, code, says):
    server = await planned(reply, model={"retries": 0, "timeout": 0.2 if reply is HANG else 60})
    error = (await server.do())["error"]
    assert (error["code"], says in error["detail"]) == (code, True)


async def test_the_deadline_ends_a_hang(planned):
    assert (await (await planned(HANG)).do(timeout=0.2))["error"]["code"] == "AGENT_TIMEOUT"


async def test_an_open_breaker_leaves_the_calls_to_the_fallback(planned):
    async with ScriptedModel(plan(step("a"))).listening() as other:
        server = await planned(answer(401), model={"patience": 1, "fallback": other.settings(name="org/b")})

        async def is_open():
            return "model:scripted" in (await server.http.get("/breakers")).text

        for n in range(3):
            assert (await server.do(f"goal {n}"))["status"] == "succeeded"
        await eventually(is_open)
        assert ((await server.do())["status"], len(server.model.seen)) == ("succeeded", 3)
        await server.post("/breakers/model:org:b", {"action": "open"})
        assert "breaker of model:org:b is open" in (await server.do("more"))["error"]["detail"]


async def test_the_model_sees_only_what_the_caller_may_use(planned):
    server = await planned(plan(step("a", "pay")))
    scopes = ["tasks:write", "tool:echo", "tool:note", "tool:quote", "tool:subtask"]
    task = await server.do(headers=server.auth("ann", scopes=scopes), tools=["[eqps]*"])
    listed = [json.loads(line)["name"] for line in server.model.prompts[0].split("\n") if line[:1] == "{"]
    assert listed == ["echo", "subtask"]  # 'quote' falls back to 'pay', which the playbook uses too
    assert task["error"]["code"] == "INVALID_PLAN"


async def test_what_the_model_says_it_lacks_is_looked_for(planned):
    many = [{**python_tool("note"), "name": f"t{n}", "description": f"topic{n}"} for n in range(200)]
    forecast = {**python_tool("note"), "name": "t77x", "description": "weather forecast", "idempotent": True}
    server = await planned(
        plan(cannot="a weather forecast"), plan(step("a", "t77x")), tools=[*TOOLS, *many, forecast]
    )
    assert (await server.do("明日の天気"))["status"] == "succeeded"
    assert [prompt.count('{"name"') for prompt in server.model.prompts] == [20, 20]
    assert "t77x" in server.model.prompts[1]


async def test_a_passed_plan_serves_its_owner_for_any_input_of_that_shape(planned):
    server = await planned(GOOD)
    for word in ("one", "two"):
        task = await server.do(input={"word": word})
    assert (task["output"], task["usage"]["tokens"], len(server.model.seen)) == ({"said": "two"}, 0, 1)
    await server.do(input={"word": 3})
    await server.do(input={"word": "one"}, headers=server.auth("bob"))
    await server.do(input={"word": "one"}, tools=["echo"])
    assert len(server.model.seen) == 4


async def test_a_plan_with_an_inputs_value_in_it_serves_only_that_input(planned):
    server = await planned(plan(step("a", input={"to": "Mr Ann", "n": "${{ input.n }}"})))
    for name, calls in (("Ann", 1), ("Ann", 1), ("Bob", 2)):
        await server.do(input={"name": name, "n": 1})
        assert len(server.model.seen) == calls


async def test_a_kept_plan_that_fails_is_forgotten(planned):
    server = await planned(plan(step("a", input={"n": "${{ input.n }}"}), that="output.n > 5"))
    for n, calls in ((7, 1), (3, 2), (7, 3)):
        await server.do(input={"n": n})
        assert len(server.model.seen) == calls


async def test_kept_plans_are_bounded(planned, monkeypatch, redis_server, namespace):
    monkeypatch.setattr(registry, "MEMOS", 2)
    server = await planned(plan(step("a")))
    for n in range(4):
        await server.do(f"goal {n}")
    key = f"{namespace}:registry:memos"
    assert (redis_server.client.hlen(key), redis_server.client.ttl(key) > 0) == (2, True)


async def test_follows_gives_the_planner_the_earlier_task(planned):
    server = await planned(
        plan(step("a", input={"rows": [1, 2]})), plan(step("b", input="${{ previous.output.rows }}"))
    )
    task = await server.do("plot that", follows=(await server.do("count"))["task_id"])
    assert (task["output"], task["verdict"]["checked"]) == ([1, 2], False)
    assert 'previous.output: shape <untrusted>{"rows":["integer"]}' in server.model.prompts[1]


async def test_a_goal_that_got_no_plan_can_be_rerun(planned):
    server = await planned(answer(401), plan(step("a")))
    rerun = await server.client.rerun((await server.do())["task_id"])
    assert (await server.ended(rerun.task_id))["status"] == "succeeded"


async def test_a_dry_run_makes_no_task(planned):
    server = await planned(plan(step("a", "pay", {"n": "${{ input.n }}"})), answer(401))
    draft = await server.client.dry_run("pay it", {"n": 5})
    assert (draft["steps"][0]["input"], draft["steps"][0]["approval"]) == ({"n": 5}, True)
    assert (draft["plan"]["steps"][0]["tool"], draft["usage"]["tokens"]) == ("pay", 100)
    assert (await server.client.dry_run("settle up"))["playbook"] == "settle"
    response = await server.post("/agents/planner/run?dry_run=true", {"goal": "other"})
    assert (response.status_code, (await server.http.get("/tasks")).json()["tasks"]) == (503, [])


async def test_a_planner_by_itself_rehearses_no_command(project, serve):
    book = {"name": "list", "steps": [{"id": "a", "tool": "ls"}]}
    folder = project(tools=[{"name": "ls", "cli": {"command": ["ls"]}}], playbooks=[book])
    [shown] = (await serve(folder, "--service", "planner").client.dry_run(playbook="list"))["steps"]
    assert (shown["tool"], shown["argv"], shown["problem"]) == ("ls", None, None)
