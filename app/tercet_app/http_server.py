"""Serves one process over HTTP, and closes it in order."""

import asyncio
import contextlib
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Generator
from typing import Any

import uvicorn
from starlette.types import ASGIApp

from tercet.errors import error
from tercet_app.http_protocol import Protocol
from tercet_app.mcp_door import Beside, door
from tercet_app.role import Role
from tercet_app.wiring import wired

BACKLOG = 4096
KEEP_ALIVE = 75  # longer than a proxy's or a client's, so that they are the ones to hang up


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config) -> None:
        super().__init__(config)
        self.listening, self.closing = asyncio.Event(), asyncio.Event()

    @contextlib.contextmanager
    def capture_signals(self) -> Generator[None, None, None]:
        yield  # they are the caller's

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self.listening.set()

    async def main_loop(self) -> None:
        """uvicorn's own wakes ten times a second, which is most of what an idle process would do."""
        while not self.closing.is_set():
            await self.on_tick(0)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(1):
                    await self.closing.wait()


def _websocket(**connection: Any) -> asyncio.Protocol:
    """Its library is imported for the first client that asks."""
    from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

    return WebSocketsSansIOProtocol(**connection)


@contextlib.asynccontextmanager
async def _process(
    role: Role, patience: float | None
) -> AsyncIterator[tuple[ASGIApp, Callable[[], Awaitable[None]]]]:
    """The application, and what releases its held requests and waits for its jobs."""
    async with contextlib.AsyncExitStack() as exits:
        front, services = None, None
        if role.needs_broker:
            app, services = await exits.enter_async_context(wired(role))
            if role.serves_mcp:
                beside = Beside(services.verifier, app.state.issuer)
                front = await exits.enter_async_context(door(role, app, beside))
        else:
            from tercet_app.mcp_alone import alone

            front = await exits.enter_async_context(alone(role))

        def close() -> Awaitable[None]:
            if front:
                front.close()
            if not services:
                return asyncio.sleep(0)
            services.close()
            return services.jobs.drain(patience)

        yield front or app, close


@contextlib.asynccontextmanager
async def serving(role: Role, listener: socket.socket, patience: float | None) -> AsyncIterator[None]:
    """On leaving, running jobs get `patience` seconds to end; with None, as long as they take."""
    async with _process(role, patience) as (app, close):
        config = uvicorn.Config(
            app,
            http=Protocol,
            ws=_websocket if role.serves_mcp else "none",  # type: ignore[arg-type]
            ws_max_size=role.settings.limits.body,
            lifespan="off",
            log_config=None,
            log_level="error",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            backlog=BACKLOG,
            timeout_keep_alive=KEEP_ALIVE,
            timeout_graceful_shutdown=10,
        )
        server = _Server(config)
        running = asyncio.create_task(server.serve([listener]))
        running.add_done_callback(lambda _: server.listening.set())
        await server.listening.wait()
        if running.done():
            running.result()
        try:
            yield
        finally:
            drained = close()
            server.closing.set()
            await asyncio.gather(running, drained)


def listen(host: str, port: int, count: int = 1) -> list[socket.socket]:
    """A socket for each worker, so that the kernel spreads connections evenly among them."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        first = socket.create_server((host, port), family=family, backlog=BACKLOG)
        if count == 1:
            return [first]
        with first:  # it has shown that no other server shares the port
            address = first.getsockname()
        return [
            socket.create_server(address, family=family, backlog=BACKLOG, reuse_port=True)
            for _ in range(count)
        ]
    except (OSError, OverflowError) as cause:
        detail = f"Can't listen on {host}:{port}: {getattr(cause, 'strerror', cause)}"
        raise error("INVALID_PROJECT", detail, "--port", port, "Choose another port.") from None
