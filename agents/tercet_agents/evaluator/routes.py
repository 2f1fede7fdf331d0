"""The evaluator's routes."""

from fastapi import Request, Response
from msgspec.structs import replace

from tercet.admit import admit_checks
from tercet.errors import error
from tercet.flow.history import History
from tercet.flow.news import Spec, Submitted
from tercet.plans import Check
from tercet.program import Admitted
from tercet.rights import Rights
from tercet.shapes import Shape
from tercet.tasks import Accepted
from tercet_agents.rest.routes import Route
from tercet_agents.rest.services import Services
from tercet_agents.rest.submitting import Order, ended_task, submit
from tercet_agents.rest.waiting import WAIT


class Evaluation(Shape, frozen=True):
    task_id: str
    checks: list[Check] = []


async def run_checks(services: Services, request: Request, rights: Rights) -> Response:
    """Make a new task that judges an ended one, by its own checks if none are given."""
    return await submit(services, request, rights, Evaluation, _prepare)


async def _prepare(services: Services, body: Evaluation, bare: Spec) -> Order:
    await ended_task(services, body.task_id, bare.rights, "task_id")
    plan = await services.tasks.read(body.task_id, _last_plan)
    if not (checks := body.checks or plan.checks):
        advice = 'Give some, as in [{"name": "found", "that": "size(output) > 0"}].'
        raise error("INVALID_INPUT", "That task has no checks of its own", "checks", [], advice)
    program = admit_checks(checks, [step.id for step in plan.steps])
    return Order(
        Submitted(replace(bare, judges=body.task_id), {"task_id": body.task_id}, program.text), "evaluation"
    )


def _last_plan(task: History) -> Admitted:
    return task.program(task.head.planned).plan if task.head.planned else Admitted()


ROUTES = [
    Route(
        "POST",
        "/agents/evaluator/run",
        run_checks,
        ("tasks:write",),
        Accepted,
        201,
        Evaluation,
        WAIT,
        keyed=True,
    )
]
