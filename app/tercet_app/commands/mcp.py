"""Serve the project's tools and playbooks to an MCP client, over stdio."""

import argparse
import asyncio
import contextlib
import logging
import os
import signal
import sys
import threading
from pathlib import Path
from typing import IO, Any

from tercet.client import Client
from tercet.errors import error
from tercet.schemas import FileField, Schema
from tercet.settings.loading import FILES
from tercet.values import field_name
from tercet_adapters.mcp_adapter import MCPAdapter
from tercet_adapters.mcp_adapter.callers import Caller
from tercet_adapters.mcp_adapter.line import Line
from tercet_adapters.mcp_adapter.offers import Offer
from tercet_app.commands import inputs, reach
from tercet_app.connection import connect
from tercet_app.servers import Server


def add_arguments(parser: argparse.ArgumentParser) -> None:
    reach.add_server(parser)


def run(args: argparse.Namespace) -> int:
    logging.basicConfig(format="%(levelname)s %(message)s")
    # The client's two pipes are taken aside, so that a tool that prints or reads can't touch them.
    source, sink = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    with Path(os.devnull).open() as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(sys.stderr.fileno(), 1)
    with contextlib.suppress(asyncio.CancelledError):
        asyncio.run(_serve(args.server, source, sink))
    return 0


async def _serve(server: Server, source: IO[bytes], sink: IO[bytes]) -> None:
    loop, me, lock = asyncio.get_running_loop(), asyncio.current_task(), threading.Lock()
    assert me
    loop.add_signal_handler(signal.SIGTERM, me.cancel)
    adapter, ended = MCPAdapter(server.settings), asyncio.Event()

    def write(data: bytes) -> None:
        with lock, contextlib.suppress(BrokenPipeError):
            sink.write(data + b"\n")
            sink.flush()

    async with connect(server) as client, contextlib.aclosing(adapter):
        caller, line = (
            _Local(client, server.project),
            Line(adapter, lambda data: asyncio.to_thread(write, data)),
        )

        def read() -> None:
            with contextlib.suppress(RuntimeError):  # the loop has closed
                for data in filter(bytes.strip, source):
                    asyncio.run_coroutine_threadsafe(line.take(data, caller), loop).result()
                loop.call_soon_threadsafe(ended.set)

        threading.Thread(target=read, daemon=True).start()
        await ended.wait()
        await line.finish()


class _Local(Caller):
    """A file input may be a path in the project. A model chooses it, so nothing else on the machine will do."""

    def __init__(self, client: Client, project: Path) -> None:
        super().__init__(client)
        self._project = project.resolve()

    async def prepare(self, offer: Offer, input: Any) -> Any:
        return await inputs.uploaded(self.client, Schema(offer.input_schema), input, self._path)

    def _path(self, file: FileField) -> Path:
        with contextlib.suppress(OSError, ValueError, RuntimeError):
            path = (self._project / file.value).resolve(strict=True)
            # An upload follows the links in a folder.
            links = [each.resolve() for each in path.rglob("*") if each.is_symlink()]
            if self._is_open(path) and all(self._is_open(link) and not link.is_dir() for link in links):
                return path
        advice = f"Name something inside {self._project} that isn't hidden, or give a URI from tercet_upload."
        field = field_name(["input", *file.path])
        raise error(
            "INVALID_INPUT", f"The project has no {file.kind} to send there", field, file.value, advice
        )

    def _is_open(self, path: Path) -> bool:
        parts = path.relative_to(self._project).parts
        return bool(parts) and parts[0].lower() not in FILES and not any(p.startswith(".") for p in parts)
