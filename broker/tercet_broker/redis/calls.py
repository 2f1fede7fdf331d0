"""The calls that the script takes, and what they give. Each is described at the top of its Lua file."""

from collections.abc import Sequence
from typing import Any, ClassVar

from msgspec import Raw, Struct, field

from tercet.values import encode

ENDED = "ended"  # the version of a task that has ended


class Part(Struct, omit_defaults=True, gc=False):
    pass


class Claimed(Struct, array_like=True, gc=False):
    task_id: str
    version: str
    payload: str
    mark: str
    more: list[str]


class Reply(Struct, gc=False):
    fault: str | None = None  # the script's own error
    outcome: str = ""
    estimate: int = 0
    lock: int = 0
    lost: Sequence[str] = ()
    totals: Sequence[int] = ()
    queues: Sequence[tuple[int, int, int]] = ()
    states: Sequence[str] = ()
    # load, events and page
    version: str = ""
    busy: bool = False
    whole: bool = False
    read: int = 0
    fields: Sequence[str] = ()
    leases: Sequence[tuple[str, int]] = ()
    events: Sequence[tuple[str, str, str]] = ()
    found: Sequence[tuple[int, str]] = ()
    entries: Sequence[tuple[str, str, str, str, str]] = ()
    claims: Sequence[Claimed] = ()
    # sweep and purge
    format: int = 0
    born: int = 0
    backlog: Sequence[str] = ()
    next: float | None = None
    orphans: Sequence[str] = ()
    more: bool = False


class Call(Struct, omit_defaults=True, gc=False, tag_field="op", tag=str.lower):
    durable: ClassVar[bool] = False  # where Redis has replicas, one must have it before it counts


class Move(Struct, array_like=True, gc=False):
    owner: str
    created: str
    shelf: str
    before: str | None
    asking: bool | None


class Signal(Call):
    task_id: str
    news: str


class Change(Part):
    version: str
    fields: list[str]
    status: str | None = None
    events: list[str] = []
    jobs: list[str | bool] = []
    timers: dict[str, str] = {}
    parked: dict[str, str] = {}
    audit: list[tuple[str, str, str]] = []
    dropped: list[str] = []
    move: Move | None = None
    received: tuple[str, str] | None = None
    halt: str | None = None
    awaits_halt: bool = False
    children: list["Submit"] = []
    messages: list[Signal] = []
    packed: str | None = None


class Submit(Call):
    durable: ClassVar[bool] = True
    task_id: str
    fingerprint: str
    nonce: str = ""
    owner: str = ""
    kind: str = ""
    max_live: int | None = None
    locks: list[str] = []
    pins: dict[str, str] = {}
    change: Change | None = None


class Lock(Call):
    task_id: str
    locks: list[str]


class Meter(Call):
    task_ids: list[str]
    tokens: int


class Commit(Call):
    task_id: str
    jobs: list[str]
    leases: list[str]
    version: str | None = None
    change: Change | None = None
    drained: int | None = None
    news: list[str] = []
    paces: dict[str, str] = {}


class Renew(Call):
    task_ids: list[str]
    jobs: list[str]
    leases: list[str]
    begin: bool = False


class Begin(Renew, tag="renew"):
    durable: ClassVar[bool] = True


class Sweep(Call):
    gap: int


class Purge(Call):
    dropped: list[str]


class Hold(Call):
    files: list[str]
    task_id: str | None = None
    values: bool = False


class Load(Call):
    task_id: str
    names: list[str]
    all: bool = False
    leases: bool = False


class Events(Call):
    task_id: str
    after: str
    count: int


class Page(Call):
    shelves: list[str]
    start: str = field(name="from")
    count: int


class Want(Part):
    queue: str
    pool: str
    limit: int | None = None
    backlog: bool = False
    digest: str | None = None
    most: int | None = None
    unfit: bool = False


class Lend(Call):
    lease: str
    wants: list[Want]
    room: dict[str, int]


class Loan(Call):
    task_id: str
    job: str
    lease: str
    event: list[str] = []


class Show(Call):
    task_id: str
    job: str
    lease: str
    name: str
    log: str
    event: list[str]


class Gauge(Call):
    queues: list[str]


class Limit(Call):
    action: str
    name: str
    owner: str | None = None
    digest: str | None = None
    caller: str | None = None
    tier: str | None = None
    cause: str | None = None


class Put(Call):
    durable: ClassVar[bool] = True
    table: str
    key: str
    version: str
    value: str | None = None


class Memorise(Call):
    key: str
    seconds: int
    most: int
    value: str | None = None


class Recall(Call):
    key: str


class Table(Call):
    table: str
    version: str | None = None


class Audit(Call):
    entry: tuple[str, str, str, str]


class Trail(Call):
    before: str
    count: int


class Batch(Part):
    lease: str
    calls: list[Raw]
    wants: list[Want]
    room: dict[str, int]


class Answer(Struct, gc=False):
    now: int
    results: list[Reply]
    claims: list[Claimed]
    more: list[str]


def texts_of(event: tuple[str, Any]) -> list[str]:
    return [event[0], encode(event[1]).decode()]
