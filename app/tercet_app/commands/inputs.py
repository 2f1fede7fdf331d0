"""Turns `name=value` words into a task's input, and local paths into uploads."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from tercet.client import Client
from tercet.errors import error, nearest
from tercet.paths import expanded
from tercet.schemas import FileField, Schema
from tercet.values import as_text, field_name

PAIR = re.compile(r"([\w.$@-]+)=(.*)", re.DOTALL)
Find = Callable[[FileField], Path]


def read_pairs(words: list[str]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for word in words:
        if not (pair := PAIR.fullmatch(word)):
            advice = "Write it as name=value, in quotes if it has spaces."
            raise error("INVALID_INPUT", "An input has no name", "input", word, advice)
        name, text = pair.groups()
        if name in pairs:
            advice = f"""Give it once. A list is written as JSON: {name}='["a", "b"]'."""
            raise error("INVALID_INPUT", f"'{name}' is given twice", f"input.{name}", text, advice)
        pairs[name] = text
    return pairs


def declared(schema: Schema, defaults: dict[str, Any]) -> dict[str, str]:
    """Those of a profile's inputs that the schema names, as if they had been typed."""
    return {
        name: as_text(value)
        for name, value in defaults.items()
        if name in schema.document.get("properties", ())
    }


def typed(schema: Schema, pairs: dict[str, str]) -> dict[str, Any]:
    return {name: schema.from_text(name, text) for name, text in pairs.items()}


def local_path(file: FileField) -> Path:
    path = expanded(file.value)
    field = field_name(["input", *file.path])
    if not (file.value and os.path.exists(path)):  # noqa: PTH110 (Path's raises for a name that is too long)
        advice = f"Paths are read from the current folder, {Path.cwd()}."
        with suppress(OSError):
            guess = nearest(path.name, (sibling.name for sibling in path.parent.iterdir()))
            advice = guess if guess.endswith("?") else advice
        raise error("INVALID_INPUT", f"There is nothing at '{file.value}'", field, file.value, advice)
    if file.kind == ("file" if path.is_dir() else "directory"):
        found, wanted = ("folder", "file") if path.is_dir() else ("file", "folder")
        raise error("INVALID_INPUT", f"'{file.value}' is a {found}", field, file.value, f"Name a {wanted}.")
    return path


def local_paths(schema: Schema, input: Any, find: Find = local_path) -> dict[str, Path]:
    return {file.value: find(file) for file in schema.files(input) if not file.value.startswith("tercet://")}


async def uploaded(client: Client, schema: Schema, input: Any, find: Find = local_path) -> Any:
    uris = {text: await client.upload(path) for text, path in local_paths(schema, input, find).items()}
    return schema.replace_files(input, lambda file: uris.get(file.value, file.value))


async def prepare(
    client: Client,
    document: dict[str, Any],
    pairs: dict[str, str],
    captures: dict[str, str] | None = None,
    defaults: dict[str, Any] | None = None,
) -> dict[str, Any]:
    """The input to send: the pairs, the defaults that nothing overrides, and the captures that named local paths."""
    schema, captures = Schema(document), captures or {}
    given = typed(schema, declared(schema, defaults or {}) | captures | pairs)
    ready = await uploaded(client, schema, given)
    return {
        name: value
        for name, value in ready.items()
        if name in pairs or name not in captures or value != given[name]
    }
