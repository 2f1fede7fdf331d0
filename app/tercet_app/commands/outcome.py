"""Tells how a task ended: its result on stdout; its verdict, error and files on stderr."""

import argparse
from contextlib import suppress

from rich.text import Text

from tercet.client import Client
from tercet.errors import Problem, TercetError, excerpt
from tercet.tasks import Task, Verdict
from tercet_app.commands import reach, task_files, task_ids
from tercet_app.commands.main import FAILED
from tercet_app.commands.terminal import block, console, line, mark, note, print_problem, print_value

LOG_LINES = 12


async def tell(client: Client, args: argparse.Namespace, task: Task) -> int:
    """Gives the exit status."""
    files, name = task_files.files_of(task), task_ids.short(task.task_id)
    try:
        if args.json:
            print_value(task)
        elif task.status == "succeeded" or task.output is not None:
            print_value(task.output)
        if console.is_interactive and task.output is not None and (task.verdict or files):
            console.print()
        if task.verdict:
            _print_verdict(task.verdict)
            if not task.verdict.checked and (task.goal or task.playbook):
                note("The result was not checked: its plan has no checks.")
        if task.error:
            await _print_log(client, task, task.error)
            print_problem(task.error)
            if task.status == "failed":
                if cure := _cure(args, task.error):
                    console.print(line(cure, "yellow"))
                note(f"For details: {reach.command(args, 'show', name)}")
    finally:  # a closed pipe loses no file
        if args.save:
            await task_files.save(client, task, args.save)
    if files and not args.save:
        names = ", ".join(path.name for path in files)
        note(f"It made {excerpt(names)}. To get its files: {reach.command(args, 'save', name)}")
    return 0 if task.status == "succeeded" else FAILED


def _cure(args: argparse.Namespace, problem: Problem) -> str | None:
    """For a step's error that suggests none."""
    if problem.errors:
        return None
    if problem.code in ("TOOL_UNAVAILABLE", "SANDBOX_UNAVAILABLE") and not args.server.address:
        return f"To learn what to install or start: {reach.command(args, 'doctor')}"
    if " exited with " in problem.detail and "No such file" in problem.detail:
        return (
            "A command starts in an empty folder. Name its script as ${{ tools_dir }}/NAME, "
            "and give an input that is a path `format: file` in input_schema."
        )
    return None


def _print_verdict(verdict: Verdict) -> None:
    for check in verdict.checks:
        sign = mark("succeeded" if check.passed else "failed")
        console.print(Text.assemble(sign, " check: ", line(check.name)))


async def _print_log(client: Client, task: Task, problem: Problem) -> None:
    """The end of the log of the step that failed the task, less what the error itself quotes."""
    failed = next((step for step in task.steps if step.error and step.error.detail in problem.detail), None)
    if failed:
        with suppress(TercetError):
            log = (await client.step(task.task_id, failed.id)).log.rstrip().split("\n")[-LOG_LINES:]
            tail = [excerpt(text, 500) for text in log if text.strip() not in problem.detail]
            # Beside a tool's own refusal of its input, the command line alone adds nothing.
            if tail and not (problem.code == "INVALID_INPUT" and len(tail) == 1 and tail[0].startswith("$ ")):
                note(f"From the log of step {failed.id}:")
                console.print(Text.assemble("  ", block("\n".join(tail), "  ", "dim")))
