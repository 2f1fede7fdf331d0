"""What is waiting: jobs for each tool, and tasks for a person."""

from fastapi import Request, Response

from tercet.flow.decision import tool_queue
from tercet.rights import Rights
from tercet.tasks import TaskPage
from tercet.tools.builtin import IN_FLOW
from tercet.tools.entries import Queue, QueueList
from tercet_agents.rest import access
from tercet_agents.rest.requests import MAX_PAGE, PAGING, number
from tercet_agents.rest.responses import answer
from tercet_agents.rest.routes import Route
from tercet_agents.rest.services import Services

_NO_OWNER = ""  # no subject is empty, so a page for it has only the tasks that wait for approval


async def list_queues(services: Services, request: Request, rights: Rights) -> Response:
    """How many jobs wait and run, for each tool that the caller may use."""
    tools = services.project.tools.values()
    names = {
        tool_queue(tool.name): tool.name
        for tool in tools
        if tool.name not in IN_FLOW and rights.allows(tool.scope)
    }
    depths = (await services.jobs.load(list(names))).queues
    return answer(QueueList([Queue(name, *depths[queue]) for queue, name in names.items()]))


async def list_approvals(services: Services, request: Request, rights: Rights) -> Response:
    """The tasks that wait for approval, newest first, however many others there are."""
    cursor, limit = request.query_params.get("cursor") or None, int(number(request, "limit", 50, 1, MAX_PAGE))
    ids, cursor = await services.tasks.page(_NO_OWNER, None, True, cursor, limit)
    return answer(TaskPage(await access.listed(services, ids, rights), cursor))


ROUTES = [
    Route("GET", "/queues", list_queues, (), QueueList),
    Route("GET", "/approvals", list_approvals, ("tasks:approve",), TaskPage, query=PAGING),
]
