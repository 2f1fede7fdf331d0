"""One method a route: those of tasks and catalogs here, and those of files and claims beside it."""

import asyncio
import math
import time
import uuid
from collections.abc import AsyncIterator, Mapping, Sequence
from typing import Any, Literal
from urllib.parse import quote

import httpx

from tercet.client.base import LONGEST_WAIT, encoded
from tercet.client.claims import ClaimCalls
from tercet.client.files import FileCalls
from tercet.client.sse import read_events
from tercet.client.transport import header_text, translated, unavailable
from tercet.tasks import (
    ENDINGS,
    Accepted,
    Breaker,
    BreakerList,
    Event,
    PlaybookEntry,
    PlaybookList,
    Status,
    Step,
    StepDetail,
    Summary,
    Task,
    TaskPage,
)
from tercet.tools.entries import Queue, QueueList, ToolEntry, ToolList

RECONNECT_PAUSE = 0.1
PLANNING = 300  # a model may have to write the plan first
Fields = Mapping[str, Any]


class Client(FileCalls, ClaimCalls):
    """Talks to the server at `url`; an agent that runs apart can be given its own address.

    `token` is a token, or a function that gives the current one. A request that meets a connection error,
    429 or 503 is repeated for up to `retry_for` seconds, under one idempotency key. Every failure is a
    TercetError. With `wait`, a submit's answer has its `task`, once that has ended or after so many seconds.
    """

    async def run(
        self,
        goal: str | None = None,
        input: Any = None,
        *,
        playbook: str | None = None,
        constraints: Fields | None = None,
        follows: str | None = None,
        key: str | None = None,
        wait: float = 0,
    ) -> Accepted:
        """Ask the planner for a goal, or for a playbook by name."""
        url = f"{self._planner}/run"
        return await self._submit(
            url,
            key,
            wait,
            goal=goal,
            playbook=playbook,
            input=input,
            constraints=constraints,
            follows=follows,
        )

    async def call(
        self,
        tool: str,
        input: Any = None,
        *,
        constraints: Fields | None = None,
        follows: str | None = None,
        key: str | None = None,
        wait: float = 0,
    ) -> Accepted:
        """Run one tool."""
        url = f"{self._executor}/run"
        return await self._submit(
            url, key, wait, tool=tool, input=input, constraints=constraints, follows=follows
        )

    async def execute(
        self,
        plan: Fields,
        input: Any = None,
        *,
        constraints: Fields | None = None,
        follows: str | None = None,
        key: str | None = None,
        wait: float = 0,
    ) -> Accepted:
        """Run a plan as it is written."""
        url = f"{self._executor}/run"
        return await self._submit(
            url, key, wait, plan=plan, input=input, constraints=constraints, follows=follows
        )

    async def dry_run(
        self,
        goal: str | None = None,
        input: Any = None,
        *,
        playbook: str | None = None,
        tool: str | None = None,
        plan: Fields | None = None,
        constraints: Fields | None = None,
        follows: str | None = None,
    ) -> dict[str, Any]:
        """What a goal, a playbook, a tool or a plan would run. It makes no task."""
        agent = self._planner if tool is None and plan is None else self._executor
        # It has no idempotency key, so a server that knows no dry run refuses it rather than runs it.
        body, headers = _json(
            goal=goal,
            playbook=playbook,
            tool=tool,
            plan=plan,
            input=input,
            constraints=constraints,
            follows=follows,
        )
        return await self._transport.fetch(
            dict[str, Any],
            "POST",
            f"{agent}/run",
            query={"dry_run": "true"},
            body=body,
            headers=headers,
            hold=PLANNING,
        )

    async def evaluate(
        self, task_id: str, checks: Sequence[Fields] | None = None, *, key: str | None = None
    ) -> Accepted:
        """Judge an ended task, by its own checks if none are given."""
        return await self._submit(f"{self._evaluator}/run", key, task_id=task_id, checks=checks)

    async def rerun(
        self, task_id: str, input: Any = None, *, force: bool = False, key: str | None = None
    ) -> Accepted:
        """Start a new task from an ended one's results."""
        return await self._submit(self._task(task_id, "rerun"), key, input=input, force=force or None)

    async def get(self, task_id: str) -> Task:
        return await self._transport.fetch(Task, "GET", self._task(task_id))

    async def last(self) -> Summary | None:
        """The newest of the caller's own tasks that has ended, sub-tasks aside."""
        cursor = None
        while True:
            page = await self.list(owner="me", cursor=cursor, limit=1000 if cursor else None)
            for task in page.tasks:
                if task.status in ENDINGS and not task.parent:
                    return task
            if not (cursor := page.next):
                return None

    async def wait(self, task_id: str, timeout: float | None = None) -> Task:
        """The task once it has ended, however it ended; or as it stands after `timeout` seconds."""
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        while True:
            hold = round(max(0, min(LONGEST_WAIT, deadline - time.monotonic())), 3)
            task = await self._transport.fetch(
                Task, "GET", self._task(task_id), query={"wait": f"{hold:g}"}, hold=hold
            )
            if task.status in ENDINGS or time.monotonic() >= deadline:
                return task
            await asyncio.sleep(RECONNECT_PAUSE)  # a server that drains answers at once

    async def cancel(self, task_id: str) -> Summary:
        """Ask the task to stop; `wait` tells when it has."""
        return await self._transport.fetch(Summary, "DELETE", self._task(task_id))

    async def events(self, task_id: str, after: str | None = None) -> AsyncIterator[Event]:
        """The task's events up to its ending, each once, across lost connections."""
        url, ended = self._task(task_id, "events"), False
        while True:
            start, headers = after, {"Last-Event-ID": header_text(after, "after")} if after else {}
            try:
                async with self._transport.stream(url, headers=headers) as response:
                    async for event in read_events(response.aiter_bytes()):
                        after = event.id
                        yield event
                        if event.type == "task" and event.data["status"] in ENDINGS:
                            return
                if ended and after == start:  # that was already its last event
                    return
            except httpx.RequestError as cause:
                if ended and after == start:
                    raise unavailable(url, "it keeps cutting the event stream") from cause
            ended = (await self.get(task_id)).status in ENDINGS
            await asyncio.sleep(RECONNECT_PAUSE)

    async def step(
        self, task_id: str, step: str, *, cursor: str | None = None, limit: int | None = None
    ) -> StepDetail:
        """A step's input and log, and a page of its items."""
        url, query = self._task(task_id, "steps", step), {"cursor": cursor, "limit": limit}
        return await self._transport.fetch(StepDetail, "GET", url, query=query)

    async def approve(self, task_id: str, step: str, approved: bool = True, comment: str = "") -> Step:
        """Answer a step that waits for approval."""
        url = self._task(task_id, "steps", step, "approval")
        body, headers = _json(approved=approved, comment=comment)
        return await self._transport.fetch(Step, "POST", url, body=body, headers=headers)

    async def metrics(self) -> str:
        """In Prometheus's text format."""
        with translated(url := f"{self.url}/metrics"):
            async with self._transport.stream(url) as response:
                return (await response.aread()).decode(errors="replace")

    async def tools(self) -> list[ToolEntry]:
        """It waits a little for MCP servers that are starting."""
        return (await self._transport.fetch(ToolList, "GET", f"{self._executor}/tools")).tools

    async def tool(self, name: str) -> ToolEntry | None:
        """None if the caller has no such tool. It waits for that tool's MCP server, if that is starting."""
        found = await self._transport.fetch(ToolList, "GET", f"{self._executor}/tools", query={"name": name})
        return next((tool for tool in found.tools if tool.name == name), None)

    async def queues(self) -> list[Queue]:
        """How many jobs wait and run, for each of the caller's tools."""
        return (await self._transport.fetch(QueueList, "GET", f"{self.url}/queues")).queues

    async def playbooks(self) -> list[PlaybookEntry]:
        return (await self._transport.fetch(PlaybookList, "GET", f"{self._planner}/playbooks")).playbooks

    async def breakers(self) -> list[Breaker]:
        """Those that aren't plainly closed."""
        return (await self._transport.fetch(BreakerList, "GET", f"{self.url}/breakers")).breakers

    async def set_breaker(self, name: str, action: Literal["open", "pause", "reset"]) -> list[Breaker]:
        """Gives its states afterwards: none, if it is closed."""
        url, (body, headers) = f"{self.url}/breakers/{quote(name, safe='')}", _json(action=action)
        return (await self._transport.fetch(BreakerList, "POST", url, body=body, headers=headers)).breakers

    # Last, as from here on `list` in this class is the method.
    async def list(
        self,
        status: Status | None = None,
        *,
        owner: str | None = None,
        limit: int | None = None,
        cursor: str | None = None,
    ) -> TaskPage:
        """A page of tasks, newest first; its `next` is the cursor of the page after it."""
        query = {"status": status, "owner": owner, "limit": limit, "cursor": cursor}
        return await self._transport.fetch(TaskPage, "GET", f"{self.url}/tasks", query=query)

    def _task(self, *parts: str) -> str:
        return "/".join([f"{self.url}/tasks", *(quote(part, safe="") for part in parts)])

    async def _submit(self, url: str, key: str | None, wait: float = 0, /, **fields: Any) -> Accepted:
        body, headers = _json(**fields)
        headers["X-Idempotency-Key"] = header_text(key, "key") if key else str(uuid.uuid4())
        return await self._transport.fetch(
            Accepted,
            "POST",
            url,
            query={"wait": f"{wait:g}"} if wait else None,
            body=body,
            headers=headers,
            hold=wait,
        )


def _json(**fields: Any) -> tuple[bytes, dict[str, str]]:
    """The body of the fields that were given, and its headers."""
    return encoded({name: value for name, value in fields.items() if value is not None})
