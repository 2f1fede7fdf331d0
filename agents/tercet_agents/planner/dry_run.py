"""The plan for a request, with no task."""

from typing import Any

from msgspec.structs import asdict, replace

from tercet.errors import TercetError
from tercet.flow.news import Submitted
from tercet.models import Tab
from tercet.program import Program, program_from
from tercet_agents.planner.asking import model_plan
from tercet_agents.planner.past import Past, following
from tercet_agents.rest.services import Services


async def draft(services: Services, task: Submitted) -> dict[str, Any]:
    """The executor's dry run, and the plan itself."""
    assert services.preview
    spec = task.spec
    tab = Tab([("", spec.constraints.max_tokens or services.settings.limits.tokens)], None, spec.rights.owner)
    program = program_from(task.plan) if task.plan else await _by_model(services, task, tab)
    more: dict[str, Any] = {
        "plan": program.written(spec.constraints),
        "playbook": spec.playbook,
        "usage": tab.usage,
    }
    more["checks"] = [  # named as the verdict will name them
        replace(check, name=name)
        for check, (name, _) in zip(program.plan.checks, program.checks, strict=True)
    ]
    return asdict(await services.preview(program, task.input, spec.rights)) | more


async def _by_model(services: Services, task: Submitted, tab: Tab) -> Program:
    past = await services.tasks.read(task.spec.follows, following) if task.spec.follows else Past()
    try:
        return (await model_plan(services, task.spec, task.input, past, tab))[0]
    except TercetError as cause:  # some of a task's codes have no status
        if cause.code == "BUDGET_EXCEEDED":
            raise cause.recoded("NO_PLAN") from None
        if tab.asked and cause.problem.retryable:  # it has had its retries
            pause = max(cause.retry_after or 0, services.settings.breakers.open_for)
            raise cause.recoded("AGENT_UNAVAILABLE", pause) from None
        raise
