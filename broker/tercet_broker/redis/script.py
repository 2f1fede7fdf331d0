"""Puts the Lua files together. Each transition is a file; one call of the script runs a batch of them."""

from importlib.resources import files

from tercet.settings import Settings
from tercet_broker.redis.keys import FLOW, FORMAT, GROUP, HALT, SWEEP, Keys

_INCLUDES = (
    "batch",
    "events",
    "records",
    "queues",
    "inbox",
    "shelves",
    "locks",
    "halt",
    "breakers",
    "paces",
    "ending",
    "decision",
)
_TRANSITIONS = (
    "submit",
    "commit",
    "signal",
    "renew",
    "sweep",
    "purge",
    "hold",
    "show",
    "meter",
    "load",
    "page",
    "limit",
    "registry",
    "memo",
    "claim",
    "lend",
    "gauge",
)


def source(keys: Keys, settings: Settings) -> str:
    constants = {
        "KEY": "{" + ", ".join(f"{name} = '{key}'" for name, key in keys.names.items()) + "}",
        "FORMAT": FORMAT,
        "GROUP": repr(GROUP),
        "FLOW": repr(FLOW),
        "HALT": repr(HALT),
        "SWEEP": repr(SWEEP),
        "OPEN_FOR": settings.breakers.open_for * 1000,
        "OPEN_PER_QUEUED": settings.breakers.per_queued * 1000,
        "OPEN_AT_MOST": settings.breakers.open_at_most * 1000,
        "AUDIT_RETENTION": round(settings.audit_retention * 1000),
        "LEASE": round(settings.lease * 1000),
        "QUEUE_TIMEOUT": round(settings.queue_timeout * 1000),
        "RETENTION": round(settings.retention * 1000),
    }
    folder = files(__package__) / "lua"
    names = [*(f"includes/{name}" for name in _INCLUDES), *_TRANSITIONS, "main"]
    return "\n".join(
        [
            "#!lua flags=allow-oom",  # a full Redis must still let running work end
            *(f"local {name} = {value}" for name, value in constants.items()),
            *((folder / f"{name}.lua").read_text() for name in names),
        ]
    )


if __name__ == "__main__":  # for the linter, which needs the script whole
    print(source(Keys("agent"), Settings()).partition("\n")[2])
