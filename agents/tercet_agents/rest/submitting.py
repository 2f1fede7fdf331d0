"""What every request that makes a task goes through: its key, its body, and its one answer."""

from collections.abc import Awaitable, Callable, Sequence
from hashlib import sha256
from typing import Any, NamedTuple, TypeVar

from fastapi import Request, Response
from msgspec.structs import replace

from tercet import tracing, views
from tercet.engine import Receipt
from tercet.errors import TercetError, error
from tercet.flow.news import Spec, Submitted
from tercet.plans import Plan
from tercet.rights import Rights
from tercet.schemas import Schema
from tercet.shapes import parse
from tercet.task_ids import task_id_for
from tercet.tasks import ENDINGS, Accepted, Summary
from tercet.values import encode_sorted
from tercet_agents.rest import waiting
from tercet_agents.rest.access import visible
from tercet_agents.rest.requests import header, json_body
from tercet_agents.rest.responses import answer
from tercet_agents.rest.services import Services

T = TypeVar("T")
MAX_KEY = 256


class Order(NamedTuple):
    """A task that is fit to submit."""

    task: Submitted
    kind: str  # tasks of one kind take about equally long
    locks: Sequence[str] = ()


async def submit(
    services: Services,
    request: Request,
    rights: Rights,
    shape: type[T],
    prepare: Callable[[Services, T, Spec], Awaitable[Order]],
    *,
    optional: bool = False,
) -> Response:
    """`prepare` gets the body and a bare Spec, and raises if the request can't be accepted."""
    data = await json_body(request, services.settings.limits, optional=optional)
    task_id = task_id_for(rights.owner, _key(request))
    fingerprint = sha256(request.scope["path"].encode() + encode_sorted(data)).hexdigest()[:24]
    body = parse_body(data, shape)
    if wait := waiting.seconds_asked(request):
        rights.require("tasks:read", "wait")
    bare, trace = Spec(task_id, rights, services.tasks.now()), tracing.valid(header(request, b"traceparent"))
    if services.tracer is None:
        receipt = await _accept(services, prepare(services, body, bare), task_id, fingerprint, trace)
    else:
        agent, path = request.scope["path"].split("/")[2], request.scope["path"]
        with services.tracer(
            f"{agent} run" if path.startswith("/agents/") else "rerun", task_id, trace
        ) as span:
            receipt = await _accept(
                services, prepare(services, body, bare), task_id, fingerprint, span.traceparent
            )
    headers = {"Location": f"/tasks/{task_id}"}
    if receipt.replayed:
        headers["Idempotent-Replayed"] = "true"
    accepted = Accepted(task_id, "accepted", receipt.estimate_ms)
    if wait:
        try:
            await waiting.ending(services, request, task_id, wait)
            accepted.task = await services.tasks.read(task_id, views.whole)
        except (TercetError, OSError):
            pass  # it is accepted all the same, and its own route says what is wrong
    return answer(accepted, 201, headers)


async def _accept(
    services: Services, preparing: Awaitable[Order], task_id: str, fingerprint: str, trace: str | None
) -> Receipt:
    try:
        task, kind, locks = await preparing
    except TercetError:
        # A request that was once accepted gets its first answer, whatever has been edited since.
        if receipt := await services.tasks.receipt(task_id, fingerprint):
            return receipt
        raise
    if trace:
        task = replace(task, spec=replace(task.spec, trace=trace))
    return await services.tasks.submit(task, fingerprint, kind, locks)


def parse_body(data: Any, shape: type[T]) -> T:
    """A fault inside a body's plan is the plan's, and its field is named as `admit` would name it."""
    try:
        return parse(data, shape, "INVALID_INPUT")
    except TercetError as cause:
        if cause.problem.errors[0].field.startswith("plan."):
            parse(data["plan"], Plan, "INVALID_PLAN")
        raise


def _key(request: Request) -> str:
    key = header(request, b"x-idempotency-key") or header(request, b"idempotency-key")
    if not key:
        advice = (
            "Send a new one, such as a UUID, with each request, and the same one when you repeat a request."
        )
        raise error(
            "IDEMPOTENCY_KEY_MISSING", "The request has no idempotency key", "X-Idempotency-Key", None, advice
        )
    if len(key) > MAX_KEY:
        detail = f"The idempotency key is over {MAX_KEY} characters"
        raise error("MALFORMED_REQUEST", detail, "X-Idempotency-Key", key, "Use a UUID.")
    return key


async def check_files(services: Services, schema: Schema, input: Any, rights: Rights) -> None:
    for file in schema.files(input) if schema.names_files else ():
        await services.files.locate(file, rights)


async def ended_task(services: Services, task_id: str, rights: Rights, field: str) -> Summary:
    """A task that a new one is to build on, and so to read."""
    rights.require("tasks:read", field)
    task = await visible(services, task_id, rights)
    if task.status not in ENDINGS:
        advice = f"Wait for it with GET /tasks/{task_id}?wait=30, or cancel it."
        raise error("RESOURCE_CONFLICT", f"That task is still {task.status}", field, task_id, advice)
    return task
