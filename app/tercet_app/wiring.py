"""Puts one process together: the engine, the store, the channels and the agents that it serves."""

import contextlib
import resource
from collections.abc import AsyncIterator
from functools import partial
from typing import Any, NamedTuple

from fastapi import FastAPI

from tercet.engine import Handler, Lane
from tercet.flow.decision import EVALUATOR, PLANNER
from tercet.paths import expanded
from tercet.program import Program
from tercet.project import Project
from tercet.rights import Rights
from tercet.tools.builtin import BUILTIN
from tercet_adapters.models import open_model
from tercet_adapters.stores.files import FileSpace
from tercet_agents.evaluator import routes as evaluator_routes
from tercet_agents.evaluator.jobs import judge
from tercet_agents.executor import claims
from tercet_agents.executor import routes as executor_routes
from tercet_agents.executor.dry_run import Preview, preview
from tercet_agents.executor.lanes import Executor
from tercet_agents.planner import routes as planner_routes
from tercet_agents.planner.jobs import plan
from tercet_agents.rest import metrics, operations
from tercet_agents.rest.app import build
from tercet_agents.rest.services import Services
from tercet_app import console
from tercet_app.channels import open_channels
from tercet_app.engines import engine_for
from tercet_app.observing import configured_tracer, observed
from tercet_app.projects import watching
from tercet_app.role import Role
from tercet_app.stores import store_for
from tercet_app.trust import trusting

OPEN_FILES = 65536


class Process(NamedTuple):
    app: FastAPI
    services: Services


@contextlib.asynccontextmanager
async def wired(role: Role) -> AsyncIterator[Process]:
    folder, settings = role.folder, role.settings
    _allow_many_files()
    store = store_for(folder, settings)
    roots = {name: folder / expanded(path) for name, path in settings.roots.items()}

    async with contextlib.AsyncExitStack() as stack:
        engine = await stack.enter_async_context(engine_for(settings, role.redis_url, store))
        files = FileSpace(store, roots, settings.limits, engine.tasks.hold_upload)
        trust = await stack.enter_async_context(trusting(role, engine.registry, engine.breakers))
        projects = await stack.enter_async_context(
            watching(role, trust.credentials, engine.breakers, engine.registry)
        )
        if model := open_model(settings, engine.breakers):
            stack.push_async_callback(model.aclose)
        channels = await stack.enter_async_context(
            open_channels(role, files, trust.credentials, projects, model)
        )
        stack.push_async_callback(engine.drain, 0)  # while the channels are still open
        services = Services(
            role.agents,
            settings,
            projects.current,
            engine.tasks,
            engine,
            engine.registry,
            engine.breakers,
            files,
            trust.verifier,
            model,
            tracer=configured_tracer(f"tercet-{min(role.agents)}" if len(role.agents) == 1 else "tercet"),
        )
        executor = Executor(services, channels, role.tools, role.workers)
        services.preview = partial(_preview, services, executor)

        def serve(project: Project) -> None:
            services.project = project
            own: dict[str, Handler] = {
                PLANNER: partial(plan, services),
                EVALUATOR: partial(judge, services=services),
            }
            lanes = {agent: Lane(own[agent], agent, settings.in_flight) for agent in role.agents & own.keys()}
            if not services.closing:
                engine.serve(
                    observed(
                        lanes | executor.lanes() if "executor" in role.agents else lanes, services.tracer
                    )
                )

        projects.follow(serve)
        routes = [*planner_routes.ROUTES, *executor_routes.routes(executor), *evaluator_routes.ROUTES]
        routes = [route for route in routes if route.agent in role.agents]
        if "executor" in role.agents:
            routes += claims.ROUTES
        app = build(services, [*routes, *trust.routes, *operations.ROUTES, *metrics.ROUTES, *console.ROUTES])
        app.state.issuer = trust.issuer
        yield Process(app, services)


async def _preview(
    services: Services, executor: Executor, program: Program, input: Any, rights: Rights
) -> Preview:
    tools = services.project.tools
    if "executor" not in services.agents:  # commands run elsewhere, so none can be rehearsed here
        tools = dict.fromkeys(program.plan.uses, BUILTIN["echo"])
    return await preview(program, input, tools, executor, rights)


def _allow_many_files() -> None:
    """The usual soft limit of 1,024 is less than a busy agent's connections and tools need."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    most = OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, OPEN_FILES)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, most), hard))
