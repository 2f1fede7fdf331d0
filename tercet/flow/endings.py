"""How a task stops: halting what runs, and the one ending."""

from tercet.errors import Problem
from tercet.flow import clock
from tercet.flow.decision import Halt
from tercet.flow.draft import Draft
from tercet.flow.news import Cancel, Returned


def halt(draft: Draft, problem: Problem, how: Halt = "all") -> None:
    """Stop the task's work. The first cause stands; a later one can only make the stop harder."""
    head, decision = draft.head, draft.decision
    head.stopped |= how == "all"
    if head.phase == "halting" and how == "all" and not head.halted:
        decision.halt = how
    if head.phase in ("halting", "undoing"):
        return
    head.round = head.planned or 1  # a further round that has no plan yet doesn't count
    head.phase, head.error, head.job, head.deadline = "halting", problem, "", None
    unborn = {child.spec.task_id for child in decision.children}
    head.children = tuple(child for child in head.children if child not in unborn)
    decision.messages += [(child, Cancel(None)) for child in head.children]
    head.jobs -= len(decision.jobs)
    decision.jobs.clear()
    decision.timers.clear()
    decision.parked.clear()
    decision.children.clear()
    draft.ready.clear()
    clock.hold(draft, -head.approvals)
    head.approvals = 0
    head.halted = head.jobs == 0
    decision.halt = how


def end(draft: Draft, problem: Problem | None) -> None:
    head = draft.head
    head.phase, head.error, head.job, head.deadline = "ended", problem, "", None
    head.status = "cancelled" if head.cancelled else "failed" if problem else "succeeded"
    draft.decision.timers.clear()
    draft.decision.parked.clear()
    draft.decision.halt = None  # an ending drops all that is left
    if parent := draft.spec.parent:
        output = None if problem else draft.value(head.output)
        draft.decision.messages.append(
            (parent.task_id, Returned(parent.job, output, problem, head.usage, head.acts > 0))
        )
