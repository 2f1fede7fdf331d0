"""A store in an S3 bucket, with local copies of the files that tools and callers have lately asked for.

format                   the layout's version
files/ID/record.json     owner, name and kind. It is written last and removed first
files/ID/content         a file, or a folder as a tar
values/TASK/SHA256       a large value
"""

import asyncio
import contextlib
import hashlib
import os
import time
from collections.abc import Iterator
from contextlib import AbstractAsyncContextManager
from datetime import timedelta
from pathlib import Path
from weakref import WeakValueDictionary

import msgspec
from obstore import store as object_store
from obstore.exceptions import BaseError

from tercet import tars
from tercet.errors import error
from tercet.settings import GIB, MIB, Limits
from tercet.trees import Tree
from tercet_adapters.stores.folder import FolderStore
from tercet_adapters.stores.store import Record
from tercet_adapters.temporary import HeldFolder
from tercet_adapters.uninterrupted import blocking

FORMAT = b"tercet-s3-store 1\n"
COPIES, IN_USE = 4 * GIB, 3600  # past so many bytes, copies go that nobody has asked for in so many seconds


class _Stored(Record, frozen=True):
    is_folder: bool


@contextlib.contextmanager
def _as_os_errors() -> Iterator[None]:
    try:
        yield
    except BaseError as cause:
        raise OSError(0, f"S3 failed: {str(cause).splitlines()[0][:300]}") from None


class S3Store:
    """Credentials, region and endpoint come from the usual `AWS_*` variables, or from the machine's role."""

    def __init__(self, url: str, limits: Limits) -> None:
        self._limits = limits
        try:
            self._temporary = HeldFolder("store")
        except OSError as cause:
            detail = f"There is no place for the store's local copies: {cause}"
            raise error(
                "INVALID_PROJECT", detail, "TMPDIR", None, "Name a folder that you can write."
            ) from None
        self._local = FolderStore(Path(self._temporary.name))
        self.folder = self._local.folder
        self._copies: dict[str, tuple[float, int]] = {}  # when each was asked for, oldest first, and its size
        self._fetching: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        plain = any(
            os.environ.get(name, "").startswith("http:") for name in ("AWS_ENDPOINT_URL", "AWS_ENDPOINT")
        )
        try:
            with _as_os_errors():
                self._bucket = object_store.S3Store.from_url(
                    url,
                    client_options={"allow_http": plain, "timeout": timedelta(minutes=10)},
                    retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=20)},
                )
                self._check_format(url)
        except (OSError, ValueError) as cause:
            advice = "Check that the bucket exists, and the AWS_* variables."
            detail = f"Can't use the store {url}: {getattr(cause, 'strerror', None) or str(cause)[:300]}"
            raise error("INVALID_PROJECT", detail, "store", url, advice) from None

    def _check_format(self, url: str) -> None:
        try:
            found = bytes(self._bucket.get("format").bytes())
        except FileNotFoundError:
            self._bucket.put("format", found := FORMAT)
        if found != FORMAT:
            advice = "Name another prefix, or run the version of Tercet that wrote this one."
            raise error("INVALID_PROJECT", f"{url} holds a store of another format", "store", url, advice)

    async def put_value(self, task_id: str, data: bytes) -> str:
        name = hashlib.sha256(data).hexdigest()
        with _as_os_errors():
            await self._bucket.put_async(f"values/{task_id}/{name}", data)
        return name

    async def get_value(self, task_id: str, name: str) -> bytes:
        return await self._read(f"values/{task_id}/{name}")

    async def drop_values(self, task_id: str) -> None:
        with _as_os_errors():
            async for page in self._bucket.list(f"values/{task_id}/"):
                await self._bucket.delete_async([each["path"] for each in page])

    async def _read(self, key: str) -> bytes:
        with _as_os_errors():
            return bytes(await (await self._bucket.get_async(key)).bytes_async())

    def scratch(self) -> AbstractAsyncContextManager[Path]:
        return self._local.scratch()

    async def put_file(self, file_id: str, record: Record, content: Path) -> None:
        stored = _Stored(record.owner, record.name, content.is_dir())
        with _as_os_errors():
            body = tars.pack(content) if stored.is_folder else content
            await blocking(lambda: self._bucket.put(f"files/{file_id}/content", body, max_concurrency=4))
            await self._bucket.put_async(f"files/{file_id}/record.json", msgspec.json.encode(stored))

    async def get_record(self, file_id: str) -> Record | None:
        try:
            return msgspec.json.decode(await self._read(f"files/{file_id}/record.json"), type=_Stored)
        except FileNotFoundError:
            return None

    async def get_file(self, file_id: str, record: Record) -> Path:
        assert isinstance(record, _Stored)
        async with self._fetching.setdefault(file_id, asyncio.Lock()):
            size = (
                self._copies.pop(file_id)[1]
                if file_id in self._copies
                else await self._fetch(file_id, record)
            )
            self._copies[file_id] = time.monotonic(), size
        await self._make_room()
        return await self._local.get_file(file_id, record)

    async def _fetch(self, file_id: str, record: _Stored) -> int:
        await self._local.drop_file(file_id)  # what a cancelled fetch left
        async with self.scratch() as scratch:
            size = await blocking(self._download, f"files/{file_id}/content", content := scratch / "download")
            if record.is_folder:
                await blocking(tars.unpack, content, Tree(content := scratch / "folder", self._limits))
            await self._local.put_file(file_id, record, content)
        return size

    def _download(self, key: str, path: Path) -> int:
        with _as_os_errors(), path.open("wb") as file:
            return sum(map(file.write, self._bucket.get(key).stream(MIB)))

    async def _make_room(self) -> None:
        while sum(size for _, size in self._copies.values()) > COPIES:
            file_id, (asked, _) = next(iter(self._copies.items()))
            if time.monotonic() < asked + IN_USE:
                return
            await self._forget(file_id)

    async def _forget(self, file_id: str) -> None:
        async with self._fetching.setdefault(file_id, asyncio.Lock()):
            self._copies.pop(file_id, None)
            await self._local.drop_file(file_id)

    async def drop_file(self, file_id: str) -> None:
        with _as_os_errors():
            for name in ("record.json", "content"):
                await self._bucket.delete_async(f"files/{file_id}/{name}")
        await self._forget(file_id)
