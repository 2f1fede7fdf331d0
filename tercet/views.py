"""A task's records, as the bodies that callers get. Any read may raise Missing."""

from datetime import UTC, datetime
from typing import Any, TypeVar

from msgspec import convert
from msgspec.structs import replace

from tercet.errors import Problem, error, nearest
from tercet.flow.draft import Place, place_of
from tercet.flow.history import History
from tercet.flow.records import LEASES, Run, each, log_name
from tercet.tasks import Item, Progress, Step, StepDetail, StepStatus, Summary, Task, Undo, WaitingOn
from tercet.tools.manifest import Approval

S = TypeVar("S", bound=Summary)
R = TypeVar("R", bound=Step)
_OPEN = ("pending", "queued", "running", "waiting")


def _time(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def summary(task: History) -> Summary:
    return _summary(task, Summary)


def _summary(task: History, shape: type[S], **more: Any) -> S:
    head, spec = task.head, task.spec
    planning = head.status == "accepted" and head.job in task.value(LEASES)
    return shape(
        task_id=spec.task_id,
        status="planning" if planning else head.status,
        goal=spec.goal,
        playbook=head.playbook or spec.playbook,
        tool=None if spec.goal or spec.playbook or not head.planned else _only_tool(task),
        owner=spec.rights.owner,
        round=head.round,
        parent=spec.parent.task_id if spec.parent else None,
        approvals=_approvals(task) if head.approvals and head.phase == "steps" else [],
        error=head.error,
        created_at=_time(spec.created_at),
        updated_at=(updated_at := _time(head.updated_at)),
        ended_at=updated_at if head.phase == "ended" else None,
        **more,
    )


def _only_tool(task: History) -> str | None:
    steps = task.program(task.head.planned).plan.steps
    return steps[0].tool if len(steps) == 1 else None


def _approvals(task: History) -> list[str]:
    round = task.head.planned
    ids = [id for id, node in task.program(round).nodes.items() if node.step.approval]
    runs = each(task.run, (f"{round}:{id}" for id in ids))
    return [id for id, run in zip(ids, runs, strict=True) if run.reason == "approval" and not run.answer]


def whole(task: History) -> Task:
    head = task.head
    return _whole(task, head.planned, head.output, head.verdict)


def of_round(task: History, name: str) -> Task:
    """The task with one round's plan, steps, output, verdict and error."""
    round = _round(task, name)
    if round == task.head.round:
        return whole(task)
    left = task.value(f"feedback:{round}")
    shown = _whole(task, round, left["output"], left["verdict"])
    return replace(shown, round=round, error=convert(left["error"], Problem))


def _round(task: History, name: str) -> int:
    last = task.head.planned
    if name not in map(str, range(1, last + 1)):
        advice = f"Give a number from 1 to {last}." if last else "It has no plan yet."
        raise error("NOT_FOUND", "The task has no such round", "round", name, advice)
    return int(name)


def _whole(task: History, round: int, output_name: str | None, verdict_name: str | None) -> Task:
    head, spec = task.head, task.spec
    names = (head.input, output_name, verdict_name, f"plan:{round}" if round else None)
    input, output, verdict, _ = each(task.value, names)
    program = task.program(round) if round else None
    places = [Place(f"{round}:{node.id}", round, node) for node in program.nodes.values()] if program else []
    plan = program and {"steps": program.plan.steps, "checks": program.plan.checks}
    if program and plan and program.output:
        plan["output"] = program.plan.output
    return _summary(
        task,
        Task,
        input=input,
        follows=spec.follows,
        reruns=spec.reruns,
        plan=plan,
        steps=each(lambda place: _step(task, place, Step), places),
        output=output,
        verdict=verdict,
        usage=head.usage,
    )


def step_place(task: History, id: str, round_name: str | None = None) -> Place:
    """In the latest round, unless one is given."""
    round = task.head.planned if round_name is None else _round(task, round_name)
    ids = task.program(round).nodes if round else {}
    if id not in ids:
        raise error("NOT_FOUND", "The task has no such step", "step", id, nearest(id, ids))
    return place_of(task, f"{round}:{id}")


def step(task: History, place: Place) -> Step:
    return _step(task, place, Step)


def detail(task: History, place: Place, start: int, limit: int) -> StepDetail:
    """A step with its input and log. Of a for_each, the items from `start` stand in for the whole output."""
    run = task.run(place.ref)
    stop = min(start + limit, run.total)
    shown = task.value(run.input) if run.items else None  # what an approval binds

    def item(index: int) -> Item:
        own = task.run(place.at(index).ref)
        input, log = each(task.value, (own.input, _log(place.at(index), own)))
        if own.input is None and shown and shown[index]:
            input = shown[index]["input"]
        return _step(task, place.at(index), Item, index=index, input=input, log=log or "")

    input, log = each(task.value, (None if run.items else run.input, _log(place, run)))
    items = each(item, range(start, stop))
    if shown:
        input = [item.input for item in items]
    return _step(
        task,
        place,
        StepDetail,
        input=input,
        log=log or "",
        items=items,
        next=str(stop) if stop < run.total else None,
    )


def _log(place: Place, run: Run) -> str | None:
    """That of the attempt under way, or of one that was lost, is shown before any outcome names it."""
    unfinished = run.status == "queued" or (run.turn and run.log is None)
    return log_name(f"{place.ref}#{run.turn}") if unfinished else run.log


def _step(task: History, place: Place, shape: type[R], **more: Any) -> R:
    run, head = task.run(place.ref), task.head
    over = place.round < head.round or head.phase in ("undoing", "ended")
    status: StepStatus = "cancelled" if over and run.status in _OPEN else run.status
    claimed = task.value(LEASES).get(f"{place.ref}#{run.turn}") if status == "queued" else None
    undo = _undo(task.run(f"{place.ref}:undo")) if over and place.node.undo else None
    paged = run.items is not None and shape is StepDetail
    output, files = each(task.value, (None if paged or status == "failed" else run.output, run.files))
    started = run.started_at or claimed
    return shape(
        id=place.node.id,
        tool=place.uses[run.use].tool,
        status="running" if claimed else "undoing" if undo and undo.status == "running" else status,
        attempts=run.attempts - (run.status == "queued" and not claimed),
        output=output,
        files=files or {},
        error=run.error,
        waiting_on=None if claimed or over else _waiting_on(task, place, run),
        progress=Progress(run.total, run.done, run.failed) if run.items else None,
        approval=run.answer,
        undo=undo,
        subtask=run.child,
        kept=run.kept,
        started_at=_time(started) if started else None,
        ended_at=_time(run.ended_at) if run.ended_at else None,
        **more,
    )


def _undo(run: Run) -> Undo | None:
    if run.status == "pending":
        return None
    return Undo("running" if run.ended_at is None else "failed" if run.error else "succeeded", run.error)


def _waiting_on(task: History, place: Place, run: Run) -> WaitingOn | None:
    since = _time(run.since or task.spec.created_at)
    if run.status == "queued":
        return WaitingOn("queue", f"for an executor to take '{place.uses[run.use].tool}'", since)
    if run.status == "pending":
        needs = place.node.needs if place.item is None else []
        runs = each(task.run, (f"{place.round}:{id}" for id in needs))
        if left := [id for id, need in zip(needs, runs, strict=True) if need.ended_at is None]:
            return WaitingOn("steps", f"for {', '.join(left)}", since)
        return WaitingOn("queue", "for its turn among the task's steps", since)
    if run.reason == "approval":
        approval = place.node.step.approval
        assert isinstance(approval, Approval)
        whom = "someone other than the owner" if approval.by == "others" else "someone"
        return WaitingOn("approval", approval.message or f"for {whom} to approve it", since)
    if run.reason == "breaker" and run.error:
        return WaitingOn("breaker", run.error.detail, since)
    if run.reason == "subtask":
        return WaitingOn("subtask", f"for task {run.child}", since)
    if run.reason and run.until:
        return WaitingOn(run.reason, f"until {_time(run.until):%Y-%m-%dT%H:%M:%SZ}", since)
    return None
