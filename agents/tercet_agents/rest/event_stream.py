"""A task's events, as server-sent events."""

import asyncio
import contextlib

from fastapi import Response
from starlette.types import Receive, Scope, Send

from tercet.errors import TercetError
from tercet.values import encode
from tercet_adapters.server_events import Events, hung_up
from tercet_agents.rest.services import Services


class EventStream(Response):
    def __init__(self, services: Services, task_id: str, after: str | None) -> None:
        super().__init__()
        self._services, self._task_id, self._after = services, task_id, after

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        stream = Events(send)
        await stream.begin()
        relay = self._services.revocations.until_revoked(scope["auth"], self._relay(stream))
        ends = [asyncio.create_task(end) for end in (relay, hung_up(receive), stream.keep_alive())]
        try:
            done, _ = await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
            with contextlib.suppress(TercetError):  # a client that resumes hears the cause
                done.pop().result()
        finally:
            for task in ends:
                task.cancel()
        await stream.end()

    async def _relay(self, stream: Events) -> None:
        events = self._services.tasks.events(self._task_id, self._after)
        async with self._services.while_open(), contextlib.aclosing(events):
            async for event in events:
                await stream.event(encode(event.data), event.type.encode(), event.id.encode())
