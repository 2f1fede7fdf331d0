"""Checks a plan, whoever wrote it, and fixes each step's safety, retries and approval in it."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any

from msgspec.structs import replace

from tercet.errors import Problem, TercetError, error, invalid_plan, nearest
from tercet.expressions.expression import Expression
from tercet.expressions.template import Template
from tercet.flow.scope import STEP_KEYS
from tercet.plans import UNCONSTRAINED, Check, Constraints, Plan, Playbook, Step
from tercet.program import Admitted, Node, Program, Use
from tercet.rights import Rights, matches
from tercet.settings import Limits
from tercet.tools.catalog import Catalog, Tool
from tercet.tools.confidential import explaining_secrets
from tercet.tools.manifest import Approval

KEYWORDS = frozenset({"true", "false", "null", "in"})


def admit(
    plan: Plan,
    catalog: Catalog,
    rights: Rights,
    limits: Limits,
    constraints: Constraints = UNCONSTRAINED,
    fences: Sequence[Sequence[str]] = (),
    named: Collection[str] | None = None,
    modelled: bool = False,
) -> Program:
    """Raises INVALID_PLAN, TOO_LARGE or FORBIDDEN. `fences` are the `tools` constraints of the tasks above.

    Where a model wrote or chose the plan, `named` has the only unsafe tools that may run with no approval.
    """
    own = plan.constraints if isinstance(plan, Playbook) else UNCONSTRAINED
    _check_size(plan, limits, [own.max_steps, constraints.max_steps])
    _check_ids(plan.steps)
    fences = fences_of(fences, own, constraints)

    chains: dict[str, list[Tool]] = {}
    for at, step in enumerate(plan.steps):
        for name, field in ((step.tool, "tool"), (step.undo.tool if step.undo else None, "undo.tool")):
            if name is not None and name not in chains:
                chains[name] = _chain(name, f"steps[{at}].{field}", catalog, rights, fences)

    program = _compiled(
        Admitted(
            steps=[replace(step, approval=_approval(step, chains, named)) for step in plan.steps],
            output=plan.output,
            checks=[*plan.checks, *own.checks, *constraints.checks],
            constraints=replace(own, checks=[]) if own.checks else own,
            uses={name: [_use(tool) for tool in chain] for name, chain in chains.items()},
            modelled=modelled,
        )
    )
    for node in program.nodes.values():
        _check_node(node, program, chains, limits)
    _check_expressions(program.output.expressions if program.output else (), program.nodes)
    _check_expressions(program.conditions, program.nodes)
    _check_order(program)
    return program


def admit_checks(checks: list[Check], steps: Collection[str] | None) -> Program:
    """The plan of a task that only judges another, which had these steps; None if they aren't known yet."""
    program = _compiled(Admitted(checks=checks))
    if steps is not None:
        _check_expressions(program.conditions, steps)
    return program


def fences_of(above: Sequence[Sequence[str]], *constraints: Constraints) -> list[Sequence[str]]:
    return [*above, *(each.tools for each in constraints if each.tools is not None)]


def usable(name: str, catalog: Catalog, rights: Rights, fences: Sequence[Sequence[str]]) -> bool:
    try:
        return name in catalog and bool(_chain(name, "tool", catalog, rights, fences))
    except TercetError:
        return False


def _compiled(plan: Admitted) -> Program:
    with explaining_secrets():
        return Program(plan)


def _check_size(plan: Plan, limits: Limits, budgets: list[int | None]) -> None:
    if len(plan.steps) > limits.steps:
        detail = f"The plan has {len(plan.steps):,} steps, and the limit is {limits.steps:,}"
        raise invalid_plan(detail, "steps", len(plan.steps), "Use for_each, or split it with subtask.")
    certain = sum(step.when is True and step.for_each is None for step in plan.steps)
    for budget in filter(None, budgets):
        if certain > budget:
            detail = f"The plan runs at least {certain} steps, and max_steps is {budget}"
            raise invalid_plan(detail, "steps", certain, "Raise max_steps, or shorten the plan.")


def _check_ids(steps: list[Step]) -> None:
    counts = Counter(step.id for step in steps)
    for at, step in reversed(list(enumerate(steps))):
        if counts[step.id] > 1 or step.id in KEYWORDS:
            why = "a CEL keyword" if step.id in KEYWORDS else "the id of more than one step"
            raise invalid_plan(f"'{step.id}' is {why}", f"steps[{at}].id", step.id, "Choose another id.")


def no_such_tool(name: str, field: str, catalog: Catalog, rights: Rights) -> TercetError:
    known = (other.name for other in catalog.values() if rights.allows(other.scope))
    advice = "Set 'model' in the settings." if name == "model" else nearest(name, known)
    return invalid_plan(f"There is no tool '{name[:128]}'", field, name, advice)


def _chain(
    name: str, field: str, catalog: Catalog, rights: Rights, fences: Sequence[Sequence[str]]
) -> list[Tool]:
    """A tool and its fallbacks, all of which the caller must be allowed."""
    chain: list[Tool] = []
    following: str | None = name
    while following is not None and all(tool.name != following for tool in chain):
        if not (tool := catalog.get(following)):
            raise no_such_tool(following, field, catalog, rights)
        for scope in tool.scopes:
            rights.require(scope, field)
        for globs in fences:
            if not matches(tool.name, tuple(globs)):
                detail = f"constraints.tools doesn't allow '{tool.name}'"
                raise error(
                    "FORBIDDEN", detail, field, tool.name, f"Add it to {list(globs)}, or use another tool."
                )
        chain.append(tool)
        following = tool.manifest.fallback
    return chain


