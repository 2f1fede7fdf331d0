"""Loads the records that a pure function misses: from a workflow, its checkpoint and the store."""

from collections import OrderedDict
from collections.abc import Callable
from typing import TypeVar

from msgspec import json
from temporalio.api.enums.v1 import PendingActivityState

from tercet.files import Blobs
from tercet.flow.records import LEASES, Known, Missing, decode, is_state
from tercet_broker.missing import by_task
from tercet_broker.spill import restore
from tercet_broker.temporal.connection import TIMEOUT, Connection
from tercet_broker.temporal.messages import Page, Texts
from tercet_broker.temporal.records import Records

T = TypeVar("T")
CHECKPOINTS = 8  # kept decoded
NAMES_A_QUERY = 5000


class Reader:
    def __init__(self, connection: Connection, blobs: Blobs) -> None:
        self._connection, self._blobs = connection, blobs
        self._checkpoints: OrderedDict[tuple[str, str], Texts] = OrderedDict()

    async def complete(
        self, task_id: str, state: Known, values: Known, pure: Callable[[], T], local: Records | None = None
    ) -> T:
        """Call `pure` until it misses nothing. Raises Gone."""
        while True:
            try:
                return pure()
            except Missing as miss:
                missed = by_task(miss.names)
            for other, names in missed.items():
                if other:
                    texts, _ = await self.fetch(other, names)
                    found = await self.decoded(other, texts)
                    values.update({f"{other}/{name}": value for name, value in found.items()})
                    continue
                if LEASES in names:
                    names.remove(LEASES)
                    values[LEASES] = await self._leases(task_id)
                if names:
                    texts, page = await self.fetch(task_id, names, local, everything=not (state or local))
                    state.whole |= page.whole
                    await self.take(task_id, state, values, texts)

    async def take(self, task_id: str, state: Known, values: Known, texts: Texts) -> None:
        for name, record in (await self.decoded(task_id, texts)).items():
            (state if is_state(name) else values)[name] = record

    async def decoded(self, task_id: str, texts: Texts) -> dict[str, object]:
        found = await restore(
            self._blobs, task_id, {name: text for name, text in texts.items() if text is not None}
        )
        return {name: decode(name, found[name]) if name in found else None for name in texts}

    async def fetch(
        self, task_id: str, names: list[str], local: Records | None = None, everything: bool = False
    ) -> tuple[Texts, Page]:
        texts: Texts = dict.fromkeys(names)
        while True:
            asked = names[:NAMES_A_QUERY]
            page = (
                local.page(asked)
                if local
                else await self._connection.query(task_id, "read", Page, asked, everything)
            )
            if page.base and (older := [name for name in asked[: page.looked_for] if name not in page.texts]):
                checkpoint = await self.checkpoint(task_id, page.base)
                texts |= {name: checkpoint.get(name) for name in older}
            texts |= page.texts
            if not (names := names[page.looked_for :]):
                return texts, page

    async def checkpoint(self, task_id: str, name: str) -> Texts:
        texts = self._checkpoints.pop((task_id, name), None) or json.decode(
            await self._blobs.get_value(task_id, name)
        )
        self._checkpoints[task_id, name] = texts
        if len(self._checkpoints) > CHECKPOINTS:
            self._checkpoints.popitem(last=False)
        return texts

    async def _leases(self, task_id: str) -> dict[str, float]:
        handle = self._connection.client.get_workflow_handle(task_id)
        described = await self._connection.call(handle.describe(rpc_timeout=TIMEOUT))
        return {
            each.activity_id: each.last_started_time.ToMicroseconds() / 1e6
            for each in described.raw_description.pending_activities
            if each.state != PendingActivityState.PENDING_ACTIVITY_STATE_SCHEDULED
        }
