"""Says how to answer, when a task that is being followed, or a sub-task of it, waits for a person."""

import argparse
import asyncio
from contextlib import suppress

from tercet.client import Client
from tercet.errors import TercetError
from tercet.tasks import Event
from tercet_app.commands import reach, task_ids
from tercet_app.commands.terminal import console, line

MOST_FOLLOWED = 16  # each holds a connection
EVERY = 0.5  # seconds between looks at a step's items


class ApprovalHints:
    def __init__(self, client: Client, args: argparse.Namespace) -> None:
        self._client, self._args = client, args
        self._spawning: set[tuple[str, str]] = set()  # steps that call `subtask`, by task
        self._following: dict[str, asyncio.Task[None]] = {}  # by sub-task
        self._searching: list[asyncio.Task[None]] = []

    async def update(self, task_id: str, event: Event) -> None:
        data = event.data
        if event.type == "plan":
            self._spawning |= {(task_id, step["id"]) for step in data["steps"] if step["tool"] == "subtask"}
        elif event.type == "step" and data.get("reason") == "approval":
            await self._tell(task_id, data["step"])
        elif event.type == "step" and (task_id, data["step"]) in self._spawning:
            self._spawning.remove((task_id, data["step"]))
            self._searching.append(asyncio.create_task(self._search(task_id, data["step"])))

    async def aclose(self) -> None:
        jobs = [*self._searching, *self._following.values()]
        for job in jobs:
            job.cancel()
        await asyncio.gather(*jobs, return_exceptions=True)

    async def _tell(self, task_id: str, name: str) -> None:
        with suppress(TercetError):  # the task matters more than a hint
            step = await self._client.step(task_id, name, limit=1)
            if step.waiting_on and step.waiting_on.reason == "approval":  # the event may be an old one
                how = reach.command(self._args, "approve", task_ids.short(task_id), step.id)
                console.print(line(f"Step {step.id} waits for approval. In another terminal:", "yellow"))
                console.print(line(f"  {how}"))

    async def _search(self, task_id: str, name: str) -> None:
        """Follow a step's sub-tasks until it ends. No event tells of those that its items start."""
        first = cursor = None  # the first page that has an open item, and the one to read
        with suppress(TercetError):
            while True:
                step = await self._client.step(task_id, name, cursor=cursor)
                if step.ended_at or step.status == "cancelled":
                    return
                for run in (step, *step.items):
                    if run.subtask and not run.ended_at:
                        self._begin(run.subtask)
                if step.next and step.items[-1].status != "pending":
                    if cursor == first and all(item.ended_at for item in step.items):
                        first = step.next
                    cursor = step.next
                else:
                    cursor = first
                    await asyncio.sleep(EVERY)

    def _begin(self, task_id: str) -> None:
        if task_id not in self._following and len(self._following) < MOST_FOLLOWED:
            self._following[task_id] = job = asyncio.create_task(self._follow(task_id))
            job.add_done_callback(lambda _: self._following.pop(task_id))

    async def _follow(self, task_id: str) -> None:
        with suppress(
            TercetError
        ):  # its parent names it a moment before it exists, and the search comes again
            async for event in self._client.events(task_id):
                await self.update(task_id, event)
