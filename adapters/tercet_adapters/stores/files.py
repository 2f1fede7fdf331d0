"""Who may reach which file: uploads, what steps keep, and the operator's roots."""

import asyncio
import os
import secrets
import unicodedata
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from tercet import tars
from tercet.errors import TercetError, bad_output, error, exceeded, nearest
from tercet.rights import Rights
from tercet.schemas import FileField
from tercet.settings import MIB, Limits
from tercet.trees import MAX_NAME, TooLarge, Tree, Unfit, is_private
from tercet.values import field_name
from tercet_adapters.stores import copying, uris
from tercet_adapters.stores.store import Record, Store
from tercet_adapters.temporary import private_path
from tercet_adapters.uninterrupted import blocking

NOUNS = {"file": "a file", "directory": "a folder"}
UPLOAD_IT = (
    "Upload it with POST /files and use the URI in the answer, as `tercet run` does, "
    "or name its folder under `roots` in the settings and use tercet://roots/NAME/PATH."
)


class Download(NamedTuple):
    name: str
    kind: str  # "file", or "directory", whose chunks are a tar
    size: int | None
    chunks: AsyncIterator[bytes]


class _Unreachable(Exception):
    def __init__(self, detail: str, advice: str, code: str = "INVALID_INPUT") -> None:
        self.detail, self.advice, self.code = detail, advice, code


class FileSpace:
    def __init__(
        self,
        store: Store,
        roots: dict[str, Path],
        limits: Limits,
        hold: Callable[[str], Awaitable[None]] | None = None,
    ) -> None:
        """`hold` hears of each file before it is stored, so that none is left for good, whatever dies."""
        self._store, self._hold = store, hold
        self._roots, self._own = roots, (store.folder, private_path())
        self._limits = limits

    async def locate(self, file: FileField, rights: Rights, field: str = "input") -> Path:
        place = field_name([field, *file.path])
        try:
            if (address := uris.parse(file.value)) is None:
                raise _Unreachable("This is not a file's URI, and a server path is never accepted", UPLOAD_IT)
            if address.space == "files":
                if not address.parts:
                    raise _Unreachable("The URI lacks the file's name", "Use all of tercet://files/ID/NAME.")
                path = await self._stored(address.key, address.parts, rights)
                _check_kind(path, file.kind)
                return path
            rights.require(f"root:{address.key}", place)
            return await blocking(self._rooted, address.key, address.parts, file.kind)
        except _Unreachable as cause:
            raise error(cause.code, f"'{place}': {cause.detail}", place, file.value, cause.advice) from None

    async def keep(self, path: Path, owner: str) -> str:
        """Store a copy. The caller vouches for the folders above `path`; below them no link is followed."""
        name = path.name.encode(errors="replace").decode()

        async def fill(content: Path) -> None:
            await blocking(copying.copy, path, Tree(content, self._limits))

        try:
            return await self._put(Record(owner, name), fill)
        except Unfit as cause:
            failure = exceeded if isinstance(cause, TooLarge) else bad_output
            raise failure(f"The tool's {name!r} can't be kept: {cause}") from None

    async def receive(self, chunks: AsyncIterator[bytes], name: str, kind: str, owner: str) -> str:
        """Store an upload, and give its URI. A `directory` comes as a tar of its contents."""
        _check_name(name)
        if kind not in NOUNS:
            raise error(
                "INVALID_INPUT", f"There is no kind {kind[:80]!r}", "kind", kind, nearest(kind, NOUNS)
            )

        async def fill(content: Path) -> None:
            if kind == "file":
                await self._spool(chunks, name, content)
            else:
                await self._spool(chunks, name, archive := content.with_name("archive"))
                await blocking(tars.unpack, archive, Tree(content, self._limits))

        try:
            return await self._put(Record(owner, name), fill)
        except TooLarge as cause:
            raise _too_large(name, str(cause)) from None
        except Unfit as cause:
            advice = "Send the folder's contents as a tar, such as that of `tar -cz -C FOLDER .`."
            raise error(
                "INVALID_INPUT", f"{name!r} can't be unpacked: {cause}", "body", None, advice
            ) from None

    def check_size(self, name: str, size: int) -> None:
        """Refuse an upload that has reached, or announced, a size past the limit."""
        if size > self._limits.file:
            raise _too_large(name, f"it holds more than {self._limits.file:,} bytes (limits.file)")

    async def discard(self, file_id: str) -> None:
        """Remove a file whose URI nobody has been given."""
        await self._store.drop_file(file_id)

    async def open(self, file_id: str, rights: Rights, member: str = "", name: str = "") -> Download:
        """A stored file or folder, or a member of the folder. A `name`, if given, must be the stored one."""
        try:
            return await blocking(_download, await self._stored(file_id, [name, *member.split("/")], rights))
        except _Unreachable as cause:
            raise error("NOT_FOUND", cause.detail, "file_id", file_id, cause.advice) from None

    async def open_named(self, file: FileField, rights: Rights, member: Sequence[str] = ()) -> Download:
        """What an input names, stored or in a root, or a member of it."""
        top = await self.locate(file, rights)
        try:
            path = await blocking(_inside, top, member)
            _check_kind(path, "any")
            return await blocking(_download, path)
        except _Unreachable as cause:
            raise error("NOT_FOUND", cause.detail, "uri", "/".join(member), cause.advice) from None

    async def _stored(self, file_id: str, parts: list[str], rights: Rights) -> Path:
        record = await self._store.get_record(file_id) if uris.is_file_id(file_id) else None
        if record is None or not rights.reaches(record.owner):
            raise _Unreachable("There is no such file", "Use a URI that you got from an upload or a task.")
        name, *member = parts
        if name not in ("", record.name):
            advice = f"Start the URI with {uris.file_uri(file_id, record.name)}."
            raise _Unreachable(f"The file with this id is named {record.name!r}", advice)
        return await blocking(_inside, await self._store.get_file(file_id, record), member)

    def _rooted(self, name: str, parts: list[str], kind: str) -> Path:
        if name not in self._roots:
            advice = nearest(name, self._roots) if self._roots else "Add it to `roots` in the settings."
            raise _Unreachable(f"There is no root {name[:80]!r}", advice)
        path = _inside(self._roots[name].resolve(), parts, self._is_own)
        _check_kind(path, kind)
        # Whoever gets a folder gets all that is in it.
        if own := self._own_inside(path):
            detail = f"The folder holds Tercet's private data, in {str(own.relative_to(path))!r}"
            raise _Unreachable(detail, "Name a folder inside it, or upload it.", "FORBIDDEN")
        return path

    def _own_inside(self, top: Path) -> Path | None:
        for own in self._own:
            if own.is_relative_to(top):
                return own
        found = (Path(at, name) for at, folders, _ in os.walk(top) for name in folders if is_private([name]))
        return next(found, None)

    def _is_own(self, path: Path) -> bool:
        return is_private(path.parts) or any(map(path.is_relative_to, self._own))

    async def _put(self, record: Record, fill: Callable[[Path], Awaitable[None]]) -> str:
        file_id = secrets.token_hex(16)
        try:
            async with self._store.scratch() as scratch:
                await fill(scratch / "content")
                if self._hold:
                    await self._hold(file_id)
                await self._store.put_file(file_id, record, scratch / "content")
        except (OSError, asyncio.CancelledError):
            await self.discard(file_id)  # it may be in already
            raise
        return uris.file_uri(file_id, record.name)

    async def _spool(self, chunks: AsyncIterator[bytes], name: str, path: Path) -> None:
        size, held = 0, bytearray()
        with path.open("wb") as file:
            async for chunk in chunks:
                size += len(chunk)
                self.check_size(name, size)
                held += chunk
                if len(held) >= MIB:
                    await blocking(file.write, held)
                    held.clear()
            await blocking(file.write, held)


