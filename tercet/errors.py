"""Errors, in the one shape that REST, tasks and the command line share.

Exception
├── TercetError   carries a Problem: what a caller sees
└── Failure       what a channel raises: what retries, fallbacks and breakers read
"""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Any, Literal, NamedTuple

import msgspec


class Code(NamedTuple):
    status: int  # over HTTP; 0 for a code that only a task carries
    retryable: bool
    meaning: str


CODES = {
    "MALFORMED_REQUEST": Code(400, False, "The request can't be read"),
    "IDEMPOTENCY_KEY_MISSING": Code(400, False, "The request needs an idempotency key"),
    "UNAUTHENTICATED": Code(401, False, "There is no valid token for this agent"),
    "FORBIDDEN": Code(403, False, "The token lacks a scope"),
    "NOT_FOUND": Code(404, False, "It doesn't exist, or belongs to someone else"),
    "METHOD_NOT_ALLOWED": Code(405, False, "The path doesn't take this method"),
    "RESOURCE_CONFLICT": Code(409, False, "The request conflicts with a task's state"),
    "LEASE_LOST": Code(409, False, "The claim is over, so its work must stop"),
    "TOO_LARGE": Code(413, False, "The request is past a limit"),
    "INVALID_INPUT": Code(422, False, "A value is not acceptable"),
    "INVALID_PLAN": Code(422, False, "The plan can't run as written"),
    "NO_PLAN": Code(422, False, "Nothing plans this goal"),
    "IDEMPOTENCY_KEY_REUSED": Code(422, False, "The key was used for another request"),
    "TOO_MANY_TASKS": Code(429, True, "The owner has too many live tasks"),
    "INTERNAL": Code(500, False, "A fault in Tercet; the server's log has more"),
    "BROKER_UNAVAILABLE": Code(503, True, "The broker doesn't answer"),
    "BROKER_FULL": Code(503, True, "The broker is short of memory"),
    "CIRCUIT_OPEN": Code(503, True, "A breaker is open, after too many failures"),
    "AGENT_UNAVAILABLE": Code(503, True, "The agent can't be reached"),
    "INVALID_PROJECT": Code(0, False, "A setting, manifest or playbook is wrong"),
    "AGENT_TIMEOUT": Code(0, True, "A step or the task ran out of time"),
    "TOOL_FAILED": Code(0, False, "The tool failed"),
    "TOOL_UNAVAILABLE": Code(0, True, "The tool can't be reached or isn't served"),
    "BAD_OUTPUT": Code(0, False, "The tool's output isn't what its manifest says"),
    "LIMIT_EXCEEDED": Code(0, False, "A step or an expression went past a limit"),
    "SANDBOX_UNAVAILABLE": Code(0, False, "No sandbox could start, so nothing ran"),
    "OUTCOME_UNKNOWN": Code(0, False, "An unsafe step may have acted, and was not repeated"),
    "APPROVAL_DENIED": Code(0, False, "A person denied the step"),
    "CHECKS_FAILED": Code(0, False, "The evaluator rejected the result"),
    "BUDGET_EXCEEDED": Code(0, False, "The task used up a budget in its constraints"),
    "CANCELLED": Code(0, False, "The task was cancelled"),
}


class FieldError(msgspec.Struct, frozen=True):
    field: str
    value: Any
    suggestion: str


class Problem(msgspec.Struct, frozen=True):
    code: str
    detail: str
    retryable: bool = False
    errors: Sequence[FieldError] = ()

    @classmethod
    def of(cls, code: str, detail: str, *errors: FieldError) -> "Problem":
        return cls(code, detail, CODES[code].retryable, errors)


class TercetError(Exception):
    def __init__(self, problem: Problem, retry_after: float | None = None) -> None:
        super().__init__(f"{problem.code}: {problem.detail}")
        self.problem = problem
        self.retry_after = retry_after

    @property
    def code(self) -> str:
        return self.problem.code

    def recoded(self, code: str, retry_after: float | None = None) -> "TercetError":
        """The same cause, where it means something else."""
        return TercetError(Problem.of(code, self.problem.detail, *self.problem.errors), retry_after)


def error(code: str, detail: str, field: str = "", value: Any = None, suggestion: str = "") -> TercetError:
    """An error about at most one field."""
    errors = [FieldError(field, excerpt(value), suggestion)] if field else []
    return TercetError(Problem.of(code, detail, *errors))


def invalid_plan(detail: str, field: str, value: Any, suggestion: str) -> TercetError:
    return error("INVALID_PLAN", detail, field, value, suggestion)


Kind = Literal["invalid", "slow", "cut", "overloaded", "unreachable", "down", "broken"]
Tier = Literal["slow", "overloaded", "broken"]


class Response(NamedTuple):
    code: str
    retried: bool
    tier: Tier | None  # of the breaker that counts it
    personal: bool = False  # an input can cause it, so it counts against the task's owner alone


KINDS: dict[Kind, Response] = {
    "invalid": Response("INVALID_INPUT", False, None),  # exit 1, most 4xx
    "slow": Response("AGENT_TIMEOUT", True, "slow", personal=True),  # a timeout, 504, exit 3
    "cut": Response("TOOL_UNAVAILABLE", True, "slow"),  # the answer was lost: a reset connection
    "overloaded": Response("TOOL_UNAVAILABLE", True, "overloaded"),  # 429, 503
    "unreachable": Response("TOOL_UNAVAILABLE", True, "broken"),  # a refused connection, an unknown name
    "down": Response("TOOL_FAILED", False, "broken"),  # 401, 502
    "broken": Response("TOOL_FAILED", False, "broken", personal=True),  # 500, exit 2
}


class Failure(Exception):
    """An attempt that failed. `may_have_acted` is False only if the tool surely did nothing."""

    def __init__(
        self,
        kind: Kind,
        detail: str,
        *,
        may_have_acted: bool,
        retry_after: float | None = None,
        code: str | None = None,
        errors: Sequence[FieldError] = (),
    ) -> None:
        super().__init__(detail)
        self.kind = kind
        self.may_have_acted = may_have_acted
        self.retry_after = retry_after
        self.problem = Problem.of(code or KINDS[kind].code, detail, *errors)


def bad_output(detail: str, *errors: FieldError) -> Failure:
    return Failure("broken", detail, may_have_acted=True, code="BAD_OUTPUT", errors=errors)


def exceeded(detail: str, *errors: FieldError) -> Failure:
    """A tool that ran, and went past a limit."""
    return Failure("broken", detail, may_have_acted=True, code="LIMIT_EXCEEDED", errors=errors)


def excerpt(value: Any, limit: int = 200) -> Any:
    """The value itself if it is short, else the start of its text."""
    text = value if isinstance(value, str) else msgspec.json.encode(value, enc_hook=str).decode()
    return value if len(text) <= limit else f"{text[:limit]}… ({len(text):,} characters)"


def nearest(name: str, known: Iterable[str]) -> str:
    """A suggestion for a name that isn't among the known ones."""
    names = sorted(known)
    if close := get_close_matches(name[:100].lower(), names, n=1):
        return f"Did you mean '{close[0]}'?"
    if not names:
        return "There are none to choose from."
    return f"Use one of: {', '.join(names[:20])}{', …' if len(names) > 20 else ''}."
