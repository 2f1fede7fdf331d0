"""Score the configured model's plans on cases with known answers. No tool is run.

A file holds your own cases, for this project's tools, or is one of BFCL's or NESTFUL's.
"""

import argparse
from contextlib import aclosing
from pathlib import Path

import uvloop
from msgspec.structs import replace
from rich.progress import MofNCompleteColumn, Progress

from tercet.errors import error
from tercet.project import Project
from tercet.settings.loading import load_settings
from tercet_adapters.models import open_model
from tercet_app.commands import amounts
from tercet_app.commands.main import FAILED
from tercet_app.commands.terminal import console, note, print_lines, print_value
from tercet_app.evaluation.cases import Case, Unsound
from tercet_app.evaluation.reading import read_cases
from tercet_app.evaluation.report import Report, Scores
from tercet_app.evaluation.scoring import Result, score
from tercet_app.plurals import counted


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="a file of cases")
    parser.add_argument(
        "--limit", type=amounts.count, metavar="N", help="only the first N cases of each file"
    )
    parser.add_argument(
        "--parallel", type=amounts.count, default=4, metavar="N", help="goals at once (default: 4)"
    )
    about = "exit with 1 unless so many of the goals are wholly right"
    parser.add_argument("--at-least", type=amounts.percent, default=0, metavar="PERCENT", help=about)
    parser.add_argument("--json", action="store_true", help="print the scores and every case as JSON")


def run(args: argparse.Namespace) -> int:
    project = Project(args.project, load_settings(args.project))
    files = {path: _read(path, project, args.limit) for path in args.files}
    name, results = uvloop.run(
        _score([case for cases, _ in files.values() for case in cases], project, args.parallel)
    )
    report = Report(name, [])
    for path, (cases, unsound) in files.items():
        report.files.append(Scores.of(str(path), results[: len(cases)], unsound))
        del results[: len(cases)]
    if args.json:
        print_value(report)
    else:
        print_lines(report.lines())
    return 0 if report.passes(args.at_least) else FAILED


def _read(path: Path, project: Project, limit: int | None) -> tuple[list[Case], list[Unsound]]:
    cases: list[Case] = []
    unsound: list[Unsound] = []
    for record in read_cases(path, project):
        if len(cases) == limit:
            break
        if isinstance(record, Unsound):
            unsound.append(record)
        else:
            cases.append(record)
    if not cases:
        advice = f"'{unsound[0].name}' is left out, as {unsound[0].reason}." if unsound else "Add one."
        raise error("INVALID_INPUT", "The file has no case to score", "file", str(path), advice)
    return cases, unsound


async def _score(cases: list[Case], project: Project, parallel: int) -> tuple[str, list[Result]]:
    chosen = project.settings.model
    # A fallback's answers would be scored under this model's name.
    if not (model := open_model(replace(project.settings, model=replace(chosen, fallback=None)))):
        advice = "Set its provider, url and name in tercet.yaml."
        raise error("INVALID_PROJECT", "There is no model to score", "model", None, advice)
    note(f"Asking {chosen.name} to plan {counted(len(cases), 'goal')}")
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        bar = progress.add_task("", total=len(cases))
        async with aclosing(model):
            return chosen.name, await score(cases, project, model, parallel, lambda: progress.advance(bar))
