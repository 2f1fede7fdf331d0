"""A task's progress, on stderr: a live board on a terminal, and plain lines anywhere else."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Protocol

from rich.console import Group, RenderableType
from rich.live import Live
from rich.padding import Padding
from rich.spinner import Spinner
from rich.table import Table

from tercet.tasks import ENDINGS, Event, Task
from tercet_app.commands.terminal import console, line, mark
from tercet_app.commands.times import duration

BUSY = ("running", "undoing")
SHOWN_FIRST = (*BUSY, "failed", "waiting", "queued")  # when not every step fits on the screen


class Progress(Protocol):
    def accepted(self, task_id: str) -> None: ...

    def update(self, event: Event) -> None: ...

    def ended(self, task: Task) -> None: ...


@contextmanager
def showing(title: str) -> Iterator[Progress]:
    if not console.is_interactive:
        yield Lines()
        return
    board = Board(title)
    with Live(board, console=console, transient=True, refresh_per_second=10, redirect_stdout=False):
        yield board
    console.print(board, soft_wrap=False)
    console.print()


def _remark(event: Event) -> str:
    """What an event says besides a status."""
    data = event.data
    if event.type == "items":
        return f"{data['done']:,} of {data['total']:,}" + (
            f", {data['failed']:,} failed" * bool(data["failed"])
        )
    remarks = [
        f"attempt {data['attempt']}" if (data.get("attempt") or 0) > 1 else "",
        f"round {data['round']}" if data.get("round", 1) > 1 else "",
        data.get("reason"),
        (data.get("error") or {}).get("code"),
    ]
    return ", ".join(filter(None, remarks))


class Lines:
    def __init__(self) -> None:
        self._counted: dict[str, float] = {}

    def accepted(self, task_id: str) -> None:
        console.print(line(f"task {task_id}"))

    def update(self, event: Event) -> None:
        data, remark = event.data, _remark(event)
        if event.type == "items":
            if data["done"] < data["total"] and time.monotonic() < self._counted.get(data["step"], 0) + 1:
                return
            self._counted[data["step"]] = time.monotonic()
            console.print(line(f"step {data['step']}: {remark}"))
        elif event.type in ("task", "step"):
            subject = f"step {data['step']}" if event.type == "step" else "task"
            console.print(line(f"{subject}: {data['status']}" + (f" ({remark})" if remark else "")))

    def ended(self, task: Task) -> None:
        """Its last event has said so."""


@dataclass
class _Row:
    tool: str = ""
    status: str = "pending"
    remark: str = ""
    count: str = ""
    said: str = ""  # the latest line of its log
    since: float | None = None
    seconds: float | None = None


class Board:
    def __init__(self, title: str) -> None:
        self._title = title
        self._task = _Row(status="sending", since=time.monotonic())
        self._task_id = ""
        self._rows: dict[str, _Row] = {}
        self._spinner = Spinner("dots", style="cyan")

    def accepted(self, task_id: str) -> None:
        self._task_id, self._task.status = task_id, "accepted"

    def update(self, event: Event) -> None:
        data = event.data
        if event.type == "plan":
            self._rows = {step["id"]: _Row(step["tool"]) for step in data["steps"]}
        elif event.type == "items":
            self._rows.setdefault(data["step"], _Row()).count = _remark(event)
        elif event.type == "log" and (text := data["text"].strip()):
            self._rows.setdefault(data["step"], _Row()).said = text.rpartition("\n")[2][:200]
        elif event.type in ("task", "step"):
            row = self._task if event.type == "task" else self._rows.setdefault(data["step"], _Row())
            row.status, row.remark, row.said = data["status"], _remark(event), ""
            if row.status in BUSY:
                row.since = row.since or time.monotonic()
            elif row.status in ENDINGS and row.since:
                row.seconds = time.monotonic() - row.since

    def ended(self, task: Task) -> None:
        """Take the server's record in place of what was seen from here."""
        self._task.status, self._task.remark = task.status, ""
        self._task.seconds = ((task.ended_at or task.updated_at) - task.created_at).total_seconds()
        for step in task.steps:
            row = self._rows.setdefault(step.id, _Row())
            row.tool, row.status, row.since, row.seconds = step.tool, step.status, None, None
            row.remark = step.error.code if step.status == "failed" and step.error else ""
            if step.started_at and step.ended_at:
                row.seconds = (step.ended_at - step.started_at).total_seconds()

    def __rich__(self) -> RenderableType:
        task = self._task
        heading = Table.grid(padding=(0, 1))
        heading.add_column(width=1)
        heading.add_row(
            mark(task.status) if task.status in ENDINGS else self._spinner, line(self._title, "bold")
        )
        facts = (task.status, task.remark, _duration(task), self._task_id and f"task {self._task_id}")
        heading.add_row("", line(" · ".join(filter(None, facts)), "dim"))
        rows = dict(self._rows)  # a copy, as this runs in the display's own thread
        room = max(3, console.height - 6)
        shown = set(sorted(rows, key=lambda name: rows[name].status not in SHOWN_FIRST)[:room])
        steps = Table.grid(padding=(0, 1))
        for justify in ("left", "left", "left", "right"):
            steps.add_column(justify=justify, no_wrap=True)
        steps.add_column()  # the one that gives way on a narrow screen
        for name, row in rows.items():
            if name in shown:
                status = "" if row.status in ("succeeded", "running") else row.status
                said = row.said if row.status in BUSY else ""
                rest_of_row = line(" · ".join(filter(None, (status, row.count, row.remark, said))), "dim")
                rest_of_row.no_wrap, rest_of_row.overflow = True, "ellipsis"
                steps.add_row(
                    self._spinner if row.status in BUSY else mark(row.status),
                    line(name),
                    line("" if row.tool == name else row.tool, "dim"),
                    line(_duration(row), "dim"),
                    rest_of_row,
                )
        parts: list[RenderableType] = (
            [heading, Padding(steps, (0, 0, 0, 2), expand=False)] if rows else [heading]
        )
        if rest := Counter(row.status for name, row in rows.items() if name not in shown):
            parts.append(line("  and " + ", ".join(f"{n:,} {status}" for status, n in rest.items()), "dim"))
        return Group(*parts)


def _duration(row: _Row) -> str:
    seconds = row.seconds if row.seconds is not None else row.since and time.monotonic() - row.since
    return "" if seconds is None else duration(seconds)
