"""A tool's manifest."""

from typing import Annotated, Any, Literal, Self

from msgspec import Meta, to_builtins

from tercet.errors import error
from tercet.settings import Count, Seconds
from tercet.shapes import Shape, parse
from tercet.tools.cli import Cli
from tercet.tools.confidential import Confidential, check_places, explaining_secrets, literals
from tercet.tools.http import Http

Name = Annotated[
    str,
    Meta(pattern=r"^\w[\w.-]{0,127}\Z", description="Use up to 128 letters, digits, '_', '.' and '-'."),
]
CHANNELS = ("cli", "http", "mcp", "python", "remote")


class Approval(Shape, frozen=True):
    message: str = ""
    by: Literal["anyone", "others"] = "anyone"


class Python(Shape, frozen=True):
    call: Annotated[str, Meta(pattern=r"^[\w.]+:[\w.]+\Z", description="Write it as module:function.")]


class Mcp(Shape, frozen=True):
    """Wraps a tool of a server in `.mcp.json`."""

    tool: Name | None = None  # `server.tool`, if that isn't the manifest's own name
    output: Literal["auto", "text"] = "auto"


class Remote(Shape, frozen=True):
    """Another agent claims it over HTTP."""


_SECTIONS = {
    key: section.__name__.lower()
    for section in (Python, Http, Cli)
    for key in section.__struct_fields__
    if key not in ("audience", "scopes")
}


class Manifest(Shape, frozen=True):
    name: Name
    description: str = ""
    input_schema: dict[str, Any] | None = None
    output_schema: dict[str, Any] | None = None
    timeout: Seconds = 60
    retries: Annotated[int, Meta(ge=0, le=100)] = 2
    idempotent: bool | None = None
    concurrency: Count | None = None
    fallback: Name | None = None
    approval: bool | Approval = False
    scope: Annotated[str, Meta(pattern=r"^tool:\S+\Z", description="Begin it with 'tool:'.")] | None = None
    cli: Cli | None = None
    http: Http | None = None
    mcp: Mcp | None = None
    python: Python | None = None
    remote: Remote | None = None

    @classmethod
    def of(cls, data: dict[str, Any]) -> Self:
        """As a file has it. Raises INVALID_PROJECT."""
        for key in data:
            if key not in cls.__struct_fields__ and (section := _SECTIONS.get(key)):
                raise error(
                    "INVALID_PROJECT", f"Unknown key '{key}'", key, None, f"Indent it under `{section}:`."
                )
        manifest = parse(data, cls, "INVALID_PROJECT")
        manifest.check()
        return manifest

    def check(self) -> None:
        named = [channel for channel in CHANNELS if getattr(self, channel) is not None]
        if len(named) != 1:
            advice = f"Give exactly one of: {', '.join(CHANNELS)}."
            detail = f"A tool needs one channel, and this has {len(named)}"
            raise error("INVALID_PROJECT", detail, named[-1] if named else "name", named, advice)
        check_places(to_builtins(self))
        if section := self.cli or self.http:
            with explaining_secrets():
                section.check()

    def confidential(self) -> Confidential | None:
        """None for a tool with nothing to hide."""
        if self.mcp is not None:
            return Confidential((), (), None, ())  # its channel adds the server's secrets
        if not (section := self.cli or self.http):
            return None
        scopes = tuple(self.http.scopes if self.http else ())
        needs = Confidential(
            section.secrets(), tuple(literals(to_builtins(section))), section.audience, scopes
        )
        return needs if any(needs) else None

    @property
    def channel(self) -> str:
        return next((channel for channel in CHANNELS if getattr(self, channel) is not None), "builtin")

    @property
    def wraps(self) -> str:
        return (self.mcp and self.mcp.tool) or self.name

    @property
    def safe(self) -> bool:
        """Whether running it twice does no more than running it once."""
        if self.idempotent is not None:
            return self.idempotent
        section = self.cli or self.http
        return section is not None and section.safe

    @property
    def reads_outside(self) -> bool:
        return self.channel in ("http", "mcp") or (self.cli is not None and self.cli.reads_outside)
