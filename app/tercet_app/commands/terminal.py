"""Writes to the terminal. Whatever a user or a tool wrote stays text: it is never markup or an escape."""

import io
import logging
import re
import sys
from collections.abc import Iterable
from functools import partial
from itertools import groupby
from typing import IO, Any, cast

import msgspec
from rich.console import Console
from rich.highlighter import JSONHighlighter
from rich.text import Text

from tercet.errors import Problem
from tercet.values import as_text, encode

# Control characters but tab and newline, and those that reorder or break a line.
_ACTIVE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
LONGEST_HIGHLIGHTED = 100_000
MARKS = {
    "succeeded": ("✓", "green"),
    "failed": ("✗", "red"),
    "cancelled": ("■", "yellow"),
    "waiting": ("…", "yellow"),
    "undone": ("↶", "yellow"),
    "skipped": ("-", "dim"),
}


class _Stdout(io.TextIOBase):
    """Under PYTHONUNBUFFERED, Python's own drops what a pipe didn't take in one write."""

    def write(self, text: str) -> int:
        if self.isatty():
            return sys.stdout.write(text)
        rest = memoryview(text.encode())
        while rest:
            rest = rest[sys.stdout.buffer.write(rest) :]
        sys.stdout.flush()
        return len(text)

    def isatty(self) -> bool:
        return sys.stdout.isatty()


_plain = partial(Console, markup=False, emoji=False, highlight=False, soft_wrap=True)
console, out = _plain(stderr=True), _plain(file=cast(IO[str], _Stdout()))


def inert(text: str) -> str:
    """With active characters as JSON escapes, so that JSON text keeps its meaning."""
    return _ACTIVE.sub(lambda found: f"\\u{ord(found[0]):04x}", text.replace("\r\n", "\n"))


def line(text: str, style: str = "") -> Text:
    """Text that can't pass for a line of its own."""
    return Text(inert(text).replace("\n", "\\n"), style)


def block(text: str, indent: str, style: str = "") -> Text:
    """Text whose later lines are indented."""
    return Text(inert(text).rstrip().replace("\n", f"\n{indent}"), style)


def mark(status: str) -> Text:
    return Text(*MARKS.get(status, ("·", "dim")))


def note(text: str) -> None:
    console.print(line(text, "dim"))


def print_problem(problem: Problem, to: Console = console) -> None:
    detail = problem.detail
    if problem.errors and (advice := problem.errors[0].suggestion):
        detail = detail.removesuffix(f" {advice}")  # it stands below
    to.print(Text.assemble(line(problem.code, "bold red"), ": ", block(detail, "  ")))
    for (field, value), faults in groupby(problem.errors, lambda fault: (fault.field, fault.value)):
        shown = "" if value is None else f" = {encode(value).decode()}"
        to.print(Text.assemble("  ", line(field, "bold"), line(shown)))
        for suggestion in filter(None, (fault.suggestion for fault in faults)):
            to.print(Text.assemble("    ", block(suggestion, "    ", "yellow")))


def pretty(value: Any) -> str:
    return value if isinstance(value, str) else msgspec.json.format(as_text(value))


def print_value(value: Any) -> None:
    """To stdout: a string as it is, anything else as JSON. A pipe or a file gets it unchanged, in UTF-8."""
    text = pretty(value).removesuffix("\n")
    if not sys.stdout.isatty():
        sys.stdout.flush()
        _Stdout().write(f"{text}\n")
    elif isinstance(value, str) or len(text) > LONGEST_HIGHLIGHTED:
        print(inert(text), flush=True)
    else:
        out.print(JSONHighlighter()(inert(text)))


def print_line(value: Any) -> None:
    """JSON, on one line."""
    print_value(encode(value).decode())


def print_lines(lines: Iterable[tuple[str, str]]) -> None:
    """To stdout, each in its style."""
    for text, style in lines:
        out.print(line(text, style))


def print_refusal(problem: Problem, *, json: bool) -> None:
    print_problem(problem)
    if json:
        print_value({"error": problem})


class LogLines(logging.Handler):
    """Shows the log above the live progress, not through it."""

    def emit(self, record: logging.LogRecord) -> None:
        style = "yellow" if record.levelno >= logging.WARNING else ""
        console.print(block(self.format(record), "  ", style))
