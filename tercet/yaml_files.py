"""Reads a project's YAML, and says in which file and line a fault lies."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, MappingNode, SequenceNode
from ruamel.yaml.constructor import DuplicateKeyError, SafeConstructor
from ruamel.yaml.cyaml import CParser  # type: ignore[attr-defined]
from ruamel.yaml.error import YAMLError
from ruamel.yaml.resolver import Resolver

from tercet.errors import Problem, TercetError, error
from tercet.values import MAX_NESTING

SUFFIXES = (".yaml", ".yml")
MAX_VALUES = 1_000_000


class _Constructor(SafeConstructor):
    """YAML 1.2's core schema, which has no dates."""


_Constructor.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_yaml_str)
_Constructor.add_constructor("tag:yaml.org,2002:value", SafeConstructor.construct_yaml_str)


class _Quick(CParser, _Constructor, Resolver):  # type: ignore[misc]
    """The same values from libyaml's parser, which is many times as fast, and refuses some of YAML 1.2."""

    processing_version = (1, 2)

    def __init__(self, text: bytes) -> None:
        CParser.__init__(self, text)
        self._parser = self._composer = self
        self._depth = 0
        _Constructor.__init__(self, loader=self)
        Resolver.__init__(self, self)

    def descend_resolver(self, current_node: Any, current_index: Any) -> None:
        self._depth += 1
        if self._depth > 2 * MAX_NESTING:  # it recurses in C, where nothing else would stop it
            raise RecursionError

    def ascend_resolver(self) -> None:
        self._depth -= 1


def _yaml() -> YAML:
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _Constructor
    return yaml


@lru_cache(maxsize=8192)
def _documents(text: bytes) -> list[Any]:
    """Parsing is most of what loading a project costs, and after an edit most files are as they were."""
    try:
        documents = [_Quick(text).get_single_data()]
    except (YAMLError, ValueError, RecursionError):  # the parser in Python has the last word
        documents = list(_yaml().load_all(text))
    return [document for document in documents if document is not None]


def files_in(folder: Path) -> list[Path]:
    found = (path for path in folder.glob("*") if path.suffix.lower() in SUFFIXES)
    return sorted((path for path in found if not path.name.startswith(".")), key=str)


def read(path: Path) -> Any:
    """The file's one document, as JSON values."""
    try:
        documents = _documents(path.read_bytes())
    except OSError as cause:
        raise error("INVALID_PROJECT", f"{_shown(path)}: {cause.strerror}") from None
    except (YAMLError, ValueError, RecursionError) as cause:
        mark = getattr(cause, "problem_mark", None)
        reason = getattr(cause, "problem", None) or str(cause).splitlines()[0]
        advice = "Save it as UTF-8, indent with spaces, and quote any value that holds ': ' or '${{'."
        if isinstance(cause, DuplicateKeyError):  # without its values, which may be secrets
            reason, advice = reason.partition(" with value")[0], "Give each key once."
        elif "flow" in str(getattr(cause, "context", "")) and (start := getattr(cause, "context_mark", None)):
            advice = f"Close the bracket that opens in line {start.line + 1}, and quote any value that holds '${{{{'."
        detail = f"{_shown(path)}:{mark.line + 1 if mark else 1}: This is not YAML: {reason}"
        raise error("INVALID_PROJECT", detail, path.name, None, advice) from None
    with blamed(path):
        if len(documents) > 1:
            raise error("INVALID_PROJECT", "The file holds several documents; give each a file of its own")
        return _as_json(documents[0] if documents else {}, 0, iter(range(MAX_VALUES)))


def read_keys(path: Path) -> dict[str, Any]:
    if not isinstance(data := read(path), dict):
        detail, advice = f"{_shown(path)}:1: The file has no keys", "Write a `key: value` on each line."
        raise error("INVALID_PROJECT", detail, path.name, None, advice)
    return data


def _as_json(value: Any, depth: int, allowance: Iterator[int]) -> Any:
    if depth > MAX_NESTING or next(allowance, None) is None:
        raise error("INVALID_PROJECT", "It is too large or too deep once its aliases are expanded")
    if isinstance(value, dict):
        return {
            str(key).lower() if isinstance(key, bool) else str(key): _as_json(member, depth + 1, allowance)
            for key, member in value.items()
        }
    if isinstance(value, list):
        return [_as_json(member, depth + 1, allowance) for member in value]
    if value is None or isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    raise error("INVALID_PROJECT", f"JSON can't hold the value {value!r}; put it in quotes")


@contextmanager
def blamed(path: Path) -> Iterator[None]:
    """Turn an error about a field into one about the line of the file that holds it."""
    try:
        yield
    except TercetError as cause:
        problem = cause.problem
        line = _line(path, problem.errors[0].field) if problem.errors else 1
        detail = f"{_shown(path)}:{line}: {problem.detail}"
        raise TercetError(Problem.of("INVALID_PROJECT", detail, *problem.errors)) from None


def _line(path: Path, field: str) -> int:
    node = next(iter(_yaml().compose_all(path.read_bytes())), None)
    line = 0
    for part in re.findall(r"[^.\[\]]+", field):
        if isinstance(node, MappingNode):
            mark, node = next(((key, value) for key, value in node.value if key.value == part), (None, None))
        elif isinstance(node, SequenceNode) and part.isdecimal() and int(part) < len(node.value):
            mark = node = node.value[int(part)]
        else:
            break
        line = mark.start_mark.line if mark else line
    return line + 1


def _shown(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
