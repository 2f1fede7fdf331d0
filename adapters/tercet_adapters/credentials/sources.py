"""Where tokens and public keys come from: the project's key, Tercet's issuer, an OIDC provider, or Vault."""

import base64
import os
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote, quote_plus

from msgspec import Meta, Struct

from tercet.errors import Failure
from tercet.settings.auth import Auth, Login, Oidc, Provider, Vault
from tercet.tokens import MAX_TTL, Signer
from tercet.tokens.claims import Terms
from tercet.tokens.signing import claims_for
from tercet_adapters.credentials.authority import Authorities
from tercet_adapters.credentials.renewing import Wanted

Published = Callable[[], Awaitable[list[dict[str, Any]]]]
Token = Annotated[str, Meta(pattern=r"^[!-~]+\Z")]  # it will stand in a header
JWKS_PATH, TOKEN_PATH = "/.well-known/jwks.json", "/oauth/token"


class _Keys(Struct):
    keys: list[dict[str, Any]]


class _Metadata(Struct):
    jwks_uri: str = ""
    token_endpoint: str = ""


class _Granted(Struct):
    access_token: Token
    expires_in: float = 300


class _VaultLogin(Struct):
    class Session(Struct):
        client_token: Token

    auth: Session


class _VaultToken(Struct):
    class Data(Struct):
        token: Token
        ttl: float

    data: Data


class Logins:
    def __init__(self, folder: Path, auth: Auth) -> None:
        self._folder, self._auth = folder, auth

    def of(self, agent: str) -> tuple[str | None, str]:
        """An agent's client id and secret."""
        login, why = self._auth.logins.get(agent, Login()), "set its secret or its secret_file"
        secret = login.secret or ""
        if login.secret_file:
            try:
                path = os.path.expanduser(login.secret_file)  # noqa: PTH111  (Path's raises for an unknown user)
                secret = (self._folder / path).read_text("utf-8-sig")
            except (OSError, ValueError) as cause:
                why = f"{login.secret_file} can't be read ({getattr(cause, 'strerror', 'it is not text')})"
        if not (secret := secret.strip()) or not (secret.isascii() and secret.isprintable()):
            raise Failure("broken", f"auth.logins.{agent} has no usable secret: {why}", may_have_acted=False)
        return login.client_id, secret


async def from_own_key(
    signer: Callable[[], Signer], auth: Auth, wanted: Wanted, lasting: float
) -> tuple[str, float]:
    terms = Terms(wanted.agent, [wanted.audience], wanted.scopes)
    claims = claims_for(terms, _life(auth, lasting), iss=auth.public_url or "")
    return signer().sign(claims), claims.exp - time.time()


async def from_issuer(
    authorities: Authorities, logins: Logins, auth: Auth, wanted: Wanted, lasting: float
) -> tuple[str, float]:
    form = {"audience": wanted.audience, "scope": " ".join(wanted.scopes), "ttl": str(_life(auth, lasting))}
    granted = await authorities.ask_issuer(TOKEN_PATH, _Granted, **_as_client(logins, wanted, form))
    return granted.access_token, granted.expires_in


async def from_provider(
    authorities: Authorities, logins: Logins, oidc: Oidc, wanted: Wanted, lasting: float
) -> tuple[str, float]:
    form = {oidc.audience_parameter: f"{wanted.agent}:{wanted.audience}"}
    form |= {"scope": " ".join(wanted.scopes)} if wanted.scopes else {}
    request = _as_client(logins, wanted, form)
    async with authorities.guard():
        url = (await _metadata(authorities, oidc.issuer)).token_endpoint
        granted = await authorities.ask(url, _Granted, **request)
    return granted.access_token, granted.expires_in


async def from_vault(
    authorities: Authorities, logins: Logins, vault: Vault, wanted: Wanted, lasting: float
) -> tuple[str, float]:
    """An identity token. Its audience, scopes and life are those of its role in Vault."""
    (role_id, secret), base = logins.of(wanted.agent), f"{vault.url.rstrip('/')}/v1"
    headers = {"X-Vault-Namespace": vault.namespace} if vault.namespace else {}
    role = vault.role.replace("{agent}", wanted.agent).replace("{audience}", wanted.audience)
    async with authorities.guard():
        if role_id:
            url, login = f"{base}/auth/{vault.approle}/login", {"role_id": role_id, "secret_id": secret}
            secret = (await authorities.ask(url, _VaultLogin, json=login, headers=headers)).auth.client_token
        url = f"{base}/identity/oidc/token/{quote(role, safe='')}"
        data = (await authorities.ask(url, _VaultToken, headers=headers | {"X-Vault-Token": secret})).data
    return data.token, data.ttl - 1  # Vault rounds the expiry down


async def issuer_keys(authorities: Authorities) -> list[dict[str, Any]]:
    return (await authorities.ask_issuer(JWKS_PATH, _Keys)).keys


async def provider_keys(authorities: Authorities, provider: Provider) -> list[dict[str, Any]]:
    url = provider.jwks_url or (await _metadata(authorities, provider.issuer)).jwks_uri
    return (await authorities.ask(url, _Keys)).keys


async def _metadata(authorities: Authorities, issuer: str) -> _Metadata:
    return await authorities.ask(f"{issuer.rstrip('/')}/.well-known/openid-configuration", _Metadata)


def _life(auth: Auth, lasting: float) -> float:
    """Long enough to be given out for half its life."""
    return min(auth.ttl + 2 * lasting, MAX_TTL)


def _as_client(logins: Logins, wanted: Wanted, form: dict[str, str]) -> dict[str, Any]:
    client, secret = logins.of(wanted.agent)
    basic = base64.b64encode(f"{quote_plus(client or wanted.agent)}:{quote_plus(secret)}".encode()).decode()
    return {
        "data": {"grant_type": "client_credentials", **form},
        "headers": {"Authorization": f"Basic {basic}"},
    }
