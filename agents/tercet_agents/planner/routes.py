"""The planner's routes."""

from typing import Any

from fastapi import Request, Response
from msgspec import Struct
from msgspec.structs import replace

from tercet import plans
from tercet.admit import admit_checks
from tercet.flow.news import Spec, Submitted
from tercet.planning import locks_of
from tercet.playbooks import Unmatched
from tercet.rights import Rights
from tercet.tasks import Accepted, PlaybookEntry, PlaybookList, Usage
from tercet_agents.rest.requests import flag, json_body
from tercet_agents.rest.responses import answer
from tercet_agents.rest.routes import Route
from tercet_agents.rest.services import Services
from tercet_agents.rest.submitting import Order, check_files, ended_task, parse_body, submit
from tercet_agents.rest.waiting import WAIT


class Draft(Struct):
    """A dry run: the plan, and its `steps` as the executor's dry run shows them."""

    plan: plans.Plan
    playbook: str | None
    steps: list[dict[str, Any]]
    checks: list[plans.Check]
    usage: Usage


async def run_goal(services: Services, request: Request, rights: Rights) -> Response:
    """Plan a goal or a playbook, run it, and judge the result."""
    if not flag(request, "dry_run"):
        return await submit(services, request, rights, plans.Request, _prepare)
    from tercet_agents.planner.dry_run import draft  # it loads all that a model needs

    body = parse_body(await json_body(request, services.settings.limits), plans.Request)
    task = (await _prepare(services, body, Spec("", rights, 0))).task
    return answer(await draft(services, task))


async def _prepare(services: Services, body: plans.Request, bare: Spec) -> Order:
    """A playbook is planned here and now, while the caller can still be told what is wrong."""
    rights = bare.rights
    if body.follows is not None:
        await ended_task(services, body.follows, rights, "follows")
    try:
        book, input, program, locks = services.project.planning.playbook(
            body.goal, body.playbook, body.input, rights, body.constraints
        )
    except Unmatched:
        if not services.model:
            raise
        admit_checks(body.constraints.checks, None)
        spec = replace(bare, goal=body.goal, constraints=body.constraints, follows=body.follows)
        return Order(Submitted(spec, body.input), "goal", locks_of(rights, body.constraints))
    await check_files(services, book.input, input, rights)
    spec = Spec(bare.task_id, rights, bare.created_at, body.goal, book.name, body.constraints, body.follows)
    return Order(Submitted(spec, input, program.text), f"playbook:{book.name}", locks)


async def list_playbooks(services: Services, request: Request, rights: Rights) -> Response:
    """The playbooks, with their goal templates and input schemas."""
    entries = [
        PlaybookEntry(
            name=book.name,
            description=book.playbook.description,
            goals=book.playbook.goals,
            input_schema=book.input.document,
            tools=sorted({step.tool for step in book.playbook.steps}),
        )
        for book in services.project.shelf.books.values()
    ]
    return answer(PlaybookList(entries))


ROUTES = [
    Route(
        "POST",
        "/agents/planner/run",
        run_goal,
        ("tasks:write",),
        Accepted,
        201,
        plans.Request,
        {"dry_run": ("boolean", "Answer 200 with the plan, and run nothing."), **WAIT},
        keyed=True,
        also={200: Draft},
        errors=("NO_PLAN", "CIRCUIT_OPEN"),
    ),
    Route("GET", "/agents/planner/playbooks", list_playbooks, (), PlaybookList),
]
