"""The bare dialect, where a method is a tool, a playbook or a name from `mcp.methods`."""

from typing import Any, NamedTuple

from tercet.errors import TercetError, error, nearest
from tercet.expressions.template import Template
from tercet.settings.mcp import Mcp, Method
from tercet.tasks import ENDINGS
from tercet_adapters.mcp_adapter import rpc
from tercet_adapters.mcp_adapter.calls import Call, problem_of, standing
from tercet_adapters.mcp_adapter.migration import Tally
from tercet_adapters.mcp_adapter.offers import Offer


class Alias(NamedTuple):
    offer: Offer | None  # none if it looks a task up
    template: Template | None = None
    wait: bool = True
    timeout: float | None = None

    @property
    def rest(self) -> str:
        return self.offer.rest if self.offer else "GET /tasks/{id}?wait="

    def fill(self, params: Any) -> Any:
        try:
            return self.template.render({"params": params}) if self.template else params
        except TercetError as cause:
            detail = f"The params don't fit this method: {cause.problem.detail}"
            paths = (path for each in getattr(self.template, "expressions", ()) for path in each.paths)
            advice = f"It reads {', '.join(dict.fromkeys('.'.join(map(str, path)) for path in paths))}."
            raise error("INVALID_INPUT", detail, "params", params, advice) from None


class Aliases(dict[str, Alias]):
    def __init__(self, settings: Mcp) -> None:
        super().__init__({name: _alias(name, method) for name, method in settings.methods.items()})


def _alias(name: str, method: Method) -> Alias:
    offer = Offer("tool", method.tool) if method.tool else None
    offer = Offer("playbook", method.playbook) if method.playbook else offer
    key, value = ("input", method.input) if offer else ("task", method.task)
    try:
        template = Template(value, frozenset({"params"}), f"mcp.methods.{name}.{key}")
    except TercetError as cause:
        raise cause.recoded("INVALID_PROJECT") from None
    return Alias(offer, template, method.wait, method.timeout)


async def answer(call: Call, aliases: Aliases, method: str, params: Any, *, awaited: bool) -> Any:
    """A call that isn't `awaited` only starts its task."""
    alias = aliases.get(method) or Alias(await _offer(call, aliases, method))
    seconds = alias.timeout or call.settings.wait
    with Tally(method, alias.rest) as tally:
        filled = alias.fill({} if params is None else params)
        follows = alias.wait and awaited
        task_id = await call.start(alias.offer, filled, seconds, to_follow=follows) if alias.offer else filled
        if alias.offer and not follows:
            return {"task_id": task_id}
        task = await call.follow(task_id, max(0, seconds - tally.elapsed()))
        if task.status == "succeeded":
            return task.output
        if task.status in ENDINGS:
            problem = problem_of(task)
        else:
            tally.outcome = "timeout"
            detail = (
                f"Task {task_id} has not ended after {tally.elapsed():.1f} s, and goes on ({standing(task)})"
            )
            advice = f"Don't call again: look it up with GET /tasks/{task_id}?wait=30."
            problem = error("AGENT_TIMEOUT", detail, "task_id", task_id, advice).problem
        data = rpc.described(problem, task_id=task_id, status=task.status)
        raise rpc.RpcError(rpc.INTERNAL_ERROR, problem.detail, data)


async def _offer(call: Call, aliases: Aliases, method: str) -> Offer:
    if offer := await call.caller.offers.find(method):
        return offer
    advice = nearest(method, [*aliases, *call.caller.offers.names()])
    problem = error("NOT_FOUND", "There is no such method, or you may not use it", "method", method, advice)
    raise rpc.RpcError(rpc.METHOD_NOT_FOUND, "Method not found", rpc.described(problem.problem))
