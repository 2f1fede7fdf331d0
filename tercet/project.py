"""A project folder: its tools and playbooks."""

from collections.abc import Iterator, Mapping
from copy import copy
from pathlib import Path
from typing import Any

from tercet import yaml_files
from tercet.admit import admit
from tercet.errors import Problem, TercetError, error, nearest
from tercet.planning import Planning
from tercet.plans import Playbook
from tercet.playbooks import Book, Shelf
from tercet.rights import Rights
from tercet.settings import Settings
from tercet.shapes import parse
from tercet.tools.builtin import BUILTIN, MODEL
from tercet.tools.catalog import Catalog, Tool
from tercet.tools.confidential import explaining_secrets
from tercet.tools.digests import Digests
from tercet.tools.listed import Listed
from tercet.tools.manifest import Manifest
from tercet.tools.mcp_servers import FILE, read_servers
from tercet.tools.offers import Listing, server_of, with_offers

_EVERYTHING = Rights("", ("*",))


class Project:
    """The tools and playbooks as they stood when it was made. Raises INVALID_PROJECT."""

    def __init__(self, folder: Path, settings: Settings, listed: Listed | None = None) -> None:
        """Given the executors' catalog, it reads no manifests, and a playbook that doesn't suit harms only itself."""
        self.folder, self.settings = folder, settings
        self.apart = listed is not None
        self.servers = {} if self.apart else read_servers(folder)
        self._own = self._load_tools() if listed is None else listed
        self.tools: Catalog = with_offers(self._own, self.servers, {}) if self.servers else self._own
        books: dict[str, Book] = {}
        for path, data in _documents(folder / "playbooks"):
            with yaml_files.blamed(path), explaining_secrets():
                book = Book(parse(data, Playbook, "INVALID_PROJECT"))
                _claim_name(book.name, books, "playbook")
                if listed is None:
                    self._admit(book)
                books[book.name] = book
        self.shelf = Shelf(books)
        self.planning = Planning(self.tools, self.shelf, settings.limits)

    def against(self, listed: Listed) -> "Project":
        """The same playbooks, with these tools."""
        project = copy(self)
        project.tools, project.planning = listed, Planning(listed, self.shelf, self.settings.limits)
        return project

    def offered(self, known: Mapping[str, Listing]) -> "Project":
        """With the tools that its MCP servers list."""
        return self.against(with_offers(self._own, self.servers, known)) if self.servers else self

    def wrapped(self) -> dict[str, str]:
        """The MCP tool that each manifest wraps."""
        return {name: tool.manifest.wraps for name, tool in self._own.items() if tool.manifest.mcp}

    def misfits(self) -> Iterator[tuple[str, Problem]]:
        for book in self.shelf.books.values():
            try:
                self._admit(book)
            except TercetError as cause:
                yield book.name, cause.problem

    def require_tools(self) -> None:
        """Raises AGENT_UNAVAILABLE until there is a catalog."""
        if isinstance(self.tools, Listed) and self.tools.trouble and not self.tools:
            raise self.tools.unavailable()

    def _admit(self, book: Book) -> None:
        """One whose tools aren't known yet is judged when they are."""
        try:
            admit(book.playbook, self.tools, _EVERYTHING, self.settings.limits)
        except TercetError as cause:
            if cause.code != "AGENT_UNAVAILABLE":
                raise

    def _load_tools(self) -> Catalog:
        tools = BUILTIN | ({MODEL.name: MODEL} if self.settings.model.name else {})
        manifests: dict[Path, Manifest] = {}
        for path, data in _documents(self.folder / "tools"):
            with yaml_files.blamed(path):
                manifests[path] = Manifest.of(data)
                _check_engine(manifests[path], self.settings)
        digests = Digests(self.folder, manifests.values())
        for path, manifest in manifests.items():
            with yaml_files.blamed(path):
                _claim_name(manifest.name, tools, "tool")
                tools[manifest.name] = Tool(manifest, digests.of(manifest))
        for path, manifest in manifests.items():
            if manifest.mcp and not server_of(manifest.wraps, self.servers):
                with yaml_files.blamed(path):
                    detail = f"'{manifest.wraps}' is not SERVER.TOOL, for a server that is on in {FILE}"
                    advice = nearest(manifest.wraps.partition(".")[0], self.servers)
                    raise error("INVALID_PROJECT", detail, "mcp.tool", manifest.wraps, advice)
            fallback = manifest.fallback
            if fallback is not None and fallback not in tools and not server_of(fallback, self.servers):
                with yaml_files.blamed(path):
                    advice = nearest(fallback, tools)
                    raise error(
                        "INVALID_PROJECT", f"There is no tool '{fallback}'", "fallback", fallback, advice
                    )
        return tools


def _documents(folder: Path) -> Iterator[tuple[Path, Any]]:
    return ((path, yaml_files.read_keys(path)) for path in yaml_files.files_in(folder))


def _claim_name(name: str, taken: dict[str, Any], what: str) -> None:
    if name in taken:
        raise error(
            "INVALID_PROJECT", f"There is already a {what} '{name}'", "name", name, "Choose another name."
        )


def _check_engine(manifest: Manifest, settings: Settings) -> None:
    if manifest.concurrency and settings.engine == "temporal":
        advice = "Remove it, and bound each executor with `slots` or `in_flight`; or use the redis engine."
        detail = "The temporal engine can't honour concurrency"
        raise error("INVALID_PROJECT", detail, "concurrency", manifest.concurrency, advice)
