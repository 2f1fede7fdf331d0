"""What is stored of a task: named records, each a JSON text.

State, which is valid at one version of the task:
    head                  the task's own progress
    run:<ref>             a step (`1:lint`), an item (`1:lint:7`) or an undo (`1:lint:undo`), in a round
Values, which never change:
    spec, input, plan:<round>, output:<round>, verdict:<round>, feedback:<round>, finished:<n>,
    and the inputs, outputs, files and logs that runs name
A name that begins with `<task id>/` is a record of another task, which has ended.
"""

from collections.abc import Callable, Iterable
from typing import Any, Literal, TypeVar

from msgspec import Struct, json

from tercet.errors import Problem
from tercet.flow.news import Spec
from tercet.tasks import Answer, Status, StepStatus, Usage, Verdict

T = TypeVar("T")
Phase = Literal["planning", "steps", "judging", "halting", "undoing", "ended"]
Reason = Literal["retry", "timer", "until", "approval", "subtask", "breaker"]
LEASES = "leases"  # not stored: when each running job of the task was claimed


class Head(Struct, omit_defaults=True, gc=False):
    status: Status
    phase: Phase
    updated_at: float
    round: int = 1
    planned: int = 0  # the last round that has a plan
    playbook: str | None = None
    modelled: bool = False  # a model wrote its plan
    memo: str = ""
    input: str = "input"
    output: str | None = None
    verdict: str | None = None
    error: Problem | None = None
    # The planner's or evaluator's job.
    job: str = ""
    losses: int = 0
    # The steps.
    left: int = 0
    ready: tuple[str, ...] = ()  # runs that have something to start
    active: int = 0  # runs that have a job, a timer or a sub-task
    jobs: int = 0
    children: tuple[str, ...] = ()
    changed: bool = False  # this round has done something that the one before didn't
    acts: int = 0  # unsafe runs that may have acted and are not undone
    finished: int = 0  # runs that are left to undo
    halted: bool = False
    stopped: bool = False  # by a cancel, its deadline or a limit, and not just by a step's failure
    cancelled: bool = False
    aborted: bool = False  # it ended without hearing from its running jobs
    unsure: bool = False  # an unsafe run may have acted, and didn't succeed
    # The clock, which stops while `holds` approvals wait, here or in sub-tasks.
    deadline: float | None = None
    holds: int = 0
    approvals: int = 0
    held_at: float = 0
    held_for: float = 0
    # Budgets.
    steps: int = 0
    tokens: int = 0
    cpu_seconds: float = 0
    cost: float | None = None
    asked: int = 0
    granted: int = 0
    refused: bool = False
    stored: int = 0

    @property
    def usage(self) -> Usage:
        cost = self.cost and round(self.cost, 8)
        return Usage(self.steps, self.tokens, round(self.cpu_seconds, 3), cost)


class Run(Struct, omit_defaults=True, gc=False):
    status: StepStatus = "pending"
    met: int = 0  # how many of the steps that it needs have ended
    dirty: bool = False  # something before it ran in this round
    blocked: bool = False  # an approval before it was denied
    turn: int = 0  # counts its jobs and timers, so that late news can be told
    use: int = 0  # which of its tool and fallbacks
    attempts: int = 0
    failures: int = 0  # of this use and repeat
    losses: int = 0
    repeat: int = 0
    reason: Reason | None = None
    since: float | None = None
    until: float | None = None
    started_at: float | None = None
    ended_at: float | None = None
    input: str | None = None
    output: str | None = None
    files: str | None = None
    log: str | None = None
    error: Problem | None = None
    key: str = ""
    digest: str = ""
    acted: bool = False
    kept: bool = False
    answer: Answer | None = None
    # A sub-task.
    child: str | None = None
    paused: bool = False
    wanted: int = 0
    granted: int = 0
    # A for_each.
    items: str | None = None
    errors: str | None = None
    total: int = 0
    next: int = 0
    done: int = 0
    failed: int = 0
    acts: int = 0
    undoable: int = 0


class Ref(Struct, frozen=True, gc=False):
    """The parts of a run's ref, or of the name of one of its jobs, which adds `#<turn>`."""

    round: int
    step: str
    item: int | None
    undo: bool

    @classmethod
    def of(cls, name: str) -> "Ref":
        parts = name.partition("#")[0].split(":")
        item = int(parts[2]) if len(parts) > 2 and parts[2] != "undo" else None
        return cls(int(parts[0]), parts[1], item, len(parts) > 2 and parts[-1] == "undo")


def log_name(job: str) -> str:
    return f"log:{job.replace('#', ':')}"


class Missing(Exception):
    """Load these records, and call again."""

    def __init__(self, names: list[str]) -> None:
        self.names = names


class Known(dict[str, Any]):
    """The records at hand. One that was looked for and doesn't exist is None."""

    whole = False  # none exists but these

    def __missing__(self, name: str) -> None:
        if not self.whole:
            raise Missing([name])


def empty_state() -> Known:
    state = Known()
    state.whole = True
    return state


def is_state(name: str) -> bool:
    return name == "head" or name.startswith("run:")


def each(read: Callable[[T], Any], subjects: Iterable[T]) -> list[Any]:
    """Read for every subject, and ask for all that is missing at once."""
    found, missing = [], []
    for subject in subjects:
        try:
            found.append(read(subject))
        except Missing as miss:
            missing += miss.names
    if missing:
        raise Missing(missing)
    return found


_DECODERS: dict[str, Callable[[Any], Any]] = {
    "head": json.Decoder(Head).decode,
    "run": json.Decoder(Run).decode,
    "spec": json.Decoder(Spec).decode,
    "verdict": json.Decoder(Verdict).decode,
    "plan": str,
}


def decode(name: str, text: str) -> Any:
    return _DECODERS.get(name.rpartition("/")[2].partition(":")[0], json.decode)(text)
