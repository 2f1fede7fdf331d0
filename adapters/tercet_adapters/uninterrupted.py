"""Work that a cancel waits for, so that no clean-up can race with it."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")

# Apart from asyncio's few threads, which a handful of large folders would fill.
_pool = ThreadPoolExecutor(64, "tercet-disk")


async def to_the_end(work: Awaitable[T], on_cancel: Callable[[], None] = lambda: None) -> T:
    """Await the work. However often this is cancelled, that gets through only once the work has ended."""
    future = asyncio.ensure_future(work)
    cancelled = None
    while not future.done():
        try:
            await asyncio.wait([future])
        except asyncio.CancelledError as cause:
            cancelled = cause
            on_cancel()
    if cancelled:
        future.exception()  # nobody is left to hear of it
        raise cancelled
    return future.result()


async def blocking(work: Callable[..., T], *arguments: object) -> T:
    """Disk work, in a thread."""
    return await to_the_end(asyncio.get_running_loop().run_in_executor(_pool, work, *arguments))
