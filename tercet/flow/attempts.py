"""One run, from its first attempt to its last: retries, fallbacks, repeats and lost workers.

The rule above all others: an unsafe run that may have acted gets no other attempt.
Each function that takes news says whether the run has now ended.
"""

import uuid
import zlib
from typing import Any

from tercet.admit import fences_of
from tercet.errors import KINDS, FieldError, Problem, TercetError, error
from tercet.flow import budget, clock
from tercet.flow.decision import Job, tool_queue
from tercet.flow.draft import Draft, Place
from tercet.flow.news import (
    Asked,
    Attempt,
    Done,
    Failed,
    Lost,
    Outcome,
    Parent,
    Paused,
    Refused,
    Returned,
    Spec,
    Stopped,
    Submitted,
    Timer,
    Unserved,
)
from tercet.flow.records import Reason, Run, log_name
from tercet.flow.scope import Scope
from tercet.plans import Request
from tercet.shapes import parse
from tercet.tools.builtin import BUILTIN

DELIVERIES = 3
MAX_DEPTH = 4
FIRST_BACKOFF, MAX_BACKOFF = 0.25, 30


def scope_of(draft: Draft, place: Place, output: str | None = None, last: str | None = None) -> Scope:
    item = None if place.item is None else (place.step_ref, place.item)
    return Scope(draft, place.round, output, last, item)


def launch(draft: Draft, place: Place, run: Run) -> None:
    """Start a run, or its next repeat, whose input is stored. Raises TercetError."""
    if not place.undo:
        if budget.left(draft) <= 0:
            advice = "Raise it, or give the task less to do."
            raise error(
                "BUDGET_EXCEEDED", "The task has used up max_steps", "constraints.max_steps", None, advice
            )
        draft.head.steps += 1
    if not run.key or run.repeat:
        run.key = f"{draft.spec.task_id}.{int(draft.spec.created_at):x}.{place.ref}.{run.repeat}"
    _attempt(draft, place, run)


def _attempt(draft: Draft, place: Place, run: Run) -> None:
    use = place.uses[run.use]
    if use.tool == "wait":
        _sleep(draft, place, run, "timer", BUILTIN["wait"].input.accept(draft.value(run.input))["seconds"])
    elif use.tool == "subtask":
        _spawn(draft, place, run)
    else:
        run.turn += 1
        run.status, run.reason, run.since, run.until = "queued", None, draft.now, None
        job = Job(
            f"{place.ref}#{run.turn}",
            tool_queue(use.tool),
            run.input,
            run.key,
            use.safe,
            approved=bool(place.node.step.approval) and not place.undo,
            spared=place.node.undo is not None or (draft.head.modelled and not use.safe),
            alone=run.losses == DELIVERIES - 1,
            trace=draft.spec.trace,
        )
        quiet = place.item is not None or place.undo or run.repeat
        started = {"step": place.node.id, "status": "running", "attempt": run.attempts + 1}
        draft.decision.jobs.append((job, None if quiet else ("step", started)))
        draft.head.jobs += 1
    run.attempts += 1


def wait(draft: Draft, place: Place, run: Run, reason: Reason) -> None:
    run.turn += 1
    run.status, run.reason, run.since = "waiting", reason, draft.now
    if place.item is None and not place.undo and run.repeat <= 1:
        data: dict[str, Any] = {"step": place.node.id, "status": "waiting", "reason": reason}
        draft.emit("step", data | {"error": run.error} if run.error else data)


def _sleep(draft: Draft, place: Place, run: Run, reason: Reason, seconds: float) -> None:
    wait(draft, place, run, reason)
    run.started_at = run.started_at or draft.now
    run.until = draft.decision.timers[f"{place.ref}#{run.turn}"] = draft.now + seconds


