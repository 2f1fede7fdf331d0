"""What every call needs: the agents' addresses, the transport, and a JSON body."""

from typing import Any, Self

from tercet.client.transport import Token, Transport, base_url
from tercet.errors import error
from tercet.values import encode

LONGEST_WAIT = 25  # the server would hold for longer, but a proxy on the way may not


class Base:
    def __init__(
        self,
        url: str,
        token: Token | Transport,
        *,
        planner: str | None = None,
        executor: str | None = None,
        evaluator: str | None = None,
        timeout: float = 30,
        retry_for: float = 30,
    ) -> None:
        self.url = base_url(url)
        self._planner = f"{base_url(planner or url)}/agents/planner"
        self._lender = base_url(executor or url)
        self._executor = f"{self._lender}/agents/executor"
        self._evaluator = f"{base_url(evaluator or url)}/agents/evaluator"
        self._transport = token if isinstance(token, Transport) else Transport(token, timeout, retry_for)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        await self._transport.aclose()


def encoded(value: Any) -> tuple[bytes, dict[str, str]]:
    try:
        body = encode(value)
    except (TypeError, ValueError) as cause:
        advice = "Use only JSON values, with text that is valid UTF-8."
        raise error("INVALID_INPUT", f"The request is not JSON: {cause}", "body", None, advice) from None
    return body, {"Content-Type": "application/json"}
