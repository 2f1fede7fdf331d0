"""Runs a server's processes until TERM: this one alone, or several that are started again when they die."""

import asyncio
import contextlib
import gc
import logging
import multiprocessing
import os
import signal
import socket
import sys
import time
from collections.abc import Callable
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess

import uvloop

from tercet.errors import TercetError
from tercet.redaction import server_log
from tercet.redaction.forms import PASSWORD, spellings
from tercet_adapters.temporary import HeldFolder, hold
from tercet_app.http_server import serving
from tercet_app.observing import set_up_log
from tercet_app.role import Role

log = logging.getLogger("tercet.serve")
_STOPS = (signal.SIGTERM, signal.SIGINT)


def run_workers(role: Role, listeners: list[socket.socket], ready: Callable[[], None]) -> None:
    if len(listeners) == 1:
        _work(role, listeners[0], ready, _STOPS)
    else:
        with HeldFolder("metrics") as folder:
            # The workers count there, so that any can report for all.
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
            _supervise(role, listeners, ready)


def _set_up_logging(role: Role) -> None:
    set_up_log(role.settings)
    for password in PASSWORD.findall(role.redis_url):
        for spelling in spellings(password):
            server_log.remember(spelling)


def _work(
    role: Role, listener: socket.socket, ready: Callable[[], None], stops: tuple[signal.Signals, ...]
) -> None:
    async def serve() -> None:
        loop, stop, me = asyncio.get_running_loop(), asyncio.Event(), asyncio.current_task()
        assert me

        def on_stop() -> None:
            if stop.is_set():
                me.cancel()
            else:
                log.info("Closing once the running steps have ended; a second signal stops them")
                stop.set()

        def on_orphaned(sentinel: int) -> None:
            loop.remove_reader(sentinel)
            stop.set()

        for number in stops:
            loop.add_signal_handler(number, on_stop)
        if parent := multiprocessing.parent_process():
            hold(os.environ["PROMETHEUS_MULTIPROC_DIR"])  # it goes on counting if the parent is killed
            loop.add_reader(parent.sentinel, on_orphaned, parent.sentinel)
        async with serving(role, listener, role.settings.drain):
            gc.freeze()  # collections then skip all that start-up made
            gc.set_threshold(20_000, 20, 100)
            ready()
            await stop.wait()

    _set_up_logging(role)
    with contextlib.suppress(asyncio.CancelledError):
        uvloop.run(serve())


def _child(role: Role, listener: socket.socket, pipe: Connection) -> None:
    signal.signal(signal.SIGINT, lambda *_: None)  # the supervisor passes a terminal's on, as TERM
    try:
        _work(role, listener, lambda: pipe.send(None), (signal.SIGTERM,))
    except TercetError as cause:
        with contextlib.suppress(BrokenPipeError):  # another worker has said it first
            pipe.send(cause.problem)
        sys.exit(1)


def _supervise(role: Role, listeners: list[socket.socket], ready: Callable[[], None]) -> None:
    _set_up_logging(role)
    context = multiprocessing.get_context("spawn")
    reports, pipe = context.Pipe(duplex=False)
    children: dict[BaseProcess, socket.socket] = {}
    stopping = False

    def start(listener: socket.socket) -> None:
        child = context.Process(target=_child, args=(role, listener, pipe))
        child.start()
        children[child] = listener

    def stop(*_: object) -> None:
        nonlocal stopping
        stopping = True
        for child, listener in children.items():
            listener.close()
            child.terminate()

    for listener in listeners:
        start(listener)
    for number in _STOPS:
        signal.signal(number, stop)
    starting = len(listeners)
    while children:
        wait([reports, *(child.sentinel for child in children)])
        while reports.poll():
            if (problem := reports.recv()) and starting > 0:
                stop()
                raise TercetError(problem)
            if problem:
                log.error("A worker can't start: %s", problem.detail)
            elif (starting := starting - 1) == 0:
                ready()
        for child in [child for child in children if not child.is_alive()]:
            listener = children.pop(child)
            if not stopping:
                log.error("A worker ended with status %s, and is started again", child.exitcode)
                time.sleep(0.5)
            if not stopping:
                start(listener)
