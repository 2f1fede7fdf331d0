"""Plans for a request from what a project has: a playbook, or a call of one tool."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from tercet.admit import KEYWORDS, admit, no_such_tool
from tercet.plans import Constraints, Plan, Step
from tercet.playbooks import Book, Shelf
from tercet.program import Program
from tercet.rights import Rights
from tercet.settings import Limits
from tercet.tools.catalog import Catalog, Tool
from tercet.values import as_text, encode

MAX_REMEMBERED = 1024


class Choice(NamedTuple):
    book: Book
    input: Any
    program: Program
    locks: list[str]


class Planning:
    def __init__(self, tools: Catalog, shelf: Shelf, limits: Limits) -> None:
        self._tools, self._shelf, self._limits = tools, shelf, limits
        self._admitted: dict[tuple[Any, ...], Program] = {}

    def playbook(
        self,
        goal: str | None,
        name: str | None,
        input: Any,
        rights: Rights,
        constraints: Constraints,
        fences: Sequence[Sequence[str]] = (),
        named: Sequence[str] | None = None,
    ) -> Choice:
        book, input = self._shelf.choose(goal, name, input)
        program = self._admit(book, book.playbook, rights, constraints, fences, named)
        locks = locks_of(rights, constraints)
        if book.exclusive:
            locks.append("\n" + as_text(book.exclusive.render({"input": input})))
        return Choice(book, input, program, locks)

    def call(self, name: str, rights: Rights, constraints: Constraints) -> tuple[Tool, Program]:
        if not (tool := self._tools.get(name)):
            raise no_such_tool(name, "tool", self._tools, rights)
        rights.require(tool.scope, "tool")
        return tool, self._admit(tool, _call_of(name), rights, constraints, ())

    def plan(
        self, plan: Plan, rights: Rights, constraints: Constraints, named: Sequence[str] | None = None
    ) -> Program:
        """`named` is for a plan that a model wrote."""
        return admit(plan, self._tools, rights, self._limits, constraints, (), named, named is not None)

    def _admit(
        self,
        source: Book | Tool,
        plan: Plan,
        rights: Rights,
        constraints: Constraints,
        fences: Sequence[Sequence[str]],
        named: Sequence[str] | None = None,
    ) -> Program:
        bounds = (constraints.tools, constraints.checks, constraints.max_steps, fences, named)
        key = (source, rights.scopes, encode(bounds))
        if not (program := self._admitted.get(key)):
            if len(self._admitted) >= MAX_REMEMBERED:
                self._admitted.clear()
            program = self._admitted[key] = admit(
                plan, self._tools, rights, self._limits, constraints, fences, named
            )
        return program


@lru_cache(maxsize=MAX_REMEMBERED)
def _call_of(tool: str) -> Plan:
    id = re.sub(rf"^(?=\d|({'|'.join(KEYWORDS)})$)|[^A-Za-z0-9_]", "_", tool)[:64]
    return Plan([Step(id, tool, "${{ input }}")])


def locks_of(rights: Rights, constraints: Constraints) -> list[str]:
    """A lock is its owner, a newline and its key. A playbook's has no owner, and so is everyone's."""
    return [] if constraints.exclusive is None else [f"{rights.owner}\n{constraints.exclusive}"]
