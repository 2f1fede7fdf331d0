"""What every attempt is held to, whoever runs it."""

from typing import Any

from tercet.errors import Failure, FieldError, bad_output
from tercet.flow.decision import Job
from tercet.rights import Rights
from tercet.tools.catalog import Tool


def vet_input(job: Job, tool: Tool, rights: Rights, input: Any) -> Any:
    """The input with its defaults. Raises a TercetError or a Failure if the tool must not run."""
    rights.require(tool.scope, "tool")
    _check_as_admitted(job, tool)
    return tool.input.accept(input)


def vet_output(tool: Tool, output: Any) -> None:
    if tool.output.document and (found := tool.output.errors(output, "output")):
        detail = f"The output doesn't fit output_schema at '{found[0].field}'. {found[0].suggestion}"
        raise bad_output(detail, *found)


def _check_as_admitted(job: Job, tool: Tool) -> None:
    """An edited tool runs as it is now, unless the plan counts on something that no longer holds."""
    if job.safe and not tool.safe:
        change = "is no longer safe to repeat"
    elif tool.manifest.approval is not False and not job.approved:
        change = "now needs approval"
    else:
        return
    cure = FieldError("tool", tool.name, "Rerun the task, which admits its plan afresh.")
    detail = f"The tool was edited after the plan was admitted, and {change}"
    raise Failure("broken", detail, may_have_acted=False, code="TOOL_UNAVAILABLE", errors=[cure])