def _use(tool: Tool) -> Use:
    return Use(tool.name, tool.digest, tool.safe, tool.reads_outside, tool.manifest.retries)


def _approval(step: Step, chains: dict[str, list[Tool]], named: Collection[str] | None) -> Approval | bool:
    """The strictest of the step's, its tools' and that which a model's choice needs."""
    own = (tool.manifest.approval for tool in chains[step.tool])
    asked = [
        Approval() if approval is True else approval
        for approval in (step.approval, *own, named is not None and _unasked(step, chains, named))
        if approval is not False
    ]
    if not asked:
        return False
    message = next((approval.message for approval in asked if approval.message), "")
    return Approval(message, "others" if any(approval.by == "others" for approval in asked) else "anyone")


def _unasked(step: Step, chains: dict[str, list[Tool]], named: Collection[str]) -> Approval | bool:
    """A sub-task asks for its own steps, when their input is known."""
    tools = [*chains[step.tool], *(chains[step.undo.tool] if step.undo else ())]
    unsafe = {tool.name for tool in tools if not (tool.safe or tool.name in named or tool.name == "subtask")}
    if not unsafe:
        return False
    repeats = " It repeats until its condition holds." if step.until else ""
    return Approval(f"A model chose this step, which can act through {', '.join(sorted(unsafe))}.{repeats}")


def _check_node(node: Node, program: Program, chains: dict[str, list[Tool]], limits: Limits) -> None:
    step, field = node.step, node.field
    for need in step.needs:
        if need not in program.nodes:
            raise invalid_plan(
                f"There is no step '{need}'", f"{field}.needs", need, nearest(need, program.nodes)
            )
    _check_expressions(node.expressions, program.nodes)
    _check_literals(step.input, node.input, chains[step.tool][0], f"{field}.input")

    if isinstance(step.for_each, list) and len(step.for_each) > limits.items:
        detail = f"for_each has {len(step.for_each):,} items, and the limit is {limits.items:,}"
        raise invalid_plan(detail, f"{field}.for_each", len(step.for_each), "Give each item a batch of work.")
    if isinstance(step.for_each, str) and node.items and not node.items.expressions:
        advice = "Give a list, or an expression inside ${{ }}."
        raise invalid_plan("for_each is plain text", f"{field}.for_each", step.for_each, advice)
    if step.approval and node.feeds_on_last:
        detail = "An approval binds the input shown, and this input changes with 'last'"
        raise invalid_plan(detail, f"{field}.approval", True, "Put the approval on a step before this one.")
    if step.undo and node.undo:
        chain = chains[step.undo.tool]
        _check_literals(step.undo.input, node.undo, chain[0], f"{field}.undo.input")
        if any(tool.manifest.approval is not False for tool in chain):
            detail = f"'{step.undo.tool}' needs approval, and an undo waits for nobody"
            raise invalid_plan(
                detail, f"{field}.undo.tool", step.undo.tool, "Undo with a tool that needs none."
            )


def _check_expressions(expressions: Iterable[Expression], steps: Collection[str]) -> None:
    for expression in expressions:
        for variable, *keys in expression.paths:
            if variable != "steps":
                continue
            if not keys:
                raise expression.error(
                    "it doesn't say which step it reads", "Name one, as in steps.lint.output."
                )
            if keys[0] not in steps:
                raise expression.error(f"there is no step '{keys[0]}'", nearest(str(keys[0]), steps))
            if len(keys) > 1 and keys[1] not in STEP_KEYS:
                raise expression.error(f"a step has no '{keys[1]}'", nearest(str(keys[1]), STEP_KEYS))
        if expression.grows and not expression.paths:
            try:
                expression.evaluate({})
            except TercetError as cause:
                raise cause.recoded("INVALID_PLAN") from None


def _check_literals(value: Any, template: Template, tool: Tool, field: str) -> None:
    """Hold what is already known of an input against the tool's schema."""

    def unknown(path: tuple[str | int, ...]) -> bool:
        return any(hole[: len(path)] == path for hole in template.holes)

    if found := tool.input.errors(tool.input.with_defaults(value), field, unknown):
        detail = f"'{found[0].field}' doesn't suit the tool '{tool.name}'. {found[0].suggestion}"
        raise TercetError(Problem.of("INVALID_PLAN", detail, *found))


def _check_order(program: Program) -> None:
    try:
        TopologicalSorter({node.id: node.needs for node in program.nodes.values()}).prepare()
    except CycleError as cause:
        cycle: list[str] = cause.args[1]
        advice = "Remove one of these references or needs. In 'until', a step's own result is 'output'."
        detail = f"The steps form a cycle: {' → '.join(cycle[:12])}{' → …' if len(cycle) > 12 else ''}"
        raise invalid_plan(detail, program.nodes[cycle[0]].field, cycle[0], advice) from None
