"""What a remote agent and the executor say to each other."""

from typing import Annotated, Any, Literal, get_args

from msgspec import UNSET, Meta, Struct

from tercet.errors import Failure, FieldError, Kind, TercetError
from tercet.shapes import Shape

LEASE_HEADER = "X-Lease"  # not in the URL, which proxies log
MAX_WAIT = 300
_Span = Annotated[float, Meta(ge=0, le=86400)]
_OwnCode = Literal["BAD_OUTPUT", "LIMIT_EXCEEDED", "SANDBOX_UNAVAILABLE"]


class Ask(Shape, frozen=True):
    tools: Annotated[list[str], Meta(min_length=1, max_length=1000)]  # names or globs
    wait: Annotated[float, Meta(ge=0, le=MAX_WAIT)] = 0


class Term(Struct, frozen=True):
    """Seconds until the lease must be renewed, and until the tool's timeout. Both are 0 once it has ended."""

    expires_in: float
    time_left: float


class Assignment(Term, frozen=True):
    """One attempt of a step."""

    task_id: str
    step: str
    item: int | None
    undo: bool
    tool: str
    input: Any
    owner: str
    approved: bool  # a person has approved this input
    idempotency_key: str  # the same on every attempt
    lease: str

    def __repr__(self) -> str:
        return f"Assignment({self.task_id}, {self.step})"  # so that no log gets the lease


class Fault(Shape, frozen=True):
    """Why an attempt failed."""

    detail: str
    kind: Kind = "broken"
    may_have_acted: bool = True
    retry_after: _Span | None = None
    code: _OwnCode | None = None  # else the kind's
    errors: Annotated[list[FieldError], Meta(max_length=10)] = []

    @classmethod
    def of(cls, cause: Failure | TercetError) -> "Fault":
        """A TercetError refuses a step before anything has run."""
        problem, errors = cause.problem, list(cause.problem.errors[:10])
        if isinstance(cause, TercetError):
            return cls(problem.detail, "invalid", False, errors=errors)
        code: Any = problem.code if problem.code in get_args(_OwnCode) else None
        return cls(problem.detail, cause.kind, cause.may_have_acted, cause.retry_after, code, errors)


class Report(Shape, frozen=True):
    """With `output` or `error` it ends a claim; otherwise it renews it."""

    lease: str
    progress: Any = None
    output: Any = UNSET
    files: dict[str, str | list[str]] | None = None
    error: str | Fault | None = None
    log: str = ""
    cpu_seconds: Annotated[float, Meta(ge=0, le=1e9)] = 0
