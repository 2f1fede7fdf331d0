"""Agents that hold no key, and an issuer in other processes."""

import asyncio
import contextlib
import json
import shutil
import time

import httpx
import pytest
from jose import jwt

from tercet_app.stack import running
from tests.app.command_line import tercet
from tests.app.issuer.oauth import CLIENTS, SECRET, ask, bearer, command, granted, refuses, status
from tests.support.downstream import Service, answer
from tests.support.projects import write_project
from tests.support.redis_server import everything_in
from tests.support.waiting import eventually


class Keyless:
    def __init__(self, folder, http):
        self.folder, self.http = folder, http

    async def call(self, tool, token):
        headers = bearer(token) | {"X-Idempotency-Key": str(time.monotonic_ns())}
        accepted = await self.http.post("/agents/executor/run", json={"tool": tool}, headers=headers)
        assert accepted.status_code == 201, accepted.text
        return (await self.http.get(accepted.headers["location"] + "?wait=50", headers=headers)).json()


@pytest.fixture
async def apart(tmp_path, redis_server, namespace):
    async with contextlib.AsyncExitStack() as exits:

        async def start(issuer, tools=(), secret=SECRET, **auth):
            auth |= {"issuer": issuer.url, "logins": {"executor": {"secret_file": "secret"}}}
            shared = {"redis_url": redis_server.url, "namespace": namespace, "breakers": {"open_for": 0.2}}
            folder = write_project(
                tmp_path / "agent", tools, files={"secret": f"{secret}\r\n"}, auth=auth, **shared
            )
            url = await exits.enter_async_context(running(folder))
            http = httpx.AsyncClient(base_url=url, timeout=60, verify=False)
            return Keyless(folder, await exits.enter_async_context(http))

        yield start


def billing(service):
    return {"name": "bill", "http": {"url": service.url, "audience": "billing", "scopes": ["invoices:write"]}}


def shown(service):
    return [seen.headers["authorization"].removeprefix("Bearer ") for seen in service.seen]


async def test_an_agent_holds_no_key_and_outlasts_the_issuer(project, serve, apart, redis_server, namespace):
    issuer = serve(project(clients=CLIENTS), "--service", "issuer")
    assert await status(issuer, issuer.token()) == 401
    async with Service(answer(body=b"{}")).listening() as service:
        agent = await apart(issuer, [billing(service)])
        assert (await agent.call("bill", issuer.token()))["status"] == "succeeded"
        issuer.kill()
        assert (await agent.call("bill", issuer.token("alice")))["status"] == "succeeded"
    first, second = shown(service)
    claims = jwt.get_unverified_claims(first)
    assert (claims["aud"], claims["scope"], second) == ("executor:billing", "invoices:write", first)
    assert (await agent.http.get("/.well-known/jwks.json")).status_code == 404
    assert (await asyncio.to_thread(tercet, "token", cwd=agent.folder)).returncode == 1
    assert not list(agent.folder.rglob("signing-key*"))
    everything = everything_in(redis_server.client, namespace) + issuer.log.read_text()
    assert SECRET not in everything and first.rpartition(".")[2] not in everything

    await command(issuer.folder, "rotate")
    assert await status(agent, issuer.token()) == 200
    newer = await command(issuer.folder, "token")
    assert await status(agent, newer) == 503
    issuer.restart()

    async def is_known():
        return await status(agent, newer) == 200

    await eventually(is_known)
    older = issuer.token()
    await command(issuer.folder, "rotate", "--overlap", "0")
    await eventually(refuses(agent, older))


async def test_a_wrong_secret_is_named_and_not_shown(project, serve, apart):
    issuer = serve(project(clients=CLIENTS), "--service", "issuer")
    async with Service(answer(body=b"{}")).listening() as service:
        agent = await apart(issuer, [billing(service)], secret="mistyped-secret")
        task = await agent.call("bill", issuer.token())
    assert "invalid_client" in task["error"]["detail"]
    assert "mistyped-secret" not in json.dumps(task) and not service.seen


async def test_keys_rotate_and_tokens_expire_under_load(project, serve, apart, tmp_path, record_property):
    first = serve(project(clients=CLIENTS), "--service", "issuer", "--workers", "2")
    second = serve(first.folder, "--service", "issuer")
    agent, kids, answers, loading = await apart(first), set(), [], True

    async def load(issuer):
        while loading:
            token = granted(await ask(issuer, "ci", ttl="20"))
            kids.add(jwt.get_unverified_header(token)["kid"])
            answers.extend([await status(agent, token) for _ in range(5)])
            answers.append(200 if (await agent.call("echo", token))["status"] == "succeeded" else 500)

    brief = granted(await ask(first, "ci", ttl="1"))
    callers = [asyncio.create_task(load(issuer)) for issuer in (first, second) * 3]
    for count in (1, 2, 3):
        await eventually(lambda count=count: len(kids) == count)
        await command(first.folder, "rotate")
    await eventually(lambda: len(kids) == 4)
    await eventually(refuses(agent, brief))
    loading = False
    await asyncio.gather(*callers)
    record_property("requests", len(answers))
    assert set(answers) == {200}


async def test_a_mounted_key_is_published_before_it_signs(project, stack):
    folder = project(auth={"key_file": "key.json"})
    await command(folder, "rotate")
    before = jwt.get_unverified_header(await command(folder, "token"))["kid"]
    await command(folder, "rotate")
    shutil.copy(folder / "key.json", folder / "copy.json")
    server = await stack(auth={"key_file": "copy.json"}, clients=CLIENTS)
    try:
        assert len((await server.http.get("/.well-known/jwks.json")).json()["keys"]) == 2
        assert jwt.get_unverified_header(granted(await ask(server, "ci")))["kid"] == before
    finally:
        server.http.headers.update(bearer(await command(folder, "token")))


async def test_a_token_of_two_seconds_serves_a_step_that_queues_and_runs_longer(stack):
    async def reply(writer):
        await asyncio.sleep(6)
        verdicts.append(
            (await ask(server, "billing", path="/oauth/introspect", token=shown(service)[0])).json()
        )
        writer.write(answer(body=b"{}"))

    verdicts = []
    async with Service(reply).listening() as service:
        server = await stack(tools=[billing(service)], clients=CLIENTS, auth={"ttl": 2, "overlap": 0.1})
        queue = {"id": "queue", "tool": "wait", "input": {"seconds": 3}}
        task = await server.finish(
            queue, {"id": "bill", "tool": "bill", "needs": ["queue"]}, headers=server.auth("alice", ttl=2)
        )
    assert task["status"] == "succeeded"
    assert [verdict["active"] for verdict in verdicts] == [True]
