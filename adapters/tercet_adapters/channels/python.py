"""The operator's own Python functions, run in the executor but never on its event loop."""

import asyncio
import inspect
import math
import time
import traceback
from collections.abc import Awaitable
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from tercet.channels import Call, Result
from tercet.errors import Failure, FieldError, Kind, bad_output, excerpt
from tercet.files import Files
from tercet.tools.catalog import Tool
from tercet.values import MAX_NESTING, encode, field_name
from tercet_adapters.channels.inputs import with_paths
from tercet_adapters.channels.scripts import Scripts
from tercet_adapters.channels.threads import DaemonThreads


class PythonChannel:
    def __init__(self, project: Path, files: Files, grace: float = 2) -> None:
        """`grace` is how long a cancelled async function gets to clean up."""
        self._files = files
        self._grace = grace
        self._scripts = Scripts(project)
        self._threads = DaemonThreads()

    async def run(self, call: Call) -> Result:
        attempt = _Attempt(self._scripts, call.tool, await with_paths(self._files, call))
        try:
            ended = asyncio.wrap_future(self._threads.submit(attempt.run))
        except RuntimeError as cause:
            raise Failure("overloaded", f"No thread is free: {cause}", may_have_acted=False) from None
        try:
            await asyncio.wait([ended], timeout=call.tool.manifest.timeout)
            if not ended.done():
                detail = f"'{call.tool.name}' didn't return within {call.tool.manifest.timeout:g} s"
                raise Failure("slow", detail, may_have_acted=True)
        finally:
            if not ended.done() and attempt.stop():
                await asyncio.wait([ended], timeout=self._grace)
            ended.cancel()
            call.cpu_seconds = attempt.cpu_seconds
            call.log.write(attempt.trace)
        if isinstance(outcome := ended.result(), Failure):
            raise outcome
        return outcome

    def problem(self, tool: Tool) -> str | None:
        return self._scripts.problem(tool)

    async def aclose(self) -> None:
        self._threads.close()
        self._scripts.close()


class _Attempt:
    """One call, in its thread. An async function gets an event loop of its own there."""

    def __init__(self, scripts: Scripts, tool: Tool, input: Any) -> None:
        self._scripts, self._tool, self._input = scripts, tool, input
        self._stopped = False
        self._task: asyncio.Task[Any] | None = None
        self.cpu_seconds = 0.0
        self.trace = ""

    def run(self) -> Result | Failure:
        started, called = time.thread_time(), False
        try:
            function = self._scripts.function(self._tool)
            if self._stopped:  # while it was being imported
                raise asyncio.CancelledError
            called = True
            output = function(msgspec.json.decode(encode(self._input)))
            if inspect.isawaitable(output):
                output = asyncio.run(self._await(output))
            return Result(_plain(output, ("output",)))
        except Failure as failure:
            return failure
        except BaseException as cause:
            self.trace = "" if self._stopped else _text(traceback.format_exc())
            said = excerpt(_text("".join(traceback.format_exception_only(cause)).strip()), 1000)
            if not called:
                return Failure("broken", f"'{self._tool.name}' can't be loaded: {said}", may_have_acted=False)
            kind: Kind = "invalid" if isinstance(cause, ValueError) else "broken"
            return Failure(kind, f"'{self._tool.name}' raised {said}", may_have_acted=True)
        finally:
            self.cpu_seconds = time.thread_time() - started

    def stop(self) -> bool:
        """Ask it to end, from another thread. False if it is a plain function, which can't be made to."""
        self._stopped = True
        if task := self._task:
            with suppress(RuntimeError):  # it has just ended
                task.get_loop().call_soon_threadsafe(task.cancel)
        return task is not None

    async def _await(self, work: Awaitable[Any]) -> Any:
        self._task = task = asyncio.ensure_future(work)
        if self._stopped:
            task.cancel()
        return await task


def _text(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()


def _plain(value: Any, path: tuple[str | int, ...]) -> Any:
    """A copy in JSON's own types, which the function can't change afterwards."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        if value.isascii() or _text(value) == value:
            return str.__str__(value)
        raise _not_json(path, "text that is not Unicode", "Decode it with errors='replace'.")
    if isinstance(value, int):
        return int(value)
    if isinstance(value, float):
        if math.isfinite(value):
            return float(value)
        raise _not_json(path, str(value), "Return None, or a finite number.")
    if len(path) > MAX_NESTING:
        raise _not_json(path[:3], f"nested more than {MAX_NESTING} levels deep", "Flatten it.")
    if isinstance(value, list | tuple):
        return [_plain(item, (*path, index)) for index, item in enumerate(value)]
    if isinstance(value, dict):
        for key in value:
            if not isinstance(key, str):
                raise _not_json(
                    path, f"a dict with a key of type {type(key).__name__}", "Use strings as keys."
                )
        return {_plain(key, path): _plain(item, (*path, key)) for key, item in value.items()}
    advice = "Return only dicts, lists, strings, numbers, booleans and None."
    raise _not_json(path, f"of type {type(value).__name__}", advice)


def _not_json(path: tuple[str | int, ...], what: str, advice: str) -> Failure:
    field = field_name(path)
    detail = f"The output is not JSON: '{field}' is {what}"
    return bad_output(detail, FieldError(field, None, advice))
