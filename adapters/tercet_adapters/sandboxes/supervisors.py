"""An executor's supervisors: one for each command that runs, kept for the next."""

import asyncio
import os
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Any, cast

from tercet_adapters.sandboxes.sandbox import Unavailable
from tercet_adapters.sandboxes.supervisor import folders
from tercet_adapters.sandboxes.supervisor.messages import (
    GROUPS,
    LOG,
    RUN,
    STOP,
    TEMP,
    TIDY,
    WORK,
    Ending,
    Launch,
    Order,
    frame,
    take,
)
from tercet_adapters.sandboxes.supervisor.tree import send
from tercet_adapters.temporary import private_folder
from tercet_adapters.uninterrupted import to_the_end

_MAIN = (
    "import sys; sys.path.append(sys.argv[1]);"
    "from tercet_adapters.sandboxes.supervisor.main import main; main(sys.argv[2])"
)


class Supervisor(asyncio.Protocol):
    def __init__(self) -> None:
        self.folder = tempfile.mkdtemp(dir=private_folder())
        self.work, self.temp = f"{self.folder}/{WORK}", f"{self.folder}/{TEMP}"
        self.gone: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self.ending: asyncio.Future[Ending] | None = None
        self._received = bytearray()
        self._groups: set[int] = set()

    async def start(self) -> None:
        with ExitStack() as undo:
            undo.callback(os.rmdir, self.folder)
            ours, theirs = socket.socketpair()
            with theirs:
                await asyncio.get_running_loop().create_connection(lambda: self, sock=ours)
                undo.callback(self._transport.abort)
                self._process = subprocess.Popen(
                    [sys.executable, "-ISXutf8", "-c", _MAIN, str(Path(__file__).parents[2]), self.folder],
                    stdin=theirs.fileno(),
                    stdout=subprocess.DEVNULL,
                    cwd="/",
                    env={name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ},
                    start_new_session=True,  # a signal to the executor's group must leave it to clean up
                )
            undo.pop_all()

    def run(self, launch: Launch, order: Order, log: Callable[[bytes], None]) -> asyncio.Future[Ending]:
        """The future is set once every process has gone. Its cause is `lost` if the supervisor died."""
        self._log, self.ending = log, asyncio.get_running_loop().create_future()
        if self.gone.done():
            self.ending.set_result(Ending("sandbox"))
        self._send(RUN, tuple(launch), tuple(order))
        return self.ending

    def usable(self) -> bool:
        """Not after a sandbox failed to start: its folder may have been cleaned away."""
        return not (self.gone.done() or (self.ending and self.ending.result().cause == "sandbox"))

    def stop(self) -> None:
        self._send(STOP)

    def tidy(self) -> None:
        self._send(TIDY)

    async def aclose(self) -> None:
        if not self._transport.is_closing():
            self._transport.write_eof()
        await self.gone
        await asyncio.to_thread(self._bury)

    def _bury(self) -> None:
        self._process.wait()
        with suppress(OSError):  # it has removed its folder itself, unless it was killed
            folders.empty(self.folder)
            Path(self.folder).rmdir()

    def _send(self, *message: Any) -> None:
        if not self._transport.is_closing():
            with suppress(RuntimeError):  # it is being closed
                self._transport.write(frame(*message))

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        self._received += data
        while message := take(self._received):
            if message[0] == LOG:
                self._log(message[1])
            elif message[0] == GROUPS:
                self._groups = message[1]
            elif self.ending:
                self._groups = set()
                self.ending.set_result(Ending(*message[1:]))

    def connection_lost(self, exc: Exception | None) -> None:
        send(signal.SIGKILL, *(-group for group in self._groups))
        self.gone.set_result(None)
        if self.ending and not self.ending.done():
            self.ending.set_result(Ending("lost"))


class Supervisors:
    def __init__(self) -> None:
        self._all: list[Supervisor] = []
        self._idle: dict[bool, list[Supervisor]] = {False: [], True: []}

    @asynccontextmanager
    async def lent(self, wasi: bool) -> AsyncIterator[Supervisor]:
        """Modules have supervisors of their own, as wasmtime makes a fork slower. Raises Unavailable."""
        try:
            supervisor = await self._take(wasi)
        except OSError as cause:
            raise Unavailable(str(cause)) from None
        try:
            yield supervisor
        finally:
            supervisor.tidy()
            if supervisor in self._all:
                self._idle[wasi].append(supervisor)

    async def _take(self, wasi: bool) -> Supervisor:
        while self._idle[wasi]:
            if (supervisor := self._idle[wasi].pop()).usable():
                return supervisor
            self._all.remove(supervisor)
            await to_the_end(supervisor.aclose())
        await to_the_end(self._add(wasi))
        return await self._take(wasi)

    async def _add(self, wasi: bool) -> None:
        supervisor = Supervisor()
        await supervisor.start()
        self._all.append(supervisor)
        self._idle[wasi].append(supervisor)

    async def aclose(self) -> None:
        closing, self._all, self._idle = self._all, [], {False: [], True: []}
        await to_the_end(asyncio.gather(*(supervisor.aclose() for supervisor in closing)))
