"""What a remote agent reports: that it still works, or how its attempt ended."""

from typing import Any

from fastapi import Request, Response
from msgspec import UNSET

from tercet.claims import Fault, Report, Term
from tercet.engine import Loan
from tercet.errors import Failure, FieldError, TercetError, error, excerpt
from tercet.files import FILES
from tercet.flow.news import Done, Failed, Outcome
from tercet.logs import HEAD, TAIL, StepLog
from tercet.rights import Rights
from tercet.schemas import FileField
from tercet.settings import KIB
from tercet.shapes import parse
from tercet.task_ids import checked_id
from tercet.tasks import Usage
from tercet.values import encode
from tercet_agents.executor import loans
from tercet_agents.executor.vetting import vet_output
from tercet_agents.rest.requests import json_body
from tercet_agents.rest.responses import answer
from tercet_agents.rest.services import Services

MAX_PROGRESS = 4 * KIB  # bytes; a task keeps every event
MAX_DETAIL = 4000
_GAP_NOTE = 100  # characters; a log that the agent has cut already isn't cut again


async def report_step(services: Services, request: Request, rights: Rights) -> Response:
    """Renew a claim, with any `progress`; or end it, with `output` or `error`.

    It needs the scope `work:TOOL`. `LEASE_LOST` says to stop the work.
    """
    report = parse(await json_body(request, services.settings.limits), Report, "INVALID_INPUT")
    task_id = request.path_params["task_id"]
    if _ends(report):
        await _end(services, report, rights, task_id)
        return answer(Term(0, 0))
    loan, tool = await loans.renewed(services, report.lease, rights, task_id)
    if report.progress is not None:  # only now that the caller has been checked
        await services.jobs.extend(report.lease, report.progress)
    return answer(Term(services.settings.lease, loans.time_left(services, loan, tool)))


def _ends(report: Report) -> bool:
    done, failed = report.output is not UNSET, report.error is not None
    if done and failed:
        raise error("INVALID_INPUT", "The report has both an output and an error", "error", None, "Send one.")
    if report.files and not done:
        advice = "Send them with 'output', which may be null."
        raise error("INVALID_INPUT", "The report has files but no output", "files", None, advice)
    if (report.log or report.cpu_seconds) and not (done or failed):
        advice = "Send 'log' and 'cpu_seconds' with 'output' or 'error'; until then, use 'progress'."
        raise error("INVALID_INPUT", "A renewal takes only progress", "log", None, advice)
    if len(encode(report.progress)) > MAX_PROGRESS:
        advice = "Send a number, a line of text or a small object."
        raise error("TOO_LARGE", f"The progress is over {MAX_PROGRESS:,} bytes", "progress", None, advice)
    return done or failed


async def _end(services: Services, report: Report, rights: Rights, task_id: str) -> None:
    """With no renewal first: a task that is being stopped must still learn what the step did."""
    unfit = await _unfit_file(services, report, task_id)
    refusal: TercetError | None = None

    def outcome(loan: Loan) -> Outcome:
        nonlocal refusal
        tool = loans.tool_of(services, loan, rights, task_id)
        usage = Usage(cpu_seconds=report.cpu_seconds) if report.cpu_seconds else None
        attempt: dict[str, Any] = {"log": _bounded(report.log), "usage": usage, "started_at": loan.since}
        if report.error is not None:
            return Failed.of(loan.job.name, _failure(report.error), **attempt)
        if loans.time_left(services, loan, tool) <= 0:
            refusal = loans.lost((late := loans.too_slow(tool)).problem.detail)
            return Failed.of(loan.job.name, late, **attempt)
        if unfit:
            raise unfit
        try:
            vet_output(tool, report.output)
        except Failure as cause:
            refusal = TercetError(cause.problem)
            return Failed.of(loan.job.name, cause, **attempt)
        return Done(loan.job.name, report.output, report.files or None, tool.digest, **attempt)

    await services.jobs.take_back(report.lease, outcome)
    if refusal:
        raise refusal


async def _unfit_file(services: Services, report: Report, task_id: str) -> TercetError | None:
    """Not raised, since only the lease's holder may hear it. A step keeps only stored files of its owner's."""
    if not report.files:
        return None
    try:
        owner = await services.tasks.read(checked_id(task_id), lambda task: task.spec.rights.owner)
        for name, uris in report.files.items():
            for uri in dict.fromkeys([uris] if isinstance(uris, str) else uris):
                if not uri.startswith(FILES):
                    advice = (
                        "Upload it with POST /agents/executor/claims/files, and use the URI in the answer."
                    )
                    return error("INVALID_INPUT", "This is not an upload's URI", f"files.{name}", uri, advice)
                await services.files.locate(FileField((name,), "any", uri), Rights(owner, ()), "files")
    except TercetError as cause:
        return cause
    return None


def _failure(reported: str | Fault) -> Failure:
    fault = Fault(reported) if isinstance(reported, str) else reported
    errors = [
        FieldError(excerpt(each.field), excerpt(each.value), excerpt(each.suggestion, MAX_DETAIL))
        for each in fault.errors
    ]
    return Failure(
        fault.kind,
        excerpt(fault.detail, MAX_DETAIL) or "The agent gave no reason",
        may_have_acted=fault.may_have_acted,
        retry_after=fault.retry_after,
        code=fault.code,
        errors=errors,
    )


def _bounded(text: str) -> str:
    if len(text) <= HEAD + TAIL + _GAP_NOTE:
        return text
    log = StepLog()
    log.write(text)
    return log.text()
