"""What a route is. Each is authenticated, authorised and has its errors shaped here, and nowhere else."""

import logging
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from fastapi import Request, Response
from fastapi.routing import APIRoute
from starlette.types import Receive, Scope, Send

from tercet import metrics
from tercet.errors import TercetError, error
from tercet.rights import Rights
from tercet.services import SERVICES
from tercet.tokens.verifying import Grant
from tercet_agents.rest.requests import header
from tercet_agents.rest.responses import refusal
from tercet_agents.rest.services import Services

log = logging.getLogger("tercet.rest")
Endpoint = Callable[[Services, Request, Rights], Awaitable[Response]]
Parameters = Mapping[str, tuple[str | dict[str, Any], str]]  # name: a JSON type or schema, and the meaning
_NOBODY = Rights("", ())


@dataclass(frozen=True)
class Route:
    """The endpoint's docstring, and all from `answers` on, describe it in OpenAPI."""

    method: str
    path: str
    endpoint: Endpoint
    scopes: tuple[str, ...] | None  # any one will do; () takes any valid token, and None needs no token
    answers: Any = None  # a struct, or a media type
    status: int = 200
    body: Any = None  # likewise
    query: Parameters = field(default_factory=dict)
    keyed: bool = False  # it needs an idempotency key
    headers: Parameters = field(default_factory=dict)
    form: Parameters = field(default_factory=dict)
    required: tuple[str, ...] = ()  # among the query, the headers and the form
    also: Mapping[int, Any] = field(default_factory=dict)  # other statuses, and what they answer
    gives: tuple[str, ...] = ()  # the headers of a success
    errors: tuple[str, ...] = ()  # the codes that don't follow from the rest; see openapi.error_codes

    @property
    def agent(self) -> str | None:
        """The one whose audience it needs. Any agent's will do for the routes that they share."""
        return self.path.split("/")[2] if self.path.startswith("/agents/") else None


class Mounted(APIRoute):
    """FastAPI routes to it. Its dependency machinery is left out, which would cost a fifth of a submit."""

    def __init__(self, route: Route, services: Services) -> None:
        super().__init__(
            route.path, _described_elsewhere, methods=[route.method], name=route.endpoint.__name__
        )
        self.route, self._services = route, services
        self._waits_by_body = "wait" in getattr(route.body, "__struct_fields__", ())
        self._audiences = frozenset({route.agent}) if route.agent else services.agents & set(SERVICES)
        self._label = f"{route.method} {route.path}"
        self.app = self._serve

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, grant, started = Request(scope, receive), None, time.perf_counter()
        try:
            if self.route.scopes is not None:
                grant = scope["auth"] = await self._authorise(request, self.route.scopes)
            work = self.route.endpoint(self._services, request, grant.rights if grant else _NOBODY)
            if grant and self._waits_by_body:
                work = self._services.revocations.until_revoked(grant, work)
            response = await work
        except TercetError as cause:
            response = refusal(cause)
        except Exception:
            log.exception("%s %s failed", self.route.method, self.route.path)
            response = refusal(error("INTERNAL", "Tercet failed on this request; the server's log says why"))
        metrics.requests(self._label, response.status_code).observe(time.perf_counter() - started)
        await response(scope, receive, send)

    async def _authorise(self, request: Request, scopes: tuple[str, ...]) -> Grant:
        scheme, _, token = (header(request, b"authorization") or "").partition(" ")
        if scheme.lower() != "bearer":
            advice = "Send 'Authorization: Bearer TOKEN'; `tercet token` prints one."
            raise error("UNAUTHENTICATED", "The request has no token", "Authorization", None, advice)
        grant = await self._services.verifier.admit(token.strip(), self._audiences)
        if scopes and not any(map(grant.rights.allows, scopes)):
            grant.rights.require(scopes[0])
        return grant


def _described_elsewhere() -> None:
    """See openapi.py."""
