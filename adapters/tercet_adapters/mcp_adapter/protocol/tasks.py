"""The protocol's own tasks: those of 2025-11-25, and the extension that replaced them. The ids are Tercet's."""

import math
from typing import Any

import mcp_types as types
from mcp import MCPError
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import Field

from tercet.errors import TercetError, error
from tercet.task_ids import checked_id
from tercet.tasks import ENDINGS, Summary, Task
from tercet_adapters.mcp_adapter.calls import standing
from tercet_adapters.mcp_adapter.protocol import results
from tercet_adapters.mcp_adapter.protocol.results import Context
from tercet_adapters.mcp_adapter.rpc import METHOD_NOT_FOUND, Json

FIRST = "2025-11-25"
EXTENSION = "io.modelcontextprotocol/tasks"
EXTENDED = ("tasks/get", "tasks/update", "tasks/cancel")
POLL_MS = 1000
_STATUS = {"succeeded": "completed", "failed": "failed", "cancelled": "cancelled"}


class Named(types.RequestParams):
    task_id: str = Field(alias="taskId")


def is_extended(context: Context) -> bool:
    if context.protocol_version not in MODERN_PROTOCOL_VERSIONS:
        return False
    capabilities = context.session.client_capabilities
    return bool(capabilities and EXTENSION in (capabilities.extensions or {}))


def described(context: Context, task: Summary) -> Json:
    """No life is promised: a task is kept for the agents' `retention` after it ends."""
    first = context.protocol_version == FIRST
    # In the extension, a tool's failure is a result like any other.
    status = "completed" if task.status == "failed" and not first else _STATUS.get(task.status, "working")
    state = standing(task) if isinstance(task, Task) else task.status
    return {
        "taskId": task.task_id,
        "status": status,
        "statusMessage": task.error.detail if task.error else state,
        "createdAt": task.created_at.isoformat(),
        "lastUpdatedAt": task.updated_at.isoformat(),
        **({"ttl": None, "pollInterval": POLL_MS} if first else {"ttlMs": None, "pollIntervalMs": POLL_MS}),
    }


def _is_first(context: Context) -> bool:
    """It raises unless the client's revision and capabilities have the method."""
    if context.protocol_version == FIRST and context.method != "tasks/update":
        return True
    if context.protocol_version not in MODERN_PROTOCOL_VERSIONS or context.method not in EXTENDED:
        raise MCPError(METHOD_NOT_FOUND, "Method not found", context.method)
    if not is_extended(context):
        needed: Json = {"requiredCapabilities": {"extensions": {EXTENSION: {}}}}
        raise MCPError(
            types.MISSING_REQUIRED_CLIENT_CAPABILITY, f"It needs the extension {EXTENSION}", needed
        )
    return False


def _named(context: Context) -> tuple[bool, str]:
    first = _is_first(context)
    return first, checked_id(Named.model_validate(context.params or {}).task_id)


async def get_task(context: Context, params: Any) -> Json:
    first, task_id = _named(context)
    task = await context.lifespan_context.caller.client.get(task_id)
    if first or task.status not in ("succeeded", "failed"):
        return described(context, task)
    result = await results.of_task(context, task, typed=True)
    return {**described(context, task), "result": {**result, "resultType": "complete"}}


async def update_task(context: Context, params: Any) -> Json:
    """A task never asks the client for input, and an approval is not the client's to give."""
    await context.lifespan_context.caller.client.get(_named(context)[1])
    return {}


async def task_result(context: Context, params: Any) -> Json:
    _, task_id = _named(context)
    task = await context.lifespan_context.follow(task_id, math.inf)
    if task.status not in ENDINGS:
        raise error("AGENT_UNAVAILABLE", "This server is closing, and the task goes on: ask again")
    result = await results.of_task(context, task, typed=True)
    result["_meta"]["io.modelcontextprotocol/related-task"] = {"taskId": task_id}
    return result


async def cancel_task(context: Context, params: Any) -> Json:
    (first, task_id), call = _named(context), context.lifespan_context
    if (await call.caller.client.get(task_id)).status in ENDINGS:
        if first:
            raise error(
                "RESOURCE_CONFLICT", "The task has ended", "taskId", task_id, "Nothing is left to stop."
            )
        return {}
    try:
        await call.caller.client.cancel(task_id)
    except TercetError as cause:
        if first or cause.code != "RESOURCE_CONFLICT":
            raise
    task = await call.follow(task_id, call.settings.wait)
    return described(context, task) if first else {}


async def list_tasks(context: Context, params: types.PaginatedRequestParams) -> Json:
    _is_first(context)
    page = await context.lifespan_context.caller.client.list(cursor=params.cursor)
    return {"tasks": [described(context, task) for task in page.tasks], **results.paged(page.next)}


HANDLERS: results.Handlers = [
    ("tasks/get", types.RequestParams, get_task),
    ("tasks/update", types.RequestParams, update_task),
    ("tasks/result", types.RequestParams, task_result),
    ("tasks/cancel", types.RequestParams, cancel_task),
    ("tasks/list", types.PaginatedRequestParams, list_tasks),
]
