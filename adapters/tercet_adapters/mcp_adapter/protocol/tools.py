"""Tools and playbooks, as MCP tools."""

from typing import Any

import mcp_types as types

from tercet.errors import TercetError, error, nearest
from tercet.tasks import ENDINGS
from tercet_adapters.mcp_adapter.calls import Call
from tercet_adapters.mcp_adapter.migration import Tally
from tercet_adapters.mcp_adapter.offers import Offer
from tercet_adapters.mcp_adapter.protocol import results, tasks
from tercet_adapters.mcp_adapter.protocol.own_tools import OWN
from tercet_adapters.mcp_adapter.protocol.results import Context
from tercet_adapters.mcp_adapter.rpc import METHOD_NOT_FOUND, Json, RpcError

TASK_AFTER = 0.5  # a client that has tasks gets one for a call that takes longer


async def list_tools(context: Context, params: Any) -> Json:
    offers = await context.lifespan_context.caller.offers.all()
    listed = [_described(name, offer) for name, offer in sorted(offers.items()) if name not in OWN]
    return {"tools": [*listed, *(tool.described(name) for name, tool in OWN.items())], **results.PRIVATE}


async def call_tool(context: Context, params: types.CallToolRequestParams) -> Json:
    call, arguments = context.lifespan_context, params.arguments or {}
    offer = None if params.name in OWN else await _offered(call, params.name)
    try:
        if offer:
            return await _run(context, params.name, offer, arguments)
        return await OWN[params.name].run(context, arguments)
    except TercetError as cause:
        if cause.code == "UNAUTHENTICATED":
            raise
        return results.failure(call, cause.problem, call.task_id, typed=bool(offer and _is_typed(offer)))


async def call_as_task(context: Context, params: types.CallToolRequestParams) -> Json:
    """In 2025-11-25, the client asks for a task."""
    call = context.lifespan_context
    if params.name in OWN:
        raise RpcError(METHOD_NOT_FOUND, f"{params.name} can't be called as a task")
    offer = await _offered(call, params.name)
    with Tally(params.name, offer.rest):
        task_id = await call.start(offer, _input(offer, params.arguments or {}), call.settings.wait)
        return {"task": tasks.described(context, await call.caller.client.get(task_id))}


async def _offered(call: Call, name: str) -> Offer:
    if offer := await call.caller.offers.find(name):
        return offer
    advice = nearest(name, call.caller.offers.names())
    raise error("NOT_FOUND", "There is no such tool or playbook, or you may not use it", "name", name, advice)


async def _run(context: Context, name: str, offer: Offer, arguments: Json) -> Json:
    call, has_tasks = context.lifespan_context, tasks.is_extended(context)
    patience = min(call.settings.wait, TASK_AFTER) if has_tasks else call.settings.wait
    with Tally(name, offer.rest) as tally:
        task_id = await call.start(offer, _input(offer, arguments), call.settings.wait, to_follow=True)
        task = await call.follow(task_id, max(0, patience - tally.elapsed()))
        if task.status not in ENDINGS and has_tasks:
            return {"resultType": "task", **tasks.described(context, task)}
        if task.status != "succeeded":
            tally.outcome = "failed" if task.status in ENDINGS else "timeout"
        return await results.of_task(context, task, typed=_is_typed(offer))


def _described(name: str, offer: Offer) -> Json:
    schema = offer.input_schema
    if not _takes_object(schema):
        inner = {key: value for key, value in schema.items() if key not in ("$defs", "$schema")}
        shared = {"$defs": schema["$defs"]} if "$defs" in schema else {}
        schema = {"properties": {"input": inner}, "required": ["input"], **shared}
    return {
        "name": name,
        "description": offer.description or f"Run the {offer.kind} {offer.target}.",
        "inputSchema": _object(schema),
        "annotations": {"idempotentHint": offer.safe},
        "execution": {"taskSupport": "optional"},
        **({"outputSchema": _object(offer.output_schema)} if _is_typed(offer) else {}),
    }


def _input(offer: Offer, arguments: Json) -> Any:
    """MCP's arguments are an object, so any other input stands in one, as `input`."""
    return arguments if _takes_object(offer.input_schema) else arguments.get("input")


def _takes_object(schema: Json) -> bool:
    kind = schema.get("type", "object")
    return "object" in (kind if isinstance(kind, list) else [kind])


def _is_typed(offer: Offer) -> bool:
    return offer.output_schema.get("type") == "object"


def _object(schema: Json) -> Json:
    """Clients refuse a whole list in which one property's schema is `true` or `false`."""
    properties: Json = {
        name: {} if each is True else {"not": {}} if each is False else each
        for name, each in schema.get("properties", {}).items()
    }
    return {**schema, "type": "object", "properties": properties}


HANDLERS: results.Handlers = [
    ("tools/list", types.PaginatedRequestParams, list_tools),
    ("tools/call", types.CallToolRequestParams, call_tool),
]
