"""A store in a folder, which any number of processes may share.

format                        the layout's version
files/ab/ID/record.json       owner and name
files/ab/ID/content/NAME      a file or a folder
values/TASK/SHA256            a large value
scratch/                      what is on its way in or out
"""

import hashlib
import os
import re
import shutil
import tempfile
import time
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import msgspec

from tercet.errors import error
from tercet_adapters.stores.disk import sync, write_durably
from tercet_adapters.stores.store import Record
from tercet_adapters.uninterrupted import blocking

FORMAT = b"tercet-store 1\n"
ABANDONED_AFTER = 86400


class FolderStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self._files, self._values, self._scratch = (
            self.folder / name for name in ("files", "values", "scratch")
        )
        try:
            self._set_up()
        except OSError as cause:
            detail = f"Can't set up the store in {folder}: {cause.strerror}"
            raise error(
                "INVALID_PROJECT", detail, "store", str(folder), "Name a folder that you can write."
            ) from None
        self._clear_abandoned()

    async def put_value(self, task_id: str, data: bytes) -> str:
        return await blocking(self._put_value, self._values / _plain(task_id), data)

    async def get_value(self, task_id: str, name: str) -> bytes:
        return await blocking((self._values / _plain(task_id) / _plain(name)).read_bytes)

    async def drop_values(self, task_id: str) -> None:
        await self._drop(self._values / _plain(task_id))

    async def put_file(self, file_id: str, record: Record, content: Path) -> None:
        async with self.scratch() as scratch:
            await blocking(self._put_file, self._home(file_id), record, content, scratch / file_id)

    async def get_record(self, file_id: str) -> Record | None:
        try:
            data = await blocking((self._home(file_id) / "record.json").read_bytes)
        except FileNotFoundError:
            return None
        return msgspec.json.decode(data, type=Record)

    async def get_file(self, file_id: str, record: Record) -> Path:
        return self._home(file_id) / "content" / record.name

    async def drop_file(self, file_id: str) -> None:
        await self._drop(self._home(file_id))

    @asynccontextmanager
    async def scratch(self) -> AsyncIterator[Path]:
        path = Path(tempfile.mkdtemp(dir=self._scratch))
        try:
            yield path
        finally:
            await blocking(shutil.rmtree, path)

    def _home(self, file_id: str) -> Path:
        return self._files / _plain(file_id)[:2] / file_id

    def _set_up(self) -> None:
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        marker = self.folder / "format"
        # Looked at before the marker, which another process would have written first.
        in_use = any(path.exists() for path in (self._files, self._values, self._scratch))
        if not in_use and not marker.exists():
            write_durably(marker, FORMAT)
            sync(self.folder.parent)
        if not marker.exists() or marker.read_bytes() != FORMAT:
            detail = f"{self.folder} holds a store of another format, or something else"
            advice = "Name an empty folder, or run the version of Tercet that wrote this one."
            raise error("INVALID_PROJECT", detail, "store", str(self.folder), advice)
        for path in (self._files, self._values, self._scratch):
            path.mkdir(0o700, exist_ok=True)
        sync(self.folder)

    def _clear_abandoned(self) -> None:
        """Remove what killed processes left half done."""
        for path in self._scratch.iterdir():
            with suppress(FileNotFoundError):
                if path.stat().st_mtime < time.time() - ABANDONED_AFTER:
                    shutil.rmtree(path, ignore_errors=True)

    def _put_value(self, home: Path, data: bytes) -> str:
        name = hashlib.sha256(data).hexdigest()  # so that a repeated write takes no more room
        home.mkdir(exist_ok=True)
        write_durably(home / name, data)
        sync(self._values)
        return name

    def _put_file(self, home: Path, record: Record, content: Path, draft: Path) -> None:
        (draft / "content").mkdir(parents=True)
        content.rename(draft / "content" / record.name)
        (draft / "record.json").write_bytes(msgspec.json.encode(record))
        _sync_tree(draft)
        home.parent.mkdir(exist_ok=True)
        draft.rename(home)
        sync(home.parent)
        sync(self._files)

    async def _drop(self, path: Path) -> None:
        if await blocking(path.exists):
            async with self.scratch() as scratch:
                with suppress(FileNotFoundError):
                    await blocking(path.rename, scratch / "dropped")  # nobody finds half a folder


def _sync_tree(top: Path) -> None:
    paths = [Path(folder, name) for folder, _, names in os.walk(top) for name in (".", *names)]
    with ThreadPoolExecutor(16) as pool:  # flushes that wait together share the disk's commits
        list(pool.map(sync, (path for path in paths if not path.is_symlink())))


def _plain(name: str) -> str:
    if not re.fullmatch(r"[\w-]+", name):
        raise ValueError(f"{name!r} is not a name in the store")
    return name