def _spawn(draft: Draft, place: Place, run: Run) -> None:
    spec = draft.spec
    request = parse(BUILTIN["subtask"].input.accept(draft.value(run.input)), Request, "INVALID_INPUT")
    depth = spec.parent.depth + 1 if spec.parent else 1
    if depth > MAX_DEPTH:
        detail = f"Sub-tasks nest more than {MAX_DEPTH} deep"
        raise error(
            "LIMIT_EXCEEDED", detail, place.node.field, depth, "Look for a playbook that calls itself."
        )
    wait(draft, place, run, "subtask")
    own = (spec.constraints, draft.program(place.round).plan.constraints)
    fences = fences_of(spec.parent.fences if spec.parent else (), *own)
    job = f"{place.ref}#{run.turn}"
    parent = Parent(
        spec.task_id,
        job,
        depth,
        budget.metered(draft) and not place.undo,
        fences,
        budget.token_budgets(draft, draft.limits),
    )
    run.child = str(uuid.uuid5(uuid.UUID(spec.task_id), f"{spec.created_at} {job}"))
    run.started_at = run.started_at or draft.now
    # A later plan's sub-task could repeat what was done before, so a person must see its unsafe steps.
    may_repeat = draft.head.modelled and place.round > 1 and (draft.head.acts or spec.reruns)
    child = Spec(
        run.child,
        spec.rights,
        draft.now,
        request.goal,
        request.playbook,
        request.constraints,
        parent=parent,
        trace=spec.trace,
        derived=spec.derived or draft.head.modelled,
        named_above=() if may_repeat else tuple(spec.named()),
    )
    draft.decision.children.append(Submitted(child, request.input))
    draft.head.children += (run.child,)
    draft.room -= 4


def awaits(run: Run, turn: str) -> bool:
    return run.status in ("queued", "waiting") and str(run.turn) == turn


def on_outcome(draft: Draft, place: Place, run: Run, news: Outcome) -> bool:
    if run.status == "queued":
        draft.head.jobs -= 1
    if isinstance(news, Attempt):
        _record(draft, place, run, news)
    try:
        match news:
            case Done():
                _note_act(draft, place, run)
                run.digest = news.digest
                return _succeed(draft, place, run, news.output, news.files)
            case Failed():
                return _on_failed(draft, place, run, news)
            case Stopped() | Lost():
                return _on_lost(draft, place, run, news)
            case Unserved():
                run.attempts -= 1
                tool = place.uses[run.use].tool
                cure = FieldError(f"{place.node.field}.tool", tool, "Start an executor that has this tool.")
                run.error = Problem.of("TOOL_UNAVAILABLE", f"No executor serves '{tool}'", cure)
                return _fall_back(draft, place, run)
            case Refused():
                return _on_refused(draft, place, run, news)
            case Timer():
                return _on_timer(draft, place, run)
            case _:
                return _on_child(draft, place, run, news)
    except TercetError as cause:
        return fail(run, cause.problem)


def fail(run: Run, problem: Problem | None) -> bool:
    run.status, run.error = "failed", problem
    return True


def _stopping(draft: Draft) -> bool:
    return draft.head.phase == "halting"


def _abandon(run: Run) -> bool:
    run.status = "cancelled"
    return True


def _record(draft: Draft, place: Place, run: Run, news: Attempt) -> None:
    run.started_at = run.started_at or news.started_at
    if news.usage:
        budget.spend(draft, news.usage)
    if news.log:
        draft.drop(run.log)
        run.log = draft.put(log_name(news.job), news.log)


def _note_act(draft: Draft, place: Place, run: Run) -> bool:
    """Record that the tool may have acted. True if it is unsafe, which forbids another attempt."""
    if place.uses[run.use].safe:
        return False
    draft.head.acts += not (run.acted or place.undo)
    run.acted = True
    return True


def _succeed(draft: Draft, place: Place, run: Run, output: Any, files: dict[str, Any] | None = None) -> bool:
    last, run.error = run.output, None
    run.output = draft.put(f"out:{place.ref}:{run.repeat}", output)
    draft.drop(run.files)
    run.files = draft.put(f"files:{place.ref}:{run.repeat}", files) if files else None
    until = None if place.undo else place.node.until
    finished = until is None or until.holds(scope_of(draft, place, run.output, last))
    draft.drop(last)
    if finished:
        run.status = "succeeded"
        return True
    if _stopping(draft):
        return _abandon(run)
    run.repeat += 1
    run.use = run.failures = run.losses = 0
    _sleep(draft, place, run, "until", place.node.step.every)
    return False


def _on_timer(draft: Draft, place: Place, run: Run) -> bool:
    if run.reason == "timer":
        return _succeed(draft, place, run, draft.value(run.input))
    if _stopping(draft):
        return _abandon(run)
    if run.reason == "until":
        run.turn += 1
        draft.ready[place.ref] = None  # a repeat is a step of the budget, so it queues like one
    else:
        _attempt(draft, place, run)
    return False


