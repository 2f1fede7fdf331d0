"""Turns a command's stderr into its step's log."""

import codecs
import re
import shlex

from tercet.logs import StepLog
from tercet.redaction import REACH
from tercet_adapters.channels.quoting import plain

_QUOTED = 1000  # characters
_UNFINISHED = re.compile(r"\x1b(?:\[[0-?]*[ -/]*|[\]P_^][^\x07\x1b]*\x1b?|[ -/]*)\Z|\r\Z")
_LONGEST_ESCAPE = 4096


class CommandLog:
    def __init__(self, log: StepLog, argv: list[str]) -> None:
        line = re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], shlex.join(argv))
        log.write(f"$ {line}\n")
        self._log = log
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._held = ""
        self._end = ""

    @property
    def end(self) -> str:
        """For a failure to quote."""
        start, redactor = max(0, len(self._end) - _QUOTED), self._log.redactor
        end = redactor.text(self._end, start, broken_off=True) if redactor else self._end[start:]
        return f"…{end}" if start else end

    def write(self, data: bytes) -> None:
        """Half a character or escape code waits for the rest, and is left out if that never comes."""
        text, self._held = self._held + self._decoder.decode(data), ""
        if unfinished := _UNFINISHED.search(text, max(0, len(text) - _LONGEST_ESCAPE)):
            text, self._held = text[: unfinished.start()], unfinished[0]
        text = plain(text)
        self._log.write(text)
        self._end = (self._end + text)[-(_QUOTED + (REACH if self._log.redactor else 1)) :]
