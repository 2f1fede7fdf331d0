"""What is particular to Temporal: histories, its limits, and what this engine refuses."""

import asyncio
import json
import os
import subprocess
import sys

import pytest
from temporalio.client import Client
from temporalio.worker import Replayer, UnsandboxedWorkflowRunner

from tercet.engine import LONGEST_MEMO
from tercet.errors import TercetError
from tercet.project import Project
from tercet.settings.loading import load_settings
from tercet_broker.temporal import workflows
from tercet_broker.temporal.engine import WORKFLOWS
from tercet_broker.temporal.messages import CONVERTER
from tests.app.command_line import REPOSITORY
from tests.broker.node import Gate, echo
from tests.support.projects import KIT, ledger, python_tool
from tests.support.temporal_server import TemporalServer
from tests.support.waiting import eventually

pytestmark = pytest.mark.heavy
TOOLS = [python_tool("note"), python_tool("gate", idempotent=True), python_tool("hog"), python_tool("fail")]


@pytest.fixture
def engine():
    return "temporal"


async def histories(server, task_id):
    client = await Client.connect(server.address, data_converter=CONVERTER)
    return [history async for history in client.list_workflows(f"WorkflowId = '{task_id}'").map_histories()]


async def replay(histories):
    replayer = Replayer(
        workflows=WORKFLOWS, data_converter=CONVERTER, workflow_runner=UnsandboxedWorkflowRunner()
    )
    for history in histories:
        await replayer.replay_workflow(history)


async def test_the_same_api_runs_a_saga_whose_history_names_its_steps_and_replays(stack, temporal_server):
    inner = {"name": "inner", "steps": [{"id": "nap", "tool": "wait", "input": {"seconds": 0.1}}]}
    server = await stack(tools=TOOLS, playbooks=[inner], files=KIT)
    task_id = await server.start(
        {
            "id": "book",
            "tool": "note",
            "input": "book",
            "approval": True,
            "undo": {"tool": "note", "input": "unbook"},
        },
        {"id": "inner", "tool": "subtask", "input": {"playbook": "inner"}, "needs": ["book"]},
        {"id": "pay", "tool": "fail", "needs": ["inner"], "when": "!has(input.skip)"},
        constraints={"max_steps": 9},
    )
    await server.client.approve(task_id, "book")
    task = await server.ended(task_id)
    assert (task["error"]["code"], ledger(server.folder)) == ("TOOL_FAILED", ["book", "unbook"])

    shown = temporal_server.cli("workflow", "show", "--detailed", "-w", task_id).stdout
    assert all(f"activityType.name: {name}\n" in shown for name in ("book", "pay", "book (undo)"))
    await replay(await eventually(lambda: histories(temporal_server, task_id)))

    again = (await server.client.rerun(task_id, input={"skip": True})).task_id
    await server.reach(again, "step", reason="approval")
    await server.client.approve(again, "book")
    assert (await server.ended(again))["status"] == "succeeded"


async def test_a_worker_is_killed_and_the_server_restarted_in_mid_plan(project, serve):
    with TemporalServer() as temporal:
        folder = project(tools=TOOLS, files=KIT, lease=2, **temporal.settings)
        server = serve(folder)
        first = {"id": "a", "tool": "note", "input": "first"}
        ids = [
            await server.start(
                first, {"id": "b", "tool": tool, "input": {"until": "open", "tool": tool}, "needs": ["a"]}
            )
            for tool in ("gate", "hog")
        ]
        await eventually(lambda: len(ledger(folder)) == 4)
        server.kill()
        temporal.kill()
        (folder / "open").touch()
        temporal.start()
        server.restart()
        safe, unsafe = [await server.client.wait(id, 90) for id in ids]
        assert (safe.status, unsafe.error.code) == ("succeeded", "OUTCOME_UNKNOWN")
        calls = [entry if entry == "first" else entry["tool"] for entry in ledger(folder)]
        assert sorted(calls) == ["first", "first", "gate", "gate", "hog"]


