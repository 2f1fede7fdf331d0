"""A step's files, fetched and sent under its lease."""

import asyncio
import os
import shutil
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from contextvars import ContextVar
from pathlib import Path

from tercet.claims import Assignment
from tercet.client import Client
from tercet.errors import Failure, TercetError
from tercet.rights import Rights
from tercet.schemas import FileField
from tercet_adapters.stores import uris
from tercet_adapters.temporary import private_folder
from tercet_app.work.patience import insist

# The channels are shared by all steps, and ask for a file without saying for which.
_step: ContextVar[tuple[Assignment, Path]] = ContextVar("step")


class LeasedFiles:
    def __init__(self, client: Client) -> None:
        self._client = client

    @asynccontextmanager
    async def of(self, claim: Assignment) -> AsyncIterator[None]:
        """Within it, files are this step's. Other steps' tools can't see them, and they go when it ends."""
        folder = Path(tempfile.mkdtemp(prefix="work-", dir=private_folder()))
        _step.set((claim, folder))
        try:
            yield
        finally:
            await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)

    async def locate(self, file: FileField, rights: Rights, field: str = "input") -> Path:
        claim, folder = _step.get()
        address = uris.parse(file.value)
        name = Path(*([address.key, *address.parts] if address else [])).name
        target = Path(tempfile.mkdtemp(dir=folder), "input" if name in ("", "..") or "\0" in name else name)
        return await insist(lambda: self._client.download(file.value, target, claim=claim))

    async def keep(self, path: Path, owner: str) -> str:
        try:
            return await insist(lambda: self._client.upload(path, claim=_step.get()[0]))
        except TercetError as cause:  # which would pass for a refusal before anything ran
            code = "LIMIT_EXCEEDED" if cause.code == "TOO_LARGE" else "BAD_OUTPUT"
            name = os.fsencode(path.name).decode(errors="replace")
            detail = f"The tool's {name!r} can't be kept: {cause.problem.detail}"
            raise Failure("broken", detail, may_have_acted=True, code=code) from None
