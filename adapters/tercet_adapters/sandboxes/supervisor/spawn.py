"""Forks, confines the child, and makes it the command."""

# ruff: noqa: PTH108, PTH116, PTH123

import fcntl
import os
import resource
import signal
import socket
import stat
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple, NoReturn

from tercet_adapters.sandboxes.supervisor import kernel
from tercet_adapters.sandboxes.supervisor.messages import ENV_FD, TEMP, WORK, Launch, Order
from tercet_adapters.sandboxes.supervisor.tree import tasks

_SPARE_MEMORY = 512 * 2**20  # thread stacks and arenas count as data, though mostly never touched
_SPARE_TASKS = 4096  # the kernel counts all of the user's processes and threads


class NotStarted(Exception):
    """Its arguments are what was at fault, `sandbox` or `program`, and why."""


class Child(NamedTuple):
    pid: int
    stdout: int
    stderr: int
    status: int | None  # what a wrapper reports
    questions: int | None  # for the referee


def spawn(launch: Launch, order: Order, folder: str, module: Callable[[], int] | None) -> Child:
    """Returns once the program runs. Raises NotStarted or OSError. The caller closes what is left open."""
    stdout, stderr = os.pipe(), os.pipe()
    given = [_holding(order.stdin, folder), stdout[1], stderr[1]]
    env, status, ruleset = order.env, None, None
    limits, work = _backstops(order.limits), f"{folder}/{WORK}"
    if launch.wrapped:
        status, writer = os.pipe()
        # Not as its own environment, where LD_PRELOAD would act outside the sandbox, nor where `ps` shows it.
        options = "".join(f"--setenv\0{name}\0{value}\0" for name, value in env.items()).encode()
        given += [_holding(launch.seccomp, folder), writer]
        if not os.stat(launch.argv[0]).st_mode & stat.S_ISUID:  # which would put its limits out of reach
            return Child(
                _start_wrapper(launch.argv, given, options, limits), stdout[0], stderr[0], status, None
            )
        given.append(_holding(options, folder))
        env = {}
    if launch.landlock:
        ruleset = kernel.ruleset(*launch.landlock)
    if launch.engine:  # which holds the limits itself
        env, limits = launch.engine[0], []
    ours, theirs = socket.socketpair()
    if not (pid := os.fork()):
        _become(launch, env, work, given, limits, ruleset, module, theirs)
    theirs.close()
    for descriptor in given if ruleset is None else (*given, ruleset):
        os.close(descriptor)

    report, questions = b"", None
    with ours:
        while (received := socket.recv_fds(ours, 4096, 1))[0]:  # until exec closes the other end
            if received[1]:
                questions = received[1][0]
            else:
                report += received[0]
    if report:
        os.waitpid(pid, 0)
        raise NotStarted(*report.decode(errors="replace").split(" ", 1))
    return Child(pid, stdout[0], stderr[0], status, questions)


def _start_wrapper(
    argv: list[str], given: list[int], options: bytes, limits: list[tuple[int, tuple[int, int]]]
) -> int:
    """Far cheaper than a fork. bubblewrap does nothing until it has its options, so it can be limited first."""
    reader, writer = os.pipe()
    moves = [(os.POSIX_SPAWN_DUP2, descriptor, number) for number, descriptor in enumerate((*given, reader))]
    pid = os.posix_spawn(argv[0], argv, {}, file_actions=moves, setsid=True)
    for descriptor in (*given, reader):
        os.close(descriptor)
    try:
        with suppress(ProcessLookupError, BrokenPipeError):  # it has failed, and says why
            for kind, amounts in limits:
                resource.prlimit(pid, kind, amounts)
            while options:
                options = options[os.write(writer, options) :]
    except OSError:
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
        raise
    os.close(writer)
    return pid


def reserve_descriptors() -> None:
    """Fill the numbers that a child's descriptors move to, so that none is overwritten on its way."""
    while (descriptor := os.open(os.devnull, os.O_RDONLY)) <= ENV_FD:
        pass
    os.close(descriptor)


def load_module(launch: Launch, order: Order, folder: str) -> Callable[[], int] | None:
    if not launch.wasi:
        return None
    library, compiled, shown = launch.wasi
    if library not in sys.path:
        sys.path.append(library)
    from tercet_adapters.sandboxes.supervisor import wasm

    env = {"PWD": f"{folder}/{WORK}"} | order.env
    return wasm.ready(compiled, launch.argv, env, shown, order.limits["memory"], folder)


def _holding(data: bytes, folder: str) -> int:
    """A descriptor that reads the data, and can't be written."""
    if not data:
        reader, writer = os.pipe()
        os.close(writer)
        return reader
    if not kernel.LINUX:
        with open(path := f"{folder}/{TEMP}/stdin", "wb") as file:
            file.write(data)
        descriptor = os.open(path, os.O_RDONLY)
        os.unlink(path)
        return descriptor
    descriptor = os.memfd_create("data", os.MFD_CLOEXEC | os.MFD_ALLOW_SEALING)
    with open(descriptor, "wb", closefd=False) as file:
        file.write(data)
    fcntl.fcntl(descriptor, fcntl.F_ADD_SEALS, fcntl.F_SEAL_WRITE | fcntl.F_SEAL_GROW)
    os.lseek(descriptor, 0, os.SEEK_SET)
    return descriptor


def _backstops(limits: dict[str, int]) -> list[tuple[int, tuple[int, int]]]:
    """What the kernel refuses between two looks of the watchdog. They lie past the limits, which it names."""
    wanted = {resource.RLIMIT_CORE: 0, resource.RLIMIT_FSIZE: limits["disk"] + 1}
    if kernel.LINUX:
        wanted[resource.RLIMIT_DATA] = 2 * limits["memory"] + _SPARE_MEMORY
        wanted[resource.RLIMIT_NPROC] = tasks() + limits["processes"] + _SPARE_TASKS
    found = []
    for kind, amount in wanted.items():
        hard = resource.getrlimit(kind)[1]
        amount = amount if hard == resource.RLIM_INFINITY else min(amount, hard)
        found.append((kind, (amount, amount)))
    return found


def _become(
    launch: Launch,
    env: dict[str, str],
    work: str,
    given: list[int],
    limits: list[tuple[int, tuple[int, int]]],
    ruleset: int | None,
    module: Callable[[], int] | None,
    parent: socket.socket,
) -> NoReturn:
    fault = "sandbox"
    try:
        os.setsid()
        os.chdir(work)
        for number, descriptor in enumerate(given):
            os.dup2(descriptor, number)
        for kind, amounts in limits:
            resource.setrlimit(kind, amounts)
        if ruleset is not None:
            kernel.allow(ruleset, "/proc/self/", kernel.READ_FILE | kernel.LIST)
            kernel.drop_privileges()
            kernel.call("landlock_restrict_self", ruleset, 0)
            socket.send_fds(parent, [b"."], [kernel.load_filter(launch.seccomp)])
        kernel.prctl(kernel.SET_PDEATHSIG, signal.SIGKILL)
        if module:
            parent.close()
            os._exit(module())
        fault = "sandbox" if launch.wrapped or launch.engine else "program"
        os.execve(launch.argv[0], launch.argv, env)
    except BaseException as cause:
        parent.send(f"{fault} {cause}".encode(errors="replace"))
    finally:
        os._exit(127)
