"""The seams for files: what callers and tools name by URI, and the large values that tasks set aside."""

from pathlib import Path
from typing import Protocol

from tercet.rights import Rights
from tercet.schemas import FileField

FILES = "tercet://files/"
FILE_ID = r"[0-9a-f]{32}"


class Files(Protocol):
    """URIs are `tercet://files/ID/NAME` and `tercet://roots/NAME/PATH`."""

    async def locate(self, file: FileField, rights: Rights, field: str = "input") -> Path:
        """The real local path of a file or folder that the caller may read.

        Raises INVALID_INPUT or FORBIDDEN, naming the place of `file` under `field`.
        """

    async def keep(self, path: Path, owner: str) -> str:
        """Store a file or folder that a tool wrote, and give its URI. `path` may be moved."""


class Blobs(Protocol):
    """What the engine asks of the store."""

    async def put_value(self, task_id: str, data: bytes) -> str:
        """Store a large value durably, and give its name."""

    async def get_value(self, task_id: str, name: str) -> bytes: ...

    async def drop_values(self, task_id: str) -> None: ...

    async def drop_file(self, file_id: str) -> None: ...
