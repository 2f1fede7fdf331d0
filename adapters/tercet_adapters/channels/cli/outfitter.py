"""Gets a tool ready on this machine: its sandbox, its packages, its program and its health check."""

import asyncio
import logging
from functools import cached_property
from pathlib import Path

from tercet.errors import Failure, TercetError
from tercet.logs import StepLog
from tercet.settings import Settings
from tercet.tools.catalog import Tool
from tercet.tools.cli import Cli
from tercet_adapters.channels.cli import endings
from tercet_adapters.channels.cli.log import CommandLog
from tercet_adapters.channels.cli.prepared import Prepared
from tercet_adapters.channels.cli.programs import glance_at
from tercet_adapters.channels.cli.sight import Sight
from tercet_adapters.conda import Environment, NotBuilt
from tercet_adapters.sandboxes.choice import Sandboxes
from tercet_adapters.sandboxes.sandbox import Missing, Unavailable
from tercet_adapters.sandboxes.supervisors import Supervisors
from tercet_adapters.uninterrupted import blocking, to_the_end

log = logging.getLogger("tercet.tools")
_OPEN_BROKER = (
    "A tool with `network: true` could reach Redis, which listens on TCP with no password. "
    "Give Redis a password and put it in redis_url, or use its Unix socket"
)


class Outfitter:
    def __init__(
        self, settings: Settings, project: Path, supervisors: Supervisors, open_broker: bool
    ) -> None:
        self._settings, self._project, self._open_broker = settings, project, open_broker
        self._sandboxes, self._supervisors = Sandboxes(), supervisors
        self._checks = asyncio.Semaphore(2)  # a project of many tools starts no crowd of supervisors

    @cached_property
    def sight(self) -> Sight:
        return Sight(self._settings, self._project)

    def glance(self, tool: Tool) -> Failure | None:
        """What shows without running anything."""
        cli = tool.manifest.cli
        assert cli
        if failure := self._refusal(cli):
            return failure
        missing = (
            None
            if cli.packages or cli.sandbox in ("wasi", "container")
            else glance_at(cli.command[0], self._project)
        )
        return _unfit(missing) if missing else None

    async def prepare(self, tool: Tool) -> Prepared:
        """Raises Failure."""
        cli = tool.manifest.cli
        assert cli
        if failure := self._refusal(cli):
            raise failure
        try:
            wanted = cli.sandbox or self._settings.sandbox
            sandbox = await asyncio.to_thread(self._sandboxes.choose, wanted)
            prefix = await self._install(tool.name, cli.packages) if cli.packages else None
            place = (self._project, self.sight, sandbox, prefix, self._settings.grace)
            prepared = await asyncio.to_thread(Prepared, tool, cli, *place)
            if cli.healthcheck:
                await self._check(await asyncio.to_thread(Prepared, tool, cli.as_healthcheck(), *place))
        except Unavailable as cause:
            raise endings.no_sandbox(str(cause)) from None
        except (Missing, OSError, TercetError) as cause:
            raise _unfit(str(cause)) from None
        return prepared

    def _refusal(self, cli: Cli) -> Failure | None:
        if cli.network and self._open_broker:
            return Failure("down", _OPEN_BROKER, may_have_acted=False, code="TOOL_UNAVAILABLE")
        return None

    async def _install(self, name: str, packages: list[str]) -> Path:
        environment = Environment(packages, self._project / "tools" / f"{name}.lock")
        names = ", ".join(packages)

        def announce() -> None:
            log.warning("Fetching %s from conda-forge for '%s', just this once", names, name)

        try:
            return await to_the_end(blocking(environment.provide, announce), environment.abort)
        except NotBuilt as cause:
            raise Missing(f"The packages of '{name}' ({names}) can't be installed: {cause}") from None

    async def _check(self, check: Prepared) -> None:
        async with self._checks, self._supervisors.lent(check.cli.sandbox == "wasi") as supervisor:
            argv, order = check.command({}, supervisor.temp)
            said = CommandLog(StepLog(), argv)
            running = supervisor.run(
                check.launch(argv, order.env, check.view, supervisor.folder), order, said.write
            )
            ending = await to_the_end(running, supervisor.stop)
        if failure := endings.failure(ending, check.cli, check.name, order.timeout, said.end, None):
            if failure.problem.code == "SANDBOX_UNAVAILABLE":
                raise failure
            raise Missing(f"The health check failed: {endings.without_advice(failure)}")


def _unfit(detail: str) -> Failure:
    return Failure("unreachable", detail, may_have_acted=False)
