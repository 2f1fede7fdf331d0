"""A decision in the making. It reads like the task after that decision, and changes nothing it was given."""

from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from tercet.flow.decision import Decision
from tercet.flow.history import UNSTARTED, History
from tercet.flow.news import Spec
from tercet.flow.records import Head, Known, Ref, Run
from tercet.program import Node, Use
from tercet.settings import KIB, MIB, Limits
from tercet.values import encode

BATCH = 256  # starts a decision
LARGE, INLINE, SMALL = 256 * KIB, 8 * MIB, 128  # bytes: of a value; of a task; too few to be worth moving


class Place(Struct, frozen=True, gc=False):
    """Where a run stands in the plan."""

    ref: str
    round: int
    node: Node
    item: int | None = None
    undo: bool = False

    @property
    def uses(self) -> list[Use]:
        return self.node.undo_uses if self.undo else self.node.uses

    @property
    def step_ref(self) -> str:
        return f"{self.round}:{self.node.id}"

    @property
    def step(self) -> "Place":
        return Place(self.step_ref, self.round, self.node)

    def at(self, item: int) -> "Place":
        return Place(f"{self.ref}:{item}", self.round, self.node, item)


def place_of(task: History, ref: str) -> Place:
    parts = Ref.of(ref)
    return Place(ref, parts.round, task.program(parts.round).nodes[parts.step], parts.item, parts.undo)


class Draft(History):
    __slots__ = ("decision", "head", "limits", "now", "ready", "room", "spec")
    head: Head
    spec: Spec

    def __init__(
        self, state: Known, values: Known, spec: Spec, head: Head, now: float, limits: Limits
    ) -> None:
        super().__init__(state, values)
        self.spec, self.now, self.limits = spec, now, limits
        self.head = replace(head, updated_at=now)
        self.decision = Decision(state["head"], self.head)
        self.ready = dict.fromkeys(head.ready)
        self.room = BATCH

    def run(self, ref: str) -> Run:
        name = f"run:{ref}"
        return self.decision.runs.get(name) or self._state[name] or UNSTARTED

    def edit(self, ref: str) -> Run:
        name = f"run:{ref}"
        run = self.decision.runs.get(name)
        if run is None:
            run = self.decision.runs[name] = replace(self._state[name] or UNSTARTED)
        return run

    def value(self, name: str | None) -> Any:
        if name is None:
            return None
        fresh = self.decision.values
        return fresh[name] if name in fresh else self._values[name]

    def put(self, name: str, value: Any, text: bytes | None = None) -> str:
        text = text or encode(value)
        decision, size = self.decision, len(text)
        decision.values[name], decision.texts[name] = value, text
        self.head.stored += size
        self.room -= size >> 14
        if size > LARGE or (size > SMALL and self.head.stored > INLINE):
            decision.large.append(name)
        return name

    def drop(self, name: str | None) -> None:
        """Forget a value that a later repeat or attempt has replaced."""
        if name is not None:
            size = len(encode(self.value(name)))
            if size <= SMALL or (size <= LARGE and self.head.stored <= INLINE):  # the store keeps its share
                self.head.stored -= size
            self.decision.dropped.append(name)

    def emit(self, type: str, data: dict[str, Any]) -> None:
        self.decision.events.append((type, data))

    def least(self, constraint: str) -> Any:
        """The stricter of the request's and the playbook's."""
        asked = getattr(self.spec.constraints, constraint)
        if not self.head.planned:
            return asked
        own = getattr(self.program(self.head.planned).plan.constraints, constraint)
        return asked if own is None else own if asked is None else min(asked, own)
