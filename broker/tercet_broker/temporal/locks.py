"""`exclusive` keys. A lock is a workflow id, held by a workflow that never runs, and names its task."""

import contextlib
import time
from collections.abc import Sequence

from temporalio.client import WorkflowExecutionStatus, WorkflowHandle
from temporalio.exceptions import WorkflowAlreadyStartedError

from tercet_broker import refusals
from tercet_broker.locks import lock_name
from tercet_broker.temporal.connection import TIMEOUT, Connection, Gone

STARTING = 2 * TIMEOUT.total_seconds()  # how long a lock counts for a task that doesn't exist yet


class Locks:
    """Nothing lets a lock go when its task ends: the next task that wants it does."""

    def __init__(self, connection: Connection) -> None:
        self._connection, self._client = connection, connection.client

    async def take(self, task_id: str, locks: Sequence[str]) -> None:
        """All of them, or RESOURCE_CONFLICT and none."""
        got: list[WorkflowHandle[object, object]] = []
        for lock in locks:
            if not await self._take(task_id, self._connection.name(f"lock:{lock_name(lock)}"), got):
                for handle in got:
                    await self._free(handle)
                raise refusals.lock_held(lock)

    async def _take(self, task_id: str, name: str, got: list[WorkflowHandle[object, object]]) -> bool:
        call = self._connection.call
        while True:
            with contextlib.suppress(WorkflowAlreadyStartedError):
                queue, memo = self._connection.name("locks"), {"task": task_id}
                got.append(
                    await call(
                        self._client.start_workflow("tercet.lock", id=name, task_queue=queue, memo=memo)
                    )
                )
                return True
            lock = await call(self._client.get_workflow_handle(name).describe(rpc_timeout=TIMEOUT))
            if (holder := await lock.memo_value("task")) == task_id and lock.close_time is None:
                return True
            try:
                task = await call(self._client.get_workflow_handle(holder).describe(rpc_timeout=TIMEOUT))
                live = task.status == WorkflowExecutionStatus.RUNNING
            except Gone:
                live = time.time() < lock.start_time.timestamp() + STARTING
            if live and lock.close_time is None:
                return False
            await self._free(self._client.get_workflow_handle(name, run_id=lock.run_id))

    async def _free(self, lock: WorkflowHandle[object, object]) -> None:
        with contextlib.suppress(Gone):
            await self._connection.call(lock.terminate(rpc_timeout=TIMEOUT))
