"""`?wait=`, which holds a request until its task has ended."""

from typing import Any

from fastapi import Request

from tercet_agents.rest.requests import number
from tercet_agents.rest.services import Services

MAX_WAIT = 300
WAIT: dict[str, tuple[Any, str]] = {
    "wait": ({"type": "number", "minimum": 0, "maximum": MAX_WAIT}, "Seconds to hold until the task ends.")
}


def seconds_asked(request: Request) -> float:
    return number(request, "wait", 0, 0, MAX_WAIT) if request.scope["query_string"] else 0


async def ending(services: Services, request: Request, task_id: str, seconds: float) -> None:
    """Raises UNAUTHENTICATED if the request's token is revoked meanwhile."""
    async with services.while_open():
        await services.revocations.until_revoked(request.auth, services.tasks.wait(task_id, seconds))
