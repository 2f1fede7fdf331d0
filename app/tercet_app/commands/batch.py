"""Runs a batch: a task for each row, a bar on stderr, and a line of JSON for each row on stdout."""

import argparse
import asyncio
from collections import Counter
from typing import Any

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from tercet.client import Client
from tercet.errors import Problem, TercetError, error, nearest
from tercet.schemas import Schema
from tercet.tasks import ENDINGS, Task
from tercet.tools.entries import ToolEntry
from tercet_app.batches.journal import Journal, Sent, opened
from tercet_app.batches.rows import Row, read_rows
from tercet_app.commands import inputs, reach, task_files
from tercet_app.commands.main import FAILED
from tercet_app.commands.terminal import console, line, note, print_line
from tercet_app.state import digest, stamp

PARALLEL = 8
# These say nothing of the row, and every later row would meet them too.
_FATAL = ("AGENT_UNAVAILABLE", "BROKER_UNAVAILABLE", "BROKER_FULL", "UNAUTHENTICATED", "FORBIDDEN")


async def run(client: Client, args: argparse.Namespace, pairs: dict[str, str]) -> int:
    if not (tool := await client.tool(args.tool)):
        advice = nearest(args.tool, (each.name for each in await client.tools()))
        raise error("NOT_FOUND", "There is no such tool", "tool", args.tool, advice)
    schema = Schema(tool.input_schema)
    shared = inputs.typed(schema, inputs.declared(schema, args.server.inputs) | pairs)
    rows = [Row(place, shared | input) for place, input in read_rows(args.batch, schema)]
    names = _names(args, tool, schema, rows)
    if args.dry_run:
        for row in rows:
            print_line(row.input)
        note(f"This was a dry run: all {len(rows):,} rows are valid, and nothing ran.")
        return 0
    if tool.approval:
        note(f"Each row waits for approval. In another terminal: {reach.command(args, 'approve')}")
    with opened(args.server.name, tool.name, str(args.batch.absolute()), afresh=args.again) as journal:
        if earlier := sum(name in journal.sent for name in names):
            note(f"{earlier:,} of these rows were sent before, and only those that failed are tried again.")
            note("Add --again to run every row afresh.")
        try:
            ended = await _Batch(client, args, schema, journal).run(rows, names)
        except (asyncio.CancelledError, TercetError):
            note("The batch stopped. Rows that were sent go on; run the same command to continue it.")
            raise
        if tool.safe:  # next time, its user wants fresh results
            journal.forget()
    note(", ".join(f"{count:,} {status}" for status, count in ended.items()))
    return 0 if ended.keys() == {"succeeded"} else FAILED


def _names(args: argparse.Namespace, tool: ToolEntry, schema: Schema, rows: list[Row]) -> list[str]:
    """Checks every row before any runs, and names each by its content, so that the file may be edited."""
    seen: Counter[str] = Counter()
    names = []
    for row in rows:
        try:
            schema.accept(row.input)
            paths = inputs.local_paths(schema, row.input)
        except TercetError as cause:
            detail = f"{args.batch}, {row.place}: {cause.problem.detail}"
            raise TercetError(Problem.of(cause.code, detail, *cause.problem.errors)) from None
        name = digest(row.input, [stamp(path) for path in paths if tool.safe])
        seen[name] += 1
        names.append(f"{name}:{seen[name]}")
    return names


class _Batch:
    def __init__(self, client: Client, args: argparse.Namespace, schema: Schema, journal: Journal) -> None:
        self._client, self._args, self._schema, self._journal = client, args, schema, journal
        self._slots = asyncio.Semaphore(args.parallel or PARALLEL)
        self._ended: Counter[str] = Counter()
        columns = BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), TextColumn("{task.description}")
        self._bar = Progress(*columns, console=console, transient=True, disable=not console.is_interactive)
        self._count = self._bar.add_task("")

    async def run(self, rows: list[Row], names: list[str]) -> Counter[str]:
        self._bar.update(self._count, total=len(rows))
        numbered = enumerate(zip(rows, names, strict=True), 1)
        jobs = [asyncio.create_task(self._result(number, row, name)) for number, (row, name) in numbered]
        try:
            with self._bar:
                for job in jobs:
                    print_line(await job)
        finally:
            for job in jobs:
                job.cancel()
            await asyncio.gather(*jobs, return_exceptions=True)
        return self._ended

    async def _result(self, number: int, row: Row, name: str) -> dict[str, Any]:
        result = {"row": number, "input": row.input, "task_id": None, "status": "refused", "output": None}
        async with self._slots:
            try:
                task = await self._task(row, name)
                result |= {"task_id": task.task_id, "status": task.status, "output": task.output}
                problem = task.error
                if self._args.save:
                    await task_files.save(self._client, task, self._args.save / str(number))
            except TercetError as cause:
                if cause.code in _FATAL or result["task_id"]:
                    raise
                problem = cause.problem
        self._ended[str(result["status"])] += 1
        if problem:
            console.print(line(f"{row.place}: {problem.code}: {problem.detail}", "red"))
        failed = self._ended.total() - self._ended["succeeded"]
        self._bar.update(self._count, advance=1, description=f"{failed:,} failed" if failed else "")
        return result | {"error": problem}

    async def _task(self, row: Row, name: str) -> Task:
        client, journal = self._client, self._journal
        sent = journal.sent.get(name) or journal.note(
            Sent(name, await inputs.uploaded(client, self._schema, row.input))
        )
        if not sent.task_id:
            accepted = await client.call(self._args.tool, sent.input, key=journal.key(name))
        elif (await client.get(sent.task_id)).status in ENDINGS - {"succeeded"}:
            # The server knows whether the earlier attempt may have acted, and then won't repeat it.
            accepted = await client.rerun(sent.task_id, key=journal.key(sent.task_id))
        else:
            return await client.wait(sent.task_id)
        journal.note(Sent(name, sent.input, accepted.task_id))
        return await client.wait(accepted.task_id)
