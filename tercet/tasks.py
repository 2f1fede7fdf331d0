"""A task as callers see it: the bodies of the REST API. Times are RFC 3339, in UTC."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal

from msgspec import Struct

from tercet.errors import Problem, Tier

Status = Literal[
    "accepted", "planning", "running", "waiting", "evaluating", "undoing", "succeeded", "failed", "cancelled"
]
StepStatus = Literal[
    "pending",
    "queued",
    "running",
    "waiting",
    "succeeded",
    "failed",
    "skipped",
    "cancelled",
    "undoing",
    "undone",
]
ENDINGS = frozenset({"succeeded", "failed", "cancelled"})


class WaitingOn(Struct):
    reason: Literal["steps", "queue", "retry", "timer", "until", "approval", "subtask", "breaker"]
    detail: str
    since: datetime


class Progress(Struct):
    """How far a `for_each` is."""

    total: int
    done: int
    failed: int


class Answer(Struct, frozen=True):
    """What a person said to a step that needed approval."""

    approved: bool
    by: str
    comment: str = ""


class Undo(Struct):
    status: Literal["running", "succeeded", "failed"]
    error: Problem | None = None


class Step(Struct, kw_only=True):
    id: str
    tool: str
    status: StepStatus
    attempts: int = 0
    output: Any = None
    files: dict[str, Any] = {}
    error: Problem | None = None
    waiting_on: WaitingOn | None = None
    progress: Progress | None = None
    approval: Answer | None = None
    undo: Undo | None = None
    subtask: str | None = None
    kept: bool = False  # its result is that of an earlier round or task
    started_at: datetime | None = None
    ended_at: datetime | None = None


class Item(Step, kw_only=True):
    index: int
    input: Any = None
    log: str = ""


class StepDetail(Step, kw_only=True):
    input: Any = None
    log: str = ""
    items: list[Item] = []
    next: str | None = None


class CheckResult(Struct):
    name: str
    passed: bool
    observed: dict[str, Any] = {}
    error: str | None = None


class Verdict(Struct):
    passed: bool
    checks: Sequence[CheckResult] = ()
    checked: bool = False  # False if its plan had no checks, so that passing says nothing of the result


class Usage(Struct, frozen=True):
    steps: int = 0
    tokens: int = 0
    cpu_seconds: float = 0
    cost: float | None = None  # where the model's prices are set


class Summary(Struct, kw_only=True):
    task_id: str
    status: Status
    goal: str | None = None
    playbook: str | None = None
    tool: str | None = None  # of a direct call: a plan of one step, with no goal or playbook
    owner: str
    round: int = 1
    parent: str | None = None
    approvals: list[str] = []  # the ids of the steps that wait for approval
    error: Problem | None = None
    created_at: datetime
    updated_at: datetime
    ended_at: datetime | None = None


class Task(Summary, kw_only=True):
    input: Any = None
    follows: str | None = None
    reruns: str | None = None
    plan: Any = None
    steps: list[Step] = []
    output: Any = None
    verdict: Verdict | None = None
    usage: Usage = Usage()


class Accepted(Struct, omit_defaults=True):
    task_id: str
    status: Literal["accepted"]
    estimated_duration_ms: int
    task: Task | None = None  # with `?wait=`: once it has ended, or as it stands after so long


class TaskPage(Struct):
    tasks: list[Summary]
    next: str | None = None


class Event(Struct):
    """Over SSE: `id`, `event` (the type) and `data`.

    task   {status, round, error?}: the task's status changed; the last event is its ending
    plan   {round, steps: [{id, tool}]}
    step   {step, status, attempt?, reason?, error?}
    log    {step, text}: more of a running step's log
    items  {step, total, done, failed}
    progress  {step, item?, progress}: what a remote agent says of its work
    """

    id: str
    type: str
    data: dict[str, Any]


class AuditEntry(Struct):
    at: datetime
    by: str
    action: str
    subject: str  # a task's id, or whatever else was acted on
    detail: str = ""


class AuditPage(Struct):
    entries: list[AuditEntry]
    next: str | None = None


class Breaker(Struct, kw_only=True):
    name: str
    state: Literal["closed", "limited", "half_open", "open", "paused"]
    owner: str | None = None  # it stops only this owner's calls
    tier: Tier | None = None
    cause: str | None = None
    since: datetime | None = None
    until: datetime | None = None  # the next probe; never, if an operator opened it
    limit: int | None = None  # calls at once, while it is `limited`


class BreakerList(Struct):
    breakers: list[Breaker]


class PlaybookEntry(Struct, kw_only=True):
    name: str
    description: str
    goals: list[str]
    input_schema: dict[str, Any]
    tools: list[str]


class PlaybookList(Struct):
    playbooks: list[PlaybookEntry]
