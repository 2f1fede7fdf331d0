"""The calls that store files and fetch them."""

import os
from pathlib import Path
from urllib.parse import quote

import msgspec

from tercet.claims import LEASE_HEADER, Assignment
from tercet.client import transfer
from tercet.client.base import Base
from tercet.client.transport import header_text, translated
from tercet.errors import error
from tercet.files import FILES
from tercet.trees import PRIVATE


class _Uploaded(msgspec.Struct):
    uri: str


class FileCalls(Base):
    async def upload(
        self, path: str | os.PathLike[str], name: str | None = None, *, claim: Assignment | None = None
    ) -> str:
        """Send a file or a folder, and give the URI that stands for it. With `claim`, it is that step's result."""
        path = Path(path)
        try:
            real = Path(os.path.realpath(path, strict=True))
        except OSError as cause:
            raise transfer.unusable(cause, path, "read") from None
        if not (real.is_file() or real.is_dir()) or real.name.casefold() == PRIVATE:
            advice = f"Name a regular file, or a folder other than {PRIVATE}."
            raise error("INVALID_INPUT", f"'{path}' can't be uploaded", "path", str(path), advice)
        name = name or (real.name if path.name in ("", "..") else path.name)
        query = {
            "name": os.fsencode(name).decode(errors="replace"),
            "kind": "directory" if real.is_dir() else None,
        }
        # With its length, a file past the server's limit is refused before it is sent.
        headers = {} if real.is_dir() else {"Content-Length": str(real.stat().st_size)}
        url = f"{self._executor}/claims/files" if claim else f"{self.url}/files"
        uploaded = await self._transport.fetch(
            _Uploaded,
            "POST",
            url,
            query=query,
            headers=headers | _lease(claim),
            body=lambda: transfer.read(real),
        )
        return uploaded.uri

    async def download(
        self, uri: str, to: str | os.PathLike[str], *, claim: Assignment | None = None
    ) -> Path:
        """Save a stored file or folder as the path `to`; or, with `claim`, one that that step's input names."""
        if claim:
            url, query = f"{self._executor}/claims/files", {"uri": uri}
        else:
            url, query = self._file(uri), {}
        with translated(url):
            async with self._transport.stream(url, query=query, headers=_lease(claim)) as response:
                folder = response.headers.get("Content-Type") == "application/x-tar"
                await transfer.write(response.aiter_bytes(), Path(to), folder=folder)
        return Path(to)

    async def write(self, name: str, content: bytes) -> str:
        """Store these bytes as a file, and give its URI."""
        url, query = f"{self.url}/files", {"name": name}
        return (await self._transport.fetch(_Uploaded, "POST", url, query=query, body=content)).uri

    async def read(self, uri: str, limit: int) -> bytes:
        """A stored file's bytes, or a folder's tar. TOO_LARGE if they are more than `limit`."""
        url, content = self._file(uri), bytearray()
        with translated(url):
            async with self._transport.stream(url) as response:
                async for piece in response.aiter_bytes():
                    content += piece
                    if len(content) > limit:
                        advice = "Download it with GET /files."
                        raise error("TOO_LARGE", f"The file is over {limit:,} bytes", "uri", uri, advice)
        return bytes(content)

    def _file(self, uri: str) -> str:
        if not uri.startswith(FILES) or ".." in uri.split("/"):
            advice = f"Give a URI such as {FILES}ID/NAME."
            raise error("INVALID_INPUT", "Only a stored file can be downloaded", "uri", uri, advice)
        return f"{self.url}/files/{quote(uri.removeprefix(FILES), safe='/%')}"


def _lease(claim: Assignment | None) -> dict[str, str]:
    return {LEASE_HEADER: header_text(claim.lease, "lease")} if claim else {}
