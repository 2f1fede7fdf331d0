"""The evaluator's job: a verdict, from nothing but what was recorded."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from tercet.engine import Claim
from tercet.errors import Failure, TercetError, excerpt
from tercet.expressions.expression import Expression
from tercet.flow.history import History
from tercet.flow.news import Failed, Judged, Outcome, Stopped
from tercet.flow.scope import Scope
from tercet.models import Model, Tab
from tercet.tasks import CheckResult, Verdict
from tercet.values import encode
from tercet_agents.evaluator.rubrics import evidence_of, rule
from tercet_agents.rest.services import Services

MAX_OBSERVED = 1000  # characters of each value


async def judge(claim: Claim, services: Services | None = None) -> Outcome:
    verdict = await claim.read(verdict_of)
    if not (services and services.model):
        return Judged(claim.job.name, verdict)
    tab = await services.tab(claim)
    try:
        verdict = await _with_rubrics(services.model, claim, tab, verdict)
    except asyncio.CancelledError:
        return Stopped(claim.job.name, begun=False, usage=tab.usage)
    except (Failure, TercetError) as cause:  # no fault of the plan's, so another round wouldn't help
        return Failed.of(claim.job.name, cause, usage=tab.usage)
    if verdict.passed and (memo := await claim.read(_memo)):
        with suppress(TercetError):
            await services.registry.memorise(*memo, services.settings.model.reuse)
    return Judged(claim.job.name, verdict, usage=tab.usage)


async def _with_rubrics(model: Model, claim: Claim, tab: Tab, verdict: Verdict) -> Verdict:
    checks = await claim.read(lambda task: task.program(task.head.planned).checks)
    results = list(verdict.checks)
    for at, (name, test) in enumerate(checks):
        if isinstance(test, str):
            evidence = await claim.read(lambda task: evidence_of(_judged(task)))
            results[at] = await rule(model, tab, name, test, evidence)
    return _verdict(results)


def _memo(task: History) -> tuple[str, str] | None:
    if not task.head.memo:
        return None
    return task.head.memo, encode(task.program(task.head.planned).written(task.spec.constraints)).decode()


def _judged(task: History) -> History:
    return task.of(task.spec.judges) if task.spec.judges else task


def _verdict(results: list[CheckResult]) -> Verdict:
    return Verdict(all(result.passed for result in results), results, bool(results))


def verdict_of(task: History) -> Verdict:
    """Without a model, so that every rubric fails."""
    judged = _judged(task)
    head = judged.head
    seen = Scope(judged, head.planned, head.output)
    return _verdict([_check(name, check, seen) for name, check in task.program(task.head.planned).checks])


def _check(name: str, check: Expression | str, seen: Mapping[str, Any]) -> CheckResult:
    if isinstance(check, str):
        return CheckResult(name, False, error="No model is configured to judge it")
    observed = {}
    for field, path in check.reads.items():
        try:
            observed[field] = excerpt(check.follow(seen, path), MAX_OBSERVED)
        except TercetError:
            continue  # the check may allow for its absence
    try:
        return CheckResult(name, check.holds(seen), observed)
    except TercetError as cause:
        return CheckResult(name, False, observed, cause.problem.detail)
