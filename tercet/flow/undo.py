"""Undoes what finished, one run at a time, latest first."""

from msgspec.structs import replace

from tercet.errors import FieldError, TercetError
from tercet.flow import attempts, endings
from tercet.flow.draft import Draft, Place, place_of
from tercet.flow.news import Resume
from tercet.flow.records import Run

MAX_REPORTED = 20


def remember(draft: Draft, place: Place) -> None:
    draft.head.finished += 1
    draft.put(f"finished:{draft.head.finished}", place.ref)


def next_one(draft: Draft) -> None:
    head = draft.head
    while head.finished:
        done = place_of(draft, draft.value(f"finished:{head.finished}"))
        place = replace(done, ref=f"{done.ref}:undo", undo=True)
        if draft.run(place.ref).status != "pending":
            return
        if draft.room <= 0:
            draft.decision.messages.append((draft.spec.task_id, Resume()))
            return
        draft.room -= 1
        run = draft.edit(place.ref)
        assert place.node.undo
        try:
            input = place.node.undo.render(attempts.scope_of(draft, place, draft.run(done.ref).output))
            run.input = draft.put(f"in:{place.ref}:0", input)
            attempts.launch(draft, place, run)
        except TercetError as cause:
            attempts.fail(run, cause.problem)
            on_ended(draft, place, run)
        else:
            _announce(draft, place, "undoing")
            return
    endings.end(draft, head.error)


def on_ended(draft: Draft, place: Place, run: Run) -> None:
    head = draft.head
    head.finished -= 1
    run.ended_at = draft.now
    done = draft.edit(place.ref.removesuffix(":undo"))
    assert head.error
    if run.error is None:
        done.status = "undone"
        head.acts -= done.acted
        if place.item is not None:
            step = draft.edit(place.step_ref)
            step.undoable -= 1
            step.acts -= done.acted
            if not step.undoable and step.status == "succeeded":
                step.status = "undone"
                _announce(draft, place.step, "undone")
    elif len(head.error.errors) < MAX_REPORTED:
        where = place.node.id if place.item is None else f"{place.node.id}[{place.item}]"
        advice = f"Its undo failed, so undo it yourself: {run.error.detail}"
        errors = [*head.error.errors, FieldError(f"{place.node.field}.undo", where, advice)]
        head.error = replace(head.error, errors=errors)
    _announce(draft, place, done.status, run)


def _announce(draft: Draft, place: Place, status: str, run: Run | None = None) -> None:
    if place.item is None:
        data = {"step": place.node.id, "status": status}
        draft.emit("step", data | {"error": run.error} if run and run.error else data)
