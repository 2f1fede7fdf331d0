"""Which tools this executor runs, and how many at once."""

from collections.abc import Mapping, Sequence
from functools import partial

from tercet.channels import Channel
from tercet.engine import Handler, Lane
from tercet.flow.decision import tool_queue
from tercet.tools.builtin import IN_FLOW
from tercet.tools.catalog import Tool
from tercet.tools.rehearsal import Rehearsal
from tercet.tools.selection import Selection
from tercet_agents.executor.jobs import attempt
from tercet_agents.executor.last_resort import LastResort
from tercet_agents.rest.services import Services

FEW = 250  # among more tools, a plain command is got ready when it is first wanted, and not at the start


class Executor:
    def __init__(
        self, services: Services, channels: Mapping[str, Channel], globs: Sequence[str], workers: int
    ) -> None:
        """It serves the tools that match `globs`, as one of `workers` processes that share the machine's slots."""
        self._services, self._channels, self._selection = services, channels, Selection(globs)
        self._slots = -(-services.settings.slots_for("cli") // workers)

    def lanes(self) -> dict[str, Lane]:
        tools = self._services.project.tools.values()
        return {tool_queue(tool.name): self._lane(tool) for tool in tools if self.runs(tool)}

    def runs(self, tool: Tool) -> bool:
        return tool.channel in self._channels and tool.name not in IN_FLOW and tool.name in self._selection

    def _lane(self, tool: Tool) -> Lane:
        handler: Handler = partial(attempt, self._services, self._channels[tool.channel], tool)
        slots, unfit = self._services.settings.in_flight, None
        if cli := tool.manifest.cli:
            if cli.packages or cli.healthcheck or len(self._services.project.tools) <= FEW:
                self.problem(tool)  # starts on its packages and its health check
            resort = LastResort(handler, partial(self.problem, tool))
            handler, slots, unfit = resort.attempt, self._slots, resort.unfit
        return Lane(handler, tool.channel, slots, tool.manifest.concurrency, tool.digest, unfit)

    async def rehearse(self, call: Rehearsal) -> None:
        """Raises what a real call would, short of running."""
        await self._channels["cli"].run(call)

    def problem(self, tool: Tool) -> str | None:
        channel = self._channels.get(tool.channel)
        return channel.problem(tool) if channel else None
