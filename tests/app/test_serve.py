"""`tercet serve`, as real processes that are killed, stopped and edited under."""

import asyncio
import json
import os
import signal
import socket
import subprocess
from pathlib import Path

import httpx
import pytest

from tests.app.command_line import started
from tests.support.projects import KIT, ledger, python_tool
from tests.support.redis_server import leftovers
from tests.support.servers import TERCET
from tests.support.waiting import eventually

AGENTS = ("planner", "executor", "evaluator")
TOOLS = [python_tool("note"), *(python_tool(name, idempotent=True) for name in ("gate", "hog", "crash"))]
WORK = {
    "name": "work",
    "steps": [
        {"id": "first", "tool": "note", "input": "first"},
        {"id": "second", "tool": "gate", "input": {"until": "open"}, "needs": ["first"]},
    ],
    "checks": [{"that": "steps.first.output == 1"}],
}


@pytest.fixture
def folder(project):
    return project(tools=TOOLS, playbooks=[WORK], files=KIT, lease=1)


def gate(id="a", tool="gate"):
    return {"id": id, "tool": tool, "input": {"until": "open"}}


@pytest.mark.parametrize("victim", [*AGENTS, "redis"])
async def test_three_processes_end_a_task_whichever_is_killed(project, serve, own_redis, namespace, victim):
    folder = project(tools=TOOLS, playbooks=[WORK], files=KIT, lease=1, redis_url=own_redis.url)
    agents = {agent: serve(folder, "--service", agent) for agent in AGENTS}
    assert (await agents["executor"].post("/agents/planner/run", {})).status_code == 404
    task_id = (await agents["planner"].client.run(playbook="work")).task_id
    await eventually(lambda: len(ledger(folder)) == 2)
    (own_redis if victim == "redis" else agents[victim]).kill()
    (folder / "open").touch()
    own_redis.start() if victim == "redis" else agents[victim].restart()
    task = await agents["evaluator"].client.wait(task_id, 60)
    assert (task.status, ledger(folder).count("first")) == ("succeeded", 1)
    assert leftovers(own_redis.client, namespace) == []


async def test_a_handler_that_blocks_its_thread_for_three_leases_runs_once(folder, serve):
    one, _ = serve(folder), serve(folder, "--service", "executor")
    task_id = await one.start(gate(tool="hog"))
    await one.http.get(f"/tasks/{task_id}?wait=3.5")
    (folder / "open").touch()
    assert ((await one.ended(task_id))["status"], len(ledger(folder))) == ("succeeded", 1)


async def test_an_executor_is_killed_while_it_recovers_anothers_steps(folder, serve, redis_server, namespace):
    executor = serve(folder, "--service", "executor")
    ids = [await executor.start(gate()) for _ in range(10)]
    for deliveries in (1, 2):
        await eventually(lambda deliveries=deliveries: len(ledger(folder)) == 10 * deliveries)
        executor.kill()
        executor.restart()
    (folder / "open").touch()
    assert [(await executor.client.wait(id, 60)).status for id in ids] == ["succeeded"] * 10
    assert leftovers(redis_server.client, namespace) == []


async def test_a_step_that_kills_its_executor_takes_no_neighbour_with_it(folder, serve):
    front = serve(folder, "--service", "executor", "--tools", "none")
    ids = [await front.start(gate()) for _ in range(5)]
    executor = serve(folder, "--service", "executor")
    await eventually(lambda: len(ledger(folder)) == 5)
    poison = await front.start({"id": "a", "tool": "crash", "input": "poison"})
    for death in range(3):
        if death == 2:
            (folder / "open").touch()
        await eventually(lambda: executor.process.poll() is not None)
        executor.restart()
    assert (await front.ended(poison))["error"]["code"] == "TOOL_FAILED"
    assert ([(await front.ended(id))["status"] for id in ids], ledger(folder).count("poison")) == (
        ["succeeded"] * 5,
        3,
    )


