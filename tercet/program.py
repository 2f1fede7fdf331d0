"""An admitted plan: how it is stored, and its compiled form."""

from functools import lru_cache
from typing import Any

import msgspec
from msgspec import UNSET

from tercet.errors import error
from tercet.expressions.expression import Expression
from tercet.expressions.template import Template
from tercet.plans import UNCONSTRAINED, Check, Constraints, Plan, Step
from tercet.values import encode

VARIABLES = frozenset({"input", "steps", "round", "feedback", "previous"})


class Use(msgspec.Struct, frozen=True, omit_defaults=True):
    """A tool as it was when the plan was admitted."""

    tool: str
    digest: str = ""
    safe: bool = False
    fresh: bool = False  # it reads the world, so its result is never kept
    retries: int = 0


class Admitted(msgspec.Struct, frozen=True, omit_defaults=True):
    steps: list[Step] = []
    output: Any = UNSET
    checks: list[Check] = []
    constraints: Constraints = UNCONSTRAINED  # the playbook's
    uses: dict[str, list[Use]] = {}  # each tool that a step names, then its fallbacks
    modelled: bool = False  # a model wrote it


class Node:
    """A step, compiled."""

    def __init__(self, step: Step, field: str, uses: dict[str, list[Use]]) -> None:
        self.step, self.id, self.field = step, step.id, field
        self.uses = uses[step.tool]
        self.undo_uses = uses[step.undo.tool] if step.undo else []
        self.dependants: list[Node] = []

        each = VARIABLES if step.for_each is None else VARIABLES | {"item"}
        repeating = each if step.until is None else each | {"last"}
        self.items = (
            None if step.for_each is None else Template(step.for_each, VARIABLES, f"{field}.for_each")
        )
        self.input = Template(step.input, repeating, f"{field}.input")
        self.feeds_on_last = any(path[0] == "last" for each in self.input.expressions for path in each.paths)
        self.when = None if step.when is True else _condition(step.when, each, f"{field}.when")
        self.until = (
            None if step.until is None else _condition(step.until, repeating | {"output"}, f"{field}.until")
        )
        self.undo = Template(step.undo.input, each | {"output"}, f"{field}.undo.input") if step.undo else None

        self.expressions = [
            *self.input.expressions,
            *(self.items.expressions if self.items else ()),
            *filter(None, (self.when, self.until)),
        ]
        undoing = self.undo.expressions if self.undo else []
        own = {step.id} if self.items is None else set()  # an undo may name the step that it undoes
        self.needs = sorted({*step.needs, *_steps_named(self.expressions), *(_steps_named(undoing) - own)})
        self.expressions += undoing
        listing = self.items.expressions if self.items else []
        self.heavy = any(each.grows for each in self.expressions)
        self.heavy_items = any(each.grows for each in self.expressions if each not in listing)


class Program:
    def __init__(self, plan: Admitted) -> None:
        self.plan = plan
        self.text = encode(plan).decode()
        self.nodes = {step.id: Node(step, f"steps[{at}]", plan.uses) for at, step in enumerate(plan.steps)}
        for node in self.nodes.values():
            for need in node.needs:
                if need in self.nodes:
                    self.nodes[need].dependants.append(node)
        self.first = [node.id for node in self.nodes.values() if not node.needs]
        self.outline = [{"id": step.id, "tool": step.tool} for step in plan.steps]
        self.output = None if plan.output is UNSET else Template(plan.output, VARIABLES, "output")
        self.checks = [
            (check.name or check.that or check.judge, _test(check, f"checks[{at}]"))
            for at, check in enumerate(plan.checks)
        ]
        self.conditions = [test for _, test in self.checks if isinstance(test, Expression)]

    def written(self, constraints: Constraints) -> Plan:
        """The plan, without the checks that a request with these constraints added."""
        plan = self.plan
        return Plan(plan.steps, plan.output, plan.checks[: len(plan.checks) - len(constraints.checks)])


@lru_cache(maxsize=256)
def program_from(text: str) -> Program:
    return Program(msgspec.json.decode(text, type=Admitted))


def _test(check: Check, field: str) -> Expression | str:
    """An expression, or a rubric."""
    if bool(check.that.strip()) == bool(check.judge.strip()):
        advice = "Give 'that', an expression, or 'judge', a rubric for the model."
        raise error("INVALID_PLAN", "A check needs one of 'that' and 'judge'", field, check.name, advice)
    return check.judge.strip() or _condition(check.that, VARIABLES | {"output"}, f"{field}.that")


def _condition(source: str | bool, variables: frozenset[str], field: str) -> Expression:
    """Conditions are bare, but one wrapped in `${{ }}` can mean only one thing."""
    text = str(source).lower() if isinstance(source, bool) else source.strip()
    if text.startswith("${{") and text.endswith("}}"):
        text = text[3:-2]
    return Expression(text, variables, field)


def _steps_named(expressions: list[Expression]) -> set[str]:
    return {
        str(path[1]) for each in expressions for path in each.paths if path[0] == "steps" and len(path) > 1
    }
