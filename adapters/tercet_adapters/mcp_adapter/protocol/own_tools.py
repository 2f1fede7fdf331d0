"""The adapter's own tools, for clients that have no other way to follow a task or to send a file."""

from collections.abc import Awaitable, Callable
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import Meta

from tercet.errors import error
from tercet.shapes import Shape, parse
from tercet.task_ids import checked_id
from tercet_adapters.mcp_adapter.protocol import results
from tercet_adapters.mcp_adapter.protocol.results import Context
from tercet_adapters.mcp_adapter.rpc import Json


class Named(Shape, frozen=True):
    task_id: str


class Awaited(Named, frozen=True):
    wait: Annotated[float, Meta(ge=0, description="Seconds to wait for it to end.")] = 30


class Upload(Shape, frozen=True):
    name: Annotated[str, Meta(description="The file's name, such as prices.csv.")]
    text: str = ""
    base64: Annotated[bytes, Meta(description="In place of text, for a binary file.")] = b""


async def _get(context: Context, asked: Awaited) -> Json:
    call = context.lifespan_context
    return await results.of_task(
        context, await call.follow(asked.task_id, min(asked.wait, call.settings.wait))
    )


async def _cancel(context: Context, asked: Named) -> Json:
    call = context.lifespan_context
    await call.caller.client.cancel(checked_id(asked.task_id))
    task = await call.follow(asked.task_id, call.settings.wait)
    return results.plain({"task_id": task.task_id, "status": task.status})


async def _upload(context: Context, file: Upload) -> Json:
    if file.text and file.base64:
        raise error("INVALID_INPUT", "The file is given twice", "base64", None, "Give text or base64.")
    client = context.lifespan_context.caller.client
    return results.plain({"uri": await client.write(file.name, file.base64 or file.text.encode())})


class OwnTool(NamedTuple):
    description: str
    shape: type[Shape]
    act: Callable[[Context, Any], Awaitable[Json]]
    hints: Json

    def described(self, name: str) -> Json:
        [schema] = msgspec.json.schema_components([self.shape])[1].values()
        return {
            "name": name,
            "description": self.description,
            "inputSchema": schema,
            "annotations": self.hints,
        }

    async def run(self, context: Context, arguments: Json) -> Json:
        return await self.act(context, parse(arguments, self.shape, "INVALID_INPUT"))


OWN = {
    "tercet_get_task": OwnTool(
        "Wait for a task that an earlier call started, and give its result.",
        Awaited,
        _get,
        {"readOnlyHint": True},
    ),
    "tercet_cancel_task": OwnTool("Stop a task.", Named, _cancel, {"idempotentHint": True}),
    "tercet_upload": OwnTool(
        "Store a small file, and give the tercet:// URI that a tool's file input takes.",
        Upload,
        _upload,
        {"destructiveHint": False},
    ),
}