async def test_a_lost_answer_a_restart_and_a_resend_make_one_task(folder, serve):
    server = serve(folder)
    first = await server.post("/agents/executor/run", {"tool": "note", "input": {"a": 1, "b": 2}}, key="k")
    await server.ended(first.json()["task_id"])
    server.kill()
    server.restart()
    await server.client.tools()
    again = await server.post("/agents/executor/run", {"input": {"b": 2, "a": 1}, "tool": "note"}, key="k")
    other = await server.post("/agents/executor/run", {"tool": "note"}, key="k")
    assert (again.json(), other.status_code, len(ledger(folder))) == (first.json(), 422, 1)


async def test_an_event_stream_resumes_at_another_replica_after_the_end(folder, serve):
    one, other = serve(folder), serve(folder, "--service", "evaluator")
    task_id = (await one.client.run(playbook="work")).task_id
    seen = []
    async for event in one.client.events(task_id):
        if len(seen := [*seen, event]) == 3:
            break
    (folder / "open").touch()
    await one.ended(task_id)
    seen += [event async for event in other.client.events(task_id, after=seen[-1].id)]
    assert seen == [event async for event in one.client.events(task_id)]
    assert seen[-1].data["status"] == "succeeded"


async def test_a_killed_watcher_leaves_nothing_growing(folder, serve, redis_server, namespace):
    watcher, server = serve(folder, "--service", "evaluator"), serve(folder)
    task_id = await server.start(gate())
    watching = asyncio.create_task(watcher.http.get(f"/tasks/{task_id}/events"))
    await eventually(lambda: redis_server.client.pubsub_channels(f"{namespace}:status:*"))
    watcher.kill()
    await asyncio.gather(watching, return_exceptions=True)
    (folder / "open").touch()
    many = {
        "id": "a",
        "tool": "subtask",
        "for_each": [0] * 1000,
        "input": {"playbook": "missing"},
        "optional": True,
    }
    assert (await server.finish(many))["status"] == "succeeded"
    assert (
        redis_server.client.pubsub_channels(f"{namespace}:status:*"),
        leftovers(redis_server.client, namespace),
    ) == ([], [])


async def test_approvals_outlast_a_restart_and_act_once(folder, serve):
    server = serve(folder)
    task_id = await server.start(*({"id": id, "tool": "note", "input": id, "approval": True} for id in "ab"))
    await server.client.approve(task_id, "a")
    await server.reach(task_id, "step", step="a", status="succeeded")
    server.kill()
    server.restart()
    for _ in range(2):
        await server.client.approve(task_id, "b")
    assert ((await server.client.wait(task_id, 60)).status, ledger(folder)) == ("succeeded", ["a", "b"])


@pytest.mark.parametrize("workers", ["1", "2"])
async def test_term_lets_running_steps_end_and_starts_no_more(folder, serve, workers):
    server, observer = serve(folder, "--workers", workers), serve(folder, "--service", "evaluator")
    task_id = await server.start(gate(), {"id": "b", "tool": "note", "needs": ["a"]})
    held = asyncio.create_task(server.http.get(f"/tasks/{task_id}?wait=60"))
    await eventually(lambda: ledger(folder))
    await server.http.get("/healthz")
    server.process.terminate()
    assert (await held).json()["status"] == "running"
    await eventually(lambda: server.log.read_text().count("Closing") == int(workers))
    (folder / "open").touch()
    assert await asyncio.to_thread(server.process.wait, 30) == 0
    assert [step.status for step in (await observer.client.get(task_id)).steps] == ["succeeded", "queued"]


