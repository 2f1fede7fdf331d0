"""Turns a tool's result into a step's output and files."""

import base64
import contextlib
import mimetypes
import tempfile
from pathlib import Path
from typing import Any

from tercet.channels import Call, Result
from tercet.errors import Failure, FieldError, TercetError, bad_output, exceeded
from tercet.files import Files
from tercet.values import MAX_NESTING, decode, deeper_than
from tercet_adapters.channels.quoting import line
from tercet_adapters.temporary import private_folder
from tercet_adapters.uninterrupted import blocking

_GROUPS = {"image": "images", "audio": "audio", "resource": "resources"}


def too_large(largest: int) -> Failure:
    cure = FieldError("limits.response", largest, "Ask the tool for less, or raise the limit.")
    detail = f"The reply is larger than {largest:,} bytes"
    return exceeded(detail, cure)


async def to_result(reply: dict[str, Any], call: Call, files: Files) -> Result:
    """`reply` is a valid CallToolResult, as on the wire."""
    blocks, structured = reply.get("content", []), reply.get("structuredContent")
    texts = [text for block in blocks if (text := _text(block)) is not None]
    if reply.get("isError"):
        # As likely a wrong path as a fault, so no breaker counts it.
        said = line("\n".join(texts), call.log.redactor) or "it gave no reason"
        raise Failure("invalid", f"The tool failed: {said}", may_have_acted=True, code="TOOL_FAILED")
    if deeper_than(structured, MAX_NESTING):
        raise bad_output(f"The result is nested more than {MAX_NESTING} levels deep")

    kept: dict[str, Any] = {}
    uris: dict[str, str] = {}
    for block in blocks:
        holder = block.get("resource", block)
        if block["type"] in _GROUPS and (data := holder.get("data", holder.get("blob"))) is not None:
            group = kept.setdefault(_GROUPS[block["type"]], [])
            suffix = mimetypes.guess_extension(holder.get("mimeType", "").partition(";")[0]) or ".bin"
            uris[data] = await _keep(data, f"{block['type']}-{len(group) + 1}{suffix}", call, files)
            group.append(uris[data])

    assert call.tool.manifest.mcp
    if call.tool.manifest.mcp.output == "text":
        output = "\n".join(texts)
    elif structured is not None:
        output = _with_uris(structured, uris) if uris else structured
    else:
        output = _from_texts(texts)
    return Result(output, kept or None)


def _text(block: dict[str, Any]) -> str | None:
    text: str | None = (
        block["uri"] if block["type"] == "resource_link" else block.get("resource", block).get("text")
    )
    return text


def _from_texts(texts: list[str]) -> Any:
    """Servers from before structured content send JSON as text, and a list as a block for each item."""
    if texts and all(text.lstrip().startswith(("{", "[")) for text in texts):
        with contextlib.suppress(TercetError):
            values = [decode(text, "output") for text in texts]
            return values if len(values) > 1 else values[0]
    return "\n".join(texts) if texts else None


def _with_uris(value: Any, uris: dict[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: _with_uris(member, uris) for key, member in value.items()}
    if isinstance(value, list):
        return [_with_uris(member, uris) for member in value]
    return uris.get(value, value) if value and isinstance(value, str) else value


async def _keep(encoded: str, name: str, call: Call, files: Files) -> str:
    try:
        data = base64.b64decode("".join(encoded.split()), validate=True)
    except ValueError:
        raise bad_output(f"The tool's {name} is not in base64") from None
    if call.log.redactor and call.log.redactor.spans(data.decode(errors="surrogateescape")):
        raise bad_output(f"The tool's {name} holds a secret, so it was not kept")
    with tempfile.TemporaryDirectory(dir=private_folder()) as folder:
        await blocking((path := Path(folder, name)).write_bytes, data)
        return await files.keep(path, call.rights.owner)
