"""The `cli-spec` command."""

import argparse
import asyncio
import os
import signal
import tempfile
from collections.abc import Sequence
from contextlib import aclosing
from pathlib import Path

from rich.text import Text

from tercet import yaml_files
from tercet.client.transfer import unusable
from tercet.errors import TercetError, error
from tercet.settings import Settings
from tercet.settings.loading import load_settings
from tercet.values import decode
from tercet_app.cli_spec import manifest, program
from tercet_app.cli_spec.bench import Bench
from tercet_app.cli_spec.report import Report
from tercet_app.commands import amounts
from tercet_app.commands.main import FAILED, INTERRUPTED, MISUSED
from tercet_app.commands.terminal import block, line, mark, out, print_refusal, print_value

TIMEOUT = 20.0


def main(argv: Sequence[str] | None = None) -> int:
    args = _arguments(argv)
    try:
        report = asyncio.run(_validate(args))
    except (KeyboardInterrupt, asyncio.CancelledError):
        return INTERRUPTED
    except TercetError as cause:
        print_refusal(cause.problem, json=args.json)
        return MISUSED
    (print_value if args.json else _print)(report)
    return FAILED if report.findings else 0


def _arguments(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "cli-spec",
        "cli-spec validate (PROGRAM [-- ARGUMENT ...] | MANIFEST.yaml) [OPTIONS]",
        "Judge whether a program, or a tool's manifest, makes a good tool. It runs only in a sandbox.",
        "The exit status is 0 with no findings, 1 with any, and 2 if nothing could be judged.",
        allow_abbrev=False,
    )
    parser.add_argument("action", choices=["validate"], help=argparse.SUPPRESS)
    parser.add_argument("words", nargs="*", default=[], metavar="PROGRAM", help="a program, or a manifest")
    about = "it needs an input; SAMPLE is a valid one, as a file's path or as JSON"
    parser.add_argument("--required-input", nargs="?", const="", metavar="SAMPLE", help=about)
    about = "show a program this file or folder too, read-only; may be repeated"
    parser.add_argument("--mount", action="append", default=[], metavar="PATH", help=about)
    about = f"for each run (default: {TIMEOUT:g}, or the manifest's)"
    parser.add_argument("--timeout", type=amounts.seconds, metavar="SECONDS", help=about)
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    args = parser.parse_intermixed_args(argv)
    if not args.words and args.required_input:  # the bare flag stood before the program
        args.words, args.required_input = [args.required_input], ""
    if not (args.words and args.words[0]):
        parser.error("name a program or a manifest")
    args.is_manifest = Path(args.words[0]).suffix.lower() in yaml_files.SUFFIXES
    if args.is_manifest and (args.words[1:] or args.mount):
        parser.error("a manifest is judged alone, and names its own arguments and mounts")
    return args


async def _validate(args: argparse.Namespace) -> Report:
    if task := asyncio.current_task():
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
    report, path = Report(target=" ".join(args.words)), Path(args.words[0]).absolute()
    if args.is_manifest and not path.is_file():
        raise error(
            "INVALID_INPUT", "There is no such manifest", "manifest", args.words[0], "Check the path."
        )
    in_project = args.is_manifest and path.parent.name == "tools"
    project = path.parents[1] if in_project else Path.cwd()
    settings = load_settings(project) if in_project else Settings()
    name, sample = _sample(args.required_input) if args.required_input else ("", None)
    with tempfile.TemporaryDirectory(prefix="cli-spec-") as scratch:
        async with aclosing(Bench(settings, project, Path(scratch).resolve())) as bench:
            if args.is_manifest:
                input = None if sample is None else decode(sample, "--required-input")
                await manifest.judge(report, bench, path, input, args.timeout)
            else:
                subject = program.Program(args.words, args.mount, args.timeout or TIMEOUT)
                file = None if sample is None else bench.file(f"sample-{name}", sample)
                await program.judge(report, bench, subject, args.required_input is not None, file)
    return report


def _sample(given: str) -> tuple[str, bytes]:
    """Its name and its content."""
    if given.lstrip().startswith(("{", "[")):
        decode(content := os.fsencode(given), "--required-input")
        return "input.json", content
    try:
        return Path(given).name, Path(given).read_bytes()
    except OSError as cause:
        raise unusable(cause, Path(given), "read") from None


def _print(report: Report) -> None:
    out.print(line(report.target, "bold"))
    for rule in report.passed:
        out.print(Text.assemble(mark("succeeded"), " ", rule))
    for finding in report.findings:
        out.print(Text.assemble(mark("failed"), f" {finding.rule}: ", block(finding.detail, "  ")))
        out.print(Text.assemble("    ", block(finding.mend, "    ", "yellow")))
    for reason in dict.fromkeys(each.reason for each in report.skipped):
        rules = ", ".join(each.rule for each in report.skipped if each.reason == reason)
        out.print(line(f"- {rules}: not judged. {reason}", "dim"))
