"""The OAuth 2 grants: client credentials (RFC 6749) and token exchange (RFC 8693)."""

import contextlib
import hmac
import math
import re
import time
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

from tercet.engine import Registry
from tercet.errors import TercetError
from tercet.rights import matches
from tercet.services import AUDIENCES
from tercet.settings import Settings
from tercet.settings.auth import Client
from tercet.tokens import MAX_TTL, Verifier
from tercet.tokens.claims import Claims, Terms, checked_subject, covers, digest, is_glob, made_at
from tercet.tokens.ledger import Ledger
from tercet.tokens.signing import claims_for
from tercet.tokens.verifying import Grant
from tercet_app.keys import Keyring

EXCHANGE = "urn:ietf:params:oauth:grant-type:token-exchange"
# Each with its name in settings.
GRANTS = {"client_credentials": "client_credentials", EXCHANGE: "token_exchange"}
ACCESS_TOKEN = "urn:ietf:params:oauth:token-type:access_token"
_TOKEN_TYPES = (ACCESS_TOKEN, "urn:ietf:params:oauth:token-type:jwt")
MAX_PARENTS = 8

Form = dict[str, str]


class Denied(Exception):
    """`reason` is one of OAuth's error codes. The detail quotes nothing of the request, which may be a secret."""

    def __init__(self, reason: str, detail: str) -> None:
        self.reason, self.detail = reason, detail


class Caller(NamedTuple):
    name: str
    client: Client
    since: int  # when its secret was made


class Granted(Struct):
    access_token: str
    token_type: str
    issued_token_type: str
    expires_in: int
    scope: str


class Introspection(Struct, omit_defaults=True):
    active: bool
    sub: str = ""
    aud: list[str] = []
    scope: str = ""
    exp: int | None = None


class Issuer:
    def __init__(
        self, settings: Settings, keyring: Keyring, verifier: Verifier, ledger: Ledger, registry: Registry
    ) -> None:
        self.keyring, self.public_url = keyring, settings.auth.public_url
        self._clients = {checked_subject(name): client for name, client in settings.clients.items()}
        self._verifier, self._ledger, self._registry = verifier, ledger, registry

    async def authenticate(self, name: str, secret: str) -> Caller:
        client, given = self._clients.get(name), f"sha256:{digest(secret)}"
        if not (client and any(hmac.compare_digest(given, known) for known in client.secret_hashes)):
            raise Denied("invalid_client", "There is no such client, or its secret is wrong")
        standing = await self._ledger.read()
        self._verifier.set_standing(standing)
        if standing.bars(name, made_at(secret)):
            raise Denied("invalid_client", "The client was revoked, and needs a new secret")
        return Caller(name, client, made_at(secret))

    async def grant(self, caller: Caller, form: Form, iss: str) -> Granted:
        if not (kind := GRANTS.get(form.get("grant_type", ""))):
            raise Denied("unsupported_grant_type", f"grant_type must be {' or '.join(GRANTS)}")
        if kind not in caller.client.grants:
            raise Denied("unauthorized_client", f"clients.{caller.name}.grants lacks {kind}")
        claims = await self._exchanged(caller, form) if kind == "token_exchange" else _own(caller, form)
        claims.iss = iss
        action = "token exchange" if claims.parents else "token issue"
        await self._registry.audit(caller.name, action, claims.sub, claims.described())
        token, life = self.keyring.signer().sign(claims), max(0, int(claims.exp - time.time()))
        return Granted(token, "Bearer", ACCESS_TOKEN, life, str(claims.scope))

    async def introspect(self, caller: Caller, token: str) -> Introspection:
        """A client learns only of its own tokens, and of those that are meant for it."""
        with contextlib.suppress(Denied):
            grant = await self._admit(token, None)
            owner, scopes = grant.rights.owner, " ".join(grant.rights.scopes)
            if caller.name in (owner, *grant.services):
                audiences = [f"{owner}:{service}" for service in sorted(grant.services)]
                return Introspection(True, owner, audiences, scopes, int(grant.ends) if grant.kid else None)
        return Introspection(False)

    async def _exchanged(self, caller: Caller, form: Form) -> Claims:
        if form.get("subject_token_type") not in _TOKEN_TYPES or not form.get("subject_token"):
            raise Denied("invalid_request", f"Send subject_token, with subject_token_type={ACCESS_TOKEN}")
        grant = await self._admit(form["subject_token"], frozenset({caller.name}))
        if len(grant.ids) > MAX_PARENTS:
            raise Denied("invalid_grant", "The token has been exchanged too often")
        subject, held = grant.rights.owner, grant.rights.scopes
        limit = ["*"] if caller.client.scopes is None else caller.client.scopes
        both = [
            scope for scope in dict.fromkeys((*held, *limit)) if covers(held, scope) and covers(limit, scope)
        ]
        return claims_for(
            Terms(subject, _services(caller, subject, form), _scopes(both, form)),
            _ttl(caller.client, form),
            grant.ends,
            auth_time=grant.since,
            act={"sub": caller.name},
            parents=list(grant.ids),
        )

    async def _admit(self, token: str, services: frozenset[str] | None) -> Grant:
        try:
            return await self._verifier.admit(token, services)
        except TercetError as cause:
            if cause.code != "UNAUTHENTICATED":
                raise
            raise Denied("invalid_grant", cause.problem.detail) from None


def _own(caller: Caller, form: Form) -> Claims:
    terms = Terms(
        caller.name, _services(caller, caller.name, form), _scopes(caller.client.scopes or (), form)
    )
    return claims_for(terms, _ttl(caller.client, form), auth_time=caller.since)


def _services(caller: Caller, subject: str, form: Form) -> list[str]:
    allowed = tuple(caller.client.audiences)
    asked = form.get("audience", "").split() or [name for name in allowed if not is_glob(name)]
    services = list(dict.fromkeys(name.removeprefix(f"{subject}:") for name in asked))
    if not services or not all(
        re.fullmatch(r"[^:]{1,128}", each) and matches(each, allowed) for each in services
    ):
        raise Denied("invalid_target", f"The audience must be among: {', '.join(allowed)}")
    if subject in AUDIENCES and len(services) > 1:
        raise Denied("invalid_target", "An agent's token has one audience: name it")
    return services


def _scopes(allowed: Sequence[str], form: Form) -> Sequence[str]:
    asked = form["scope"].split() if "scope" in form else allowed
    if not all(covers(allowed, scope) for scope in asked):
        raise Denied("invalid_scope", f"The scopes must be within: {' '.join(allowed) or '(none)'}")
    return asked


def _ttl(client: Client, form: Form) -> float:
    try:
        ttl = float(form.get("ttl") or client.ttl)
    except ValueError:
        ttl = math.nan
    if not 0 < ttl <= MAX_TTL:
        raise Denied("invalid_request", f"ttl must be more than 0 and at most {MAX_TTL} seconds")
    return min(ttl, client.max_ttl)
