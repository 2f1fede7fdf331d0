"""The `model` tool: a prompt in, JSON out."""

from typing import Any

from tercet.channels import Call, Result
from tercet.errors import Failure, TercetError, error
from tercet.excerpts import WARNING, marked
from tercet.models import Model, Prompt, Unusable, converse
from tercet.schemas import Schema
from tercet.tools.catalog import Tool
from tercet.values import encode

SYSTEM = "Do what the user asks. Answer with one JSON value, and nothing else. "
LONGEST_TOKEN = 10  # characters; more than almost any text averages


class ModelChannel:
    def __init__(self, model: Model) -> None:
        self._model = model

    async def run(self, call: Call) -> Result:
        assert call.tab
        schema, text = _schema(call.input.get("schema")), call.input["prompt"]
        if "data" in call.input:
            text += f"\n\n{marked(call.input['data'])}"
        if schema.document:  # it may be beyond what a provider can enforce, so it is held to here
            text += f"\n\nYour answer must fit this JSON Schema: {encode(schema.document).decode()}"
        if len(text) // LONGEST_TOKEN > (left := await call.tab.left()):
            detail = f"The prompt has {len(text):,} characters, and {left:,} tokens are left"
            raise error("BUDGET_EXCEEDED", detail, "constraints.max_tokens", None, "Raise it, or send less.")

        def read(reply: Any) -> Any:
            return schema.accept(reply, "output")

        try:
            prompt = Prompt(SYSTEM + WARNING, (text,))
            return Result(await converse(self._model, prompt, call.tab, read, "BAD_OUTPUT"))
        except Unusable as cause:
            problem = cause.problem
            raise Failure(
                "invalid", problem.detail, may_have_acted=False, code=problem.code, errors=problem.errors
            ) from None
        except Failure as cause:  # it takes a tool's code
            raise Failure(
                cause.kind, cause.problem.detail, may_have_acted=False, retry_after=cause.retry_after
            ) from None
        finally:
            call.log.write(f"{call.tab.calls} calls, {call.tab.usage.tokens:,} tokens\n")

    def problem(self, tool: Tool) -> str | None:
        return None

    async def aclose(self) -> None:
        """The model is its process's to close."""


def _schema(document: dict[str, Any] | None) -> Schema:
    try:
        return Schema(document, "input.schema")
    except TercetError as cause:
        raise cause.recoded("INVALID_INPUT") from None
