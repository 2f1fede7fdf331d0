"""Reads a project's settings from its file and from the environment."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from msgspec.structs import replace

from tercet.errors import Problem, TercetError, error
from tercet.settings import Settings
from tercet.shapes import parse
from tercet.values import decode

T = TypeVar("T")
FILES = ("tercet.yaml", "tercet.yml")
_PREFIX = "TERCET_"
_lax = partial(parse, strict=False)


def load_settings(folder: Path) -> Settings:
    if not folder.is_dir():
        raise error(
            "INVALID_PROJECT", f"There is no folder {folder}", "--project", str(folder), "Name a folder."
        )
    data, _ = _written(folder)
    for variable, text in sorted(os.environ.items()):
        *parents, key = keys = variable.removeprefix(_PREFIX).lower().split("__")
        if not (variable.startswith(_PREFIX) and text and keys[0] in Settings.__struct_fields__):
            continue
        section = data
        for parent in parents:
            if not isinstance(section.get(parent), dict):
                section[parent] = {}  # if it holds one value, validation says so
            section = section[parent]
        try:
            section[key] = _unquoting(decode, text, variable) if text.startswith(("{", "[")) else text
            _unquoting(_lax, data, Settings, "INVALID_PROJECT")
        except TercetError as cause:
            detail = f"{variable}: {cause.problem.detail}"
            raise TercetError(Problem.of("INVALID_PROJECT", detail, *cause.problem.errors)) from None
    settings: Settings = _unquoting(_lax, data, Settings, "INVALID_PROJECT")
    return settings


def file_settings(folder: Path) -> Settings:
    """As the file has them, whatever the environment says."""
    return _written(folder)[1]


def read_shape(path: Path, shape: type[T]) -> tuple[dict[str, Any], T]:
    """A file that may hold secrets: as it is written, and typed."""
    from tercet import yaml_files  # slow to import, and many projects have no settings

    data = yaml_files.read_keys(path)
    with yaml_files.blamed(path):
        return data, _unquoting(parse, data, shape, "INVALID_PROJECT")


def _written(folder: Path) -> tuple[dict[str, Any], Settings]:
    path = next(filter(Path.exists, map(folder.joinpath, FILES)), None)
    return read_shape(path, Settings) if path else ({}, Settings())


def _unquoting(read: Callable[..., T], *arguments: Any) -> T:
    """An error never repeats a setting's value, which may be a secret under a mistyped key."""
    try:
        return read(*arguments)
    except TercetError as cause:
        errors = [replace(each, value=None) for each in cause.problem.errors]
        raise TercetError(replace(cause.problem, errors=errors)) from None
