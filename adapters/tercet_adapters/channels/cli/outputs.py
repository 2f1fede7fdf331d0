"""Reads what a command left. All its processes have gone, so nothing changes between a check and a use."""

import glob
import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import Any

from tercet.errors import Failure, FieldError, TercetError, bad_output, exceeded, excerpt
from tercet.files import Files
from tercet.redaction import Redactor
from tercet.values import decode
from tercet_adapters.channels.cli.leaks import refuse_leaks
from tercet_adapters.channels.quoting import plain
from tercet_adapters.uninterrupted import blocking

_CURE = (
    "Send progress to stderr, write the result to ${{ output_file }}, "
    "or set cli.stdout to jsonl, lines or text."
)


def _bad(detail: str, field: str, value: Any, cure: str) -> Failure:
    return bad_output(f"{detail}. {cure}", FieldError(field, value, cure))


def read_output_file(path: str, limit: int) -> bytes | None:
    try:
        facts = os.lstat(path)
        if stat.S_ISREG(facts.st_mode) and facts.st_size <= limit:
            return Path(path).read_bytes()
    except FileNotFoundError:
        return None
    except OSError as cause:
        raise _bad(
            f"The output file can't be read: {cause.strerror}", "output_file", None, "Let it be read."
        ) from None
    if stat.S_ISREG(facts.st_mode):
        raise exceeded(f"The output file is past the limit of {limit:,} bytes (cli.limits.stdout)")
    raise _bad("The output file is a link, a folder or a pipe", "output_file", None, "Write a plain file.")


def parse_output(data: bytes, form: str, source: str, redactor: Redactor | None) -> Any:
    """Splitting it into lines, or quoting a part in an error, would leave pieces of a secret that nothing knows."""
    if redactor and form != "lines":
        with suppress(Failure):
            return _parsed(data, form, source)
    return _parsed(redactor.data(data) if redactor else data, form, source)


def _parsed(data: bytes, form: str, source: str) -> Any:
    if form == "json":
        return _json(data, source) if data.strip() else None
    if form == "jsonl":
        lines = enumerate(data.split(b"\n"), 1)
        return [_json(line, f"{source}, line {number},") for number, line in lines if line.strip()]
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as cause:
        cure = "Have it write UTF-8, or write a file and keep that with cli.files."
        raise _bad(
            f"The tool's {source} is not UTF-8, at byte {cause.start:,}", "stdout", None, cure
        ) from None
    if form == "text":
        return text
    return [line.removesuffix("\r") for line in text.removesuffix("\n").split("\n")] if text else []


def _json(data: bytes, source: str) -> Any:
    try:
        return decode(data, "output")
    except TercetError as cause:
        if cause.code == "TOO_LARGE":
            raise _bad(
                cause.problem.detail, "stdout", None, "Flatten it, or keep it with cli.files."
            ) from None
        stray = excerpt(plain(_stray(data, cause.problem.detail).decode(errors="replace")))
        raise _bad(f"The tool's {source} is not JSON: it has {stray!r}", "stdout", stray, _CURE) from None


def _stray(data: bytes, complaint: str) -> bytes:
    """The line at which the parser gave up; the first, if that is a whole value or begins none."""
    _, found, place = complaint.rpartition("(byte ")
    at = min(int(place.rstrip(")")) - 1 if found else len(data), len(data.rstrip()) - 1)
    at += len(data[max(at, 0) :]) - len(data[max(at, 0) :].lstrip())
    start = data.rfind(b"\n", 0, max(at, 0)) + 1
    return data[max(start, at - 100) :].lstrip().partition(b"\n")[0].rstrip()


async def keep_files(
    patterns: dict[str, str], work: str, files: Files, owner: str, redactor: Redactor | None
) -> dict[str, str | list[str]]:
    found = {
        name: list(_matches(Path(work), PurePosixPath(each).parts, name)) for name, each in patterns.items()
    }
    for name, pattern in patterns.items():
        if not (found[name] or glob.has_magic(pattern)):
            cure = "Have it write that in its working folder; a glob allows for none."
            raise _bad(f"The tool did not write '{pattern}'", f"cli.files.{name}", pattern, cure)
    uris = {path: "" for paths in found.values() for path in paths}
    if redactor:
        await blocking(refuse_leaks, uris, work, redactor)
    for path in uris:
        uris[path] = await files.keep(path, owner)
    return {
        name: [uris[path] for path in paths] if glob.has_magic(patterns[name]) else uris[paths[0]]
        for name, paths in found.items()
    }


def _matches(folder: Path, parts: tuple[str, ...], name: str) -> Iterator[Path]:
    """As a shell's glob, but through no link."""
    part, rest = parts[0], parts[1:]
    deep = part == "**"
    if deep and rest:
        yield from _matches(folder, rest, name)
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as cause:
        detail = f"A folder that the tool wrote can't be read: {cause.strerror}"
        raise _bad(detail, f"cli.files.{name}", None, "Let it be read.") from None
    for entry in entries:
        if not fnmatchcase(entry.name, part) or (entry.name[0] == "." != part[0]):
            continue
        if entry.is_symlink() and not (deep and rest):
            detail = f"The tool's {entry.name!r} is a symbolic link, which is never followed"
            raise _bad(detail, f"cli.files.{name}", None, "Have it write the file itself.")
        if entry.is_dir(follow_symlinks=False) and (rest or deep):
            yield from _matches(Path(entry), parts if deep else rest, name)
        elif not rest:
            yield Path(entry)