@pytest.mark.timeout(600)
async def test_five_thousand_items_stay_within_temporals_limits(node, temporal_server):
    one = (await node()).serve()
    wide = {"id": "a", "tool": "echo", "for_each": "${{ input }}", "parallel": 200, "input": "${{ item }}"}
    items = [f"item {at:0100}" for at in range(5000)]
    task_id = await one.start(wide, input=items)
    await one.tasks.wait(task_id, 550)
    assert (await one.get(task_id)).output == items
    assert [event async for event in one.tasks.events(task_id)][-1].data["status"] == "succeeded"
    runs = await histories(temporal_server, task_id)
    assert len(runs) > 1 and max(len(run.events) for run in runs) < 10_240  # where Temporal starts to warn
    assert max(event.ByteSize() for run in runs for event in run.events) < 512 * 1024


async def test_timers_approvals_and_undos_outlast_continuing_as_new(node, temporal_server, monkeypatch):
    monkeypatch.setattr(workflows, "MAX_EVENTS", 20)
    undone = Gate()
    undone.open.set()
    one = (await node()).serve(safe=undone)
    wide = {
        "id": "a",
        "tool": "echo",
        "for_each": list(range(12)),
        "parallel": 2,
        "undo": {"tool": "safe", "input": "${{ item }}"},
    }
    task = await one.finish(
        wide,
        {"id": "b", "tool": "echo", "until": "false", "every": 0.2, "needs": ["a"]},
        constraints={"max_steps": 15},
    )
    assert (task.error.code, undone.calls, task.steps[0].status) == ("BUDGET_EXCEEDED", 12, "undone")
    runs = await histories(temporal_server, task.task_id)
    assert len(runs) > 3
    await replay(runs)


async def test_temporals_own_cancel_cancels_the_task(node, temporal_server):
    gate = Gate()
    one = (await node()).serve(safe=gate)
    task_id = await one.start("safe")
    await gate.entered.get()
    await asyncio.to_thread(temporal_server.cli, "workflow", "cancel", "-w", task_id)
    assert ((await one.ended(task_id)).status, gate.inside) == ("cancelled", 0)
    described = json.loads(temporal_server.cli("workflow", "describe", "-w", task_id, "-o", "json").stdout)
    assert described["workflowExecutionInfo"]["status"].endswith("CANCELED")


async def test_what_it_cant_honour_is_refused_by_name(node, project):
    for settings in ({"retention": 5}, {"breakers": {"slow": 1}}, {"limits": {"live_tasks": 5}}):
        with pytest.raises(TercetError, match=f"can't honour {next(iter(settings))}"):
            await node(**settings)
    folder = project(tools=[python_tool("note", concurrency=2)])
    with pytest.raises(TercetError, match="can't honour concurrency"):
        Project(folder, load_settings(folder))


async def test_someones_own_workflow_runs_a_plan_as_its_child(project, serve, temporal_server, namespace):
    example = REPOSITORY / "examples/temporal-parent"
    serve(project(files={"playbooks/quote.yaml": (example / "playbooks/quote.yaml").read_text()}))
    env = os.environ | {"TERCET_TEMPORAL__ADDRESS": temporal_server.address, "TERCET_NAMESPACE": namespace}

    def order(*quantities):
        return subprocess.check_output(
            [sys.executable, example / "order.py", *quantities], env=env, text=True
        )

    assert (order("1", "2", "3"), order("0")) == ("The order comes to 150\n", "No quote: CHECKS_FAILED\n")


async def test_a_tool_can_come_back_while_its_last_worker_ends_and_that_is_then_forgotten(node):
    gate = Gate()
    one = (await node()).serve(safe=gate)
    task_id = await one.start("safe")
    await gate.entered.get()
    assert (await one.serve().serve(safe=echo).finish("safe")).status == "succeeded"
    gate.open.set()
    assert (await one.ended(task_id)).status == "succeeded"
    await eventually(lambda: not one.jobs._activities._leaving)


async def test_a_memo_is_measured_in_bytes(node):
    registry, fitting = (await node()).registry, "é" * (LONGEST_MEMO // 2)
    for key, text in (("fits", fitting), ("long", fitting + "é")):
        await registry.memorise(key, text, 60)
    assert [await registry.recall(key) for key in ("fits", "long")] == [fitting, None]
