"""The calls of a remote agent, which claims steps and reports on them."""

from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import quote

from tercet.claims import Ask, Assignment, Fault, Report, Term
from tercet.client.base import LONGEST_WAIT, Base, encoded


class ClaimCalls(Base):
    async def claim(self, tools: str | Sequence[str], wait: float = LONGEST_WAIT) -> Assignment | None:
        """A step of one of these `remote` tools, or None if none comes within `wait` seconds."""
        body, headers = encoded(Ask([tools] if isinstance(tools, str) else [*tools], wait))
        url = f"{self._executor}/claims"
        return await self._transport.poll(Assignment, "POST", url, body=body, headers=headers, hold=wait)

    async def renew(self, claim: Assignment, progress: Any = None) -> Term:
        """Keep a claim. LEASE_LOST, from this or any call with the claim, says to stop the work."""
        return await self._report(claim, Report(claim.lease, progress))

    async def finish(
        self,
        claim: Assignment,
        output: Any = None,
        *,
        files: Mapping[str, Any] | None = None,
        log: str = "",
        cpu_seconds: float = 0,
    ) -> None:
        """End a claim with the step's output, and the URIs of any files that it keeps."""
        kept = dict(files or {})
        await self._report(
            claim, Report(claim.lease, output=output, files=kept, log=log, cpu_seconds=cpu_seconds)
        )

    async def fail(
        self, claim: Assignment, fault: str | Fault, *, log: str = "", cpu_seconds: float = 0
    ) -> None:
        """End a claim with an error."""
        await self._report(claim, Report(claim.lease, error=fault, log=log, cpu_seconds=cpu_seconds))

    async def _report(self, claim: Assignment, report: Report) -> Term:
        url = f"{self._lender}/tasks/{quote(claim.task_id, safe='')}"
        body, headers = encoded(report)
        return await self._transport.fetch(Term, "PATCH", url, body=body, headers=headers)
