"""Turns a token or a static key back into rights."""

import hmac
import math
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass

from tercet.errors import TercetError
from tercet.rights import Rights
from tercet.settings.auth import Provider
from tercet.tokens.claims import ALGORITHM, MAX_TTL, Jwk, digest
from tercet.tokens.ledger import STATIC_PREFIX, Standing, static_id
from tercet.tokens.reading import PublicKey, public_keys, refusal, unverified

CLOCK_SKEW = 60  # how far a signer's clock may run ahead; expiry gets no such slack
CACHED = 10_000  # tokens
OWN = ""  # stands for Tercet's own issuer, among the providers' names


@dataclass(slots=True)
class Grant:
    """What a verified token or static key says."""

    rights: Rights
    services: frozenset[str]
    expires: float
    ids: Sequence[str]  # its own, then those of what it was exchanged for
    since: float  # when the first of those was made
    kid: str = ""
    actor: tuple[str, float] | None = None  # who exchanged it, and when
    ends: float = 0  # by whichever cause comes first


class UnknownKey(TercetError):
    def __init__(self, issuer: str, detail: str, advice: str) -> None:
        super().__init__(refusal(detail, advice).problem)
        self.issuer = issuer


class Verifier:
    def __init__(self, keys: Iterable[Jwk], providers: Iterable[Provider] = ()) -> None:
        self.refreshers: dict[str, Callable[[], Awaitable[None]]] = {}  # by issuer: each calls `set_keys`
        self._providers = {provider.issuer: provider for provider in providers}
        self._jwks: dict[str, list[Jwk]] = {}
        self._keys: dict[str, dict[str, PublicKey]] = {}
        self._standing = Standing({})
        self._cache: dict[str, Grant] = {}
        self.set_keys(OWN, keys)

    def set_keys(self, issuer: str, keys: Iterable[Jwk]) -> None:
        if (jwks := list(keys)) != self._jwks.get(issuer):
            self._jwks[issuer], self._keys[issuer] = jwks, public_keys(jwks)
            self._cache.clear()

    def set_standing(self, standing: Standing) -> None:
        if standing is not self._standing:
            self._standing = standing
            for grant in self._cache.values():
                grant.ends = self._ends(grant)

    def grant(self, token: str, services: frozenset[str] | None) -> Grant:
        """Of a token that is meant for one of the services; with None, for any. Raises UNAUTHENTICATED."""
        grant = self._cache.get(token) or self._remember(token)
        if (now := time.time()) >= grant.ends:
            if now >= grant.expires:
                raise refusal(f"The token expired {math.ceil(now - grant.expires):,} s ago")
            raise revoked() if self.is_revoked(grant) else refusal("The token was replaced by a newer one")
        if services is not None and grant.services.isdisjoint(services):
            if not services:
                raise refusal("This process serves no agent", "Send the request to one that does.")
            wanted = " or ".join(repr(f"{grant.rights.owner}:{service}") for service in sorted(services))
            advice = f"Use a token made with --audience {min(services)}."
            raise refusal(f"The token has the wrong audience: this agent takes {wanted}", advice)
        return grant

    async def admit(self, token: str, services: frozenset[str] | None) -> Grant:
        """Like `grant`, but it first looks for a key that is newer than what this process knows."""
        try:
            return self.grant(token, services)
        except UnknownKey as unknown:
            if not (refresh := self.refreshers.get(unknown.issuer)):
                raise
        await refresh()
        return self.grant(token, services)

    def is_revoked(self, grant: Grant) -> bool:
        return time.time() >= self._revoked_at(grant)

    def _revoked_at(self, grant: Grant) -> float:
        standing = self._standing
        if standing.bars(grant.rights.owner, grant.since) or (grant.actor and standing.bars(*grant.actor)):
            return 0
        return min(standing.ends(f"key:{grant.kid}"), *(standing.ends(f"token:{id}") for id in grant.ids))

    def _ends(self, grant: Grant) -> float:
        replaced = (self._standing.replaced.get(id, math.inf) for id in grant.ids)
        return min(grant.expires, self._revoked_at(grant), *replaced)

    def _remember(self, token: str) -> Grant:
        grant = self._static(token) if token.startswith(STATIC_PREFIX) else self._signed(token)
        grant.ends = self._ends(grant)
        if grant.kid:  # a static key is as quick to look up, and so is gone as soon as its entry is
            if len(self._cache) >= CACHED:
                del self._cache[next(iter(self._cache))]
            self._cache[token] = grant
        return grant

    def _static(self, token: str) -> Grant:
        key = self._standing.static_keys.get(id := static_id(token))
        if not (key and hmac.compare_digest(key.hash, digest(token))):
            raise UnknownKey(STATIC_PREFIX, "The key is unknown, or was revoked", "`tercet key` makes one.")
        return Grant(
            Rights(key.subject, tuple(key.scopes)), frozenset(key.services), math.inf, [id], key.made
        )

    def _signed(self, token: str) -> Grant:
        parts = unverified(token)
        provider = self._providers.get(str(parts.claims.get("iss")))
        issuer, kid = provider.issuer if provider else OWN, str(parts.header.get("kid"))
        if (key := self._keys.get(issuer, {}).get(kid)) is None:
            if not provider and parts.header.get("alg") != ALGORITHM:
                raise refusal(f"The token is not signed with {ALGORITHM}, nor by a trusted provider")
            advice = "Make the token in the project that this server runs, with `tercet token`."
            raise UnknownKey(issuer, "The token is signed with an unknown key", advice)
        claims, now = parts.verified(key, provider), time.time()
        if max(claims.iat or 0, claims.nbf or 0) > now + CLOCK_SKEW:
            raise refusal("The token is not valid yet", "Check the clocks of the signer and this server.")
        if claims.exp > (now if claims.iat is None else claims.iat) + MAX_TTL:
            raise refusal("The token lives longer than 24 hours")
        audiences = [claims.aud] if isinstance(claims.aud, str) else claims.aud
        pairs = (audience.rpartition(":") for audience in audiences)
        made = claims.exp - MAX_TTL if claims.iat is None else claims.iat
        return Grant(
            Rights(
                claims.sub, tuple(claims.scope.split() if isinstance(claims.scope, str) else claims.scope)
            ),
            frozenset(service for caller, _, service in pairs if caller == claims.sub),
            claims.exp,
            [parts.id, *claims.parents],
            made if claims.auth_time is None else min(made, claims.auth_time),
            kid,
            (str(claims.act.get("sub")), made) if claims.act else None,
        )


def revoked() -> TercetError:
    return refusal("The token was revoked")
