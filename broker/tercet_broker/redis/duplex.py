"""Runs the writer and the reader of one connection."""

import asyncio
from collections.abc import Coroutine

from redis.asyncio.connection import AbstractConnection


async def converse(connection: AbstractConnection, *sides: Coroutine[None, None, None]) -> None:
    """Until one side fails. Then it stops the other, closes the connection, and raises that failure."""
    # Not a TaskGroup, which drops a cancellation that comes together with a lost connection.
    tasks = [asyncio.create_task(side) for side in sides]
    try:
        ended, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await connection.disconnect(nowait=True)
    ended.pop().result()