async def test_workers_are_started_again_and_go_with_their_supervisor(folder, serve):
    server = serve(folder, "--workers", "2")
    pid = server.process.pid

    def workers():
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        return {child for child in children if "spawn_main" in Path(f"/proc/{child}/cmdline").read_text()}

    before = workers()
    os.kill(int(min(before)), signal.SIGKILL)
    await eventually(lambda: "started again" in server.log.read_text())
    after = await eventually(lambda: len(workers() - before) == 1 and workers())
    assert (await server.client.wait((await server.client.call("echo")).task_id, 30)).status == "succeeded"
    server.kill()
    await eventually(lambda: not any(_is_alive(worker) for worker in after))


def _is_alive(pid):
    try:
        return bool(Path(f"/proc/{pid}/cmdline").read_text())
    except OSError:
        return False


async def test_edits_are_picked_up_and_never_weaken_a_running_task(folder, serve):
    server = serve(folder)
    task_id = await server.start(
        gate(), {"id": "b", "tool": "hog", "input": {"until": "open"}, "needs": ["a"]}
    )
    (folder / "tools/hog.yaml").write_text("name: hog\npython: {call: 'kit:hog'}\nidempotnet: true\n")
    await eventually(
        lambda: "hog.yaml:3: Unknown key 'idempotnet'. Did you mean 'idempotent'?" in server.log.read_text()
    )
    assert (await server.finish({"id": "a", "tool": "note"}))["status"] == "succeeded"

    (folder / "tools/hog.yaml").write_text(json.dumps(python_tool("hog")))
    (folder / "tools/new.yaml").write_text(json.dumps(python_tool("note") | {"name": "new"}))

    async def loaded():
        return {tool.name: tool.safe for tool in await server.client.tools()}.items() >= {
            "new": False,
            "hog": False,
        }.items()

    await eventually(loaded)
    (folder / "open").touch()
    assert "no longer safe" in (await server.ended(task_id))["error"]["detail"]
    assert (await server.finish({"id": "a", "tool": "new"}))["status"] == "succeeded"


async def test_probes_tell_a_broker_that_is_down_from_a_sick_process(project, serve, own_redis):
    server = serve(project(redis_url=own_redis.url))
    assert (await server.http.get("/readyz", headers={"Authorization": ""})).status_code == 200
    own_redis.kill()
    refused = await server.post("/agents/executor/run", {"tool": "echo"})
    assert (refused.headers["X-Error-Code"], refused.headers["Retry-After"]) == ("BROKER_UNAVAILABLE", "1")
    assert [(await server.http.get(path)).status_code for path in ("/healthz", "/readyz")] == [200, 503]


@pytest.mark.parametrize("comes_back", [True, False])
async def test_in_a_pod_a_server_waits_for_its_broker(project, own_redis, comes_back):
    own_redis.kill()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def status(path):
        return httpx.get(f"http://127.0.0.1:{port}{path}", timeout=60, trust_env=False).status_code

    folder, pod = project(redis_url=own_redis.url), {"KUBERNETES_SERVICE_HOST": "127.0.0.1"}
    with started("serve", f"--port={port}", cwd=folder, env=pod) as server:
        assert "waiting for the broker. Redis at" in server.stderr.readline()
        assert [status("/healthz"), status("/readyz")] == [200, 503]
        if comes_back:
            own_redis.start()
            assert "Tercet serves" in server.stdout.readline() and status("/readyz") == 200
        server.terminate()
        assert server.wait() == 0


@pytest.mark.parametrize("workers", ["1", "2"])
def test_a_server_that_cant_start_says_why(project, workers):
    def complaint(folder):
        ran = subprocess.run(
            [TERCET, "serve", "--project", folder, "--port", "0", "--workers", workers, "--no-wait"],
            capture_output=True,
            text=True,
        )
        assert ran.returncode == 1 and "Traceback" not in ran.stderr
        return ran.stderr

    assert "BROKER_UNAVAILABLE" in complaint(project(redis_url="unix:///nowhere"))
    assert "Did you mean 'echo'?" in complaint(
        project(playbooks=[{"name": "p", "steps": [{"id": "a", "tool": "eco"}]}])
    )
