"""Landlock for files, and seccomp for what it leaves open. Neither needs a privilege or a program."""

import errno
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path

from tercet_adapters.sandboxes import seccomp
from tercet_adapters.sandboxes.sandbox import Confinement, Sandbox, Unavailable
from tercet_adapters.sandboxes.seccomp import ABSENT, ALLOW, ASK, DENY, fail, when
from tercet_adapters.sandboxes.supervisor import kernel, referee, semaphores
from tercet_adapters.sandboxes.supervisor.kernel import LIST, READ_FILE
from tercet_adapters.sandboxes.supervisor.messages import Launch
from tercet_adapters.sandboxes.view import View, inside, system_paths

_EXECUTE, _WRITE_FILE, _MAKE_CHAR, _MAKE_BLOCK = 1, 2, 1 << 6, 1 << 11
_TRUNCATE, _IOCTL = 1 << 14, 1 << 15
_FOR_FILES = _EXECUTE | _WRITE_FILE | READ_FILE | _TRUNCATE | _IOCTL
_RIGHTS = {
    "read": _EXECUTE | READ_FILE | LIST,
    "write": 0xFFFF & ~(_MAKE_CHAR | _MAKE_BLOCK | _IOCTL),
    "device": 0xFFFF & ~(_MAKE_CHAR | _MAKE_BLOCK | _EXECUTE),
}
_RIGHTS_KNOWN = {1: 13, 2: 14, 3: 15, 4: 15}  # by version; 16 after these
_OWN_SOCKETS_AND_SIGNALS = 0b11
_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")
# The rest of /proc would show every process's arguments.
_FACTS = ("/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/proc/loadavg", "/proc/uptime")
_SET_FILE_FLAGS, _SET_SOCKET_OWNER, _SET_OWNER = (0x40086602, 0x401C5820), (0x8901, 0x8902), (8, 15)
_OPEN_FLAGS, _AT_CWD = {"open": 1, "openat": 2}, 2**32 - 100


class Landlock(Sandbox):
    name = "landlock"
    shows_names = True

    def __init__(self) -> None:
        if not (version := kernel.landlock_version()):
            raise Unavailable("it needs Linux 5.13 or later, on x86_64 or aarch64, with Landlock enabled")
        self._handled = (1 << _RIGHTS_KNOWN.get(version, 16)) - 1
        self._system = system_paths(network=True)
        self._scopes = _OWN_SOCKETS_AND_SIGNALS if version >= 6 else 0
        self._version = version

    def wrap(self, argv: list[str], confinement: Confinement) -> Launch:
        view, work, temp, network, *_ = confinement
        whole, split = _rules(view)
        rules = [*whole, (work, _RIGHTS["write"]), (temp, _RIGHTS["write"])]
        unlisted: list[str] = []
        for folder in split:  # read afresh, as its entries change
            rules += _around(folder, view)
            if folder not in self._system:
                rules.append((folder, LIST))
                unlisted += _hidden_in(folder, view)  # that right covers these too, so the referee steps in
        rules = [(path, rights & self._handled) for path, rights in rules]
        writable = (work, temp, *(path for path, access in view.paths.items() if access == "write"))
        listed = {path: access != "hidden" for path, access in view.paths.items()} if unlisted else {}
        calls = _filter(self._version, network, view.shows("/dev/shm"), bool(unlisted))
        return Launch(argv, calls, False, (self._handled, self._scopes, rules), writable, listed)


@lru_cache(maxsize=256)
def _rules(view: View) -> tuple[list[tuple[str, int]], list[str]]:
    """The rules for what is shown whole, and the folders that have something hidden inside."""
    rules = [(path, READ_FILE | _WRITE_FILE | _TRUNCATE) for path in _DEVICES]
    rules += [(path, READ_FILE) for path in _FACTS]
    split = []
    for path, access in view.paths.items():
        if access == "hidden":
            continue
        if not (hidden := _hidden_in(path, view)):
            rules.append((path, _RIGHTS[access] & (-1 if Path(path).is_dir() else _FOR_FILES)))
        elif access == "read":
            split.append(path)
        else:
            raise Unavailable(
                f"Landlock can't let a tool write {path} and hide {hidden[0]} inside it. "
                "Make the root a folder that doesn't hold it, or use bubblewrap"
            )
    return rules, split


def _hidden_in(folder: str, view: View) -> list[str]:
    return [path for path, access in view.paths.items() if access == "hidden" and inside(path, folder)]


def _around(folder: str, view: View) -> Iterator[tuple[str, int]]:
    """A rule covers all that is below it, so to leave something out, each of its neighbours gets one."""
    hidden = _hidden_in(folder, view)
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.path in hidden or entry.is_symlink():
                continue
            if any(inside(path, entry.path) for path in hidden):
                yield from _around(entry.path, view)
            else:
                yield entry.path, _RIGHTS["read"] & (-1 if entry.is_dir() else _FOR_FILES)


@cache
def _filter(version: int, network: bool, has_shm: bool, hides_names: bool) -> bytes:
    shared_memory = ("shmget", "shmat", "shmctl", "semget", "semop", "semtimedop", "semctl")
    queues = ("msgget", "msgsnd", "msgrcv", "msgctl", "mq_open", "mq_unlink")
    attributes = [f"{form}{verb}xattr" for form in ("", "l", "f") for verb in ("set", "remove")]
    rules = seccomp.base_rules(network, _SET_FILE_FLAGS + (_SET_SOCKET_OWNER if version < 6 else ()))
    rules |= dict.fromkeys((*shared_memory, *queues), DENY)
    rules |= dict.fromkeys(attributes, fail(errno.ENOTSUP))
    rules |= dict.fromkeys(("setxattrat", "removexattrat", "file_setattr"), ABSENT)
    rules |= dict.fromkeys(("utime", "utimes", "futimesat"), ABSENT)  # C libraries use utimensat
    rules |= dict.fromkeys(referee.CHANGES, ASK)
    rules["prlimit64"] = when(0, [0], ALLOW, DENY)
    if hides_names:
        rules |= dict.fromkeys(referee.LISTINGS, ASK)
    if version < 6:  # it doesn't confine signals
        rules |= dict.fromkeys(referee.SIGNALS, ASK)
        rules |= {"pidfd_send_signal": ABSENT, "fcntl": when(1, _SET_OWNER, DENY, ALLOW)}
    if not has_shm:  # the referee hears of as few other opens, links and unlinks as the numbers allow
        rules |= dict.fromkeys(semaphores.CALLS, ASK)
        rules |= dict.fromkeys(("linkat", "unlinkat"), when(0, [_AT_CWD], ASK, ALLOW))
        mask = os.O_ACCMODE | os.O_EXCL | os.O_NOFOLLOW
        flags = [os.O_RDWR | extra for extra in (os.O_EXCL, os.O_NOFOLLOW, os.O_EXCL | os.O_NOFOLLOW)]
        rules |= {name: when(at, flags, ASK, ALLOW, mask) for name, at in _OPEN_FLAGS.items()}
    if version < 3:  # it lets any file be truncated, even by opening it to read
        mask = os.O_TRUNC | os.O_ACCMODE
        rules |= {"truncate": DENY, "openat2": ABSENT}
        for name, at in _OPEN_FLAGS.items():
            rules[name] = when(at, (os.O_TRUNC, mask), DENY, rules.get(name, ALLOW), mask)
    return seccomp.assemble(rules)
