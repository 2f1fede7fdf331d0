"""Judges a manifest: that it loads, its schema and description, and, where that is safe, how it runs."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import structs

from tercet import yaml_files
from tercet.errors import Problem, TercetError
from tercet.schemas import FileField
from tercet.tools.catalog import Tool
from tercet.tools.manifest import Manifest
from tercet_app.cli_spec import description, schema
from tercet_app.cli_spec.bench import Bench, Fault
from tercet_app.cli_spec.conduct import GARBAGE, judge_term, refusal
from tercet_app.cli_spec.report import Report
from tercet_app.commands.inputs import local_path

_CONDUCT = ("run", "bad-input", "term")


async def judge(report: Report, bench: Bench, path: Path, sample: Any, timeout: float | None) -> None:
    try:
        tool = _load(path)
    except TercetError as cause:
        report.judge("manifest", _fault(cause.problem, "Mend that line."))
        report.skip("The manifest doesn't load.", "schema", "description", *_CONDUCT)
        return
    report.judge("manifest")
    report.judge("schema", *schema.faults(tool.manifest))
    report.judge("description", *description.faults(tool.manifest, _neighbours(path)))
    if reason := _why_not_run(tool.manifest):
        report.skip(reason, *_CONDUCT)
    elif sample is None and tool.input.errors(tool.input.with_defaults({}), "input"):
        report.skip("It needs an input. Give one: --required-input FILE, or JSON.", *_CONDUCT)
    else:
        tool = Tool(structs.replace(tool.manifest, timeout=timeout or tool.manifest.timeout))
        input = tool.input.accept({} if sample is None else sample)
        await _run(
            report, bench, tool, tool.input.replace_files(input, lambda file: str(local_path(file).resolve()))
        )


def _load(path: Path) -> Tool:
    data = yaml_files.read_keys(path)
    with yaml_files.blamed(path):
        return Tool(Manifest.of(data))


def _neighbours(path: Path) -> list[Manifest]:
    found = []
    for other in yaml_files.files_in(path.parent):
        if other != path:
            with suppress(TercetError):
                found.append(_load(other).manifest)
    return found


def _why_not_run(manifest: Manifest) -> str | None:
    if not manifest.cli:
        return "Only a command is run."
    if not manifest.cli.safe:  # whatever `idempotent` says
        return "It could act on the world: it has the network, a device, a writable root or no sandbox."
    if manifest.approval or manifest.cli.secrets() or manifest.cli.audience:
        return "It needs an approval, a secret or a token."
    return None


async def _run(report: Report, bench: Bench, tool: Tool, input: Any) -> None:
    good = await bench.run(tool, input)
    if good.failure:
        mend = "Mend the command or the input; `exit_codes` and `mounts` are the usual cures."
        errors = good.failure.problem.errors
        report.judge("run", (good.ending, errors[0].suggestion if errors else mend))
    else:
        report.judge(
            "run",
            *(
                (f"'{each.field}' doesn't fit output_schema", each.suggestion)
                for each in tool.output.errors(good.output, "output")
            ),
        )

    def holding(path: str) -> Any:
        return tool.input.replace_files(input, lambda file: path if file == first else file.value)

    first: FileField | None = next((file for file in tool.input.files(input) if file.kind == "file"), None)
    reading = None
    if first:
        name = Path(first.value).name
        bad = await bench.run(tool, holding(bench.file(f"corrupt-{name}", GARBAGE)))
        # To a tool that counts or hashes, any bytes are good input.
        report.judge("bad-input", refusal(bad, "a corrupt file") if bad.failure else None)
        reading = await bench.term_while_reading(tool, holding, name)
    else:
        report.skip("It takes no file to corrupt, and its schema turns other bad input away.", "bad-input")
    judge_term(report, reading, await bench.term_halfway(tool, input, good))


def _fault(problem: Problem, otherwise: str) -> Fault:
    return problem.detail, (problem.errors[0].suggestion if problem.errors else "") or otherwise
