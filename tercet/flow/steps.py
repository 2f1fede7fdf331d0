"""Which steps and items start, and what follows when one ends."""

from typing import Any

from msgspec.structs import replace

from tercet.errors import Problem, TercetError, error
from tercet.flow import attempts, budget, clock, endings, items, reuse, undo
from tercet.flow.draft import Draft, Place, place_of
from tercet.flow.news import Answered, Resume
from tercet.flow.records import Run
from tercet.program import Node

MAX_ACTIVE, MAX_CHILDREN = 2000, 256  # a task; they bound what a halt has to do


def start_ready(draft: Draft) -> None:
    """Start what is ready, as far as one decision and the task's limits allow."""
    held: list[str] = []
    while draft.ready and draft.room > 0:
        ref = next(iter(draft.ready))
        del draft.ready[ref]
        if not _start(draft, place_of(draft, ref)):
            held.append(ref)
    if draft.head.phase != "steps":
        return
    if draft.ready:
        draft.decision.messages.append((draft.spec.task_id, Resume()))
    draft.ready.update(dict.fromkeys(held))


def _start(draft: Draft, place: Place) -> bool:
    """False if it has to wait for room or for budget."""
    run = draft.run(place.ref)
    if run.items is not None:
        return _start_items(draft, place)
    if run.reason == "subtask":
        if not budget.must_wait(draft, run.wanted - run.granted):
            budget.grant(draft, run := draft.edit(place.ref))
            if run.wanted > run.granted:
                draft.ready[place.ref] = None
        return run.wanted <= run.granted or place.ref in draft.ready
    if not _has_room(draft, place, repeating=run.repeat > 0) or budget.must_wait(draft, 1 + len(draft.ready)):
        return False
    _try(draft, place, draft.edit(place.ref))
    return True


def _has_room(draft: Draft, place: Place, repeating: bool = False) -> bool:
    if place.node.step.tool == "subtask" and len(draft.head.children) >= MAX_CHILDREN:
        return False
    return repeating or draft.head.active < MAX_ACTIVE


def _start_items(draft: Draft, place: Place) -> bool:
    step = draft.edit(place.ref)
    while draft.head.phase == "steps" and (window := items.window(place, step)):
        if draft.room <= 0:
            draft.ready[place.ref] = None
            break
        if not _has_room(draft, place) or budget.must_wait(draft, window):
            return False
        item = place.at(step.next)
        step.next += 1
        run = draft.decision.runs[f"run:{item.ref}"] = Run()
        _try(draft, item, run)
    return True


def _try(draft: Draft, place: Place, run: Run) -> None:
    draft.room -= 1 + 15 * (place.node.heavy if place.item is None else place.node.heavy_items)
    draft.head.active -= run.repeat > 0
    try:
        if place.node.items and place.item is None:
            _open(draft, place, run)
        else:
            _begin(draft, place, run)
    except TercetError as cause:
        attempts.fail(run, cause.problem)
        # An expression that is too costly for one item would be so for each.
        on_ended(draft, place, run, fatal=cause.code in ("LIMIT_EXCEEDED", "BUDGET_EXCEEDED"))


def _begin(draft: Draft, place: Place, run: Run) -> None:
    if run.repeat:
        if not place.node.step.approval:
            input = place.node.input.render(attempts.scope_of(draft, place, last=run.output))
            draft.drop(run.input)
            run.input = draft.put(f"in:{place.ref}:{run.repeat}", input)
    elif run.input is None:
        wanted, input = (False, None) if run.blocked else items.resolve(draft, place)
        if not wanted:
            run.status = "skipped"
            return on_ended(draft, place, run)
        run.input = draft.put(f"in:{place.ref}:0", input)
        if reuse.has_past(draft) and reuse.take_over(draft, place, run, input):
            run.status = "succeeded"
            return on_ended(draft, place, run)
        if place.node.step.approval and place.item is None:
            return _ask(draft, place, run)
    attempts.launch(draft, place, run)
    draft.head.active += 1
    return None


