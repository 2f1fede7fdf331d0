"""What a token says, and what may be asked for in one."""

import hashlib
import re
import secrets
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, NamedTuple

import msgspec

from tercet.errors import error, nearest
from tercet.rights import matches
from tercet.services import AUDIENCES

ALGORITHM = "ES256"
MAX_TTL = 24 * 3600

OPERATOR = "operator"
TASK_SCOPES = ("tasks:read", "tasks:write", "tasks:cancel", "tasks:approve", "tasks:admin")
GLOB_SCOPES = ("tool:", "root:", "work:")
DEFAULT_SCOPES = (*TASK_SCOPES[:3], "tool:*")

Jwk = Mapping[str, Any]  # RFC 7517, with a `kid`


class Claims(msgspec.Struct, omit_defaults=True):
    sub: Annotated[str, msgspec.Meta(min_length=1)]
    aud: str | list[str]
    exp: int | float
    iat: int | float | None = None
    nbf: int | float | None = None
    scope: str | list[str] = ""
    jti: str = ""
    iss: str = ""
    auth_time: int | float | None = None  # when the secret or token that it was got with was made
    act: dict[str, Any] | None = None  # who exchanged it (RFC 8693)
    parents: list[str] = []  # the ids of those that it was exchanged for

    def described(self) -> str:
        """For the audit trail."""
        audiences = self.aud if isinstance(self.aud, str) else " ".join(self.aud)
        return (
            f"id {self.jti}; for {audiences}; scopes {self.scope or 'none'}; {self.exp - (self.iat or 0)} s"
        )


class Terms(NamedTuple):
    """Whose a token or a static key is, where it is accepted, and what it allows."""

    subject: str
    services: Sequence[str]
    scopes: Sequence[str]


def terms(subject: str | None, audiences: Sequence[str] | None, scopes: Sequence[str] | None) -> Terms:
    """As a person asks for them: for the subject, or the caller that the audiences name, or else the operator."""
    named = items(audiences)
    if subject is None:
        subject = next((name.partition(":")[0] for name in named if ":" in name), None)
    granted = [_scope(scope) for scope in items(scopes)] or (DEFAULT_SCOPES if subject else ["*"])
    subject = OPERATOR if subject is None else checked_subject(subject)
    return Terms(subject, _services(subject, named), granted)


def covers(held: Iterable[str], wanted: str) -> bool:
    """Whether the held scopes allow all that the wanted one does, which may itself be a glob."""
    if not is_glob(wanted):
        return matches(wanted, tuple(held))
    return any(
        scope == wanted or (scope.endswith("*") and not is_glob(scope[:-1]) and wanted.startswith(scope[:-1]))
        for scope in held
    )


def is_glob(text: str) -> bool:
    return any(mark in text for mark in "*?[")


def digest(secret: str) -> str:
    """A quick hash is enough for secrets that are random, and too long to guess."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def new_client_secret() -> str:
    """It says when it was made, so that revoking its client ends it, and not a later one."""
    return f"tercet_secret_{int(time.time())}_{secrets.token_hex(32)}"


def made_at(client_secret: str) -> int:
    found = re.match(r"tercet_secret_([0-9]{1,12})_", client_secret)
    return int(found[1]) if found else 0


def items(given: Sequence[str] | None) -> list[str]:
    """One value may hold several, as OAuth writes them or with commas."""
    return [item for text in given or () for item in re.findall(r"[^\s,]+", text) or [text]]


def checked_subject(subject: str) -> str:
    if not re.fullmatch(r"[^\s:,]{1,128}", subject) or not subject.isprintable():
        advice = "Use up to 128 characters, with no space, ':' or ','."
        raise error("INVALID_INPUT", f"{subject!r} can't be a subject", "subject", subject, advice)
    return subject


def _scope(scope: str) -> str:
    if scope.startswith(GLOB_SCOPES) and scope not in GLOB_SCOPES:
        return scope
    if any(matches(known, (scope,)) for known in TASK_SCOPES):
        return scope
    name = scope.partition(":")[2] or "*"
    advice = nearest(scope, [*TASK_SCOPES, *(prefix + name for prefix in GLOB_SCOPES)])
    raise error("INVALID_INPUT", f"There is no scope {scope!r}", "scope", scope, advice)


def _services(subject: str, named: list[str]) -> list[str]:
    found: dict[str, None] = {}
    for name in named or AUDIENCES:
        caller, _, service = name.rpartition(":")
        if service not in AUDIENCES:
            advice = nearest(service, AUDIENCES)
            raise error("INVALID_INPUT", f"There is no service {service!r}", "audience", name, advice)
        if caller not in ("", subject):
            detail = f"The audience {name!r} names another caller than the subject, '{subject}'"
            raise error("INVALID_INPUT", detail, "audience", name, f"Use '{subject}:{service}'.")
        found[service] = None
    if subject in AUDIENCES and len(found) > 1:
        advice = "Name the one service that it calls, such as --audience executor."
        raise error("INVALID_INPUT", "An agent's token has one audience", "audience", named, advice)
    return list(found)


def checked_ttl(ttl: float | None) -> float:
    if ttl is not None and not 0 < ttl <= MAX_TTL:
        advice = f"Give more than 0 and at most {MAX_TTL} seconds."
        raise error("INVALID_INPUT", f"A token can't live {ttl:g} seconds", "ttl", ttl, advice)
    return ttl or MAX_TTL
