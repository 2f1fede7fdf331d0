"""Loads the records that a pure function misses, until it has all it needs."""

from collections.abc import Callable
from typing import TypeVar

from tercet.files import Blobs
from tercet.flow.history import History
from tercet.flow.records import LEASES, Known, Missing, decode, is_state
from tercet_broker.missing import by_task
from tercet_broker.redis.calls import Load, Reply
from tercet_broker.redis.packing import records_of
from tercet_broker.redis.wire import Wire
from tercet_broker.spill import restore

T = TypeVar("T")
PAGE = 500


class Gone(Exception):
    """The task is not stored, or no longer has a value that an older version of it named."""


class Moved(Exception):
    """The task is at another version than the one whose state was being read."""


class Copy:
    """What this process has of a task: state of one version, and values of any."""

    __slots__ = ("busy", "size", "state", "task_id", "used_at", "values", "version")

    def __init__(self, task_id: str) -> None:
        self.task_id = task_id
        self.version: str | None = None
        self.busy = False  # its inbox was last seen to hold news
        self.state, self.values = Known(), Known()
        self.size, self.used_at = 0, 0.0

    def saw(self, version: str | None) -> None:
        if version != self.version:
            self.version, self.state, self.busy = version, Known(), False


class Loader:
    def __init__(self, wire: Wire, blobs: Blobs) -> None:
        self._wire, self._blobs = wire, blobs

    async def view(self, task_id: str, view: Callable[[History], T]) -> T:
        """For callers. A task that moves while it is read is shown with some records newer than others."""
        copy = Copy(task_id)
        names = ["head", "spec"]
        while True:
            await self._load(copy, names, lenient=True)
            try:
                return view(History(copy.state, copy.values))
            except Missing as miss:
                names = miss.names

    async def fill(self, copy: Copy, names: list[str]) -> None:
        """For workers. Raises Moved, after which the copy is of the new version, or Gone."""
        await self._load(copy, names, lenient=False)

    async def _load(self, copy: Copy, names: list[str], lenient: bool) -> None:
        for other, wanted in by_task(names).items():
            leases = LEASES in wanted
            while wanted:
                call = Load(other or copy.task_id, wanted[:PAGE], not (other or copy.state), leases)
                reply = await (self._wire.call if lenient else self._wire.insist)(
                    call, 1 + len(call.names) // 4
                )
                if not reply.version:
                    raise Gone
                await self._take(copy, other, wanted[: reply.read], reply, lenient)
                wanted, leases = wanted[reply.read :], False

    async def _take(self, copy: Copy, other: str, asked: list[str], reply: Reply, lenient: bool) -> None:
        moved = not (other or lenient) and copy.version not in (None, reply.version)
        if not (other or lenient):
            copy.saw(reply.version)
            copy.busy = reply.busy
        prefix = other and f"{other}/"
        pairs = zip(reply.fields[::2], reply.fields[1::2], strict=True)
        found = records_of(other or copy.task_id, dict(pairs))
        if reply.whole and not (other or lenient):  # or what another process dropped would be packed
            for name in [name for name in copy.values if name not in found and "/" not in name]:
                del copy.values[name]

        # State is taken before anything is awaited, while the copy is still of the reply's version.
        state = copy.values if other else copy.state
        state.whole |= reply.whole and not other
        state.update(dict.fromkeys(prefix + name for name in asked if is_state(name)))
        for name in [name for name in found if is_state(name)]:
            state[prefix + name] = decode(name, found.pop(name))
        for name, text in (await restore(self._blobs, other or copy.task_id, found)).items():
            copy.values.setdefault(prefix + name, decode(name, text))
            copy.size += len(text)

        if moved:
            raise Moved
        for name in asked:
            if name == LEASES:
                copy.values[prefix + name] = {job: since / 1000 for job, since in reply.leases}
            elif not is_state(name) and name not in found:
                if not lenient:
                    raise Gone
                copy.values[prefix + name] = None
