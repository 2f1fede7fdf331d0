"""The bookkeeping of a `for_each`: its list, its window, its counts and its gathered result."""

from typing import Any

from tercet.errors import error
from tercet.flow import attempts, reuse
from tercet.flow.draft import Draft, Place
from tercet.flow.records import Run, each
from tercet.values import plain

PROGRESS_EVENTS = 100  # at most, for one step


def fix_list(draft: Draft, place: Place, step: Run) -> None:
    assert place.node.items
    items, field = place.node.items.render(attempts.scope_of(draft, place)), f"{place.node.field}.for_each"
    if not isinstance(items, list):
        raise error(
            "INVALID_PLAN", "for_each didn't get a list", field, items, "Make its expression give a list."
        )
    if len(items) > draft.limits.items:
        detail = f"for_each got {len(items):,} items, and the limit is {draft.limits.items:,}"
        raise error("LIMIT_EXCEEDED", detail, field, len(items), "Give each item a batch of work.")
    if reuse.has_past(draft):
        reuse.check_items(draft, place, items)
    step.items, step.total = draft.put(f"items:{place.ref}", items), len(items)


def resolve(draft: Draft, place: Place) -> tuple[bool, Any]:
    """Whether a step or an item is to run, and its input."""
    node = place.node
    if node.step.approval and place.item is not None and (shown := draft.run(place.step_ref).input):
        entry = draft.value(shown)[place.item]
        return entry is not None, entry and entry["input"]
    scope = attempts.scope_of(draft, place)
    if node.when and not node.when.holds(scope):
        return False, None
    return True, node.input.render(scope)


def fix_inputs(draft: Draft, place: Place, step: Run) -> bool:
    """Work out every item's input now, since one approval binds them all. False if none would run."""
    items = [place.at(index) for index in range(step.total)]
    resolved = [resolve(draft, item) for item in items]
    step.input = draft.put(
        f"in:{place.ref}:0", [{"input": input} if wanted else None for wanted, input in resolved]
    )
    due = [(item, input) for item, (wanted, input) in zip(items, resolved, strict=True) if wanted]
    if reuse.has_past(draft):
        return not all(each(lambda pair: reuse.take_over(draft, pair[0], Run(), pair[1]), due))
    return bool(due)


def window(place: Place, step: Run) -> int:
    """How many more items may start now."""
    if step.status != "running":
        return 0
    return min(place.node.step.parallel - (step.next - step.done), step.total - step.next)


def count(draft: Draft, place: Place, item: Run, step: Run) -> None:
    step.done += 1
    if step.reason == "breaker":
        step.reason = step.since = step.error = None
    step.failed += item.status == "failed"
    step.attempts += item.attempts
    step.acts += item.acted
    step.undoable += place.node.undo is not None and item.status == "succeeded" and not item.kept
    if step.done * PROGRESS_EVENTS // step.total != (step.done - 1) * PROGRESS_EVENTS // step.total:
        events = draft.decision.events
        if events and events[-1][0] == "items" and events[-1][1]["step"] == place.node.id:
            events.pop()
        draft.emit(
            "items", {"step": place.node.id, "total": step.total, "done": step.done, "failed": step.failed}
        )


def gather(draft: Draft, place: Place, step: Run) -> None:
    """Put the items' results together, in order. One that was skipped or failed gives null."""
    runs: list[Run] = each(draft.run, (f"{place.ref}:{index}" for index in range(step.total)))
    outputs = each(draft.value, (run.output if run.status == "succeeded" else None for run in runs))
    step.output = draft.put(f"out:{place.ref}:0", outputs)
    if any(run.files for run in runs):
        files = [found or {} for found in each(draft.value, (run.files for run in runs))]
        names = dict.fromkeys(name for found in files for name in found)
        step.files = draft.put(
            f"files:{place.ref}:0", {name: [found.get(name) for found in files] for name in names}
        )
    if step.failed:
        step.errors = draft.put(f"errors:{place.ref}", [plain(run.error) for run in runs])
        step.error = next(run.error for run in runs if run.error)
    step.status = "succeeded"
    step.kept = not step.attempts and any(run.kept for run in runs)
