"""One CEL expression."""

from collections import ChainMap
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

from tercet.errors import TercetError, error, nearest
from tercet.expressions import cel
from tercet.expressions.guard import Guard
from tercet.expressions.lookups import lift
from tercet.expressions.references import Path, outline
from tercet.values import encode, field_name

MAX_LENGTH = 4096
MAX_LOOP_DEPTH = 4
_UNGUARDED_BYTES = 2**20
_COST_ADVICE = "Move this work into a tool, or use for_each."
_guard = Guard()
Wanted = dict[str | int, "Wanted"] | None  # of a value: some of its keys, or all of it


class Expression:
    """Errors are INVALID_PLAN, or LIMIT_EXCEEDED for a costly one, and name `field`."""

    def __init__(self, source: str, variables: frozenset[str], field: str, *, lifting: bool = True) -> None:
        self.source, self.field, self._variables = source.strip(), field, variables
        if len(self.source) > MAX_LENGTH:
            raise self.error(f"it is longer than {MAX_LENGTH:,} characters", _COST_ADVICE)
        self.paths, self._plain, loops, self.grows = _outline(self.source, variables)
        self.reads = {field_name(path): path for path in self.paths}
        self._wanted = _tree(self.paths)
        if loops > MAX_LOOP_DEPTH:
            raise self.error(f"it is too costly, as its loops nest {loops} deep", _COST_ADVICE)
        try:
            cel.compiled(self.source, variables)
        except cel.CelError as cause:
            raise self.error(str(cause), f"Write it in CEL, using {', '.join(sorted(variables))}.") from None
        self._lifted = (
            self._lift() if lifting and "item" in variables and not (self._plain or loops) else None
        )

    def _lift(self) -> "tuple[Expression, list[tuple[str, Path, Expression | None]]] | None":
        source, found = lift(self.source, self._variables)
        if not found:
            return None
        lookups = [
            (name, path, None if index is None else Expression(index, self._variables, self.field))
            for name, (path, index) in found.items()
        ]
        return Expression(source, self._variables.union(found), self.field, lifting=False), lookups

    def _look_up(self, scope: Mapping[str, Any]) -> dict[str, Any]:
        """One that fails is left out, which matters only if the expression gets to it."""
        found = {}
        for name, path, index in self._lifted[1] if self._lifted else ():
            with suppress(TercetError):
                table = self.follow(scope, path)
                if index is None and isinstance(table, list | dict):
                    found[name] = len(table)
                elif index and type(key := index.evaluate(scope)) is (
                    str if isinstance(table, dict) else int
                ):
                    found[name] = self.follow(scope, (*path, key if isinstance(key, str) or key >= 0 else ""))
        return found

    def evaluate(self, scope: Mapping[str, Any]) -> Any:
        """`scope` may hold lazy mappings: only what the expression names is read."""
        if self._plain:
            return self.follow(scope, self.paths[0])
        if self._lifted:
            with suppress(TercetError):  # then the expression as it was written has the last word
                return self._lifted[0].evaluate(ChainMap(self._look_up(scope), scope))  # type: ignore[arg-type]
        data = _pick(scope, self._wanted)
        text = encode(data)
        try:
            if b"\\u0000" in text and b"\\u0000" in text.replace(b"\\\\", b""):
                raise cel.CelError("it reads text with a NUL character, which CEL would cut short")
            if self.grows or len(text) * len(self.paths) > _UNGUARDED_BYTES:
                return _guard.evaluate(self.source, self._variables, text)
            return cel.evaluate(self.source, self._variables, data)
        except cel.TooCostly as cause:
            raise self.error(f"it is too costly: {cause}", _COST_ADVICE, "LIMIT_EXCEEDED") from None
        except cel.CelError as cause:
            advice = "Check the keys and types that it reads; x.?key.orValue(default) allows a missing key."
            raise self.error(str(cause), advice) from None

    def holds(self, scope: Mapping[str, Any]) -> bool:
        result = self.evaluate(scope)
        if not isinstance(result, bool):
            raise self.error("it gives neither true nor false", "Compare the value with something.")
        return result

    def follow(self, scope: Mapping[str, Any], path: Path) -> Any:
        node: Any = scope
        for depth, key in enumerate(path):
            try:
                if isinstance(node, str):
                    raise TypeError
                node = node[key]
            except (LookupError, TypeError):
                advice = nearest(str(key), node) if isinstance(node, Mapping) else "Check what it holds."
                raise self.error(f"{field_name(path[:depth])} has no {key!r}", advice) from None
        return node if type(node) in _JSON else _whole(node)

    def error(self, reason: str, advice: str, code: str = "INVALID_PLAN") -> TercetError:
        return error(
            code, f"The expression in '{self.field}' fails: {reason}", self.field, self.source, advice
        )


_NOT_MAPS = frozenset({list, str, int, float, bool, type(None)})
_JSON = _NOT_MAPS | {dict}
_outline = lru_cache(maxsize=4096)(outline)


def _whole(node: Any) -> Any:
    return node if type(node) in _JSON else {key: _whole(node[key]) for key in node}


def _tree(paths: Sequence[Path]) -> Wanted:
    if () in paths:
        return None
    below: dict[str | int, list[Path]] = {}
    for path in paths:
        below.setdefault(path[0], []).append(path[1:])
    return {key: _tree(rest) for key, rest in below.items()}


def _pick(node: Any, wanted: Wanted) -> Any:
    """The parts of `node` that are wanted. CEL converts all that it is given, at every evaluation."""
    if wanted is None or type(node) in _NOT_MAPS:
        return _whole(node)
    picked = {}
    for key, below in wanted.items():
        if key in node:
            picked[key] = _pick(node[key], below)
    return picked
