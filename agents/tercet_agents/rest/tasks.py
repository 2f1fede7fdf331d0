"""`/tasks`, which every agent serves."""

import re
from functools import partial
from typing import get_args

from fastapi import Request, Response

from tercet import views
from tercet.errors import error, nearest
from tercet.flow.history import History
from tercet.flow.news import Cancel
from tercet.rights import Rights
from tercet.task_ids import checked_id
from tercet.tasks import ENDINGS, Accepted, Status, Step, StepDetail, Summary, Task, TaskPage
from tercet_agents.rest import access, approvals, reruns, waiting
from tercet_agents.rest.event_stream import EventStream
from tercet_agents.rest.requests import MAX_PAGE, PAGING, header, number
from tercet_agents.rest.responses import answer
from tercet_agents.rest.routes import Parameters, Route
from tercet_agents.rest.services import Services

MAX_SCANS = 10  # pages that one listing reads in search of a status


async def get_task(services: Services, request: Request, rights: Rights) -> Response:
    """A task, with its plan, steps, output and verdict."""
    task_id, wait = request.path_params["task_id"], waiting.seconds_asked(request)
    if wait:
        if not (
            rights.reaches(await services.tasks.owner(checked_id(task_id))) and rights.allows("tasks:read")
        ):
            await access.read(services, task_id, rights, views.summary, as_approver=True)
        await waiting.ending(services, request, task_id, wait)
    task = await access.read(services, task_id, rights, views.whole, as_approver=True)
    return answer(
        task, headers={"X-Error-Code": task.error.code} if task.status == "failed" and task.error else None
    )


async def list_tasks(services: Services, request: Request, rights: Rights) -> Response:
    """The caller's tasks, newest first.

    `tasks:admin` sees everyone's, and `tasks:approve` those that wait for approval. Go on until `next` is null.
    """
    status, cursor = request.query_params.get("status") or None, request.query_params.get("cursor") or None
    if status not in (None, *get_args(Status)):
        raise error(
            "INVALID_INPUT",
            "There is no such status",
            "status",
            status,
            nearest(str(status), get_args(Status)),
        )
    wanted: Status | None = status  # type: ignore[assignment]
    limit = int(number(request, "limit", 50, 1, MAX_PAGE))
    named = _named_owner(request, rights)
    owner = named or (None if rights.allows("tasks:admin") else rights.owner)
    others = not named and rights.allows("tasks:approve")

    found: list[Summary] = []
    for _ in range(MAX_SCANS):
        ids, cursor = await services.tasks.page(owner, wanted, others, cursor, limit - len(found))
        found += [
            task for task in await access.listed(services, ids, rights) if wanted in (None, task.status)
        ]
        if cursor is None or len(found) == limit:
            break
    return answer(TaskPage(found, cursor))


def _named_owner(request: Request, rights: Rights) -> str | None:
    name = request.query_params.get("owner")
    if name in ("me", rights.owner):
        return rights.owner
    if name:
        rights.require("tasks:admin", "owner")
    return name or None


async def cancel_task(services: Services, request: Request, rights: Rights) -> Response:
    """Cancel a task: its work stops, and what it finished is undone.

    Cancelling again is harmless. A task that has succeeded or failed gives 409.
    """
    task = await access.visible(services, request.path_params["task_id"], rights)
    if task.status in ENDINGS - {"cancelled"}:
        detail = f"The task has already {task.status}"
        raise error("RESOURCE_CONFLICT", detail, "task_id", task.task_id, "There is nothing left to stop.")
    await services.tasks.signal(task.task_id, Cancel(rights.owner))
    return answer(task, 202)


async def task_events(services: Services, request: Request, rights: Rights) -> Response:
    """A task's events from its start, or from after `Last-Event-ID`. The stream closes after the ending."""
    task = await access.visible(services, request.path_params["task_id"], rights)
    after = header(request, b"last-event-id") or None
    if after and not re.fullmatch(r"[0-9]{1,18}-[0-9]{1,18}", after):
        advice = "Send the id of the last event that you got."
        raise error("MALFORMED_REQUEST", "That is not an event's id", "Last-Event-ID", after, advice)
    return EventStream(services, task.task_id, after)


async def get_round(services: Services, request: Request, rights: Rights) -> Response:
    """A task with the plan, steps, output, verdict and error of one of its rounds."""
    view = partial(views.of_round, name=request.path_params["round"])
    return answer(await access.read(services, request.path_params["task_id"], rights, view))


async def get_step(services: Services, request: Request, rights: Rights) -> Response:
    """A step with its input and its log; of a `for_each`, a page of its items."""
    start = int(number(request, "cursor", 0, 0, 2**53))
    limit = int(number(request, "limit", 100, 1, MAX_PAGE))
    task_id, round = request.path_params["task_id"], request.query_params.get("round")
    if round is not None:  # an approver is shown only the round that waits for approval
        rights.require("tasks:read", "round")

    def view(task: History) -> StepDetail:
        return views.detail(task, views.step_place(task, request.path_params["step"], round), start, limit)

    return answer(await access.read(services, task_id, rights, view, as_approver=not round))


_READ = ("tasks:read", "tasks:approve")
_TASK, _STEP = "/tasks/{task_id}", "/tasks/{task_id}/steps/{step}"
_STEP_QUERY: Parameters = {
    "round": ({"type": "integer", "minimum": 1}, "In this round, not the latest."),
    **PAGING,
}
_RESUME = {"Last-Event-ID": ("string", "Start after this event.")}
_CONFLICT = ("RESOURCE_CONFLICT",)
_FILTERS: Parameters = {
    "status": ({"type": "string", "enum": list(get_args(Status))}, "Only these."),
    "owner": ("string", "Only this owner's: `me`, or with `tasks:admin` anyone."),
    **PAGING,
}
ROUTES = [
    Route("GET", _TASK, get_task, _READ, Task, query=waiting.WAIT, gives=("X-Error-Code",)),
    Route("GET", "/tasks", list_tasks, _READ, TaskPage, query=_FILTERS),
    Route("DELETE", _TASK, cancel_task, ("tasks:cancel",), Summary, 202, errors=_CONFLICT),
    Route("GET", f"{_TASK}/events", task_events, ("tasks:read",), "text/event-stream", headers=_RESUME),
    Route("GET", f"{_TASK}/rounds/{{round}}", get_round, ("tasks:read",), Task),
    Route("GET", _STEP, get_step, _READ, StepDetail, query=_STEP_QUERY),
    Route(
        "POST",
        f"{_STEP}/approval",
        approvals.approve_step,
        ("tasks:approve",),
        Step,
        body=approvals.Ruling,
        errors=_CONFLICT,
    ),
    Route(
        "POST",
        f"{_TASK}/rerun",
        reruns.rerun_task,
        ("tasks:write",),
        Accepted,
        201,
        reruns.Rerun,
        query=waiting.WAIT,
        keyed=True,
        errors=("NO_PLAN",),
    ),
]
