"""Which tools this executor runs, and how many at once."""

from collections.abc import Mapping, Sequence
from functools import partial

from tercet.channels import Channel
from tercet.engine import Handler, Lane
from tercet.flow.decision import tool_queue
from tercet.rights import matches
from tercet.tools.builtin import IN_FLOW
from tercet.tools.catalog import Tool
from tercet.tools.rehearsal import Rehearsal
from tercet_agents.executor.jobs import attempt
from tercet_agents.executor.last_resort import LastResort
from tercet_agents.rest.services import Services


class Executor:
    def __init__(
        self, services: Services, channels: Mapping[str, Channel], globs: Sequence[str], workers: int
    ) -> None:
        """It serves the tools that match `globs`, as one of `workers` processes that share the machine's slots."""
        self._services, self._channels, self._globs = services, channels, tuple(globs)
        self._slots = -(-services.settings.slots_for("cli") // workers)

    def lanes(self) -> dict[str, Lane]:
        return {
            tool_queue(tool.name): self._lane(tool)
            for tool in self._services.project.tools.values()
            if tool.channel in self._channels and tool.name not in IN_FLOW and matches(tool.name, self._globs)
        }

    def _lane(self, tool: Tool) -> Lane:
        handler: Handler = partial(attempt, self._services, self._channels[tool.channel], tool)
        slots, unfit = self._services.settings.in_flight, None
        if tool.channel == "cli":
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
