"""`/metrics`: what this server's workers have counted, and how the broker stands now."""

import asyncio
import os
from collections.abc import Iterable

from fastapi import Request, Response
from prometheus_client import REGISTRY, CollectorRegistry, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from tercet.errors import TercetError
from tercet.flow.decision import EVALUATOR, PLANNER, tool_queue
from tercet.rights import Rights
from tercet.tools.builtin import IN_FLOW
from tercet_agents.rest.routes import Route
from tercet_agents.rest.services import Services

MEDIA_TYPE = "text/plain; version=0.0.4"


class _Given(Collector):
    def __init__(self, families: list[Metric]) -> None:
        self._families = families

    def collect(self) -> Iterable[Metric]:
        return self._families


def counted() -> bytes:
    """By every worker of this server, with the migration report that follows from it. It blocks."""
    from tercet_adapters.mcp_adapter import migration  # most processes serve no MCP

    source: Collector = REGISTRY
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        source = MultiProcessCollector(CollectorRegistry())  # type: ignore[no-untyped-call]
    families = list(source.collect())
    return generate_latest(_Given([*families, *migration.gauges(families)]))


def _gauge(name: str, meaning: str, labels: list[str], samples: Iterable[tuple[list[str], float]]) -> Metric:
    family = GaugeMetricFamily(f"tercet_{name}", meaning, labels=labels)
    for values, value in samples:
        family.add_metric(values, value)
    return family


async def _broker(services: Services) -> list[Metric]:
    tools = (tool_queue(name) for name in services.project.tools if name not in IN_FLOW)
    load, breakers = await services.jobs.load([PLANNER, EVALUATOR, *tools]), await services.breakers.states()
    queues = load.queues.items()
    states = {(each.name, each.state, "everyone" if each.owner is None else "owner") for each in breakers}
    return [
        _gauge(
            "queue_waiting", "Jobs that wait.", ["queue"], (([name], each.waiting) for name, each in queues)
        ),
        _gauge(
            "queue_running",
            "Jobs under a lease.",
            ["queue"],
            (([name], each.running) for name, each in queues),
        ),
        _gauge(
            "queue_age_seconds",
            "How long the oldest has waited.",
            ["queue"],
            (([name], each.age) for name, each in queues),
        ),
        _gauge(
            "live_tasks",
            "Tasks that haven't ended.",
            ["state"],
            (([state], n) for state, n in load.tasks.items()),
        ),
        _gauge(
            "broker_memory_ratio",
            "New work is refused at 0.8.",
            [],
            [([], load.memory)] if load.memory else [],
        ),
        _gauge(
            "breaker",
            "Breakers that aren't closed.",
            ["name", "state", "scope"],
            ((list(each), 1) for each in states),
        ),
    ]


async def metrics(services: Services, request: Request, rights: Rights) -> Response:
    """Prometheus metrics."""
    try:
        families = await _broker(services)
    except TercetError:
        families = []
    families.append(_gauge("broker_up", "Whether the broker answers.", [], [([], bool(families))]))
    body = await asyncio.to_thread(lambda: counted() + generate_latest(_Given(families)))
    return Response(body, media_type=MEDIA_TYPE)


ROUTES = [Route("GET", "/metrics", metrics, None, MEDIA_TYPE)]
