"""A tool as the catalog shows it: all that admitting a plan needs, and nothing of how the tool runs."""

from typing import Any, Self

from msgspec import Struct

from tercet.tasks import Breaker
from tercet.tools.catalog import Tool
from tercet.tools.listed import Gap
from tercet.tools.manifest import Approval, Manifest


class ToolEntry(Struct, kw_only=True):
    name: str
    description: str
    channel: str
    input_schema: dict[str, Any]
    output_schema: dict[str, Any]
    scopes: list[str]  # that a caller needs; the first is the tool's own
    digest: str
    safe: bool
    reads_outside: bool
    approval: bool
    approval_terms: Approval | None
    timeout: float
    retries: int
    fallback: str | None
    served: bool = True  # by the executor that answers, rather than by another pool
    healthy: bool = True
    problem: str | None = None  # why it isn't healthy
    breaker: Breaker | None = None  # as it stands for the caller

    @classmethod
    def of(cls, tool: Tool) -> Self:
        manifest = tool.manifest
        return cls(
            name=tool.name,
            description=manifest.description,
            channel=tool.channel,
            input_schema=tool.input.document,
            output_schema=tool.output.document,
            scopes=tool.scopes,
            digest=tool.digest,
            safe=tool.safe,
            reads_outside=tool.reads_outside,
            approval=manifest.approval is not False,
            approval_terms=manifest.approval if isinstance(manifest.approval, Approval) else None,
            timeout=manifest.timeout,
            retries=manifest.retries,
            fallback=manifest.fallback,
        )

    def tool(self) -> Tool:
        """One to admit plans against. It can't be run."""
        manifest = Manifest(
            self.name,
            self.description,
            self.input_schema,
            self.output_schema,
            self.timeout,
            self.retries,
            idempotent=self.safe,
            fallback=self.fallback,
            approval=self.approval_terms or self.approval,
            scope=self.scopes[0],
        )
        tool = Tool(manifest, self.digest)
        tool.channel, tool.scopes, tool.reads_outside = self.channel, self.scopes, self.reads_outside
        return tool


class ToolList(Struct):
    tools: list[ToolEntry]
    gaps: dict[str, Gap] = {}  # by glob: tools that may be missing, as their MCP server isn't running


class Queue(Struct):
    tool: str
    waiting: int
    running: int
    age: float  # seconds that the oldest has waited


class QueueList(Struct):
    queues: list[Queue]
