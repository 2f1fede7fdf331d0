"""The tool catalog."""

import asyncio
import time

from fastapi import Request, Response

from tercet.flow.decision import tool_queue
from tercet.rights import Rights
from tercet.tasks import Breaker
from tercet.tools.builtin import IN_FLOW
from tercet.tools.entries import ToolEntry, ToolList
from tercet.tools.listed import Listed, awaited
from tercet_agents.executor.lanes import Executor
from tercet_agents.rest.responses import answer
from tercet_agents.rest.routes import Route
from tercet_agents.rest.services import Services

FOR_ANY, FOR_ONE = 5, 20  # the longest waits for MCP servers that are starting


def route(executor: Executor) -> Route:
    async def list_tools(services: Services, request: Request, rights: Rights) -> Response:
        """The tools that the caller may use, with their schemas, their health and their breakers."""
        name = request.query_params.get("name") or None
        await _let_servers_start(services, request.query_params.get("wait_for", name))
        states = [state for state in await services.breakers.states() if state.owner in (None, rights.owner)]
        breakers = {state.name: state for state in sorted(states, key=lambda state: state.state != "limited")}
        tools, entries = services.project.tools, []
        for tool in tools.values() if name is None else [tools[name]] if name in tools else []:
            if rights.allows(tool.scope):
                entry, queue = ToolEntry.of(tool), tool_queue(tool.name)
                entry.served = executor.runs(tool) or tool.channel == "remote" or tool.name in IN_FLOW
                entry.problem = executor.problem(tool) if executor.runs(tool) else None
                entry.healthy = entry.problem is None
                entry.breaker = breakers.get(queue) or Breaker(name=queue, state="closed")
                entries.append(entry)
        gaps = tools.gaps if isinstance(tools, Listed) else {}
        return answer(
            ToolList(entries, {glob: gap for glob, gap in gaps.items() if rights.allows(f"tool:{glob}")})
        )

    query = {
        "name": ("string", "List only this tool, if the caller has it, and wait only for its MCP server."),
        "wait_for": ("string", "Wait only for this tool's MCP server, if that is starting; empty for none."),
    }
    return Route("GET", "/agents/executor/tools", list_tools, (), ToolList, query=query)


async def _let_servers_start(services: Services, tool: str | None) -> None:
    deadline = time.monotonic() + (FOR_ONE if tool else FOR_ANY)
    while awaited(services.project.tools, tool) and time.monotonic() < deadline and not services.closing:
        await asyncio.sleep(0.02)
