"""What a command or a service said, fit to stand in a log or an error."""

import re

from tercet.redaction import Redactor

_QUOTED = 500  # characters
_ESCAPE = r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b[\]P_^][^\x07\x1b]*(?:\x07|\x1b\\)|\x1b[ -/]*[0-~]"
_CONTROLS = re.compile(_ESCAPE + r"|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


def plain(text: str) -> str:
    """Without what a terminal would obey."""
    return _CONTROLS.sub("", text).replace("\r\n", "\n").replace("\r", "\n")


def line(text: str, redactor: Redactor | None) -> str:
    """The start of it, without what a terminal would obey."""
    text = redactor.text(text, 0, 4 * _QUOTED, broken_off=True) if redactor else text[: 4 * _QUOTED]
    text = " ".join("".join(each if each.isprintable() else " " for each in text).split())
    return text if len(text) <= _QUOTED else f"{text[:_QUOTED]}…"
