import asyncio
import json
import time

import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from jose import jwk, jwt

from tercet.errors import Failure, TercetError
from tercet.rights import Rights
from tercet.tokens.ledger import STATIC_PREFIX
from tests.support.downstream import Service, answer
from tests.support.waiting import eventually


def is_good(trust, token):
    try:
        return bool(trust.verifier.grant(token, None))
    except TercetError:
        return False


async def test_a_renewed_token_ends_the_old_one_and_no_other(trust):
    one, two = await trust(overlap=0.01), await trust(overlap=0.01)
    needed = await one.credentials.token("executor", "stock", lasting=600)
    old, again = await asyncio.gather(*(one.credentials.token("executor", "billing") for _ in "12"))
    replicas = await two.credentials.token("executor", "billing")
    assert old == again != replicas
    assert two.verifier.grant(old, frozenset({"billing"})).rights == Rights("executor", ())
    for token, audience in ((needed, "stock"), (old, "billing")):
        one.credentials.refused(token)
        new = await one.credentials.token("executor", audience)
    await eventually(lambda: not is_good(two, old))
    assert all(is_good(two, token) for token in (new, needed, replicas))


async def test_tokens_are_renewed_before_they_run_out(trust):
    agent, seen = await trust(ttl=1), set()
    while len(seen) < 3:
        seen.add(token := await agent.credentials.token("executor", "billing"))
        assert is_good(agent, token)
        await asyncio.sleep(0.02)
    long = await agent.credentials.token("executor", "billing", lasting=5000)
    assert jwt.get_unverified_claims(long)["exp"] > time.time() + 5000


@pytest.fixture
async def provider():
    """It gives everyone the same token, as some do."""
    private = jwk.construct(rsa.generate_private_key(65537, 2048), "RS256").to_dict()
    public = {"kid": "k", **{name: private[name] for name in ("kty", "n", "e")}}

    def sign(algorithm="RS256", **changes):
        claims = {
            "iss": service.url,
            "sub": "7",
            "azp": "executor",
            "aud": "executor:billing",
            "scp": ["a", "b"],
        }
        key = {name: value for name, value in private.items() if name != "alg"}
        return jwt.encode(claims | {"exp": time.time() + 600} | changes, key, algorithm, {"kid": "k"})

    async def reply(writer):
        bodies = {
            "GET /.well-known/openid-configuration": {
                "jwks_uri": f"{service.url}/keys",
                "token_endpoint": f"{service.url}/token",
            },
            "GET /keys": {"keys": [{"kty": "OKP", "crv": "Ed25519", "kid": "other"}, public]},
            "POST /token": {"access_token": service.token, "expires_in": "600"},
        }
        writer.write(answer(service.status, json.dumps(bodies[service.seen[-1].line]).encode()))

    async with Service(reply).listening() as service:
        service.sign, service.token, service.status = sign, sign(), 200
        service.auth = {
            "oidc": {"issuer": service.url},
            "logins": {"executor": {"client_id": "app", "secret": "hush"}},
            "trusted": [{"issuer": service.url, "subject_claim": "azp", "scope_claim": "scp"}],
            "overlap": 0.01,
        }
        yield service


async def test_another_provider_gives_and_signs_tokens(trust, provider, tmp_path):
    agent = await trust(**provider.auth)
    token = await agent.credentials.token("executor", "billing", ["a"])
    [asked] = [seen for seen in provider.seen if seen.body]
    assert asked.body == b"grant_type=client_credentials&audience=executor%3Abilling&scope=a"
    assert (await agent.verifier.admit(token, frozenset({"billing"}))).rights == Rights(
        "executor", ("a", "b")
    )
    assert not is_good(agent, provider.sign("RS512"))
    assert not is_good(agent, provider.sign(iss="http://127.0.0.1:1"))
    assert not list(tmp_path.rglob("signing-key*"))


async def test_a_token_that_replicas_share_ends_when_both_have_replaced_it(trust, provider):
    one, two = await trust(**provider.auth), await trust(**provider.auth)
    [shared] = {await each.credentials.token("executor", "billing") for each in (one, two)}
    await one.verifier.admit(shared, None)
    provider.token = provider.sign(jti="next")
    one.credentials.refused(shared)
    await one.credentials.token("executor", "billing")
    for _ in range(2):
        await one.verifier.refreshers[STATIC_PREFIX]()
    assert is_good(one, shared)
    two.credentials.refused(shared)
    await two.credentials.token("executor", "billing")
    await eventually(lambda: not is_good(one, shared))


async def test_a_provider_that_is_down_is_spared_and_the_token_at_hand_is_used(trust, provider):
    agent = await trust(**provider.auth | {"trusted": []})
    token = await agent.credentials.token("executor", "billing")
    provider.status, before = 502, len(provider.seen)
    assert await agent.credentials.token("executor", "billing", lasting=5000) == token
    for _ in range(20):
        with pytest.raises(Failure) as caught:
            await agent.credentials.token("executor", "stock")
        assert not caught.value.may_have_acted
    assert "agent:issuer" in str(caught.value)
    assert len(provider.seen) - before == 3


@pytest.mark.parametrize("path", ["absent", "~nosuchuser/secret"])
async def test_a_secret_file_that_cant_be_read_is_named(trust, provider, path):
    agent = await trust(**provider.auth | {"logins": {"executor": {"secret_file": path}}})
    with pytest.raises(Failure, match=f"auth.logins.executor has no usable secret: {path} can't be read"):
        await agent.credentials.token("executor", "billing")
