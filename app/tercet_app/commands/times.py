"""Times and durations, as people say them."""

from datetime import UTC, datetime

from tercet_app.plurals import counted

_UNITS = (("day", 86400), ("hour", 3600), ("minute", 60), ("second", 1))


def since(start: datetime, end: datetime | None = None) -> float:
    return max(0, ((end or datetime.now(UTC)) - start).total_seconds())


def ago(moment: datetime) -> str:
    seconds = since(moment)
    count, unit = next(
        ((int(seconds // size), unit) for unit, size in _UNITS if seconds >= size), (1, "second")
    )
    return f"{counted(count, unit)} ago"


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f}s"
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes}m {rest:02}s" if minutes < 60 else f"{minutes // 60}h {minutes % 60:02}m"
