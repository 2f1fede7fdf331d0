"""Check the project, link by link, and name the first that fails, with its cure. It runs no step."""

import argparse
import asyncio
import logging

from rich.text import Text

from tercet_app.commands import amounts, terminal
from tercet_app.commands.main import FAILED
from tercet_app.doctor.examination import examine
from tercet_app.doctor.findings import Finding
from tercet_app.plurals import counted

_STYLES = {"ok": "green", "warning": "yellow", "failed": "bold red", "skipped": "dim"}
_WIDEST = 32


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the findings as JSON")
    about = "how long each check may take; they run at the same time (default: 20)"
    parser.add_argument("--timeout", type=amounts.seconds, default=20, metavar="SECONDS", help=about)


def run(args: argparse.Namespace) -> int:
    logging.basicConfig(handlers=[logging.NullHandler()])  # the findings say it all
    findings = asyncio.run(examine(args.project, args.timeout))
    failed = [each for each in findings if each.status == "failed"]
    if args.json:
        terminal.print_value(
            {"ok": not failed, "first_failure": next(iter(failed), None), "checks": findings}
        )
    else:
        _show(findings, failed)
    return FAILED if failed else 0


def _show(findings: list[Finding], failed: list[Finding]) -> None:
    width = min(max(len(each.link) for each in findings), _WIDEST)
    indent = " " * (width + 11)
    for each in findings:
        status, link = Text(f"{each.status:9}", _STYLES[each.status]), terminal.line(f"{each.link:{width}}  ")
        terminal.out.print(Text.assemble(status, link, terminal.block(each.detail, indent)))
        if each.cure:
            terminal.out.print(Text.assemble(indent, terminal.block(each.cure, indent, "yellow")))
    if failed:
        verdict = f"{counted(len(failed), 'link')} failed. Begin with {failed[0].link}. {failed[0].cure}"
    else:
        warnings = sum(each.status == "warning" for each in findings)
        verdict = f"Nothing failed{', with ' + counted(warnings, 'warning') if warnings else ''}."
    terminal.out.print(Text.assemble("\n", terminal.line(verdict, "bold")))
