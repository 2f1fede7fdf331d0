"""A task's events, as server-sent events."""

import asyncio
import contextlib
from collections.abc import Callable

from fastapi import Response
from starlette.types import Receive, Scope, Send

from tercet.values import encode
from tercet_agents.rest.revocations import RECHECK
from tercet_agents.rest.services import Services

PING = 15  # seconds, so that proxies keep the connection
_HEADERS = [
    (b"content-type", b"text/event-stream"),
    (b"cache-control", b"no-store"),
    (b"x-accel-buffering", b"no"),
]


class EventStream(Response):
    def __init__(self, services: Services, task_id: str, after: str | None) -> None:
        super().__init__()
        self._services, self._task_id, self._after = services, task_id, after
        self.is_barred: Callable[[], bool] = lambda: False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def write(text: bytes) -> None:
            await send({"type": "http.response.body", "body": text, "more_body": True})

        async def relay() -> None:
            events = self._services.tasks.events(self._task_id, self._after)
            async with self._services.while_open(), contextlib.aclosing(events):
                async for event in events:
                    await write(
                        b"id: %s\nevent: %s\ndata: %s\n\n"
                        % (event.id.encode(), event.type.encode(), encode(event.data))
                    )

        async def hung_up() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass

        async def barred() -> None:
            while not self.is_barred():
                await asyncio.sleep(RECHECK)

        await send({"type": "http.response.start", "status": 200, "headers": _HEADERS})
        ends = [asyncio.create_task(end()) for end in (relay, hung_up, barred)]
        try:
            while not (
                done := (await asyncio.wait(ends, timeout=PING, return_when=asyncio.FIRST_COMPLETED))[0]
            ):
                await write(b": ping\n\n")
            done.pop().result()
        finally:
            for task in ends:
                task.cancel()
        await send({"type": "http.response.body", "body": b""})
