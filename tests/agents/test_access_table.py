"""Every route against every audience, scope and owner. A new route fails here until it has a row."""

import itertools
import time
import uuid
from typing import NamedTuple

import httpx
import pytest

from tercet.services import AUDIENCES, SERVICES
from tercet.settings.loading import load_settings
from tercet.tokens.claims import TASK_SCOPES, Claims
from tercet_app.keys import local_signer
from tercet_app.role import Role
from tercet_app.wiring import wired

READ, WRITE, CANCEL, APPROVE, ADMIN = TASK_SCOPES
WORK = "work:far"


class Row(NamedTuple):
    scopes: tuple = ()  # any one of them; with none, any token
    agent: str | None = None  # whose audience; None is any that the process serves
    owned: bool = False
    body: dict | None = None
    also: tuple = ()  # scopes that it needs besides


PUBLIC = None
TABLE = {
    "GET /healthz": PUBLIC,
    "GET /metrics": PUBLIC,
    "GET /readyz": PUBLIC,
    "GET /openapi.json": PUBLIC,
    "GET /docs": PUBLIC,
    "GET /.well-known/jwks.json": PUBLIC,
    "GET /.well-known/oauth-authorization-server": PUBLIC,
    "POST /oauth/token": "client",
    "POST /oauth/introspect": "client",
    "POST /agents/planner/run": Row((WRITE,), "planner"),
    "GET /agents/planner/playbooks": Row((), "planner"),
    "POST /agents/executor/run": Row((WRITE,), "executor"),
    "GET /agents/executor/tools": Row((), "executor"),
    "POST /agents/evaluator/run": Row((WRITE,), "evaluator", True, {"task_id": "{task_id}"}, (READ,)),
    "POST /agents/executor/claims": Row((WORK,), "executor", body={"tools": ["far"], "wait": 0}),
    "GET /agents/executor/claims/files": Row((WORK,), "executor"),
    "POST /agents/executor/claims/files": Row((WORK,), "executor"),
    "PATCH /tasks/{task_id}": Row((WORK,), body={"lease": "{lease}"}),
    "GET /tasks": Row((READ, APPROVE)),
    "GET /tasks/{task_id}": Row((READ, APPROVE), owned=True),
    "DELETE /tasks/{task_id}": Row((CANCEL,), owned=True),
    "GET /tasks/{task_id}/events": Row((READ,), owned=True),
    "GET /tasks/{task_id}/rounds/{round}": Row((READ,), owned=True),
    "GET /tasks/{task_id}/steps/{step}": Row((READ, APPROVE), owned=True),
    "POST /tasks/{task_id}/steps/{step}/approval": Row((APPROVE,), owned=True, body={"approved": True}),
    "POST /tasks/{task_id}/rerun": Row((WRITE,), owned=True, also=(READ,)),
    "POST /files": Row((WRITE,)),
    "GET /files/{file_id}": Row((READ,), owned=True),
    "GET /files/{file_id}/{name:path}": Row((READ,), owned=True),
    "GET /breakers": Row((ADMIN,)),
    "POST /breakers/{name}": Row((ADMIN,)),
    "GET /audit": Row((ADMIN,)),
    "GET /console": PUBLIC,
    "GET /console/{asset:path}": PUBLIC,
    "GET /queues": Row(),
    "GET /approvals": Row((APPROVE,)),
}
FAR = {
    "name": "far",
    "remote": {},
    "input_schema": {"type": "object", "properties": {"file": {"type": "string", "format": "file"}}},
}


def expected(name, served, owner, audience, scopes):
    """The refusal, or None if the caller gets past the door."""
    row = TABLE[name]
    if row is PUBLIC:
        return None
    if row == "client" or audience not in [
        f"{owner}:{each}" for each in ([row.agent] if row.agent else served)
    ]:
        return 401
    if (row.scopes and not {*row.scopes} & {*scopes}) or not {*row.also} <= {*scopes}:
        return 403
    if row.owned and owner != "alice" and ADMIN not in scopes:
        return 404
    if row.owned and row.scopes == (READ, APPROVE) and READ not in scopes:
        return 404  # an approver sees only tasks that wait for approval
    return None


def callers(signer):
    """Each audience with all the scopes, and each scope with each right audience, for the owner and another."""
    everything = (*TASK_SCOPES, WORK)
    few = [(), *((scope,) for scope in everything), *((scope, ADMIN) for scope in TASK_SCOPES[:4])]
    few.append((READ, WRITE))
    for owner in ("alice", "bob"):
        wrong = [f"{owner}:issuer", "carol:executor", "executor", "tercet", []]
        pairs = [(audience, everything) for audience in (*wrong, *(f"{owner}:{each}" for each in AUDIENCES))]
        for audience, scopes in [*pairs, *itertools.product((f"{owner}:{each}" for each in SERVICES), few)]:
            claims = Claims(owner, audience, time.time() + 600, scope=" ".join((*scopes, "tool:*")))
            yield owner, audience, scopes, {"Authorization": f"Bearer {signer.sign(claims)}"}
    yield "nobody", None, (), {}


@pytest.mark.parametrize("served", [SERVICES, *((each,) for each in SERVICES)], ids="+".join)
async def test_every_route_opens_to_exactly_those_it_should(stack, served):
    server = await stack(tools=[FAR], lease=600)
    hers = server.auth("alice")
    task = await server.finish(
        {"id": "a", "tool": "echo"}, headers=hers, checks=[{"name": "c", "that": "true"}]
    )
    uri = (await server.http.post("/files?name=a.txt", content=b"a", headers=hers)).json()["uri"]
    await server.start({"id": "a", "tool": "far", "input": {"file": uri}}, headers=hers)
    claim = (await server.http.post("/agents/executor/claims", json={"tools": ["far"], "wait": 20})).json()
    known = {"{step}": "a", "{file_id}": uri.split("/")[3], "{name:path}": "a.txt", "{name}": "tool:far"}
    known |= {"{asset:path}": "main.js", "{round}": "1"}

    def filled(text, name):
        task_id = (claim if name.startswith("PATCH") else task)["task_id"]
        for mark, value in (known | {"{task_id}": task_id, "{lease}": claim["lease"]}).items():
            text = text.replace(mark, value) if isinstance(text, str) else text
        return text

    settings, wrong = load_settings(server.folder), []
    async with (
        wired(Role(server.folder, settings, settings.redis_url, frozenset(served))) as (app, _),
        httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://agent") as http,
    ):
        names = {f"{method} {route.path}" for route in app.routes for method in route.methods - {"HEAD"}}
        assert names == TABLE.keys() if served == SERVICES else names <= TABLE.keys()
        for name, (*who, headers) in itertools.product(sorted(names), callers(local_signer(server.folder))):
            body = getattr(TABLE[name], "body", None) or {}
            response = await http.request(
                *filled(name, name).split(),
                params={"name": "b.txt", "uri": uri},
                json=None if TABLE[name] == "client" else {key: filled(body[key], name) for key in body},
                headers=headers | {"X-Idempotency-Key": uuid.uuid4().hex, "X-Lease": claim["lease"]},
            )
            got = response.status_code
            if (got if got in (401, 403, 404) or got >= 500 else None) != expected(name, served, *who):
                wrong.append((name, *who, got))
    await server.http.patch(f"/tasks/{claim['task_id']}", json={"lease": claim["lease"], "output": None})
    assert not wrong, "\n".join(map(str, wrong))
