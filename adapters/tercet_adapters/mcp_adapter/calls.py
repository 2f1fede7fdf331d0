"""One request's work: start a task, follow it for a while, and cancel it if the request is withdrawn."""

import asyncio
import contextlib
import secrets
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from tercet import task_ids
from tercet.errors import Problem, TercetError, error
from tercet.settings.mcp import Mcp
from tercet.tasks import ENDINGS, Task
from tercet_adapters.mcp_adapter.callers import Caller
from tercet_adapters.mcp_adapter.offers import Offer
from tercet_adapters.mcp_adapter.progress import Narrator
from tercet_adapters.mcp_adapter.rpc import Json

Send = Callable[[Json | list[Json]], Awaitable[None]]
AT_ONCE = 0.1  # a task that ends sooner comes back with its submit
QUICK = 0.25  # a step that ends sooner has no log events
LOOK = 2  # seconds between looks at whether the process is closing


@dataclass(eq=False)
class Call:
    caller: Caller
    settings: Mcp
    closing: asyncio.Event
    send: Send | None = None  # for notifications
    key: str | None = None  # by which any replica can find its task
    progress_token: str | int | None = None
    wants_logs: bool = False
    task_id: str | None = None  # of the one that it started
    task: Task | None = None  # the same, as it was last seen
    withdrawn: bool = False
    deserted: bool = False  # nobody waits for its answer any more

    async def start(self, offer: Offer, input: Any, seconds: float, *, to_follow: bool = False) -> str:
        wait = min(AT_ONCE, seconds / 2) if to_follow else 0
        input, key = await self.caller.prepare(offer, input), self.key or secrets.token_hex(16)
        try:
            async with asyncio.timeout(seconds):
                try:
                    self.task_id = await self._submit(offer, input, key, wait)
                except TercetError as cause:
                    if cause.code != "IDEMPOTENCY_KEY_REUSED":
                        raise
                    key = secrets.token_hex(16)  # a client that repeats an id still means a new call
                    self.task_id = await self._submit(offer, input, key, wait)
        except TimeoutError:
            self.task_id = task_id_for(self.caller, key)
            detail = f"No agent answered within {seconds:g} s, and the task may have been accepted"
            raise error("AGENT_UNAVAILABLE", detail) from None
        if self.withdrawn:
            await self.withdraw()
        return self.task_id

    async def follow(self, task_id: str, seconds: float) -> Task:
        """The task once it has ended, or as it stands after so long."""
        deadline, narrator, task = time.monotonic() + seconds, self._narrator(), self.task
        if not (task and task.status in ENDINGS):
            first = min(seconds, QUICK - AT_ONCE if narrator else LOOK)
            task = await self.caller.client.wait(task_ids.checked_id(task_id), first)
        if not narrator or (task.status in ENDINGS and self.progress_token is None):
            return await self._wait(task, deadline)
        telling = asyncio.create_task(narrator.tell(self.caller.client.events(task_id)))
        try:
            task = await self._wait(task, deadline)
            if task.status in ENDINGS:
                await asyncio.wait([telling], timeout=LOOK)
            return task
        finally:
            telling.cancel()

    async def withdraw(self) -> None:
        self.withdrawn = True
        if self.task_id:
            with contextlib.suppress(TercetError):  # a cancellation gets no answer
                await self.caller.client.cancel(self.task_id)

    def _narrator(self) -> Narrator | None:
        if self.send and (self.wants_logs or self.progress_token is not None):
            return Narrator(self.send, self.progress_token, self.wants_logs)
        return None

    async def _wait(self, task: Task, deadline: float) -> Task:
        while task.status not in ENDINGS and (left := deadline - time.monotonic()) > 0:
            if self.deserted or self.closing.is_set():
                break
            await self.caller.renew()
            task = await self.caller.client.wait(task.task_id, min(left, LOOK))
        return task

    async def _submit(self, offer: Offer, input: Any, key: str, wait: float) -> str:
        client = self.caller.client
        if offer.kind == "tool":
            accepted = await client.call(offer.target, input, key=key, wait=wait)
        else:
            accepted = await client.run(playbook=offer.target, input=input, key=key, wait=wait)
        self.task = accepted.task
        return accepted.task_id


def task_id_for(caller: Caller, key: str) -> str | None:
    """The id that the REST API gives the task of this owner and key."""
    return task_ids.task_id_for(caller.owner, key) if caller.owner else None


def problem_of(task: Task) -> Problem:
    """Why an ended task has no result."""
    return task.error or Problem.of("CANCELLED", "The task was cancelled")


def standing(task: Task) -> str:
    """Such as `waiting: pay waits for someone to approve it`."""
    waits = [step for step in task.steps if step.waiting_on and step.waiting_on.reason != "steps"]
    if not (waits and (on := waits[0].waiting_on)):
        return task.status
    return f"{task.status}: step '{waits[0].id}', {on.reason} ({on.detail})"
