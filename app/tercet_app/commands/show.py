"""Show a task: its steps, what they wait on, its checks and its output. Or show one of its steps."""

import argparse
from typing import Any

from rich.table import Table
from rich.text import Text

from tercet.client import Client
from tercet.errors import excerpt
from tercet.tasks import ENDINGS, Step, StepDetail, Task
from tercet.values import as_text
from tercet_app.commands import reach, task_files, task_ids
from tercet_app.commands.terminal import block, line, mark, note, out, pretty, print_problem, print_value
from tercet_app.commands.times import ago, duration, since

LONGEST_VALUE = 4000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    task_ids.add_argument(parser, default="last")
    parser.add_argument("step", nargs="?", metavar="STEP", help="show this step's input, output and log")
    reach.add_arguments(parser, "print all of it, as JSON")


def run(args: argparse.Namespace) -> int:
    return reach.run(args, _show)


async def _show(client: Client, args: argparse.Namespace) -> int:
    task_id = await task_ids.resolve(client, args.task)
    found = await (client.step(task_id, args.step) if args.step else client.get(task_id))
    if args.json:
        print_value(found)
    elif isinstance(found, StepDetail):
        _print_step(found)
    elif isinstance(found, Task):
        _print_task(found)
        for purpose, verb in _next_commands(found):
            note(f"To {purpose}: {reach.command(args, verb, task_ids.short(task_id))}")
    return 0


def _print_task(task: Task) -> None:
    out.print(Text.assemble(mark(task.status), " ", line(task_ids.title(task), "bold")))
    facts = [
        task.status,
        duration(since(task.created_at, task.ended_at)),
        ago(task.created_at),
        f"by {task.owner}",
    ]
    links = {"follows": task.follows, "reruns": task.reruns, "part of": task.parent}
    more = [
        f"task {task.task_id}",
        *(f"{name} {task_ids.short(other)}" for name, other in links.items() if other),
        task.round > 1 and f"round {task.round}",
        task.usage.tokens and f"{task.usage.tokens:,} tokens",
        task.usage.cpu_seconds and f"{task.usage.cpu_seconds:.2f}s of CPU",
    ]
    for parts in (facts, more):
        out.print(line("  " + " · ".join(str(part) for part in parts if part), "dim"))
    _print_part("Input", task.input)
    _print_steps("Steps", {step.id: step for step in task.steps})
    if task.verdict and task.verdict.checks:
        out.print(Text("\nChecks", "bold"))
        for check in task.verdict.checks:
            out.print(
                Text.assemble("  ", mark("succeeded" if check.passed else "failed"), " ", line(check.name))
            )
            observed = (f"{name} = {excerpt(as_text(value))}" for name, value in check.observed.items())
            for text in filter(None, (*observed, check.error)):
                out.print(line(f"    {text}", "dim"))
    _print_part("Output", task.output)
    _print_part("Files", "\n".join(map(str, task_files.files_of(task))))
    out.print()
    if task.error:
        print_problem(task.error, out)


def _print_step(step: StepDetail) -> None:
    _print_steps("Step", {step.id: step})
    _print_part("Input", step.input)
    _print_steps("First items" if step.next else "Items", {str(item.index): item for item in step.items})
    _print_part("Output", step.output)
    _print_part("Log", step.log)
    if step.error:
        out.print()
        print_problem(step.error, out)


def _print_part(name: str, value: Any) -> None:
    if value not in (None, "", {}):
        text = pretty(value)
        cut = f"\n… --json has all {len(text):,} characters" if len(text) > LONGEST_VALUE else ""
        out.print(Text.assemble("\n", (name, "bold"), "\n  ", block(text[:LONGEST_VALUE] + cut, "  ")))


def _print_steps(heading: str, steps: dict[str, Step]) -> None:
    table = Table.grid(padding=(0, 1))
    for name, step in steps.items():
        took = duration(since(step.started_at, step.ended_at)) if step.started_at else ""
        tool = "" if step.tool == name else step.tool
        table.add_row(
            Text.assemble("  ", mark(step.status)),
            line(name),
            line(tool, "dim"),
            line(took, "dim"),
            line(_remarks(step)),
        )
    if steps:
        out.print(Text(f"\n{heading}", "bold"), table, soft_wrap=False)


def _remarks(step: Step) -> str:
    waiting, answer = step.waiting_on, step.approval
    remarks = (
        step.status != "succeeded" and not waiting and step.status,
        waiting and f"waits on {waiting.reason} for {duration(since(waiting.since))}",
        waiting and waiting.detail,
        step.progress and f"{step.progress.done:,} of {step.progress.total:,}",
        step.attempts > 1 and not step.progress and f"{step.attempts} attempts",
        step.kept and "kept from before",
        answer and f"{'approved' if answer.approved else 'denied'} by {answer.by}",
        answer and answer.comment,
        step.subtask and f"sub-task {task_ids.short(step.subtask)}",
        step.undo and f"undo {step.undo.status}",
        step.error and step.error.code,
    )
    return " · ".join(str(remark) for remark in remarks if remark)


def _next_commands(task: Task) -> list[tuple[str, str]]:
    fitting = {
        ("answer", "approve"): task.approvals,
        ("follow it", "watch"): task.status not in ENDINGS,
        ("read its logs", "logs"): task.status == "failed",
        ("try again", "rerun"): task.status in ("failed", "cancelled"),
        ("get its files", "save"): task_files.files_of(task),
    }
    return [command for command, fits in fitting.items() if fits]
