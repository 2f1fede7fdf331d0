"""What all of a process's MCP conversations share."""

import asyncio
from collections.abc import Coroutine
from typing import TYPE_CHECKING, Any

from tercet.settings import Settings
from tercet_adapters.mcp_adapter.bare import Aliases

if TYPE_CHECKING:
    from tercet_adapters.mcp_adapter.protocol.server import Protocol


class MCPAdapter:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.aliases = settings, Aliases(settings.mcp)
        self.closing = asyncio.Event()  # once set, calls that wait say which task to look up
        self._loading: asyncio.Future[Protocol] | None = None
        self._errands: set[asyncio.Task[None]] = set()

    async def protocol(self) -> "Protocol":
        """The SDK takes a second to import, so that happens at first use, and off the event loop."""
        self._loading = self._loading or asyncio.ensure_future(asyncio.to_thread(_load))
        return await (self._loading if self._loading.done() else asyncio.shield(self._loading))

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        errand = asyncio.create_task(work)
        self._errands.add(errand)
        errand.add_done_callback(self._errands.discard)
        return errand

    async def aclose(self) -> None:
        for errand in self._errands:
            errand.cancel()
        await asyncio.gather(*self._errands, return_exceptions=True)


def _load() -> "Protocol":
    from tercet_adapters.mcp_adapter.protocol.server import Protocol

    return Protocol()
