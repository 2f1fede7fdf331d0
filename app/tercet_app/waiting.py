"""Holds a server's port, alive and not ready, until its broker answers."""

import asyncio
import logging
import signal
import socket
from functools import partial

import uvicorn
from starlette.types import Receive, Scope, Send

from tercet.errors import TercetError, error
from tercet_agents.rest.health import Health
from tercet_agents.rest.responses import answer, refusal
from tercet_app.engines import engine_for
from tercet_app.role import Role
from tercet_app.stores import store_for

log = logging.getLogger("tercet.serve")
EVERY = 1


async def broker_answered(role: Role, listeners: list[socket.socket]) -> bool:
    """False if a signal ended the wait."""
    if not (trouble := await _trouble(role)):
        return True
    log.warning("Not ready, and waiting for the broker. %s", trouble)
    app = partial(_probes, role)
    server = uvicorn.Server(
        uvicorn.Config(app, interface="asgi3", lifespan="off", ws="none", log_config=None)
    )
    for number in (signal.SIGTERM, signal.SIGINT):  # uvicorn stops for one, and then raises it again
        asyncio.get_running_loop().add_signal_handler(number, server.handle_exit, number, None)
    serving = asyncio.create_task(server.serve([listener.dup() for listener in listeners]))
    try:
        while not (await asyncio.wait([serving], timeout=EVERY))[0]:
            before, trouble = trouble, await _trouble(role)
            if not trouble:
                return not server.should_exit
            if trouble != before:
                log.warning("Still waiting. %s", trouble)
        return False
    finally:
        server.should_exit = True
        await serving


async def _trouble(role: Role) -> str | None:
    """A broker that answers and doesn't suit is an error, since waiting wouldn't mend it."""
    try:
        async with engine_for(role.settings, role.redis_url, store_for(role.folder, role.settings)):
            return None
    except TercetError as cause:
        if cause.code != "BROKER_UNAVAILABLE":
            raise
        return cause.problem.detail


async def _probes(role: Role, scope: Scope, receive: Receive, send: Send) -> None:
    if scope["path"] == "/healthz":
        response = answer(Health("ok", sorted(role.agents)))
    else:
        response = refusal(
            error("BROKER_UNAVAILABLE", "This process is waiting for its broker; its log says why")
        )
    await response(scope, receive, send)
