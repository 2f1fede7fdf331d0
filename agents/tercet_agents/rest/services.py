"""What the routes and job handlers of one process work with."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from msgspec import Struct

from tercet.engine import Breakers, Claim, Jobs, Registry, Tasks
from tercet.flow.budget import token_budgets
from tercet.models import Model, Tab
from tercet.program import Program
from tercet.project import Project
from tercet.rights import Rights
from tercet.settings import Settings
from tercet.tokens import Verifier
from tercet.tracing import Tracer
from tercet_adapters.stores.files import FileSpace
from tercet_agents.rest.revocations import Revocations


@dataclass
class Services:
    agents: frozenset[str]  # those that this process serves
    settings: Settings
    project: Project  # replaced when its files are edited
    tasks: Tasks
    jobs: Jobs
    registry: Registry
    breakers: Breakers
    files: FileSpace
    verifier: Verifier
    model: Model | None = None
    preview: Callable[[Program, Any, Rights], Awaitable[Struct]] | None = None  # the executor's dry run
    tracer: Tracer | None = None
    closing: bool = False
    _held: set[asyncio.Timeout] = field(default_factory=set)

    @cached_property
    def revocations(self) -> Revocations:
        return Revocations(self.verifier.is_revoked)

    @contextlib.asynccontextmanager
    async def while_open(self) -> AsyncIterator[None]:
        """For a request that is held: the block is cut short when the server starts to close."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(0 if self.closing else None) as timeout:
                self._held.add(timeout)
                try:
                    yield
                finally:
                    self._held.discard(timeout)

    async def tab(self, claim: Claim) -> Tab:
        """For a job's model calls, which count against its task and those above it."""
        limits = self.settings.limits
        budgets, rights = await claim.read(lambda task: (token_budgets(task, limits), task.spec.rights))
        return Tab(budgets, self.tasks.meter, rights.owner)

    def close(self) -> None:
        self.closing = True
        for timeout in self._held:
            if not timeout.expired():
                timeout.reschedule(0)
