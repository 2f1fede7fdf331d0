"""What a round or a rerun takes over from earlier results, and what it must not repeat."""

from collections.abc import Iterator
from typing import Any

from tercet.errors import TercetError, error
from tercet.flow.draft import Draft, Place
from tercet.flow.history import History
from tercet.flow.records import Run
from tercet.values import encode, same

_FORCE = "Find out what it did; then rerun with force to run it again."


def has_past(draft: Draft) -> bool:
    return draft.head.round > 1 or draft.spec.reruns is not None


def _past(draft: Draft, place: Place) -> Iterator[tuple[History, Run]]:
    """The same step or item in earlier rounds, and then in the tasks that this one reruns."""
    task: History = draft
    rounds = place.round - 1
    tail = place.ref.partition(":")[2]
    while True:
        for round in range(rounds, 0, -1):
            yield task, task.run(f"{round}:{tail}")
        if task.spec.reruns is None:
            return
        task = draft.of(task.spec.reruns)
        rounds = task.head.planned


def earlier(draft: Draft, place: Place) -> tuple[History, Run] | None:
    """Its latest earlier run that got as far as its tool."""
    return next(((task, run) for task, run in _past(draft, place) if run.attempts or run.kept), None)


def take_over(draft: Draft, place: Place, run: Run, input: Any) -> bool:
    """Keep the earlier result if it still holds. Raises if the run may neither be kept nor repeated."""
    if not (found := earlier(draft, place)):
        return False
    task, old = found
    if old.status == "undone":
        return False
    unchanged = same(task.value(old.input), input) or _input_is_lost(place, old)
    succeeded = old.status == "succeeded"
    forced = draft.spec.force and task is not draft

    unheard = old.status == "queued" and task.head.aborted and not all(use.safe for use in place.uses)

    if (old.acted or unheard) and not forced and not (succeeded and unchanged):
        raise _refusal(place, succeeded)
    if succeeded and unchanged and ((old.acted and not forced) or _still_holds(draft, place, old, input)):
        run.kept, run.acted, run.digest, run.key = True, old.acted, old.digest, old.key
        run.output, run.files = (name and task.address(name) for name in (old.output, old.files))
        return True
    if unchanged and not old.acted and not place.node.until:
        run.key = old.key  # the service may have seen it, and must be able to tell
    return False


def _input_is_lost(place: Place, old: Run) -> bool:
    """Only its last repeat's input is stored, which says nothing of its first."""
    return old.repeat > 0 and place.node.feeds_on_last


def _still_holds(draft: Draft, place: Place, old: Run, input: Any) -> bool:
    use = next((use for use in place.uses if use.digest == old.digest), None)
    if use is None or draft.run(place.step_ref).dirty or _input_is_lost(place, old):
        return False
    return old.acted or not (use.fresh or use.tool == "subtask" or b"tercet://roots/" in encode(input))


def _refusal(place: Place, succeeded: bool) -> TercetError:
    id, field = place.node.id, place.node.field
    if succeeded:
        detail = f"Step '{id}' is unsafe and has already acted, with another input"
        return error(
            "INVALID_PLAN", detail, f"{field}.input", None, f"Mark its tool idempotent. Or: {_FORCE}"
        )
    return error("OUTCOME_UNKNOWN", f"Step '{id}' is unsafe and may have acted before", field, id, _FORCE)


def check_items(draft: Draft, place: Place, items: list[Any]) -> None:
    """Items are matched by position, so an unsafe step's list may only grow at its end."""
    for task, old in _past(draft, place):
        if old.items is None:
            continue
        before = task.value(old.items)
        if (
            old.acts
            and not (draft.spec.force and task is not draft)
            and not same(before, items[: len(before)])
        ):
            raise _refusal(place, succeeded=True)


def is_new(draft: Draft, place: Place, run: Run) -> bool:
    """Whether a run that has just ended differs from its earlier one."""
    if not (found := earlier(draft, place)):
        return True
    task, old = found
    return not all(
        same(task.value(getattr(old, part)), draft.value(getattr(run, part))) for part in ("input", "output")
    )
