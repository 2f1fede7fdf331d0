"""`advance`: every decision about a task."""

from collections.abc import Sequence

from tercet.errors import FieldError, Problem
from tercet.flow import attempts, budget, clock, endings, reuse, rounds, steps, undo
from tercet.flow.decision import PLANNER, Decision
from tercet.flow.draft import BATCH, Draft, Place, place_of
from tercet.flow.news import Abort, Answered, Attempt, Cancel, Granted, Halted, News, Outcome, Submitted
from tercet.flow.records import Head, Known, Missing, each, empty_state
from tercet.settings import Limits
from tercet.tasks import Status


def open_task(news: Submitted, now: float, limits: Limits) -> Decision:
    """A task's first decision. It reads nothing, so a plan that looks at other tasks starts in the second."""
    spec = news.spec
    draft = Draft(empty_state(), Known(), spec, Head("accepted", "planning", now), now, limits)
    draft.put("spec", spec)
    draft.put("input", news.input)
    draft.emit("task", {"status": "accepted", "round": 1})
    if spec.parent is None:
        draft.decision.audit.append(
            (spec.rights.owner, "reran" if spec.reruns else "submitted", spec.playbook or "")
        )
    if news.plan is None:
        clock.arm(draft)
        rounds.hand_to(draft, PLANNER)
    else:
        if spec.playbook:  # the planner got it from the caller, and has already planned it
            draft.head.playbook = spec.playbook
            draft.decision.received = PLANNER, {"goal": spec.goal, "playbook": spec.playbook}
            draft.emit("task", {"status": "planning", "round": 1})
        rounds.begin(draft, news.plan)
        if spec.reruns or spec.follows:
            draft.room = 0
    return _settle(draft)


def advance(state: Known, news: Sequence[News], values: Known, now: float, limits: Limits) -> Decision | None:
    """What the news changes; None for a task that has ended or is gone.

    It does no I/O and changes nothing that it is given. If it raises Missing, load those records and call again.
    """
    head, spec = state["head"], values["spec"]
    if head is None or head.phase == "ended":
        return None
    draft = Draft(state, values, spec, head, now, limits)
    try:
        for item in news:
            if draft.head.phase != "ended":
                _take(draft, item)
        return _settle(draft)
    except Missing as miss:
        raise Missing(miss.names + _likely_missing(draft, news)) from None


def _take(draft: Draft, news: News) -> None:
    head = draft.head
    if isinstance(news, Outcome):
        if news.job == head.job:
            rounds.on_outcome(draft, news)
        elif news.job[0].isdigit():
            _take_outcome(draft, news)
        elif isinstance(news, Attempt) and news.usage:  # a planner's or a judge's, which a halt cut short
            budget.spend(draft, news.usage)
        elif news.job == clock.DEADLINE and clock.is_up(draft):
            seconds = clock.timeout(draft)
            cure = FieldError("constraints.timeout", seconds, "Raise it, or give the task less to do.")
            endings.halt(
                draft, Problem.of("AGENT_TIMEOUT", f"The task ran for more than {seconds:g} s", cure)
            )
    elif isinstance(news, Cancel):
        if news.by and not head.cancelled:
            draft.decision.audit.append((news.by, "cancelled", ""))
        problem = Problem.of("CANCELLED", f"Cancelled by {news.by or 'its parent task'}")
        if head.phase == "halting" and head.error and rounds.may_replan(draft, head.error):
            head.error = problem  # it would have gone on
        endings.halt(draft, problem)
        head.cancelled |= head.error is problem
    elif isinstance(news, Answered):
        steps.on_answered(draft, news)
    elif isinstance(news, Halted):
        head.halted |= head.phase == "halting"
    elif isinstance(news, Granted):
        budget.on_granted(draft, news)
    elif isinstance(news, Abort):
        head.aborted = True
        endings.halt(draft, news.problem)
        endings.end(draft, news.problem)


def _take_outcome(draft: Draft, news: Outcome) -> None:
    ref, _, turn = news.job.partition("#")
    if not attempts.awaits(draft.run(ref), turn):
        return
    place = place_of(draft, ref)
    if not place.undo and (draft.head.phase == "undoing" or place.round != draft.head.round):
        return
    run = draft.edit(ref)
    if not attempts.on_outcome(draft, place, run, news):
        return
    if place.undo:
        undo.on_ended(draft, place, run)
    else:
        draft.head.active -= 1
        steps.on_ended(draft, place, run)


def _settle(draft: Draft) -> Decision:
    """Go on as far as possible without more news."""
    head = draft.head
    while head.phase == "steps":
        round = head.round
        steps.start_ready(draft)
        if head.stored > draft.limits.task_data:
            cure = FieldError(
                "limits.task_data", draft.limits.task_data, "Pass large data between steps as files."
            )
            endings.halt(
                draft, Problem.of("LIMIT_EXCEEDED", "The task's inputs and outputs are too large", cure)
            )
        elif head.phase == "steps" and not head.left:
            rounds.finish(draft)
        if head.round == round:
            break
    if head.phase == "halting" and head.halted and not head.children:
        head.phase = "undoing"
        if head.error and rounds.may_replan(draft, head.error):
            rounds.next_round(draft, head.error)
    if head.phase == "undoing":
        undo.next_one(draft)

    head.ready = tuple(draft.ready)
    before = draft.decision.before
    status = head.status = _status(head)
    if status != (before.status if before else "accepted"):
        data = {"status": status, "round": head.round}
        draft.emit("task", data | {"error": head.error} if head.error else data)
    return draft.decision


def _status(head: Head) -> Status:
    if head.phase == "steps":
        busy_children = len(head.children) - (head.holds - head.approvals)
        idle = (head.active or head.approvals) and not (head.jobs or busy_children)
        return "waiting" if idle else "running"
    if head.phase == "planning" and head.planned:
        return "planning"
    if head.phase == "judging":
        return "evaluating"
    if head.phase == "undoing":
        return "undoing"
    return head.status


def _likely_missing(draft: Draft, news: Sequence[News]) -> list[str]:
    """What the next try would go on to miss, so that a cold start takes a few loads, not one a record."""

    def touch(ref: str) -> None:
        each(draft.run, (ref, ":".join(ref.split(":")[:2])))
        place = place_of(draft, ref)
        run, node = draft.run(ref), place.node
        each(
            draft.run,
            (f"{place.round}:{id}" for id in (*node.needs, *(after.id for after in node.dependants))),
        )
        each(draft.value, (run.input, run.output, run.log))
        if reuse.has_past(draft) and not place.undo:
            ahead = range(max(0, run.next - 1), min(run.total, run.next + BATCH))
            each(lambda place: _touch_earlier(draft, place), [place, *map(place.at, ahead)])
        if run.status == "pending":
            each(lambda id: draft.value(draft.run(f"{place.round}:{id}").output), node.needs)

    refs = [
        item.job.partition("#")[0] for item in news if isinstance(item, Outcome) and item.job[0].isdigit()
    ]
    refs += [*draft.ready][:BATCH]
    refs += [name[4:] for name, run in draft.decision.runs.items() if run.items is not None]
    try:
        each(touch, refs)
    except Missing as miss:
        return miss.names
    return []


def _touch_earlier(draft: Draft, place: Place) -> None:
    found = reuse.earlier(draft, place)
    if found:
        task, old = found
        each(task.value, (old.input, old.output))
