"""What an operator can see and do at any agent: breakers and the audit trail."""

from typing import Literal

from fastapi import Request, Response

from tercet.errors import error, nearest
from tercet.flow.decision import tool_queue
from tercet.rights import Rights
from tercet.settings.model import model_breaker
from tercet.shapes import Shape, parse
from tercet.tasks import AuditPage, BreakerList
from tercet_adapters.credentials import authority
from tercet_agents.rest.requests import MAX_PAGE, PAGING, json_body, number
from tercet_agents.rest.responses import answer
from tercet_agents.rest.routes import Route
from tercet_agents.rest.services import Services

_OTHERS = ("agent:executor", authority.BREAKER)


class Switch(Shape, frozen=True):
    action: Literal["open", "pause", "reset"]


async def list_breakers(services: Services, request: Request, rights: Rights) -> Response:
    """Every breaker that isn't plainly closed."""
    return answer(BreakerList(await services.breakers.states()))


async def set_breaker(services: Services, request: Request, rights: Rights) -> Response:
    """Open, pause or reset a breaker, such as `tool:lint`.

    An open one refuses calls until it is reset. A paused tool's jobs just wait in its queue.
    """
    switch = parse(await json_body(request, services.settings.limits), Switch, "INVALID_INPUT")
    name, model = request.path_params["name"], services.settings.model
    known = {
        *map(tool_queue, services.project.tools),
        *_OTHERS,
        *(model_breaker(endpoint, model) for endpoint in model.endpoints),
        *(each.name for each in await services.breakers.states()),
    }
    if name not in known:
        raise error("NOT_FOUND", "There is no such breaker", "name", name, nearest(name, known))
    await services.breakers.set(name, switch.action, rights.owner)
    await services.registry.audit(rights.owner, f"breaker {switch.action}", name)
    return answer(BreakerList([state for state in await services.breakers.states() if state.name == name]))


async def audit_trail(services: Services, request: Request, rights: Rights) -> Response:
    """Who submitted, approved, cancelled and revoked what, newest first."""
    cursor = request.query_params.get("cursor") or None
    limit = int(number(request, "limit", 100, 1, MAX_PAGE))
    return answer(await services.registry.trail(cursor, limit))


_ADMIN = ("tasks:admin",)
ROUTES = [
    Route("GET", "/breakers", list_breakers, _ADMIN, BreakerList),
    Route("POST", "/breakers/{name}", set_breaker, _ADMIN, BreakerList, body=Switch),
    Route("GET", "/audit", audit_trail, _ADMIN, AuditPage, query=PAGING),
]
