import itertools
import random

import pytest
from jose import jwt

from tercet.rights import matches
from tercet.tokens.claims import covers
from tests.app.issuer.oauth import CLIENTS, SECRET, ask, bearer, exchange, granted, status
from tests.support.redis_server import everything_in


@pytest.fixture
async def server(stack):
    return await stack(clients=CLIENTS)


async def test_a_client_finds_the_issuer_and_runs_a_task(server, redis_server, namespace):
    found = (await server.http.get("/.well-known/oauth-authorization-server")).json()
    form = {"grant_type": "client_credentials", "client_id": "ci", "client_secret": SECRET, "ttl": "5000"}
    response = await server.http.post(found["token_endpoint"], data=form)
    token, keys = granted(response), (await server.http.get(found["jwks_uri"])).json()
    claims = jwt.decode(token, keys, ["ES256"], audience="ci:executor", issuer=found["issuer"])
    assert response.headers["cache-control"] == "no-store"
    assert claims["exp"] - claims["iat"] <= 1001
    assert not any("d" in key for key in keys["keys"])
    task = await server.finish({"id": "a", "tool": "echo"}, headers=bearer(token))
    assert (task["status"], task["owner"]) == ("succeeded", "ci")
    everything = everything_in(redis_server.client, namespace)
    assert claims["jti"] in everything
    assert SECRET not in everything and token.rpartition(".")[2] not in everything


async def test_a_client_gets_nothing_beyond_its_settings(server):
    for name, form, reason in [
        ("ci", {"secret": "wrong"}, "invalid_client"),
        ("nobody", {}, "invalid_client"),
        ("mcp", {}, "unauthorized_client"),
        ("ci", {"grant_type": "password"}, "unsupported_grant_type"),
        ("ci", {"audience": "evaluator"}, "invalid_target"),
        ("ci", {"audience": "alice:planner"}, "invalid_target"),
        ("executor", {"audience": ["billing", "stock"]}, "invalid_target"),
        ("ci", {"scope": "tool:*"}, "invalid_scope"),
        ("ci", {"scope": ["tasks:read", "tasks:write"]}, "invalid_request"),
        *[("ci", {"ttl": ttl}, "invalid_request") for ttl in ("0", "nan", "soon")],
    ]:
        response = await ask(server, name, **form)
        assert response.json()["error"] == reason, form
        assert response.status_code == (401 if reason == "invalid_client" else 400)
        assert response.headers["x-error-code"] == response.json()["code"]
    assert (await ask(server, "ci", scope="x" * 20_000)).status_code == 413


async def test_an_exchange_never_widens_or_outlives(server):
    subject = server.token("alice", ["mcp"], ["tasks:read", "tool:?"], ttl=100)
    assert await status(server, subject) == 401
    token = granted(await exchange(server, subject))
    claims = jwt.get_unverified_claims(token)
    assert (claims["sub"], claims["scope"], claims["act"]) == ("alice", "tasks:read tool:?", {"sub": "mcp"})
    assert claims["exp"] == jwt.get_unverified_claims(subject)["exp"]
    assert await status(server, token) == 200
    for scope in ("tasks:write", "tool:*", "*"):
        assert (await exchange(server, subject, scope=scope)).json()["error"] == "invalid_scope"
    for other in (token, server.token("alice", ["planner"]), "nonsense"):
        assert (await exchange(server, other)).json()["error"] == "invalid_grant"
    assert (await exchange(server, subject, "ci")).json()["error"] == "unauthorized_client"


def test_a_covered_scope_allows_nothing_more():
    chance = random.Random(4)
    names = ["".join(each) for size in range(4) for each in itertools.product("ab*?", repeat=size)]
    covered = 0
    for _ in range(3000):
        held, wanted = (
            "".join(chance.choices(["a", "b", "*", "?", "[*]"], k=chance.randint(1, 3))) for _ in "12"
        )
        if covers([held], wanted):
            covered += 1
            assert all(matches(name, (held,)) for name in names if matches(name, (wanted,))), (held, wanted)
    assert covered > 100


async def test_a_downstream_can_ask_about_the_tokens_meant_for_it(server):
    token = granted(await ask(server, "executor", audience="billing", scope="invoices:write"))
    seen = (await ask(server, "billing", path="/oauth/introspect", token=token)).json()
    assert (seen["active"], seen["aud"], seen["scope"]) == (True, ["executor:billing"], "invoices:write")
    assert (await ask(server, "ci", path="/oauth/introspect", token=token)).json() == {"active": False}
