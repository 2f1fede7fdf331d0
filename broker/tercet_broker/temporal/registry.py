"""The `Registry` protocol on Temporal: a workflow for each table. The audit trail is the server's log."""

import logging
import time

from temporalio import workflow

from tercet.engine import LONGEST_MEMO, MEMOS
from tercet.tasks import AuditPage
from tercet_broker.temporal import messages
from tercet_broker.temporal.connection import Connection, Gone, unsupported

log = logging.getLogger("tercet.audit")


@workflow.defn(name=messages.TABLE)
class TableWorkflow:
    """One table of the registry."""

    @workflow.init
    def __init__(self, version: int, entries: dict[str, str]) -> None:
        self._version, self._entries = version, entries

    @workflow.signal
    def put(self, key: str, value: str | None) -> None:
        self._version += 1
        self._entries.pop(key, None)
        if value is not None:
            self._entries[key] = value

    @workflow.query
    def read(self, known: str | None) -> tuple[str, dict[str, str] | None]:
        return str(self._version), None if known == str(self._version) else self._entries

    @workflow.run
    async def run(self, version: int, entries: dict[str, str]) -> None:
        await workflow.wait_condition(lambda: self._version > version + 500)
        workflow.continue_as_new(args=[self._version, self._entries])


class TemporalRegistry:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._memos: dict[str, tuple[str, float]] = {}  # each process has its own

    async def put(self, table: str, key: str, value: str | None) -> None:
        connection = self._connection
        await connection.call(
            connection.client.start_workflow(
                messages.TABLE,
                args=[0, {}],
                id=connection.name(f"registry:{table}"),
                task_queue=connection.flow,
                start_signal="put",
                start_signal_args=[key, value],
            )
        )

    async def read(self, table: str, known: str | None = None) -> tuple[str, dict[str, str] | None]:
        try:
            version, entries = await self._connection.query(
                self._connection.name(f"registry:{table}"), "read", None, known
            )
        except Gone:
            return "", None if known == "" else {}
        return version, entries

    async def memorise(self, key: str, value: str | None, seconds: float = 0) -> None:
        self._memos.pop(key, None)
        if value is not None and len(value.encode()) <= LONGEST_MEMO:
            self._memos[key] = value, time.time() + seconds
        if len(self._memos) > MEMOS:
            del self._memos[next(iter(self._memos))]

    async def recall(self, key: str) -> str | None:
        value, ends = self._memos.get(key, (None, 0))
        return value if time.time() < ends else None

    async def audit(self, by: str, action: str, subject: str, detail: str = "") -> None:
        log.info("%s: %s %s %s", by, action, subject, detail)

    async def trail(self, cursor: str | None, limit: int) -> AuditPage:
        raise unsupported("GET /audit", "Read the servers' logs, or the workflows' histories.")
