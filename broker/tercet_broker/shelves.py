"""Engines list tasks by shelf, which changes less often than a status."""

_ACTIVE = frozenset({"accepted", "planning", "running", "evaluating", "undoing"})


def shelf_of(status: str) -> str:
    return "active" if status in _ACTIVE else status
