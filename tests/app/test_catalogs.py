"""A planner and an evaluator that have no manifests, and read the executors' catalogs."""

import json
import shutil
import socket

import pytest

from tercet.admit import admit
from tercet.plans import Plan, Step
from tercet.project import Project
from tercet.rights import Rights
from tercet.settings import Settings
from tercet.tools.entries import ToolEntry
from tercet.values import encode
from tercet_app.keys import local_signer
from tests.support.downstream import NameServer
from tests.support.projects import KIT, python_tool, write_project
from tests.support.waiting import eventually

BOOKS = [{"name": name, "steps": [{"id": "a", "tool": name}]} for name in ("note", "late")]


@pytest.fixture
def apart(tmp_path, redis_server, namespace):
    """A copy of a project with its key and its playbooks, but no tools."""

    def write(folder, *executors, **settings):
        local_signer(folder)
        shutil.copytree(folder / ".tercet", tmp_path / "apart/.tercet")
        settings |= {"redis_url": redis_server.url, "namespace": namespace, "breakers": {"open_for": 0.2}}
        discovery = {"executors": executors, "refresh": 0.05}
        return write_project(tmp_path / "apart", playbooks=BOOKS, discovery=discovery, **settings)

    return write


async def ready(server):
    return (await server.http.get("/readyz")).is_success


async def ask(server, playbook, status=201):
    response = await server.post("/agents/planner/run", {"playbook": playbook})
    return response.status_code == status and response


def test_an_entry_admits_as_its_manifest_does_and_shows_no_more(tmp_path):
    cli = {"command": ["x"], "roots": {"data": "read"}, "env": {"A": "private"}}
    tools = [
        {"name": "a", "cli": cli, "fallback": "b", "retries": 7, "scope": "tool:other"},
        {
            "name": "b",
            "http": {"url": "http://private.test", "headers": {"a": "private"}},
            "approval": {"by": "others"},
        },
    ]
    own = Project(write_project(tmp_path, tools), Settings()).tools
    entries = [ToolEntry.of(tool) for tool in own.values()]
    listed = {entry.name: entry.tool() for entry in entries}
    plan, limits = Plan([Step("s", "a")]), Settings().limits
    assert len({admit(plan, tools, Rights("me", ("*",)), limits).text for tools in (own, listed)}) == 1
    with pytest.raises(Exception, match="lacks the scope 'root:data'"):
        admit(plan, listed, Rights("me", ("tool:*",)), limits)
    assert b"private" not in encode(entries)


async def test_a_planner_waits_for_the_catalog_follows_it_and_keeps_it(project, apart, serve):
    folder = project(tools=[python_tool("note")], files=KIT)
    executor = serve(folder, "--service", "executor")
    async with NameServer().listening() as dns:
        place = apart(folder, "srv+http://_executor._tcp.tercet.test", name_servers=[dns.address])
        planner = serve(place, "--service", "planner", "--service", "evaluator")
        refusal = await ask(planner, "note", 503)
        assert refusal.json()["retryable"] and refusal.headers["retry-after"] and "catalog" in refusal.text
        assert not await ready(planner) and (await planner.http.get("/healthz")).is_success
        parent = await executor.start({"id": "a", "tool": "subtask", "input": {"playbook": "note"}})

        async def planning():
            return (await executor.http.get("/tasks", params={"status": "planning"})).json()["tasks"]

        await eventually(planning)
        dns.names["one.tercet.test"] = ["127.0.0.1"]
        dns.services["_executor._tcp.tercet.test"] = [
            (0, 1, int(executor.url.split(":")[2]), "one.tercet.test")
        ]
        assert (await executor.ended(parent))["output"] == 1
        assert await ready(planner)

        assert "There is no tool 'late'" in (await ask(planner, "late", 422)).text
        (folder / "tools/late.yaml").write_text(json.dumps(python_tool("note") | {"name": "late"}))
        accepted = await eventually(lambda: ask(planner, "late"))
        assert (await planner.ended(accepted.json()["task_id"]))["output"] == 2

        executor.kill()
        write_project(place, playbooks=[{"name": "new", "steps": [{"id": "a", "tool": "new"}]}])
        await eventually(lambda: ask(planner, "new", 503))
        assert await ready(planner)
        accepted = await ask(planner, "note")
        executor.restart()
        assert (await planner.ended(accepted.json()["task_id"]))["output"] == 3


async def test_an_evaluator_needs_every_pool(project, apart, serve):
    folder = project(tools=[python_tool("note")], files=KIT)
    first = serve(folder, "--service", "executor", "--tools", "echo")
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{holder.getsockname()[1]}"
        evaluator = serve(apart(folder, first.url, url), "--service", "evaluator")
        await eventually(lambda: "connection refused" in evaluator.log.read_text())
        assert not await ready(evaluator)
    second = serve(folder, "--service", "executor", "--tools", "!echo")
    second.kill()
    second.url = second.http.base_url = url
    second.restart()
    await eventually(lambda: ready(evaluator))
    task = await second.finish({"id": "a", "tool": "note"})
    assert (await evaluator.post(f"/tasks/{task['task_id']}/rerun")).status_code == 201
