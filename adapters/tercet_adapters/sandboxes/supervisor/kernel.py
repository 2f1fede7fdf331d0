"""The Linux calls that Python lacks."""

import ctypes
import os
import struct
import sys
from functools import cache

MACHINE, LINUX = os.uname().machine, sys.platform == "linux"
SET_PDEATHSIG, SET_CHILD_SUBREAPER, SET_NO_NEW_PRIVS = 1, 36, 38
READ_FILE, LIST = 4, 8  # two of Landlock's rights

# Each call's number on x86_64 and on aarch64.
_NUMBERS: dict[str, tuple[int | None, int | None]] = {
    "add_key": (248, 217),
    "bpf": (321, 280),
    "capset": (126, 91),
    "chmod": (90, None),
    "chown": (92, None),
    "clone": (56, 220),
    "clone3": (435, 435),
    "fchmod": (91, 52),
    "fchmodat": (268, 53),
    "fchmodat2": (452, 452),
    "fchown": (93, 55),
    "fchownat": (260, 54),
    "fcntl": (72, 25),
    "file_setattr": (469, 469),
    "fremovexattr": (199, 16),
    "fsetxattr": (190, 7),
    "futimesat": (261, None),
    "getdents": (78, None),
    "getdents64": (217, 61),
    "io_uring_setup": (425, 425),
    "ioctl": (16, 29),
    "keyctl": (250, 219),
    "kill": (62, 129),
    "landlock_add_rule": (445, 445),
    "landlock_create_ruleset": (444, 444),
    "landlock_restrict_self": (446, 446),
    "lchown": (94, None),
    "link": (86, None),
    "linkat": (265, 37),
    "lremovexattr": (198, 15),
    "lsetxattr": (189, 6),
    "mq_open": (240, 180),
    "mq_unlink": (241, 181),
    "msgctl": (71, 187),
    "msgget": (68, 186),
    "msgrcv": (70, 188),
    "msgsnd": (69, 189),
    "open": (2, None),
    "openat": (257, 56),
    "openat2": (437, 437),
    "perf_event_open": (298, 241),
    "pidfd_send_signal": (424, 424),
    "prctl": (157, 167),
    "prlimit64": (302, 261),
    "process_vm_readv": (310, 270),
    "process_vm_writev": (311, 271),
    "ptrace": (101, 117),
    "removexattr": (197, 14),
    "removexattrat": (466, 466),
    "request_key": (249, 218),
    "rt_sigqueueinfo": (129, 138),
    "rt_tgsigqueueinfo": (297, 240),
    "seccomp": (317, 277),
    "semctl": (66, 191),
    "semget": (64, 190),
    "semop": (65, 193),
    "semtimedop": (220, 192),
    "setns": (308, 268),
    "setxattr": (188, 5),
    "setxattrat": (463, 463),
    "shmat": (30, 196),
    "shmctl": (31, 195),
    "shmget": (29, 194),
    "socket": (41, 198),
    "socketpair": (53, 199),
    "syslog": (103, 116),
    "tgkill": (234, 131),
    "tkill": (200, 130),
    "truncate": (76, 45),
    "unlink": (87, None),
    "unlinkat": (263, 35),
    "unshare": (272, 97),
    "userfaultfd": (323, 282),
    "utime": (132, None),
    "utimensat": (280, 88),
    "utimes": (235, None),
}
ARCHITECTURE = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}.get(MACHINE) if LINUX else None
CALLS = {name: number for name, both in _NUMBERS.items() if (number := both[MACHINE == "aarch64"])}

_libc = ctypes.CDLL(None, use_errno=True)


def call(name: str, *arguments: int | bytes | None) -> int:
    wide = [ctypes.c_long(value) if isinstance(value, int) else value for value in arguments]
    result: int = _libc.syscall(CALLS[name], *wide)
    if result < 0:
        code = ctypes.get_errno()
        raise OSError(code, f"{name}: {os.strerror(code)}")
    return result


def prctl(option: int, value: int) -> None:
    if ARCHITECTURE:
        call("prctl", option, value, 0, 0, 0)


def landlock_version() -> int:
    try:
        return call("landlock_create_ruleset", None, 0, 1) if ARCHITECTURE else 0
    except OSError:
        return 0


def ruleset(handled: int, scopes: int, rules: list[tuple[str, int]]) -> int:
    descriptor = call("landlock_create_ruleset", struct.pack("QQQ", handled, 0, scopes), 24, 0)
    try:
        for path, rights in rules:
            allow(descriptor, path, rights)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


def allow(ruleset: int, path: str, rights: int) -> None:
    try:
        target = os.open(path, os.O_PATH | os.O_NOFOLLOW)
    except (FileNotFoundError, PermissionError):
        return  # the command couldn't open it either
    try:
        call("landlock_add_rule", ruleset, 1, struct.pack("=Qi", rights, target), 0)
    finally:
        os.close(target)


def drop_privileges() -> None:
    """Give up every capability for good: with no new privileges, not even root regains them at exec."""
    prctl(SET_NO_NEW_PRIVS, 1)
    call("capset", struct.pack("Ii", 0x20080522, 0), bytes(24))


@cache
def _program(code: bytes) -> tuple[bytes, object]:
    buffer = ctypes.create_string_buffer(code)
    return struct.pack("HP", len(code) // 8, ctypes.addressof(buffer)), buffer


def load_filter(code: bytes) -> int:
    """Apply a seccomp filter to this process. Gives the descriptor on which its questions arrive."""
    return call("seccomp", 1, 8, _program(code)[0])
