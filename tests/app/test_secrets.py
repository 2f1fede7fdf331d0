"""Secrets and downstream tokens, through a whole server."""

import asyncio
import base64
import hashlib
import json
import socket

import pytest

from tercet_app.channels import is_open
from tests.support.downstream import Service, answer
from tests.support.redis_server import RedisServer, everything_in
from tests.support.waiting import eventually

SHOUT = """
    import base64, json, os, sys, time, urllib.parse
    said = [os.environ["KEY"], os.environ["DB"].split(":")[2].split("@")[0], open(os.environ["T"]).read()]
    said += [form(text) for text in said for form in (json.dumps, urllib.parse.quote)]
    said += [base64.encodebytes(b"me:" + said[0].encode()).decode()]
    print(*said, file=sys.stderr, flush=True)
    print(json.dumps(said), flush=True)
    open("kept", "w").write(said[0] if sys.argv[1] == "keep" else "")
    time.sleep(30 * (sys.argv[1] == "hang"))
    sys.exit(2 * (sys.argv[1] == "fail"))
"""
WATCH = """
    import base64, json, sys, time
    for _ in range(12):
        time.sleep(0.5)
        claims = json.loads(base64.urlsafe_b64decode(open(sys.argv[1]).read().split(".")[1] + "=="))
        print(claims["exp"] - time.time())
"""


async def catalog(server):
    return {tool["name"]: tool for tool in (await server.http.get("/agents/executor/tools")).json()["tools"]}


async def test_no_secret_is_left_anywhere(project, serve, redis_server, namespace):
    async def reply(writer):
        line, headers, body = service.seen[-1]
        if (how := json.loads(body)["how"]) != "hang":
            writer.write(answer(500 if how == "fail" else 200, json.dumps([line, headers]).encode()))

    async with Service(reply).listening() as service:
        env = {"KEY": "${{ secrets.KEY }}", "DB": "pg://me:dummy-pw@db/x", "T": "${{ token_file }}"}
        cli = {"command": ["tools/shout.py", "${{ input.how }}"], "env": env, "files": {"kept": "kept"}}
        http = {"url": f"{service.url}/?api_key=dummy-url", "headers": {"x-key": "k=${{ secrets.FILED }}"}}
        tools = [
            {"name": name, "retries": 0, "timeout": 3, name: section | {"audience": "shop"}}
            for name, section in {"cli": cli, "http": http}.items()
        ]
        files = {"tools/shout.py": SHOUT, "keys/FILED": "dummy-filed\n"}
        folder = project(tools=tools, files=files, log_level="debug", secrets={"folder": "keys"})
        server = serve(folder, env={"KEY": 'dummy "key"/é'})
        cases = [("cli", "keep")] + [
            (tool, how) for tool in ("cli", "http") for how in ("ok", "fail", "hang")
        ]
        steps = [{"id": f"{t}_{how}", "tool": t, "input": {"how": how}, "optional": True} for t, how in cases]
        task = await server.finish(*steps)

    codes = [(step["error"] or {}).get("code") for step in task["steps"]]
    assert codes == ["BAD_OUTPUT", *[None, "TOOL_FAILED", "AGENT_TIMEOUT"] * 2]
    assert service.seen[0].headers["x-key"] == "k=dummy-filed" and "dummy-url" in service.seen[0].line
    path = f"/tasks/{task['task_id']}"
    logs = [(await server.http.get(f"{path}/steps/{step['id']}")).text for step in steps]
    assert all("[redacted]" in log for log in logs)
    places = {
        "task": json.dumps(task),
        "logs": "".join(logs),
        "events": (await server.http.get(f"{path}/events")).text,
        "catalog": json.dumps(await catalog(server)),
        "redis": everything_in(redis_server.client, namespace),
        "store": repr({p: p.is_file() and p.read_bytes() for p in (folder / ".tercet/store").rglob("*")}),
        "server": server.log.read_text(),
    }
    assert "[redacted]" in places["redis"]
    for place, text in places.items():
        for mark in ("dummy", "eyJ", base64.b64encode(b"dummy ").decode()):
            assert mark not in text, place


async def test_the_catalog_says_what_a_tool_lacks_until_it_is_there(stack):
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        port = holder.getsockname()[1]
        http = {"url": f"http://127.0.0.1:{port}/x", "headers": {"x-key": "${{ secrets.DUMMY_KEY }}"}}
        server = await stack(tools=[{"name": "t", "retries": 0, "http": http}])

        async def says(words):
            return words in str((await catalog(server))["t"]["problem"])

        assert await says("'DUMMY_KEY' is missing")
        assert "'DUMMY_KEY' is missing" in (await server.finish({"id": "a", "tool": "t"}))["error"]["detail"]
        (server.folder / ".tercet/secrets").mkdir()
        (server.folder / ".tercet/secrets/DUMMY_KEY").write_text("dummy-1")
        await eventually(lambda: says("can't be reached: connection refused"))
        assert "127.0.0.1" not in json.dumps(await catalog(server))
    async with Service(answer()).listening(port=port) as service:
        await eventually(lambda: says("None"))
        assert not service.seen


async def test_a_token_outlived_by_its_queue_and_its_step(project, serve):
    cli = {"command": ["tools/watch.py", "${{ token_file }}"], "audience": "shop", "stdout": "jsonl"}
    tools = [{"name": "nap", "cli": {"command": ["sleep", "3"]}}, {"name": "long", "cli": cli}]
    digest = f"sha256:{hashlib.sha256(b'dummy-login').hexdigest()}"
    clients = {"executor": {"secret_hashes": [digest], "audiences": ["shop"], "ttl": 2, "max_ttl": 2}}
    folder = project(tools=tools, files={"tools/watch.py": WATCH}, slots=1, clients=clients)
    auth = {
        "issuer": serve(folder, "--service", "issuer").url,
        "logins": {"executor": {"secret": "dummy-login"}},
    }
    server = serve(folder, "--service=executor", "--service=evaluator", env={"TERCET_AUTH": json.dumps(auth)})
    await server.reach(await server.start({"id": "a", "tool": "nap"}), "step", status="running")
    task = await server.finish({"id": "a", "tool": "long"})
    assert (task["status"], task["steps"][0]["attempts"]) == ("succeeded", 1)
    assert len(task["output"]) == 12 and all(0 < left <= 3 for left in task["output"])


@pytest.mark.parametrize("password", ["", "dummy-pw"])
async def test_a_networked_command_needs_a_closed_redis(project, serve, password):
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        port = holder.getsockname()[1]
    with RedisServer("--bind", "127.0.0.1", "--port", str(port)) as redis:
        await asyncio.to_thread(redis.client.config_set, "requirepass", password)
        tools = [
            {"name": name, "cli": {"command": ["true"], "network": name == "net"}} for name in ("net", "shut")
        ]
        server = serve(project(tools=tools, redis_url=f"redis://:{password}@127.0.0.1:{port}"))
        assert (await server.finish({"id": "a", "tool": "shut"}))["status"] == "succeeded"
        problem, task = (
            (await catalog(server))["net"]["problem"],
            await server.finish({"id": "a", "tool": "net"}),
        )
        if password:
            assert (problem, task["status"]) == (None, "succeeded")
        else:
            assert "no password" in problem and problem in task["error"]["detail"]


def test_which_redis_is_open():
    assert all(map(is_open, ["redis://r", "rediss://me@r", "redis://:@r?password="]))
    assert not any(map(is_open, ["unix:///r", "redis://:pw@r", "redis://r?password=pw", ""]))
