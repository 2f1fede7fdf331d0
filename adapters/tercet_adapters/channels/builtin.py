"""The built-in tools that run in the executor."""

import os
from collections.abc import Callable
from pathlib import Path

from tercet.channels import Call, Result
from tercet.errors import Failure, FieldError, TercetError
from tercet.files import Files
from tercet.schemas import FileField
from tercet.settings import Limits
from tercet.tools.catalog import Tool
from tercet.trees import Parts
from tercet_adapters.channels.globs import matcher
from tercet_adapters.stores import uris
from tercet_adapters.uninterrupted import blocking


class BuiltinChannel:
    def __init__(self, files: Files, limits: Limits) -> None:
        self._files = files
        self._limits = limits
        self._tools = {"echo": self._echo, "files.list": self._list}

    async def run(self, call: Call) -> Result:
        return await self._tools[call.tool.name](call)

    def problem(self, tool: Tool) -> str | None:
        return None if tool.name in self._tools else f"'{tool.name}' doesn't run in an executor"

    async def aclose(self) -> None:
        """It holds nothing."""

    async def _echo(self, call: Call) -> Result:
        return Result(call.input)

    async def _list(self, call: Call) -> Result:
        uri, wanted = call.input["folder"], matcher(call.input.get("glob") or "*", "input.glob")
        folder = await self._files.locate(FileField(("folder",), "directory", uri), call.rights)
        found = []
        for parts, is_link in await blocking(self._walk, folder, wanted):
            member = uris.join(uri, parts)
            if not is_link or await self._is_file(member, call):
                found.append(member)
        return Result(found)

    def _walk(self, top: Path, wanted: Callable[[Parts], bool]) -> list[tuple[Parts, bool]]:
        """The files and links under `top`, in order. Links to folders are not entered."""
        found: list[tuple[Parts, bool]] = []
        waiting: list[Parts] = [()]
        while waiting:
            parent = waiting.pop()
            for entry in _entries(top, parent):
                parts = (*parent, entry.name)
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(parts)
                elif (entry.is_symlink() or entry.is_file()) and wanted(parts):
                    found.append((parts, entry.is_symlink()))
            if len(found) > self._limits.items:
                detail = f"The folder has more than {self._limits.items:,} such files (limits.items)"
                cure = FieldError("input.glob", None, "Narrow it with a glob, or list a folder inside it.")
                raise Failure("invalid", detail, may_have_acted=False, code="LIMIT_EXCEEDED", errors=[cure])
        return sorted(found)

    async def _is_file(self, uri: str, call: Call) -> bool:
        try:
            await self._files.locate(FileField((), "file", uri), call.rights)
        except TercetError:
            return False
        return True


def _entries(top: Path, parts: Parts) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(top.joinpath(*parts)))
    except OSError as cause:  # a list with a part left out would pass for the whole
        detail = f"The folder {'/'.join(parts) or '.'!r} can't be read: {cause.strerror}"
        raise Failure("invalid", detail, may_have_acted=False) from None
