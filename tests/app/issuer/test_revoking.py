import asyncio
import json

from jose import jwt

from tests.app.command_line import tercet
from tests.app.issuer.oauth import (
    CLIENTS,
    ask,
    bearer,
    client,
    command,
    exchange,
    granted,
    refuses,
    status,
)
from tests.support.redis_server import everything_in
from tests.support.waiting import eventually


async def actions(server):
    return [(each["action"], each["subject"]) for each in (await server.http.get("/audit")).json()["entries"]]


async def test_a_revoked_token_ends_everywhere_with_all_that_hangs_on_it(stack):
    one, two = await stack(clients=CLIENTS), await stack(clients=CLIENTS)
    token, spared = await command(one.folder, "token", "--subject", "alice"), one.token("alice")
    child = granted(await exchange(one, token))
    assert [await status(server, each) for server in (one, two) for each in (token, child)] == [200] * 4
    task_id = await one.start({"id": "a", "tool": "wait", "input": {"seconds": 600}}, headers=bearer(token))
    held = asyncio.create_task(two.http.get(f"/tasks/{task_id}?wait=50", headers=bearer(token)))
    async with two.http.stream("GET", f"/tasks/{task_id}/events", headers=bearer(child)) as stream:
        await command(one.folder, "revoke", token)
        assert b"event: " in await stream.aread()
    assert (await held).json()["detail"] == "The token was revoked"
    for server in (one, two):
        await eventually(refuses(server, token))
        assert [await status(server, each) for each in (child, spared)] == [401, 200]
    assert (await exchange(one, token)).json()["error"] == "invalid_grant"
    id = jwt.get_unverified_claims(token)["jti"]
    assert {("token issue", "alice"), ("token exchange", "alice"), ("token revoke", id)} <= {
        *await actions(one)
    }


async def test_a_submit_that_waits_still_names_its_task_once_its_token_is_revoked(stack):
    server = await stack(clients=CLIENTS)
    token, body = server.token("alice"), {"tool": "wait", "input": {"seconds": 600}}
    submit = server.post("/agents/executor/run", body, headers=bearer(token), params={"wait": 50})
    held = asyncio.create_task(submit)

    async def tasks():
        return (await server.client.list()).tasks

    [task] = await eventually(tasks)
    await command(server.folder, "revoke", token)
    answer = await held
    assert (answer.status_code, answer.json().get("task_id")) == (201, task.task_id)
    assert "task" not in answer.json()


async def test_a_static_key_works_until_it_is_revoked(stack, redis_server, namespace):
    server = await stack(clients=CLIENTS)
    key = await command(server.folder, "key", "--subject", "alice", "--note", "her editor")
    assert [await status(server, each) for each in (key, key[:-1])] == [200, 401]
    child = granted(await exchange(server, key))
    [listed] = json.loads(await command(server.folder, "key", "--list"))
    assert (listed["subject"], listed["note"]) == ("alice", "her editor")
    mistaken = await asyncio.to_thread(tercet, "revoke", "--id", key, cwd=server.folder)
    assert mistaken.returncode == 1 and key not in mistaken.stderr
    assert key[-32:] not in everything_in(redis_server.client, namespace)
    await command(server.folder, "revoke", "--id", listed["id"])
    await eventually(refuses(server, key))
    assert await status(server, child) == 401
    assert {("key create", "alice"), ("key revoke", listed["id"])} <= {*await actions(server)}


async def test_a_revoked_subject_loses_all_it_holds_and_can_be_given_more(stack):
    server = await stack(clients=CLIENTS)
    held = [granted(await ask(server, "ci")), await command(server.folder, "key", "--subject", "ci")]
    await command(server.folder, "revoke", "--subject", "ci")
    assert (await ask(server, "ci")).json()["error"] == "invalid_client"
    assert [await status(server, each) for each in (*held, server.token("ci"))] == [401, 401, 200]
    secret = await command(server.folder, "secret", "ci")
    again = await stack(clients={"ci": client("planner", secret=secret, scopes=["tasks:read"])})
    assert await status(server, granted(await ask(again, "ci", secret))) == 200
    assert {("subject revoke", "ci"), ("secret create", "ci")} <= {*await actions(server)}


def test_nothing_is_revoked_in_the_wrong_redis(tmp_path):
    done = tercet("revoke", "--subject", "alice", cwd=tmp_path, env={"TERCET_URL": "http://127.0.0.1:1"})
    assert done.returncode == 1 and "TERCET_REDIS_URL" in done.stderr
