"""Whose records a pure function misses."""

from collections.abc import Iterable


def by_task(names: Iterable[str]) -> dict[str, list[str]]:
    """Another task's record is named `TASK/NAME`. The task's own come under the empty id."""
    found: dict[str, list[str]] = {}
    for name in dict.fromkeys(names):
        task_id, _, own = name.rpartition("/")
        found.setdefault(task_id, []).append(own)
    return found
