"""`tercet://files/ID/NAME/MEMBER` and `tercet://roots/NAME/PATH`."""

import re
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import quote, unquote

from tercet.files import FILE_ID, FILES

is_file_id = re.compile(FILE_ID).fullmatch


class Address(NamedTuple):
    space: str  # "files" or "roots"
    key: str  # a file's id, or a root's name
    parts: list[str]


def parse(uri: str) -> Address | None:
    # Not urlsplit: a '#' or '?' that someone typed in a name belongs to the name.
    if not (found := re.fullmatch(r"tercet://(files|roots)/([^/]+)(.*)", uri, re.DOTALL)):
        return None
    path = unquote(found[3], errors="surrogateescape")
    return Address(found[1], unquote(found[2]), [part for part in path.split("/") if part])


def within(uri: str, top: str) -> list[str] | None:
    """The path from `top` to what `uri` names, if it begins as `top` does. It may still hold '..'."""
    inner, outer = parse(uri), parse(top)
    if inner and outer and inner._replace(parts=inner.parts[: len(outer.parts)]) == outer:
        return inner.parts[len(outer.parts) :]
    return None


def join(uri: str, parts: Iterable[str]) -> str:
    """The URI of something inside a folder."""
    return "/".join([uri.rstrip("/"), *(quote(part, safe="", errors="surrogateescape") for part in parts)])


def file_uri(file_id: str, name: str) -> str:
    return join(FILES, [file_id, name])


def file_id(uri: str) -> str:
    """The id of the stored file that the URI names, or names a member of. Raises ValueError for any other."""
    address = parse(uri)
    if not (address and address.space == "files" and is_file_id(address.key)):
        raise ValueError(f"{uri!r} doesn't name a stored file")
    return address.key
