"""Runs one attempt of a `cli` tool."""

import asyncio
from contextlib import nullcontext
from pathlib import Path

from tercet.channels import Call, Result
from tercet.files import Files
from tercet.settings import Settings
from tercet.tools.catalog import Tool
from tercet.tools.rehearsal import Rehearsal
from tercet_adapters.channels.cli import endings, outputs
from tercet_adapters.channels.cli.log import CommandLog
from tercet_adapters.channels.cli.outfitter import Outfitter
from tercet_adapters.channels.cli.prepared import OUTPUT_FILE, Prepared
from tercet_adapters.channels.cli.readiness import Readiness
from tercet_adapters.channels.cli.staging import ANY_FOLDER, describe, stage
from tercet_adapters.channels.cli.token_file import kept_fresh
from tercet_adapters.channels.inputs import Paths, locate
from tercet_adapters.sandboxes.sandbox import Unavailable
from tercet_adapters.sandboxes.supervisors import Supervisor, Supervisors
from tercet_adapters.uninterrupted import to_the_end


class CliChannel:
    def __init__(self, settings: Settings, project: Path, files: Files, open_broker: bool = False) -> None:
        self._files = files
        self._supervisors = Supervisors()
        self._outfitter = Outfitter(settings, project.resolve(), self._supervisors, open_broker)
        self._readiness = Readiness(self._outfitter.prepare)

    def problem(self, tool: Tool) -> str | None:
        """Why the tool can't run on this machine, as far as is known. The first call starts finding out."""
        return self._readiness.problem(tool, self._outfitter.glance)

    async def run(self, call: Call) -> Result:
        prepared = await self._readiness.prepared(call.tool)
        for scope in prepared.cli.scopes:
            call.rights.require(scope, "cli.roots")
        if isinstance(call, Rehearsal):
            return await self._rehearse(prepared, call)
        paths = await locate(self._files, call)
        try:
            async with self._supervisors.lent(prepared.cli.sandbox == "wasi") as supervisor:
                return await self._run_in(supervisor, prepared, call, paths)
        except Unavailable as cause:
            raise endings.no_sandbox(str(cause)) from None

    async def aclose(self) -> None:
        """Kills whatever still runs."""
        await asyncio.gather(self._readiness.aclose(), self._supervisors.aclose())

    async def _rehearse(self, prepared: Prepared, call: Rehearsal) -> Result:
        call.sandbox = describe(prepared, prepared.view)
        if call.resolved:
            staged = stage(prepared, self._outfitter.sight, call, await locate(self._files, call), ANY_FOLDER)
            call.argv, call.sandbox = staged.argv, describe(prepared, staged.view)
        else:
            call.argv = prepared.as_written()
        return Result(None)

    async def _run_in(self, supervisor: Supervisor, prepared: Prepared, call: Call, paths: Paths) -> Result:
        cli, work, temp, redactor = prepared.cli, supervisor.work, supervisor.temp, call.log.redactor
        argv, order, view, aliases, token = stage(
            prepared, self._outfitter.sight, call, paths, supervisor.folder
        )
        launch = prepared.launch(argv, order.env, view, supervisor.folder)
        log = CommandLog(call.log, argv)
        running = supervisor.run(launch, order, log.write)
        try:
            with kept_fresh(call.bearer, token) if call.bearer and token else nullcontext():
                ending = await to_the_end(running, supervisor.stop)
        finally:
            call.cpu_seconds = running.result().cpu_seconds
        if failure := endings.failure(ending, cli, prepared.name, order.timeout, log.end, redactor):
            if not failure.may_have_acted:
                self._readiness.doubt(call.tool)  # what it needs may have moved
            raise failure

        data, source = ending.stdout, "stdout"
        if prepared.has_output_file:
            written = outputs.read_output_file(f"{temp}/{OUTPUT_FILE}", order.limits["stdout"])
            data, source = (data, source) if written is None else (written, "output file")
        data = aliases.undo(data, cli.stdout.startswith("json"))
        output = outputs.parse_output(data, cli.stdout, source, redactor)
        if not cli.files:
            return Result(output)
        return Result(
            output, await outputs.keep_files(cli.files, work, self._files, call.rights.owner, redactor)
        )
