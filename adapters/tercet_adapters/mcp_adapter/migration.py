"""Counts each method's calls, and reads the counts back as a report of what is ready to switch to REST."""

import math
import time
from collections import Counter as Sums
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Self

from msgspec import Struct
from prometheus_client import Counter, Histogram, Metric
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.parser import text_string_to_metric_families

from tercet.errors import CODES, TercetError

READY_RATE, READY_P95 = 0.999, 0.2
MOST_METHODS = 1000
_BUCKETS = (0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.15, READY_P95, 0.3, 0.5, 1, 2.5, 5, 10, 30, 60, 300)
_CALLS = Counter("tercet_mcp_calls", "Calls through the MCP adapter.", ["method", "rest", "outcome"])
_SECONDS = Histogram("tercet_mcp_call_seconds", "How long they took.", ["method"], buckets=_BUCKETS)
_GAUGES = (
    ("calls", "calls", "Calls of an MCP method since the server started."),
    ("success_rate", "success_ratio", "The share of them that succeeded."),
    ("p95", "p95_seconds", "The 95th percentile of their times."),
    ("ready", "ready", "Whether the method is ready to switch to its REST call."),
)
_seen: set[str] = set()
_calls, _seconds = cache(_CALLS.labels), cache(_SECONDS.labels)


class Tally:
    """Around one call of a method that exists. Its outcome is `ok`, `refused`, `failed` or `timeout`."""

    def __init__(self, method: str, rest: str) -> None:
        if len(_seen) < MOST_METHODS:
            _seen.add(method)
        self._method, self._rest = (method, rest) if method in _seen else ("(others)", "")
        self._started, self.outcome = time.monotonic(), ""

    def elapsed(self) -> float:
        return time.monotonic() - self._started

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, cause: BaseException | None, _trace: object) -> None:
        refused = isinstance(cause, TercetError) and CODES[cause.code].status < 500
        outcome = self.outcome or ("refused" if refused else "failed" if cause else "ok")
        _calls(self._method, self._rest, outcome).inc()
        _seconds(self._method).observe(self.elapsed())


class Row(Struct):
    method: str
    calls: int
    success_rate: float | None
    p95: float | None
    rest: str
    ready: bool


def report(scrapes: Iterable[str], expected: Mapping[str, str]) -> list[Row]:
    """From the `/metrics` of each replica. `expected` has the REST call of methods to list even if never called."""
    return _rows((family for text in scrapes for family in text_string_to_metric_families(text)), expected)


def gauges(counted: Iterable[Metric]) -> list[Metric]:
    """The report on one server, for its `/metrics`, from what all its workers have counted."""
    rows, families = _rows(counted, {}), list[Metric]()
    for field, name, meaning in _GAUGES if rows else ():
        family = GaugeMetricFamily(f"tercet_migration_{name}", meaning, labels=["method", "rest"])
        for row in rows:
            if (value := getattr(row, field)) is not None:
                family.add_metric([row.method, row.rest], value)
        families.append(family)
    return families


def _rows(counted: Iterable[Metric], expected: Mapping[str, str]) -> list[Row]:
    rests = dict(expected)
    outcomes: defaultdict[str, Sums[str]] = defaultdict(Sums)
    buckets: defaultdict[str, Sums[float]] = defaultdict(Sums)
    for family in counted:
        for name, labels, value, *_ in family.samples:
            if name == "tercet_mcp_calls_total":
                rests[labels["method"]] = labels["rest"]
                outcomes[labels["method"]][labels["outcome"]] += int(value)
            elif name == "tercet_mcp_call_seconds_bucket":
                buckets[labels["method"]][float(labels["le"])] += int(value)
    rows = []
    for method, rest in sorted(rests.items()):
        calls, p95 = outcomes[method].total(), _p95(buckets[method])
        rate = outcomes[method]["ok"] / calls if calls else None
        ready = rate is not None and p95 is not None and rate > READY_RATE and p95 < READY_P95
        rows.append(Row(method, calls, rate, p95, rest, ready))
    return rows


def _p95(buckets: Mapping[float, int]) -> float | None:
    """Interpolated within its bucket, as Prometheus does it."""
    rank, floor, below = 0.95 * buckets.get(math.inf, 0), 0.0, 0
    for ceiling, count in sorted(buckets.items()):
        if count >= rank > 0:
            share = (rank - below) / (count - below)
            return floor if ceiling == math.inf else floor + (ceiling - floor) * share
        floor, below = ceiling, count
    return None