def _inside(top: Path, parts: Sequence[str], hidden: Callable[[Path], bool] | None = None) -> Path:
    """The real path of something that exists under `top`. Whether anything exists elsewhere stays unsaid."""
    try:
        path = top.joinpath(*parts).resolve()
        if not path.is_relative_to(top):
            advice = "Name something inside it; a symbolic link must stay inside too."
            raise _Unreachable("The path leads out of its folder", advice, "FORBIDDEN")
        if hidden and hidden(path):
            raise _Unreachable("This is Tercet's private data", "Name something else.", "FORBIDDEN")
        # Strictly, since the lenient way leaves a link unresolved when it can't follow it.
        if top.joinpath(*parts).resolve(strict=True) == path:
            return path
    except (OSError, RuntimeError, ValueError):  # absent, a loop of links, or no name that a file can have
        pass
    raise _Unreachable("There is no such file or folder", "Check the path and its letter case.")


def _check_kind(path: Path, wanted: str) -> None:
    found = "directory" if path.is_dir() else "file" if path.is_file() else None
    if found is None or wanted not in (found, "any"):
        noun = NOUNS.get(wanted, "a file or a folder")
        hint = " Upload one as a tar, with kind=directory." if wanted == "directory" else ""
        detail = f"This is {NOUNS.get(found or '', 'a device, pipe or socket')}, not {noun}"
        raise _Unreachable(detail, f"Give {noun}.{hint}")


def _check_name(name: str) -> None:
    odd = any(letter == "/" or unicodedata.category(letter) in ("Cc", "Cs") for letter in name)
    if odd or name in ("", ".", "..") or len(name.encode()) > MAX_NAME:
        advice = f"Give a name such as report.csv: up to {MAX_NAME} bytes, with no '/' or control character."
        shown = name.encode(errors="replace").decode()
        raise error("INVALID_INPUT", f"{name[:80]!r} can't be a file's name", "name", shown, advice)


def _too_large(name: str, reason: str) -> TercetError:
    advice = "Send less, raise the limit, or put it in a folder that `roots` names."
    return error("TOO_LARGE", f"{name[:80]!r} is too large: {reason}", "body", None, advice)


def _download(path: Path) -> Download:
    if path.is_dir():
        return Download(path.name, "directory", None, _streamed(tars.pack(path)))
    try:
        pieces = tars.pieces(path, size := path.stat().st_size)
        first = next(pieces, b"")  # it is open from here on, and so outlasts its removal
    except FileNotFoundError:
        raise _Unreachable("The file has just been removed", "Upload it again.") from None
    return Download(path.name, "file", size, _streamed(chain([first], pieces)))


async def _streamed(pieces: Iterator[bytes]) -> AsyncIterator[bytes]:
    while piece := await blocking(next, pieces, b""):
        yield piece
