"""The `http` section of a manifest."""

import re
from typing import Annotated, Any
from urllib.parse import unquote, urlsplit

from msgspec import UNSET, Meta, structs

from tercet.errors import TercetError, error
from tercet.expressions.expression import Expression
from tercet.expressions.template import Template, split
from tercet.shapes import Shape
from tercet.tools.confidential import Audience, Scope, check_audience, secret_names

VARIABLES = frozenset({"input", "idempotency_key"})
HEADER_VARIABLES = VARIABLES | {"secrets"}
SAFE_METHODS = ("GET", "HEAD", "PUT", "DELETE")
METHODS = (*SAFE_METHODS, "POST", "PATCH")
_OWN_HEADERS = re.compile(
    r"(x-)?idempotency-key|content-length|(accept|transfer)-encoding|connection|upgrade|expect", re.IGNORECASE
)


def _refuse(key: str, reason: str, value: Any, advice: str) -> TercetError:
    return error("INVALID_PROJECT", f"'http.{key}' {reason}", f"http.{key}", value, advice)


def has_dot_segment(url: str) -> bool:
    """Also behind an encoded slash, which some servers decode before they resolve the path."""
    return not {".", ".."}.isdisjoint(re.split(r"[/\\]", unquote(url.partition("?")[0])))


class Http(Shape, frozen=True):
    url: str
    method: str = "POST"
    query: Annotated[dict[str, Any] | str, Meta(description="Give names and values, as in {page: 1}.")] = {}
    headers: dict[str, Any] = {}
    body: Any = UNSET
    audience: Audience | None = None
    scopes: list[Scope] = []

    def __post_init__(self) -> None:
        structs.force_setattr(self, "method", self.method.upper())

    def check(self) -> None:
        """Raise a TercetError, naming a field under `http`, for what the types alone don't catch."""
        if self.method not in METHODS:
            raise _refuse("method", "is not a method", self.method, f"Use one of: {', '.join(METHODS)}.")
        if re.match(r"[^/]*//[^/?]*@", self.url):  # first, as the other errors quote the URL
            advice = "Use an Authorization header, with ${{ secrets.NAME }}."
            raise _refuse("url", "holds a user's name or password", None, advice)
        try:
            parts, holes = self.url_parts(), self.header_template().holes
            self.template()
        except TercetError as cause:
            raise cause.recoded("INVALID_PROJECT") from None
        self._check_url(parts)
        self._check_headers()
        self._check_token()
        self.secrets()
        if isinstance(self.query, str) and not re.fullmatch(r"\$\{\{.*\}\}", self.query, re.DOTALL):
            advice = "Give names and values, as in {page: 1}, or one expression, as in ${{ input }}."
            raise _refuse("query", "is plain text", self.query, advice)
        for name in self.headers:
            if name.lower() == "host" and (name,) in holes:
                raise _refuse(f"headers.{name}", "can't hold an expression", None, "Name one host.")

    def _check_url(self, parts: list[str | Expression]) -> None:
        start = parts[0] if parts and isinstance(parts[0], str) else ""
        if len(parts) > bool(start) and not re.match(r"[^/]*//[^/?]*[/?]", start):
            advice = "Write them out, with a '/' before the first expression."
            raise _refuse("url", "has an expression in its scheme, host or port", self.url, advice)
        sample = "".join(part if isinstance(part, str) else "x" for part in parts)
        try:
            url = urlsplit(sample)
            whole = re.fullmatch(r"((srv|consul)\+)?https?", url.scheme) and url.hostname and url.port != 0
        except ValueError:
            whole = False
        if not whole:
            advice = (
                "Write it as https://HOST/PATH, srv+http://_NAME._tcp.DOMAIN/PATH or consul+http://NAME/PATH."
            )
            raise _refuse("url", "is not a URL", self.url, advice)
        if "+" in url.scheme and url.port:
            raise _refuse("url", "has a port, which discovery gives", self.url, "Remove the port.")
        if odd := re.search(r"[\s\x00-\x1f\x7f#\\]|%(?![0-9A-Fa-f]{2})", sample):
            raise _refuse("url", f"has a bare {odd[0]!r}", self.url, "Remove it, or percent-encode it.")
        if has_dot_segment(sample):
            raise _refuse("url", "has '.' or '..' in its path", self.url, "Write the path that it leads to.")

    def _check_headers(self) -> None:
        for name, value in self.headers.items():
            if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
                raise _refuse("headers", "has a key that is no header", name, "Use letters, digits and '-'.")
            if _OWN_HEADERS.fullmatch(name):
                raise _refuse(f"headers.{name}", "is Tercet's to set", value, "Remove it.")
            if isinstance(value, float | dict | list):  # YAML would turn 1.10 into 1.1
                raise _refuse(f"headers.{name}", "is not text", value, "Put it in quotes.")
            pieces = split(str(value).strip(), HEADER_VARIABLES, name)
            if not all(piece.isprintable() for piece in pieces if isinstance(piece, str)):
                raise _refuse(f"headers.{name}", "has a control character", None, "Use one line of text.")

    def _check_token(self) -> None:
        check_audience(self.audience, "http.audience")
        if self.scopes and not self.audience:
            raise _refuse("audience", "is missing, and scopes need it", None, "Name the service to call.")
        for name in self.headers:
            if self.audience and name.lower() == "authorization":
                raise _refuse(
                    f"headers.{name}", "is where the audience's token goes", None, "Remove one of them."
                )

    def secrets(self) -> tuple[str, ...]:
        return tuple(secret_names(self.headers, HEADER_VARIABLES, "http.headers"))

    def header_template(self) -> Template:
        return Template(self.headers, HEADER_VARIABLES, "http.headers")

    @property
    def origin(self) -> str:
        """The URL up to its path."""
        return "/".join(self.url.strip().partition("?")[0].split("/")[:3])

    def url_parts(self) -> list[str | Expression]:
        return split(self.url.strip(), VARIABLES, "http.url")

    def template(self) -> Template:
        """`query` and `body`. A `body` of null means that none is sent."""
        body = self.body
        if body is UNSET:
            body = "${{ input }}" if self.method in ("POST", "PUT", "PATCH") else None
        return Template({"query": self.query, "body": body}, VARIABLES, "http")

    @property
    def safe(self) -> bool:
        return self.method in SAFE_METHODS
