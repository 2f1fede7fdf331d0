"""Packs the records of a small task that has ended, which takes a third of the memory."""

import sys
from binascii import a2b_base64, b2a_base64

from msgspec import Raw, json

from tercet.flow.decision import Decision
from tercet.flow.records import LEASES, Known
from tercet.settings import KIB
from tercet.values import encode

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MOST_RUNS, MOST_BYTES = 32, 8 * KIB
# What most tasks say, for Zstandard to refer to. It is part of the stored format: changing a byte loses tasks.
_COMMON = (
    rb'"error":{"code":"TOOL_FAILED","detail":"Step ","retryable":false,"errors":[{"field":"","value":null,'
    rb'"suggestion":"","status":"failed","cancelled":true,"digest":"","log":"log:1:","cpu_seconds":0.'
    rb'"scopes":["tasks:read","tasks:write","tasks:cancel","tool:*"]},tercet://files/'
    rb'{"head":{"status":"succeeded","phase":"ended","updated_at":1,"planned":1,"playbook":"","output":"out:1:'
    rb':0","verdict":"verdict:1","changed":true,"steps":1,"stored":},"run:1:":{"status":"succeeded","turn":1,'
    rb'"attempts":1,"started_at":1,"ended_at":1,"input":"in:1::0","output":"out:1::0","key":".0"},"spec":{'
    rb'"task_id":"","rights":{"owner":"operator","scopes":["*"]},"created_at":1,"goal":"","playbook":""},'
    rb'"input":{"plan:1":"{\"steps\":[{\"id\":\"\",\"tool\":\"\",\"input\":{\"\":\"${{ input. }}\"}}],'
    rb"\"checks\":[{\"that\":\"steps..output.\",\"name\":\"\"}],\"uses\":{\"\":[{\"tool\":\"\",\"digest\":\""
    rb'\",\"safe\":true,\"retries\":2}]}}","verdict:1":{"passed":true,"checks":[{"name":"","passed":true,'
    rb'"observed":{"steps.":""},"error":null}],"checked":true}}'
)
_RECORDS = ("head", "spec", "input")  # the fields with no ':' that aren't the scripts' own
_OWN_ID = b"\0"  # stands for the task's id, which doesn't compress; no JSON text has this byte
_DICTIONARY = zstd.ZstdDict(_COMMON, is_raw=True)
_compress = zstd.ZstdCompressor(3, zstd_dict=_DICTIONARY.as_digested_dict).compress
_decode = json.Decoder(dict[str, Raw]).decode


def pack(task_id: str, state: Known, values: Known, ending: Decision) -> str | None:
    """All the records after that decision. None unless they are few, small and all at hand."""
    if not state.whole or ending.head.stored > MOST_BYTES or len(state) + len(ending.runs) > MOST_RUNS:
        return None
    records = {name: record for name, record in state.items() if record}
    records["head"] = ending.head
    records |= ending.runs
    records |= {name: value for name, value in values.items() if "/" not in name}
    records |= ending.values
    for name in (LEASES, *ending.dropped):
        records.pop(name, None)
    frame = _compress(encode(records).replace(task_id.encode(), _OWN_ID), zstd.ZstdCompressor.FLUSH_FRAME)
    return b2a_base64(frame, newline=False).decode()


def records_of(task_id: str, fields: dict[str, str]) -> dict[str, str]:
    """The records' texts among a task's fields, of which those with a name of one letter are the packed ones."""
    found = {name: text for name, text in fields.items() if ":" in name or name in _RECORDS}
    pieces = [fields[name] for name in sorted(fields) if len(name) == 1]
    return found | _unpack(task_id, "".join(pieces)) if pieces else found


def _unpack(task_id: str, packed: str) -> dict[str, str]:
    records = _decode(zstd.decompress(a2b_base64(packed), _DICTIONARY).replace(_OWN_ID, task_id.encode()))
    return {
        name: json.decode(text, type=str) if name.startswith("plan:") else str(text, "utf-8")
        for name, text in records.items()
    }
