"""What the doctor says of one link."""

import asyncio
from collections.abc import Awaitable
from typing import Literal

from msgspec import Struct

from tercet.errors import Failure, Problem, TercetError

Status = Literal["ok", "warning", "failed", "skipped"]


class Finding(Struct, frozen=True):
    link: str
    status: Status
    detail: str
    cure: str | None = None

    @classmethod
    def of(cls, link: str, problem: Problem, cure: str, status: Status = "failed") -> "Finding":
        """`cure` is for a problem that suggests none."""
        cure = next((each.suggestion for each in problem.errors if each.suggestion), cure)
        return cls(link, status, problem.detail.removesuffix(f" {cure}"), cure)


async def tried(
    link: str, check: Awaitable[str], seconds: float, cure: str, bad: Status = "failed"
) -> Finding:
    """The check says what it found, or raises what is wrong."""
    try:
        async with asyncio.timeout(seconds):
            return Finding(link, "ok", await check)
    except (TercetError, Failure) as cause:
        return Finding.of(link, cause.problem, cure, bad)
    except TimeoutError:
        return Finding(
            link, bad, f"No answer within {seconds:g} s", f"{cure} If it is only slow, raise --timeout."
        )
    except OSError as cause:
        return Finding(link, bad, str(cause), cure)
