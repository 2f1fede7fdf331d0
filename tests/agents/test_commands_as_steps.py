"""Commands under the executor: their live logs, and executors that can't run them."""

import os

from tests.support.waiting import eventually


async def test_a_log_streams_while_its_step_runs(stack, tmp_path, monkeypatch):
    monkeypatch.setenv("PHRASE", "open sesame")
    (gates := tmp_path / "gates").mkdir()
    script = r"""printf '\033[1mfirst\033[0m\nopen se' >&2
        until [ -e "$0/go" ]; do sleep 0.02; done; echo 'same, last' >&2; echo 1"""
    cli = {
        "command": ["sh", "-c", script, "${{ roots.gates }}"],
        "roots": {"gates": "read"},
        "env": {"P": "${{ secrets.PHRASE }}"},
    }
    server = await stack(tools=[{"name": "slow", "cli": cli}], roots={"gates": str(gates)})
    task_id = await server.start({"id": "a", "tool": "slow"})
    assert (await server.reach(task_id, "log")).data["text"].endswith("\nfirst\n")
    running = await server.client.step(task_id, "a")
    assert (running.status, "\nfirst\n" in running.log) == ("running", True)
    (gates / "go").touch()
    streamed = "".join(
        [event.data["text"] async for event in server.client.events(task_id) if event.type == "log"]
    )
    assert streamed == (await server.client.step(task_id, "a")).log
    assert streamed.endswith(", last\n") and "same" not in streamed.splitlines()[-1]


async def test_a_missing_program_withdraws_a_tool_from_that_executor_alone(project, serve, tmp_path):
    (programs := tmp_path / "bin").mkdir()
    (programs / "rare").write_text("#!/bin/sh\necho 7\n")
    (programs / "rare").chmod(0o755)
    tools = [
        {"name": "rare", "cli": {"command": ["rare"]}},
        {"name": "backed", "cli": {"command": ["rare"]}, "fallback": "echo"},
    ]
    lacking = serve(folder := project(tools=tools))
    failed, backed = (
        await lacking.finish({"id": "a", "tool": "rare"}),
        await lacking.finish({"id": "a", "tool": "backed"}),
    )
    assert (failed["error"]["code"], backed["steps"][0]["tool"]) == ("TOOL_UNAVAILABLE", "echo")
    assert "'rare'" in failed["error"]["detail"]
    assert failed["steps"][0]["attempts"] == 1  # it was left to others first, so a retry would be in vain
    for _ in range(2):
        await lacking.finish({"id": "a", "tool": "rare"})
    assert (await lacking.http.get("/breakers")).json()["breakers"] == []

    having = serve(folder, "--service", "executor", env={"PATH": f"{programs}:{os.environ['PATH']}"})
    await eventually(lambda: having.client.tools())
    assert (await lacking.finish({"id": "a", "tool": "rare", "for_each": [0] * 30}))["output"] == [7] * 30


async def test_a_step_is_tried_again_if_its_executor_took_it_before_it_knew(stack, tmp_path):
    (gates := tmp_path / "gates").mkdir()
    check = ["sh", "-c", 'until [ -e "$0/go" ]; do sleep 0.02; done; false', str(gates)]
    cli = {"command": ["true"], "healthcheck": check, "mounts": [str(gates)]}
    server = await stack(tools=[{"name": "ill", "cli": cli}])
    task_id = await server.start({"id": "a", "tool": "ill"})
    await server.reach(task_id, "step", status="running")
    (gates / "go").touch()
    task = await server.ended(task_id)
    assert (task["error"]["code"], task["steps"][0]["attempts"]) == ("TOOL_UNAVAILABLE", 2)
