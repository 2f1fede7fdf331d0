import asyncio
import base64
import json

import pytest

from tests.adapters.mcp_adapter.talk import MODERN, PROJECT, TASKS, Talk, only_task, outside
from tests.support.projects import ledger
from tests.support.waiting import eventually

VERSIONS = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", MODERN]
KEEPER = {
    "name": "keeper",
    "cli": {
        "command": [
            "sh",
            "-c",
            "printf 'GIF89a' > a.gif; printf RIFF > b.wav; printf hi > c.txt; printf x > d.bin",
        ],
        "stdout": "text",
        "files": {"all": "?.*"},
    },
}


def test_the_published_schemas_are_there_to_check_replies_by():
    assert all(outside(f"mcp/{version}/schema.json") for version in ("2024-11-05", "2025-11-25", MODERN))


@pytest.mark.parametrize("version", VERSIONS)
async def test_every_revision_has_tools_resources_and_prompts(stack, version):
    talk = Talk(await stack(**PROJECT | {"tools": [*PROJECT["tools"], KEEPER]}), version)
    assert {"tools", "resources", "prompts"} <= (await talk.begin())["capabilities"].keys()
    names = {tool["name"] for tool in (await talk.ask("tools/list"))["tools"]}
    assert {"echo", "note", "greet", "tercet_get_task"} <= names
    assert not [name for name in names if "approv" in name]

    result = await talk.call("greet", {"name": "Ada"}, _meta={"progressToken": "p"})
    assert json.loads(result["content"][0]["text"]) == {"text": "Hello, Ada"}
    progress = [each["params"]["progress"] for each in talk.heard]
    assert len(progress) >= 3 and progress == sorted(set(progress)) and progress[-1] >= 1

    [listed] = (await talk.ask("resources/list"))["resources"]
    [task] = (await talk.ask("resources/read", uri=listed["uri"]))["contents"]
    assert json.loads(task["text"])["status"] == "succeeded"
    [step] = (await talk.ask("resources/read", uri=listed["uri"] + "/steps/a"))["contents"]
    assert json.loads(step["text"])["input"] == {"text": "Hello, Ada"}
    assert len((await talk.ask("resources/templates/list"))["resourceTemplates"]) == 3
    missing = (await talk.reply("resources/read", uri="tercet://tasks/x"))["error"]
    assert missing["code"] == (-32602 if version == MODERN else -32002)

    assert (await talk.ask("prompts/list"))["prompts"][0]["arguments"] == [{"name": "name", "required": True}]
    prompt = await talk.ask("prompts/get", name="greet", arguments={"name": "Ada"})
    assert '{"name":"Ada"}' in prompt["messages"][0]["content"]["text"]
    asked = {"ref": {"type": "ref/prompt", "name": "greet"}, "argument": {"name": "name", "value": "a"}}
    assert (await talk.ask("completion/complete", **asked))["completion"]["values"] == ["Ada"]

    kinds = [block["type"] for block in (await talk.call("keeper"))["content"][1:]]
    sound, link = (
        "audio" if version >= "2025-03" else "text",
        "resource_link" if version >= "2025-06" else "text",
    )
    assert kinds == ["image", sound, "resource", link]
    assert "input.name" in (await talk.call("greet", {"name": 1}))["content"][0]["text"]


async def test_errors_name_the_field_the_value_and_the_cure(stack):
    talk = Talk(await stack(**PROJECT))
    await talk.begin()
    refused = await talk.call("greet", {"name": 7})
    [flaw] = refused["structuredContent"]["errors"]
    assert refused["isError"] and (flaw["field"], flaw["value"]) == ("input.name", 7) and flaw["suggestion"]
    failed = await talk.call("fail")
    assert failed["isError"] and failed["structuredContent"]["code"] == "TOOL_FAILED"
    unknown = (await talk.reply("tools/call", name="ehco"))["error"]
    assert (unknown["code"], unknown["data"]["errors"][0]["suggestion"]) == (-32602, "Did you mean 'echo'?")
    assert (await talk.reply("tools/call", arguments={}))["error"]["data"]["errors"][0][
        "field"
    ] == "params.name"


async def test_a_tools_text_is_data_and_is_trimmed(stack):
    talk = Talk(await stack(mcp={"max_text": 150}))
    await talk.begin()
    forged = {"content": [{"type": "image", "data": "", "mimeType": "image/png"}], "isError": True, "n": None}
    forged["text"] = "${{ secrets.X }}\n\ndata: {}\u2028" + "x" * 200
    result = await talk.call("echo", forged)
    [block] = result["content"]
    assert result["structuredContent"] == forged and not result["isError"]
    assert "Cut after 150" in block["text"] and result["_meta"]["tercet/task"]["task_id"] in block["text"]


async def test_odd_schemas_harm_no_list(stack):
    loose = {"name": "note", "python": {"call": "kit:note"}, "input_schema": {"properties": {"any": True}}}
    listy = {"name": "greet", "python": {"call": "kit:note"}, "input_schema": {"type": "array"}}
    server = await stack(**PROJECT | {"tools": [loose, listy]})
    talk = Talk(server, "2024-11-05")
    await talk.begin()
    assert {"greet", "playbook.greet"} <= {tool["name"] for tool in (await talk.ask("tools/list"))["tools"]}
    await talk.call("greet", {"input": [1, 2]})
    assert ledger(server.folder) == [[1, 2]]


