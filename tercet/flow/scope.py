"""What a plan's expressions see. Nothing is loaded until it is read."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from tercet.flow.history import History
from tercet.flow.records import Run
from tercet.program import VARIABLES
from tercet.values import plain

STEP_KEYS = ("output", "files", "status", "error", "errors", "attempts")
_FEEDBACK = ("verdict", "error", "output", "steps")
_PREVIOUS = ("task_id", "status", "goal", "input", "output", "steps", "verdict", "error")


class _Lazy(Mapping[str, Any]):
    """Each kind has `_keys`, and raises KeyError for any other."""

    __slots__ = ()
    _keys: Collection[str]

    def __contains__(self, key: object) -> bool:
        return key in self._keys

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)


class Scope(_Lazy):
    """`output` and `last` are names of values. `item` is a for_each's ref, and an index into its list."""

    __slots__ = ("_item", "_last", "_output", "_round", "_task")
    _keys = VARIABLES | {"item", "output", "last"}

    def __init__(
        self,
        task: History,
        round: int,
        output: str | None = None,
        last: str | None = None,
        item: tuple[str, int] | None = None,
    ) -> None:
        self._task, self._round = task, round
        self._output, self._last, self._item = output, last, item

    def __getitem__(self, key: str) -> Any:
        task, round = self._task, self._round
        match key:
            case "input":
                return task.value(task.head.input)
            case "steps":
                return _Steps(task, round)
            case "item":
                return self._item and task.value(task.run(self._item[0]).items)[self._item[1]]
            case "output":
                return task.value(self._output)
            case "last":
                return task.value(self._last)
            case "round":
                return round
            case "feedback":
                return _Ended(task, round - 1, _FEEDBACK) if round > 1 else None
            case "previous":
                earlier = task.of(task.spec.follows) if task.spec.follows else None
                return earlier and _Ended(earlier, earlier.head.planned, _PREVIOUS)
        raise KeyError(key)


class _Steps(_Lazy):
    __slots__ = ("_keys", "_round", "_task")

    def __init__(self, task: History, round: int) -> None:
        self._task, self._round, self._keys = task, round, task.program(round).nodes if round else ()

    def __getitem__(self, id: str) -> "_Step":
        if id not in self._keys:
            raise KeyError(id)
        return _Step(self._task, self._task.run(f"{self._round}:{id}"))


class _Step(_Lazy):
    __slots__ = ("_run", "_task")
    _keys = STEP_KEYS

    def __init__(self, task: History, run: Run) -> None:
        self._task, self._run = task, run

    def __getitem__(self, key: str) -> Any:
        task, run = self._task, self._run
        if key == "output":
            return task.value(run.output) if run.status != "failed" else None
        if key == "files":
            return task.value(run.files) or {}
        if key == "errors":
            return task.value(run.errors) or [None] * run.total
        if key not in STEP_KEYS:
            raise KeyError(key)
        return plain(getattr(run, key))


class _Ended(_Lazy):
    """A round that is over: the one before this, or the last of another task."""

    __slots__ = ("_keys", "_round", "_task")

    def __init__(self, task: History, round: int, keys: tuple[str, ...]) -> None:
        self._task, self._round, self._keys = task, round, keys

    def __getitem__(self, key: str) -> Any:
        task, round = self._task, self._round
        if key not in self._keys:
            raise KeyError(key)
        if key == "steps":
            return _Steps(task, round)
        if key in ("task_id", "goal"):
            return getattr(task.spec, key)
        if key == "input":
            return task.value(task.head.input)
        found = task.value(f"feedback:{round}")[key] if self._keys is _FEEDBACK else getattr(task.head, key)
        return plain(task.value(found) if key in ("output", "verdict") else found)
