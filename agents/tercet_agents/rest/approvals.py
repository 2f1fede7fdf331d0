"""Approving or denying a step."""

import asyncio
import contextlib
from typing import Annotated

from fastapi import Request, Response
from msgspec import Meta
from msgspec.structs import replace

from tercet import views
from tercet.engine import no_such_task
from tercet.errors import error
from tercet.flow.draft import Place
from tercet.flow.history import History
from tercet.flow.news import Answered
from tercet.rights import Rights
from tercet.shapes import Shape, parse
from tercet.task_ids import checked_id
from tercet.tasks import Answer, Step
from tercet.tools.manifest import Approval
from tercet_agents.rest.requests import json_body
from tercet_agents.rest.responses import answer
from tercet_agents.rest.services import Services

PATIENCE = 10  # seconds to wait for the answer to be recorded


class Ruling(Shape, frozen=True):
    approved: bool
    comment: Annotated[str, Meta(max_length=2000)] = ""


async def approve_step(services: Services, request: Request, rights: Rights) -> Response:
    """Approve or deny a step that waits for it.

    The first answer stands. Giving the same one again is harmless; a different one gets 409.
    """
    ruling = parse(await json_body(request, services.settings.limits), Ruling, "INVALID_INPUT")
    task_id, id = request.path_params["task_id"], request.path_params["step"]

    def look(task: History) -> tuple[Place, Step, str]:
        owner = task.spec.rights.owner
        answered = task.run(f"{task.head.planned}:{id}").answer if id.isidentifier() else None
        if not (rights.reaches(owner) or task.head.approvals or (answered and answered.by == rights.owner)):
            raise no_such_task(task_id)
        place = views.step_place(task, id)
        return place, views.step(task, place), owner

    place, step, owner = await services.tasks.read(checked_id(task_id), look)
    if _asks(step):
        approval = place.node.step.approval
        if isinstance(approval, Approval) and approval.by == "others" and owner == rights.owner:
            detail = "This step needs approval by someone other than the task's owner"
            raise error(
                "FORBIDDEN", detail, "Authorization", owner, "Ask another person who has tasks:approve."
            )
        await services.tasks.signal(
            task_id, Answered(place.ref, Answer(ruling.approved, rights.owner, ruling.comment))
        )
        step = await _recorded(services, task_id, place)
    if step.approval is None or step.approval.approved != ruling.approved:
        was = f"{step.approval.by} has already answered" if step.approval else f"it is {step.status}"
        advice = "A step that waits for approval has waiting_on.reason 'approval'."
        raise error("RESOURCE_CONFLICT", f"The step doesn't wait for approval: {was}", "step", id, advice)
    return answer(step if rights.reaches(owner) else replace(step, output=None, files={}, error=None))


def _asks(step: Step) -> bool:
    return step.waiting_on is not None and step.waiting_on.reason == "approval"


async def _recorded(services: Services, task_id: str, place: Place) -> Step:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(PATIENCE):
            pause = 0.002
            while _asks(step := await services.tasks.read(task_id, lambda task: views.step(task, place))):
                await asyncio.sleep(pause := min(2 * pause, 0.25))
            return step
    raise error(
        "AGENT_UNAVAILABLE", "The answer is on its way, and not yet recorded; send it again to be sure"
    )
