"""Where no executor can run a command, one that can't still takes its steps, to say why or to fall back."""

import time
from collections.abc import Callable

from msgspec.structs import replace

from tercet.engine import Claim, Handler
from tercet.flow.news import Failed, Outcome

SETTLED = 1.0  # seconds; longer than a claim takes, and shorter than the broker leaves a step to others


class LastResort:
    def __init__(self, handler: Handler, problem: Callable[[], str | None]) -> None:
        self._handler, self._problem = handler, problem
        self._unfit_since: float | None = None

    def unfit(self) -> bool:
        """The engine asks before it claims."""
        self._unfit_since = (self._unfit_since or time.monotonic()) if self._problem() else None
        return self._unfit_since is not None

    async def attempt(self, claim: Claim) -> Outcome:
        """A step that no other executor wanted isn't retried. One that was taken unawares is, as another may."""
        unwanted = self._unfit_since is not None and time.monotonic() > self._unfit_since + SETTLED
        outcome = await self._handler(claim)
        if unwanted and isinstance(outcome, Failed) and outcome.kind == "unreachable":
            return replace(outcome, kind="broken")
        return outcome
