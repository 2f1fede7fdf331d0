"""What a manifest may say about secrets and tokens, and what it holds that must stay hidden."""

import contextlib
import re
from collections.abc import Iterable, Iterator
from typing import Annotated, Any, NamedTuple
from urllib.parse import unquote

from msgspec import Meta

from tercet.errors import TercetError, error
from tercet.expressions.template import split
from tercet.redaction.forms import PASSWORD, SHORTEST, spellings
from tercet.services import OWN_SERVICES
from tercet.values import field_name

Audience = Annotated[
    str,
    Meta(
        pattern=r"^\w[\w.-]{0,127}\Z", description="Name one service, in letters, digits, '_', '.' and '-'."
    ),
]
Scope = Annotated[
    str, Meta(pattern=r"^[!#-+\--\[\]-~]+\Z", description="Give one scope an item, with no spaces.")
]
_PLACES = (("cli", "env"), ("http", "headers"))
_TELLTALE = r"(?:x-)?(?:(?:(?:client|access|auth|api)[_-]?)?(?:secret|token)|api[_-]?key|passw(?:or)?d|sig(?:nature)?|authorization)"  # noqa: E501


class Confidential(NamedTuple):
    secrets: tuple[str, ...]  # by name
    literals: tuple[str, ...]  # passwords and keys that the manifest spells out
    audience: str | None
    scopes: tuple[str, ...]


def check_audience(audience: str | None, field: str) -> None:
    """At one of our agents the token would stand for the executor, whoever's task it served."""
    if audience and audience.lower() in OWN_SERVICES:
        detail = f"'{field}' names one of Tercet's own services, for which no tool gets a token"
        advice = "To start a task with its owner's rights, use the tool 'subtask'."
        raise error("INVALID_PROJECT", detail, field, audience, advice)


def secret_names(values: dict[str, Any], variables: frozenset[str], field: str) -> Iterator[str]:
    """Those that `env` or `headers` use. Nothing is computed from one, as redaction wouldn't know the result."""
    for key, value in values.items():
        for part in split(value, variables, f"{field}.{key}") if isinstance(value, str) else ():
            if isinstance(part, str) or all(path[0] != "secrets" for path in part.paths):
                continue
            if not (named := re.fullmatch(r"secrets\.([A-Za-z_]\w*)", part.source, re.ASCII)):
                advice = "Write ${{ secrets.NAME }}, with any other text outside the braces."
                raise part.error("a secret must stand alone", advice, "INVALID_PROJECT")
            if named[1].upper().startswith("TERCET_"):
                advice = "Give the tool a secret of its own, under another name."
                raise part.error("Tercet's own settings are not for tools", advice, "INVALID_PROJECT")
            yield named[1]


def literals(section: dict[str, Any]) -> Iterator[str]:
    """A URL's password, and the value of a parameter or header whose name gives it away."""
    for path, text in _strings(section, ()):
        found = re.findall(rf"(?i)[?&]{_TELLTALE}=([^&\s]+)", text)
        if path[0] in ("query", "headers") and re.fullmatch(_TELLTALE, str(path[-1]), re.IGNORECASE):
            found.append(text)
        found = [each for value in found if len(value) >= SHORTEST for each in (value, unquote(value))]
        found += [each for password in PASSWORD.findall(text) for each in spellings(password)]
        yield from (each for each in found if "${{" not in each)


def check_places(manifest: dict[str, Any]) -> None:
    for path, text in _strings(manifest, ()):
        if path[:2] not in _PLACES and path[-1] != "description" and re.search(r"\$\{\{\s*secrets\b", text):
            raise _misplaced("INVALID_PROJECT", field_name(path))


@contextlib.contextmanager
def explaining_secrets() -> Iterator[None]:
    """Around the compiling of expressions, for which `secrets` is just an unknown name."""
    try:
        yield
    except TercetError as cause:
        if "undeclared reference to 'secrets" in cause.problem.detail:
            raise _misplaced(cause.code, cause.problem.errors[0].field) from None
        raise


def _misplaced(code: str, field: str) -> TercetError:
    detail = f"'{field}' uses a secret, and secrets work only in a manifest's cli.env and http.headers"
    return error(code, detail, field, None, "Have the tool take it from one of those.")


def _strings(node: Any, path: tuple[str | int, ...]) -> Iterator[tuple[tuple[str | int, ...], str]]:
    if isinstance(node, str):
        yield path, node
    elif isinstance(node, dict | list):
        members: Iterable[tuple[Any, Any]] = node.items() if isinstance(node, dict) else enumerate(node)
        for key, member in members:
            yield from _strings(member, (*path, key))
