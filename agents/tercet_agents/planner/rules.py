"""What a model's plan is held to, beyond what `admit` asks of every plan."""

import re

from msgspec.structs import replace

from tercet.admit import admit
from tercet.errors import invalid_plan, nearest
from tercet.expressions.expression import Expression
from tercet.flow.news import Spec
from tercet.plans import Plan, Step
from tercet.program import Program
from tercet.tools.manifest import Approval
from tercet.values import encode, same
from tercet_agents.planner.menu import Dish, Menu
from tercet_agents.planner.past import Act, Past

_AGAIN = Approval("An earlier round has already acted, and this step may do the same again.")


def admit_proposed(plan: Plan, spec: Spec, menu: Menu, shown: list[Dish], past: Past) -> Program:
    steps = [_resolved(step, f"steps[{at}]", spec, menu, shown) for at, step in enumerate(plan.steps)]
    checks = list(past.plan.checks) if past.plan else []
    for check in plan.checks:
        if all(
            (check.that, check.judge) != (old.that, old.judge) for old in checks + spec.constraints.checks
        ):
            checks.append(check)

    def admitted(steps: list[Step]) -> Program:
        fences = spec.parent.fences if spec.parent else ()
        whole = Plan(steps, plan.output, checks)
        return admit(
            whole, menu.tools, spec.rights, menu.limits, spec.constraints, fences, spec.named(), True
        )

    _check_kept(steps, past.acts)
    program = admitted(steps)
    if program.output and not _reads_results(program.output.expressions):
        raise invalid_plan(
            "The output comes from no step", "output", None, 'Build it from steps, or leave it "".'
        )
    for at, (name, test) in enumerate(program.checks[: len(checks)]):
        if isinstance(test, Expression) and not _reads_results([test]):
            raise invalid_plan(
                "A check reads no result", f"checks[{at}]", name, "Have it read output or steps."
            )
    if doubtful := _doubtful(program, past):
        return admitted([replace(step, approval=_AGAIN) if step.id in doubtful else step for step in steps])
    return program


def check_input_reads(program: Program, input: object) -> None:
    """A plain read of an input that isn't there is mended now, rather than after earlier steps have run."""
    for node in program.nodes.values():
        for expression in () if node.when else node.input.expressions:
            if re.fullmatch(r"input(\.\w+)+", expression.source):
                expression.evaluate({"input": input})


def _resolved(step: Step, field: str, spec: Spec, menu: Menu, shown: list[Dish]) -> Step:
    """With a playbook as the sub-task that runs it. What the caller may not use doesn't exist."""
    for name in (step.tool, *([step.undo.tool] if step.undo else [])):
        if not menu.allows(spec, name):
            advice = nearest(name, (dish.name for dish in shown))
            raise invalid_plan(f"There is no tool '{name[:128]}'", f"{field}.tool", name, advice)
    if book := menu.books.get(step.tool):
        if b"${{" not in encode(step.input):
            book.input.accept(step.input, f"{field}.input")
        return replace(step, tool="subtask", input={"playbook": book.name, "input": step.input})
    for call in (step, step.undo):
        if call and call.tool == "subtask":
            request = call.input if isinstance(call.input, dict) else {"goal": call.input}
            if b"${{" in encode(request | {"input": None}):  # a tool's words would become a planner's orders
                advice = "Write it out, and pass data in its 'input'."
                raise invalid_plan("A sub-task's request is computed", f"{field}.input", call.input, advice)
    return step


def _check_kept(steps: list[Step], acts: tuple[Act, ...]) -> None:
    now = {step.id: step for step in steps}
    for old, _ in acts:
        new = now.get(old.id)
        parts = ("tool", "input", "when", "until", "undo")
        if not (new and all(same(getattr(new, part), getattr(old, part)) for part in parts)) or (
            (new.for_each is None) != (old.for_each is None)
        ):
            detail = f"Step '{old.id}' has acted, so it can't be changed or left out"
            raise invalid_plan(detail, "steps", old.id, "Keep it exactly as it was; it won't run again.")


def _doubtful(program: Program, past: Past) -> set[str]:
    """The steps that might repeat an act, which only a person can rule out. Raises for one that plainly does."""
    if not past.acts:
        return set()
    acted = {act.step.id for act in past.acts}
    used = {tool for act in past.acts for tool in act.tools}
    planned = {(step.id, step.tool) for step in (past.plan.steps if past.plan else ())}
    doubtful = set()
    for node in program.nodes.values():
        step, unsafe = node.step, {use.tool for use in node.uses if not use.safe}
        if step.id in acted or not unsafe:
            continue
        for old, tools in past.acts:
            alike = same([old.input, old.for_each], [step.input, step.for_each])
            if tools & unsafe and (step.id, step.tool) not in planned and (alike or step.tool != "subtask"):
                detail = f"Step '{step.id}' would do again what '{old.id}' has done"
                raise invalid_plan(
                    detail, node.field, step.id, f"Leave it out, and read steps.{old.id}.output."
                )
        if step.tool != "subtask" and (unsafe & used or "subtask" in used):
            doubtful.add(step.id)
    return doubtful


def _reads_results(expressions: list[Expression]) -> bool:
    return any(path[0] in ("steps", "output") for each in expressions for path in each.paths)
