"""Reads a task's records. Any read may raise Missing."""

from typing import Any

from tercet.flow.news import Spec
from tercet.flow.records import Head, Known, Run
from tercet.program import Program, program_from

UNSTARTED = Run()


class History:
    __slots__ = ("_prefix", "_programs", "_state", "_values")

    def __init__(self, state: Known, values: Known, prefix: str = "") -> None:
        self._state, self._values, self._prefix = state, values, prefix
        self._programs: dict[int, Program] = {}

    def of(self, task_id: str) -> "History":
        """Another task, which has ended."""
        return History(self._values, self._values, f"{task_id}/")

    @property
    def head(self) -> Head:
        return self._state[self._prefix + "head"]  # type: ignore[no-any-return]

    @property
    def spec(self) -> Spec:
        return self.value("spec")  # type: ignore[no-any-return]

    def run(self, ref: str) -> Run:
        return self._state[f"{self._prefix}run:{ref}"] or UNSTARTED

    def value(self, name: str | None) -> Any:
        return None if name is None else self._values[self.address(name) if self._prefix else name]

    def address(self, name: str) -> str:
        """The name by which the task that is being read from can find one of this task's values."""
        return name if "/" in name else self._prefix + name

    def program(self, round: int) -> Program:
        if round not in self._programs:
            self._programs[round] = program_from(self.value(f"plan:{round}"))
        return self._programs[round]
