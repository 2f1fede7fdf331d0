import base64
import itertools
import json
import random
import time

import pytest
from jose import jwt

from tercet.errors import TercetError
from tercet.rights import Rights
from tercet.services import SERVICES
from tercet.tokens import MAX_TTL, Signer, Verifier, new_key, verifying

KEY = new_key()
SIGNER = Signer(KEY)
PLANNER = frozenset({"planner"})


@pytest.fixture
def verifier():
    return Verifier([SIGNER.public_key])


def refusal(verifier, token, services=PLANNER):
    with pytest.raises(TercetError) as caught:
        verifier.grant(token, services)
    problem = caught.value.problem
    assert problem.code == "UNAUTHENTICATED"
    assert (problem.errors[0].field, problem.errors[0].value) == ("Authorization", None)
    assert problem.errors[0].suggestion
    return problem.detail


def signed(without=None, **changes):
    claims = {"sub": "alice", "aud": "alice:planner", "exp": time.time() + 60} | changes
    claims.pop(without, None)
    return jwt.encode(claims, dict(KEY), "ES256", {"kid": KEY["kid"]})


def test_the_operator_may_do_everything_everywhere(verifier):
    for service in SERVICES:
        rights = verifier.grant(SIGNER.mint(), frozenset({service})).rights
        assert rights.owner == "operator"
        assert all(map(rights.allows, ["tasks:admin", "tool:lint", "root:src"]))


def test_a_subject_gets_the_default_scopes(verifier):
    rights = verifier.grant(SIGNER.mint("алиса@example.com"), PLANNER).rights
    assert rights == Rights("алиса@example.com", ("tasks:read", "tasks:write", "tasks:cancel", "tool:*"))


def test_scopes_replace_the_defaults_however_they_are_separated(verifier):
    token = SIGNER.mint(scopes=["tasks:read, tool:a*", "root:src tasks:cancel"])
    assert verifier.grant(token, PLANNER).rights.scopes == (
        "tasks:read",
        "tool:a*",
        "root:src",
        "tasks:cancel",
    )


def test_an_audience_names_its_caller(verifier):
    token = SIGNER.mint(audiences=["planner:executor"])
    assert jwt.get_unverified_claims(token)["aud"] == "planner:executor"
    rights = verifier.grant(token, frozenset({"executor"})).rights
    assert rights.owner == "planner"
    assert not rights.allows("tasks:admin")


def test_only_matching_pairs_pass_even_from_the_cache(verifier):
    for caller, meant in itertools.product(SERVICES, repeat=2):
        token = SIGNER.mint(caller, [meant])
        assert verifier.grant(token, frozenset(SERVICES)).rights.owner == caller
        for other in set(SERVICES) - {meant}:
            assert "wrong audience" in refusal(verifier, token, frozenset({other}))


@pytest.mark.parametrize(
    ("arguments", "field", "advice"),
    [
        ({"scopes": ["task:read"]}, "scope", "'tasks:read'"),
        ({"scopes": ["tools:lint"]}, "scope", "'tool:lint'"),
        ({"scopes": ["tool:"]}, "scope", "'tool:*'"),
        ({"scopes": [""]}, "scope", "tasks:read"),
        ({"audiences": ["planer"]}, "audience", "'planner'"),
        ({"subject": "alice", "audiences": ["bob:planner"]}, "audience", "'alice:planner'"),
        ({"subject": "planner"}, "audience", "one service"),
        ({"subject": ""}, "subject", "128"),
        ({"subject": "a:b"}, "subject", "':'"),
        ({"subject": "a\x1b[2J"}, "subject", "128"),
        *[({"ttl": ttl}, "ttl", "86400") for ttl in (0, -1, MAX_TTL + 1, float("nan"))],
    ],
)
def test_minting_refuses_with_a_cure(arguments, field, advice):
    with pytest.raises(TercetError) as caught:
        SIGNER.mint(**arguments)
    [found] = caught.value.problem.errors
    assert found.field == field
    assert advice in found.suggestion


def test_a_cached_token_still_expires(verifier, monkeypatch):
    token, now = SIGNER.mint(ttl=100), time.time()
    verifier.grant(token, PLANNER)
    monkeypatch.setattr(time, "time", lambda: now + 101)
    assert "expired" in refusal(verifier, token)
    assert "expired" in refusal(verifier, token)


def test_the_cache_is_bounded(verifier, monkeypatch):
    monkeypatch.setattr(verifying, "CACHED", 3)
    tokens = {f"user{n}": SIGNER.mint(f"user{n}") for n in range(8)}
    for owner, token in [*tokens.items()] * 2:
        assert verifier.grant(token, PLANNER).rights.owner == owner
    assert len(verifier._cache) == 3


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"without": "aud"}, "`aud`"),
        ({"without": "exp"}, "`exp`"),
        ({"without": "sub"}, "`sub`"),
        ({"exp": None}, "exp"),
        ({"aud": "planner"}, "wrong audience"),
        ({"aud": "bob:planner"}, "wrong audience"),
        ({"aud": []}, "wrong audience"),
        ({"exp": 2**40}, "24 hours"),
        ({"iat": 1}, "24 hours"),
        ({"nbf": 2**40}, "not valid yet"),
    ],
)
def test_signed_claims_are_still_checked(verifier, changes, cause):
    assert verifier.grant(signed(), PLANNER).rights == Rights("alice", ())
    assert cause in refusal(verifier, signed(**changes))


def test_only_our_key_and_algorithm_pass(verifier):
    claims = jwt.get_unverified_claims(SIGNER.mint())
    assert "unknown key" in refusal(verifier, Signer(new_key()).mint())
    assert "bad signature" in refusal(verifier, Signer({**new_key(), "kid": KEY["kid"]}).mint())
    assert "ES256" in refusal(verifier, jwt.encode(claims, "secret", "HS256", {"kid": KEY["kid"]}))
    header = base64.urlsafe_b64encode(json.dumps({"alg": "none"}).encode()).decode().rstrip("=")
    assert "ES256" in refusal(verifier, f"{header}.{SIGNER.mint().split('.')[1]}.")


def test_damaged_tokens_are_refused_without_being_echoed(verifier):
    chance, token = random.Random(1), SIGNER.mint()
    damaged = ["", "a.b.c", "é.é.é", "a" * 100_000, f'"{token}"']
    for _ in range(300):
        at = chance.randrange(len(token) - 3)
        damaged.append(token[:at] + chance.choice(["", "..", "é", "AAAA" + token[at]]) + token[at + 1 :])
    for text in damaged:
        assert token[-20:] not in refusal(verifier, text)


def test_the_public_key_holds_no_secret():
    assert "d" in KEY
    assert "d" not in SIGNER.public_key
