"""Tasks, their steps and files, as resources."""

import re
from typing import Any

import mcp_types as types
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from tercet.client import Client
from tercet.errors import TercetError, error
from tercet.files import FILES
from tercet.settings import MIB
from tercet.task_ids import TASK_ID
from tercet.values import as_text
from tercet_adapters.mcp_adapter import rpc
from tercet_adapters.mcp_adapter.protocol import results
from tercet_adapters.mcp_adapter.protocol.results import PRIVATE, TASKS, Context
from tercet_adapters.mcp_adapter.rpc import Json

LARGEST = 8 * MIB
NO_RESOURCE = -32002  # before 2026-07-28
_JSON = "application/json"
_TEMPLATES = [
    ("task", TASKS + "{task_id}", "A task, with its plan, steps, output and verdict."),
    ("step", TASKS + "{task_id}/steps/{step}", "A step of a task, with its input and its log."),
    ("file", FILES + "{file_id}/{+name}", "A file that was uploaded, or that a step made."),
]


async def list_resources(context: Context, params: types.PaginatedRequestParams) -> Json:
    page = await context.lifespan_context.caller.client.list(cursor=params.cursor)
    resources = [
        {
            "uri": TASKS + task.task_id,
            "name": task.goal or task.playbook or f"Task {task.task_id}",
            "description": f"A task of {task.created_at:%Y-%m-%d %H:%M} UTC: {task.status}.",
            "mimeType": _JSON,
        }
        for task in page.tasks
    ]
    return {"resources": resources, **results.paged(page.next), **PRIVATE}


async def list_templates(context: Context, params: Any) -> Json:
    templates = [{"name": name, "uriTemplate": uri, "description": about} for name, uri, about in _TEMPLATES]
    return {"resourceTemplates": templates, **PRIVATE}


async def read_resource(context: Context, params: types.ReadResourceRequestParams) -> Json:
    try:
        return {"contents": [await _read(context.lifespan_context.caller.client, params.uri)], **PRIVATE}
    except TercetError as cause:
        if cause.code != "NOT_FOUND":
            raise
        code = rpc.INVALID_PARAMS if context.protocol_version in MODERN_PROTOCOL_VERSIONS else NO_RESOURCE
        raise rpc.RpcError(code, cause.problem.detail, rpc.described(cause.problem, uri=params.uri)) from None


async def _read(client: Client, uri: str) -> Json:
    if uri.startswith(FILES):
        return results.contents(uri, await client.read(uri, LARGEST))
    if not (named := re.fullmatch(rf"{TASKS}({TASK_ID})(?:/steps/(\w+))?", uri)):
        advice = f"Use {' or '.join(template for _, template, _ in _TEMPLATES)}."
        raise error("NOT_FOUND", "There is no such resource", "uri", uri, advice)
    found = await (client.step(named[1], named[2]) if named[2] else client.get(named[1]))
    return {"uri": uri, "mimeType": _JSON, "text": as_text(found)}


HANDLERS: results.Handlers = [
    ("resources/list", types.PaginatedRequestParams, list_resources),
    ("resources/templates/list", types.PaginatedRequestParams, list_templates),
    ("resources/read", types.ReadResourceRequestParams, read_resource),
]
