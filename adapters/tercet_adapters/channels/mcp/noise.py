"""What a server says besides its replies: its stderr, stray lines on its stdout, and its log messages."""

import logging
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from tercet.channels import Call
from tercet.redaction import Redactor
from tercet_adapters.channels.quoting import plain

log = logging.getLogger("tercet.mcp")
_LINES, _WIDTH, _QUOTED = 40, 2000, 1500


class Noise:
    """One server serves every owner, so a step hears it only while no other owner has a call open."""

    def __init__(self, server: str, redactor: Redactor) -> None:
        self._server, self._redactor = server, redactor
        self._calls: dict[int, tuple[Call, deque[str]]] = {}
        self._called = False
        self.opening: deque[str] = deque(maxlen=_LINES)  # from before the first call

    def hear(self, text: str) -> None:
        for line in self._redactor.text(plain(text)).splitlines():
            line = line if len(line) <= _WIDTH else f"{line[:_WIDTH]}…"
            log.info("%s: %s", self._server, line)
            if not self._called:
                self.opening.append(line)
            elif len({call.rights.owner for call, _ in self._calls.values()}) == 1:
                for call, heard in self._calls.values():
                    call.log.write(f"{line}\n")
                    heard.append(line)

    @contextmanager
    def during(self, call: Call) -> Iterator[deque[str]]:
        heard = deque(() if self._called else self.opening, _LINES)
        call.log.write("".join(f"{line}\n" for line in heard))
        self._called, self._calls[id(call)] = True, (call, heard)
        try:
            yield heard
        finally:
            del self._calls[id(call)]

    @property
    def busy(self) -> bool:
        return bool(self._calls)


def quote(lines: deque[str]) -> str:
    """To end an error's detail with."""
    text = "\n".join(lines).strip()
    return text and f". It wrote:\n{'…' if len(text) > _QUOTED else ''}{text[-_QUOTED:]}"
