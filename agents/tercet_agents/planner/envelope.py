"""The one shape in which a model answers, and the plan in it.

Providers can't enforce a schema as free as a step's input, so those parts travel as JSON in strings.
"""

from typing import Any

from msgspec import UNSET, to_builtins

from tercet.errors import Problem, excerpt, invalid_plan
from tercet.models import Declined, record
from tercet.plans import Plan
from tercet.shapes import parse
from tercet.values import decode, encode

_TEXT = {"type": "string"}
SCHEMA = record(
    steps={"type": "array", "items": record(id=_TEXT, tool=_TEXT, input=_TEXT, options=_TEXT)},
    output=_TEXT,
    checks={"type": "array", "items": record(name=_TEXT, that=_TEXT, judge=_TEXT)},
    cannot=_TEXT,
)


class Lacking(Declined):
    def __init__(self, reason: str) -> None:
        super().__init__(Problem.of("NO_PLAN", f"It can't be done with these tools: {reason}"))
        self.reason = reason


def unpack(reply: Any) -> Plan:
    """Raises Lacking for "it can't be done", and otherwise what the model should mend."""
    if not isinstance(reply, dict):
        raise invalid_plan(
            "The reply is not an object", "reply", None, "Give steps, output, checks and cannot."
        )
    plan = {key: value for key, value in reply.items() if value not in (None, "")}
    steps, reason = plan.get("steps"), plan.pop("cannot", None)
    if reason and steps:
        raise invalid_plan(
            "There are both steps and 'cannot'", "cannot", None, 'Leave it "", or give no steps.'
        )
    if reason:
        raise Lacking(excerpt(str(reason), 500))
    if not steps:
        advice = "Nothing has been done yet. Give the steps that would do it, or say why not in 'cannot'."
        raise invalid_plan("The plan has no steps", "steps", None, advice)
    if isinstance(steps, list):
        plan["steps"] = [_step(step, f"steps[{at}]") for at, step in enumerate(steps)]
    if "output" in plan:
        plan["output"] = _inner(plan["output"], "output")
    return parse(plan, Plan, "INVALID_PLAN")


def pack(plan: Plan) -> str:
    """As the model would have written it."""
    steps = []
    for step in plan.steps:
        options = {key: value for key, value in to_builtins(step).items() if key not in _NOT_OPTIONS}
        texts = {"input": encode(step.input).decode(), "options": encode(options).decode() if options else ""}
        steps.append({"id": step.id, "tool": step.tool, **texts})
    output = "" if plan.output is UNSET else encode(plan.output).decode()
    return encode({"steps": steps, "output": output, "checks": plan.checks}).decode()


_NOT_OPTIONS = ("id", "tool", "input", "approval")


def _step(step: Any, field: str) -> Any:
    if not isinstance(step, dict):
        return step
    step = {key: value for key, value in step.items() if value not in (None, "")}
    options = _inner(step.pop("options", {}), f"{field}.options")
    if not isinstance(options, dict):
        raise invalid_plan(
            "'options' is not a JSON object", f"{field}.options", None, 'Leave it "" if there are none.'
        )
    step = options | step | {"input": _inner(step.get("input", {}), f"{field}.input")}
    step.pop("approval", None)  # what an approver reads is never the model's wording
    return step


def _inner(value: Any, field: str) -> Any:
    if not isinstance(value, str) or value.lstrip().startswith("${{"):
        return value
    return decode(value, field)
