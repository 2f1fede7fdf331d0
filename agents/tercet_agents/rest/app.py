"""The FastAPI application of one process."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from fastapi import FastAPI, Request, Response
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from tercet.errors import error, nearest
from tercet_agents.rest import files, health, tasks
from tercet_agents.rest.cors import admitting_pages, origin_of
from tercet_agents.rest.responses import refusal
from tercet_agents.rest.routes import Mounted, Route
from tercet_agents.rest.routing import Direct
from tercet_agents.rest.services import Services


def build(services: Services, own: Sequence[Route]) -> FastAPI:
    """`own` are the routes of the agents that this process serves."""
    routes = [*own, *tasks.ROUTES, *files.ROUTES, *health.ROUTES]
    app = FastAPI(
        title=f"Tercet: {', '.join(sorted(services.agents))}",
        docs_url=None,  # reference.py serves that page, with no script
        redoc_url=None,
        redirect_slashes=False,
        telemetry={"tracing": False, "metrics": False, "logs": False},  # Mounted keeps Tercet's own
    )
    app.router.routes[:0] = mounted = [Mounted(route, services) for route in routes]

    @cache
    def openapi() -> dict[str, Any]:
        from tercet_agents.rest.openapi import document

        return document(routes, app.title)

    async def unrouted(request: Request, cause: Exception) -> Response:
        path = request.url.path
        if path == "/":  # relative, for a proxy that adds a prefix
            return Response(
                "See /console, or /docs for the API.\n", 302, {"Location": "console"}, "text/plain"
            )
        methods = {each.route.method for each in mounted if each.path_regex.match(path)}
        if getattr(cause, "status_code", None) == 405:
            allowed = ", ".join(sorted(methods or {"GET"}))
            detail = f"This path doesn't take {request.method}"
            return refusal(
                error("METHOD_NOT_ALLOWED", detail, "method", request.method, f"Use {allowed}."),
                {"Allow": allowed},
            )
        advice = nearest(path, {route.path for route in routes})
        return refusal(error("NOT_FOUND", "This server has no such path", "path", path, advice))

    app.openapi = openapi  # type: ignore[method-assign]
    app.add_exception_handler(HTTPException, unrouted)
    front: ASGIApp = Direct(mounted, app.build_middleware_stack())
    if origins := services.settings.cors_origins:
        front = admitting_pages(front, [*map(origin_of, origins)], {route.method for route in routes})
    app.middleware_stack = front
    return app