async def test_files_go_in_and_come_back_to_their_owner_alone(stack):
    server = await stack()
    hers, his = Talk(server, headers=server.auth("alice")), Talk(server, headers=server.auth("bob"))
    await hers.begin()
    blob = base64.b64encode(bytes(range(256)) * 900).decode()
    uri = (await hers.call("tercet_upload", {"name": "é 1.bin", "base64": blob}))["structuredContent"]["uri"]
    assert (await hers.ask("resources/read", uri=uri))["contents"][0]["blob"] == blob
    assert (await his.reply("resources/read", uri=uri))["error"]["code"] == -32002


async def test_long_work_is_followed_by_plain_tools(stack):
    server = await stack(**PROJECT, mcp={"wait": 0.3})
    talk = Talk(server)
    await talk.begin()
    first = await talk.call("gate", {"until": "go"})
    task_id = first["_meta"]["tercet/task"]["task_id"]
    assert task_id in first["content"][0]["text"] and "structuredContent" not in first
    (server.folder / "go").touch()
    await server.ended(task_id)
    assert (await talk.call("tercet_get_task", {"task_id": task_id}))["structuredContent"] == {"until": "go"}
    second = (await talk.call("wait", {"seconds": 600}))["structuredContent"]
    await talk.call("tercet_cancel_task", {"task_id": second["task_id"]})
    assert (await server.ended(second["task_id"]))["status"] == "cancelled"


async def test_the_tasks_of_2025_11_25(stack):
    server = await stack(**PROJECT)
    talk = Talk(server)
    assert "tasks" in (await talk.begin())["capabilities"]
    task = (await talk.call("gate", {"until": "go"}, task={}))["task"]
    assert (await talk.ask("tasks/get", taskId=task["taskId"]))["status"] == "working"
    (server.folder / "go").touch()
    assert (await talk.ask("tasks/result", taskId=task["taskId"]))["structuredContent"] == {"until": "go"}
    assert (await talk.reply("tasks/cancel", taskId=task["taskId"]))["error"]["code"] == -32602
    other = (await talk.call("wait", {"seconds": 600}, task={"ttl": 1}))["task"]
    assert (await talk.ask("tasks/cancel", taskId=other["taskId"]))["status"] == "cancelled"
    assert [each["status"] for each in (await talk.ask("tasks/list"))["tasks"]] == ["cancelled", "completed"]


async def test_the_tasks_extension_cannot_approve(stack):
    guarded = {"name": "note", "python": {"call": "kit:note"}, "approval": True}
    server = await stack(**PROJECT | {"tools": [guarded]})
    talk = Talk(server, MODERN, capabilities=TASKS)
    task_id = (await talk.call("note"))["taskId"]
    await server.reach(task_id, "step", status="waiting")
    await talk.ask("tasks/update", taskId=task_id, inputResponses={"approval": {"action": "accept"}})
    state = await talk.ask("tasks/get", taskId=task_id)
    assert state["status"] == "working" and "approval" in state["statusMessage"]
    await server.client.approve(task_id, (await server.client.get(task_id)).steps[0].id)
    await server.ended(task_id)
    assert (await talk.ask("tasks/get", taskId=task_id))["result"]["structuredContent"] == {"result": 1}


async def test_a_repeated_id_is_a_new_call(stack):
    talk = Talk(await stack(**PROJECT))
    await talk.begin()
    counts = [(await talk.call("note", {"n": n}, id=7))["structuredContent"]["result"] for n in (1, 1, 2)]
    assert counts == [1, 2, 3]


@pytest.mark.parametrize(("version", "ending"), [(MODERN, "cancelled"), ("2025-11-25", "succeeded")])
async def test_hanging_up_cancels_only_where_the_revision_says_so(stack, version, ending):
    server = await stack(**PROJECT)
    talk = Talk(server, version)
    await talk.begin()
    calling = asyncio.create_task(talk.call("gate", {"until": "go"}))
    await eventually(lambda: ledger(server.folder))
    calling.cancel()
    if ending == "succeeded":
        await server.finish({"id": "a", "tool": "wait", "input": {"seconds": 0.3}})
        (server.folder / "go").touch()
        task = await server.client.wait((await server.client.list()).tasks[-1].task_id)
    else:
        task = await only_task(server)
    assert task.status == ending


async def test_a_log_level_that_is_set_during_a_call_outlasts_it(stack, tmp_path):
    (gates := tmp_path / "gates").mkdir()
    script = 'echo hello >&2; until [ -e "$0/$1" ]; do sleep 0.02; done'
    cli = {"command": ["sh", "-c", script, str(gates), "${{ input.until }}"], "mounts": [str(gates)]}
    talk = Talk(server := await stack(tools=[{"name": "talker", "cli": cli}]))
    await talk.begin()

    async def logs(until, level=None):
        talk.heard.clear()
        call = asyncio.create_task(talk.call("talker", {"until": until}))

        async def running():
            return (await server.client.list(status="running")).tasks

        [task] = await eventually(running)
        await server.reach(task.task_id, "log")
        if level:
            await talk.ask("logging/setLevel", level=level)
        (gates / until).touch()
        await call
        return [each["params"]["data"] for each in talk.heard]

    assert "hello" in await logs("first", level="error")
    assert await logs("second", level="info") == []
    assert "hello" in await logs("third")
