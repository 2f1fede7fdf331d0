"""Whose tasks a caller may see. Another owner's looks like one that doesn't exist."""

import asyncio
from collections.abc import Callable, Iterable
from typing import TypeVar

from tercet import views
from tercet.engine import no_such_task
from tercet.errors import TercetError
from tercet.flow.history import History
from tercet.rights import Rights
from tercet.task_ids import checked_id
from tercet.tasks import Summary
from tercet_agents.rest.services import Services

T = TypeVar("T")


def may_see(task: History, rights: Rights, as_approver: bool) -> bool:
    if rights.reaches(task.spec.rights.owner):
        return rights.allows("tasks:read") or not as_approver or task.head.approvals > 0
    return as_approver and task.head.approvals > 0 and rights.allows("tasks:approve")


async def read(
    services: Services,
    task_id: str,
    rights: Rights,
    view: Callable[[History], T],
    *,
    as_approver: bool = False,
) -> T:
    """With `as_approver`, `tasks:approve` also opens a task while it waits for approval."""

    def guarded(task: History) -> T:
        if not may_see(task, rights, as_approver):
            raise no_such_task(task_id)
        return view(task)

    return await services.tasks.read(checked_id(task_id), guarded)


async def visible(services: Services, task_id: str, rights: Rights) -> Summary:
    return await read(services, task_id, rights, views.summary)


async def listed(services: Services, ids: Iterable[str], rights: Rights) -> list[Summary]:
    """Without those that have gone, or have stopped waiting for this approver, since the index was read."""

    async def summary(task_id: str) -> Summary | None:
        try:
            return await read(services, task_id, rights, views.summary, as_approver=True)
        except TercetError as cause:
            if cause.code != "NOT_FOUND":
                raise
        return None

    return [task for task in await asyncio.gather(*map(summary, ids)) if task]
