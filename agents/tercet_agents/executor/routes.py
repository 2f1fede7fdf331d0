"""The executor's routes."""

from typing import Any

from fastapi import Request, Response
from msgspec import field
from msgspec.structs import replace

from tercet.errors import error
from tercet.flow.decision import tool_queue
from tercet.flow.news import Spec, Submitted
from tercet.planning import locks_of
from tercet.plans import UNCONSTRAINED, Constraints, Plan
from tercet.program import program_from
from tercet.rights import Rights
from tercet.shapes import Shape
from tercet.tasks import Accepted
from tercet_agents.executor import catalog
from tercet_agents.executor.dry_run import Preview, preview
from tercet_agents.executor.lanes import Executor
from tercet_agents.rest.requests import flag, json_body
from tercet_agents.rest.responses import answer
from tercet_agents.rest.routes import Route
from tercet_agents.rest.services import Services
from tercet_agents.rest.submitting import Order, check_files, ended_task, parse_body, submit
from tercet_agents.rest.waiting import WAIT


class Execution(Shape, frozen=True):
    plan: Plan | None = None
    tool: str | None = None
    input: Any = field(default_factory=dict)
    constraints: Constraints = UNCONSTRAINED
    follows: str | None = None


def routes(executor: Executor) -> list[Route]:
    async def run_plan(services: Services, request: Request, rights: Rights) -> Response:
        """Run a plan, or one tool."""
        if not flag(request, "dry_run"):
            return await submit(services, request, rights, Execution, _prepare)
        body = parse_body(await json_body(request, services.settings.limits), Execution)
        task = (await _prepare(services, body, Spec("", rights, 0))).task
        assert task.plan
        return answer(
            await preview(program_from(task.plan), task.input, services.project.tools, executor, rights)
        )

    dry_run = {"dry_run": ("boolean", "Answer 200 with what would run, and run nothing.")}
    return [
        Route(
            "POST",
            "/agents/executor/run",
            run_plan,
            ("tasks:write",),
            Accepted,
            201,
            Execution,
            dry_run | WAIT,
            keyed=True,
            also={200: Preview},
            errors=("CIRCUIT_OPEN",),
        ),
        catalog.route(executor),
    ]


async def _prepare(services: Services, body: Execution, bare: Spec) -> Order:
    rights, planning, input = bare.rights, services.project.planning, body.input
    if body.plan is not None and body.tool is None:
        program, kind = planning.plan(body.plan, rights, body.constraints), "plan"
    elif body.tool is not None and body.plan is None:
        tool, program = planning.call(body.tool, rights, body.constraints)
        input, kind = tool.input.accept(input), f"tool:{tool.name}"
        await check_files(services, tool.input, input, rights)
        if tool.manifest.fallback is None:
            await services.breakers.check(tool_queue(tool.name), rights.owner, tool.digest)
    else:
        raise error(
            "INVALID_INPUT", "It isn't clear what to run", "plan", None, "Give either 'plan' or 'tool'."
        )
    if body.follows is not None:
        await ended_task(services, body.follows, rights, "follows")
    spec = replace(bare, constraints=body.constraints, follows=body.follows)
    return Order(Submitted(spec, input, program.text), kind, locks_of(rights, body.constraints))