def _open(draft: Draft, place: Place, run: Run) -> None:
    """Begin a for_each: fix its list, and ask for its one approval."""
    if run.blocked:
        run.status = "skipped"
        return on_ended(draft, place, run)
    items.fix_list(draft, place, run)
    run.started_at = draft.now
    if place.node.step.approval and items.fix_inputs(draft, place, run):
        return _ask(draft, place, run)
    return _run_items(draft, place, run)


def _run_items(draft: Draft, place: Place, run: Run) -> None:
    run.status, run.reason = "running", None
    draft.emit("step", {"step": place.node.id, "status": "running"})
    if run.total:
        draft.ready[place.ref] = None
    else:
        items.gather(draft, place, run)
        on_ended(draft, place, run)


def _ask(draft: Draft, place: Place, run: Run) -> None:
    attempts.wait(draft, place, run, "approval")
    draft.head.approvals += 1
    clock.hold(draft, 1)


def on_answered(draft: Draft, news: Answered) -> None:
    run = draft.run(news.run)
    if draft.head.phase != "steps" or run.reason != "approval" or run.answer:
        return
    place, run, answer = place_of(draft, news.run), draft.edit(news.run), news.answer
    run.answer, run.reason = answer, None
    draft.decision.audit.append((answer.by, "approved" if answer.approved else "denied", place.node.id))
    draft.head.approvals -= 1
    clock.hold(draft, -1)
    if not answer.approved:
        detail = f"{answer.by} denied it" + (f": {answer.comment}" if answer.comment else "")
        attempts.fail(run, error("APPROVAL_DENIED", detail).problem)
        run.blocked = True
        on_ended(draft, place, run)
    elif run.items is not None:
        _run_items(draft, place, run)
    else:
        run.status = "pending"
        draft.ready[place.ref] = None


def on_ended(draft: Draft, place: Place, run: Run, fatal: bool = False) -> None:
    """A step or an item has reached its last status."""
    node, head = place.node, draft.head
    run.ended_at, run.reason, run.since, run.until = draft.now, None, None, None
    if run.items is None and run.attempts:
        if run.status == "succeeded" and node.undo:
            undo.remember(draft, place)
        head.unsure |= run.acted and run.status != "succeeded"
        head.changed = head.changed or head.round == 1 or reuse.is_new(draft, place, run)
    fatal = run.status == "failed" and (fatal or not node.step.optional)
    if place.item is None:
        _on_step_ended(draft, place, run, fatal)
    else:
        _on_item_ended(draft, place, run, fatal)


def _on_item_ended(draft: Draft, place: Place, run: Run, fatal: bool) -> None:
    step, going_on = draft.edit(place.step_ref), draft.head.phase == "steps"
    items.count(draft, place, run, step)
    if fatal and step.status == "running":
        attempts.fail(step, _within(f"Item {place.item}", run.error))
        on_ended(draft, place.step, step, fatal)
    elif going_on and step.done == step.total:
        items.gather(draft, place.step, step)
        on_ended(draft, place.step, step)
    elif going_on and step.next < step.total:
        draft.ready[place.step_ref] = None


def _on_step_ended(draft: Draft, place: Place, run: Run, fatal: bool) -> None:
    data: dict[str, Any] = {"step": place.node.id, "status": run.status}
    draft.emit("step", data | {"error": run.error} if run.error and run.status != "succeeded" else data)
    draft.head.left -= 1
    if fatal:
        endings.halt(draft, _within(f"Step '{place.node.id}'", run.error), "gently")
    elif draft.head.phase == "steps":
        for dependant in place.node.dependants:
            _release(draft, place, run, dependant)


def _release(draft: Draft, place: Place, ended: Run, dependant: Node) -> None:
    ref = f"{place.round}:{dependant.id}"
    run = draft.edit(ref)
    run.met += 1
    run.dirty |= reuse.has_past(draft) and (ended.dirty or ended.attempts > 0)
    run.blocked |= ended.blocked
    if run.met == len(dependant.needs):
        draft.ready[ref] = None


def _within(where: str, problem: Problem | None) -> Problem:
    assert problem
    return replace(problem, detail=f"{where}: {problem.detail}")
