"""Refuses to keep a file that holds a secret. Redacting it would corrupt it unnoticed."""

import os
from collections.abc import Iterable
from pathlib import Path

from tercet.errors import FieldError, bad_output
from tercet.redaction import REACH, Redactor
from tercet.settings import MIB


def refuse_leaks(kept: Iterable[Path], work: str, redactor: Redactor) -> None:
    for top in kept:
        inside = (Path(parent, name) for parent, folders, names in os.walk(top) for name in folders + names)
        for path in (top, *inside):
            name = str(path.relative_to(work))
            if redactor.spans(name) or _holds(path, redactor):
                detail = f"The tool's {redactor.text(name)!r} holds a secret or a token, so no file was kept"
                cure = FieldError("cli.files", None, "Have the tool leave it out, or don't keep that file.")
                raise bad_output(detail, cure)


def _holds(path: Path, redactor: Redactor) -> bool:
    if path.is_symlink():
        return bool(redactor.spans(str(path.readlink())))
    if not (path.is_file() and os.access(path, os.R_OK)):
        return False  # the store won't take what can't be read
    with path.open("rb") as file:
        data = b""
        while piece := file.read(MIB):
            data = data[-REACH:] + piece
            if redactor.spans(data.decode(errors="surrogateescape")):
                return True
    return False