def _on_failed(draft: Draft, place: Place, run: Run, news: Failed) -> bool:
    run.error = news.problem
    if news.may_have_acted and _note_act(draft, place, run):
        if news.kind == "cut":
            return fail(run, _unknown(place, news.problem.detail))
        return fail(run, Problem(news.problem.code, news.problem.detail, False, news.problem.errors))
    if news.kind == "invalid" or _stopping(draft):
        return fail(run, news.problem)
    run.failures += not news.excused
    if not (KINDS[news.kind].retried and run.failures <= place.uses[run.use].retries):
        return _fall_back(draft, place, run)
    jitter = 0.5 + zlib.crc32(f"{run.key} {run.turn}".encode()) / 2**33
    backoff = min(FIRST_BACKOFF * 2 ** max(0, run.failures - 1), MAX_BACKOFF) * jitter
    _sleep(draft, place, run, "retry", max(backoff, news.retry_after or 0))
    return False


def _on_refused(draft: Draft, place: Place, run: Run, news: Refused) -> bool:
    run.attempts -= 1
    tool, optional = place.uses[run.use].tool, place.node.step.optional and not place.undo
    cure = FieldError(
        f"{place.node.field}.tool", tool, "Mend the tool or its service; GET /breakers shows its state."
    )
    run.error = Problem.of("TOOL_UNAVAILABLE", f"The breaker of '{tool}' is open. {news.cause}", cure)
    if run.use + 1 < len(place.uses) or optional or draft.now >= news.give_up_at or _stopping(draft):
        return _fall_back(draft, place, run)
    _sleep(draft, place, run, "breaker", news.give_up_at - draft.now)
    draft.decision.parked[f"{place.ref}#{run.turn}"] = news.breaker
    if place.item is not None and not place.undo and draft.run(place.step_ref).reason is None:
        step = draft.edit(place.step_ref)  # its items are silent, so the step says why they wait
        step.reason, step.since, step.error = "breaker", draft.now, run.error
        draft.emit(
            "step", {"step": place.node.id, "status": "waiting", "reason": "breaker", "error": run.error}
        )
    return False


def _fall_back(draft: Draft, place: Place, run: Run) -> bool:
    if run.use + 1 == len(place.uses) or _stopping(draft):
        return fail(run, run.error)
    run.use += 1
    run.failures = run.losses = 0
    _attempt(draft, place, run)
    return False


def _on_lost(draft: Draft, place: Place, run: Run, news: Stopped | Lost) -> bool:
    careful = run.losses == DELIVERIES - 1 or not place.uses[run.use].safe
    ran = news.begun or (isinstance(news, Lost) and not careful)
    if not ran:
        run.attempts -= 1
    elif _note_act(draft, place, run):
        run.error = _unknown(place, "Its executor was lost" if isinstance(news, Lost) else "It was stopped")
        return _abandon(run) if _stopping(draft) else fail(run, run.error)
    if _stopping(draft):
        return _abandon(run)
    run.losses += ran and isinstance(news, Lost)
    if run.losses == DELIVERIES:
        detail = f"Its executor died {DELIVERIES} times while running it"
        cure = FieldError(
            place.node.field, place.node.id, "Look in the executor's log for a crash or a lack of memory."
        )
        return fail(run, Problem.of("TOOL_FAILED", detail, cure))
    _attempt(draft, place, run)
    return False


def _unknown(place: Place, cause: str) -> Problem:
    advice = "Find out whether it acted. Rerun with force to run it again; mark the tool idempotent if that is safe."
    detail = f"{cause}, and the tool is not safe to repeat, so it may or may not have acted"
    return Problem.of("OUTCOME_UNKNOWN", detail, FieldError(place.node.field, place.node.id, advice))


def _on_child(draft: Draft, place: Place, run: Run, news: Outcome) -> bool:
    paused = news.paused if isinstance(news, Paused) else run.paused and not isinstance(news, Returned)
    clock.hold(draft, paused - run.paused)
    run.paused = paused
    if isinstance(news, Asked) and news.total > run.wanted:
        run.wanted = news.total
        draft.ready[place.ref] = None
    if not isinstance(news, Returned):
        return False
    draft.head.children = tuple(child for child in draft.head.children if child != run.child)
    draft.ready.pop(place.ref, None)
    draft.head.steps -= run.granted
    run.granted = run.wanted = 0
    budget.spend(draft, news.usage)
    if news.acted:
        _note_act(draft, place, run)
    if news.error is None:
        return _succeed(draft, place, run, news.output)
    return _abandon(run) if _stopping(draft) and news.error.code == "CANCELLED" else fail(run, news.error)
