"""Says what the end of a command means for its step."""

import re
import signal
from contextlib import suppress

from tercet.errors import Failure, Kind, exceeded
from tercet.redaction import REACH, Redactor
from tercet.tools.cli import Cli
from tercet_adapters.channels.quoting import plain
from tercet_adapters.sandboxes.supervisor.messages import Ending

_KINDS: dict[str, Kind] = {"invalid": "invalid", "timeout": "slow", "internal": "broken"}
_ADVICE = " (if that is no failure, add `exit_codes: {1: ok}`)"
_ENGINE_CODES, _ENGINE_ERROR = (125, 126, 127), re.compile(r"^(?:docker|Error): ", re.M)
# How the last words of a program read when the kernel has refused it something.
_REFUSED = {
    "memory": re.compile(
        r"MemoryError|bad_alloc|memory allocation of|cannot allocate memory|out of memory", re.I
    ),
    "disk": re.compile(r"File too large|No space left on device|File size limit exceeded"),
}


def failure(
    ending: Ending, cli: Cli, name: str, timeout: float, stderr: str, redactor: Redactor | None
) -> Failure | None:
    """None if the command succeeded. `stderr` is the end of it."""
    cause, status = ending.cause, ending.status
    if cause == "exit" and cli.outcome(status) == "ok":
        return None
    said = stderr.strip() or _last_words(ending.stdout, redactor)
    quote = f": {said}" if said else ""
    if cause == "program" or (cause == "sandbox" and said.startswith("bwrap: execvp")):
        detail = f"'{name}' could not be started{quote}. If it needs files elsewhere, add them to cli.mounts"
        return Failure("unreachable", detail, may_have_acted=False)
    if cause == "sandbox":
        return no_sandbox(said)
    if cause == "timeout":
        return Failure("slow", f"'{name}' did not end within {timeout:g} s{quote}", may_have_acted=True)
    if cause in ("lost", "stop"):
        return Failure("cut", f"'{name}' was killed, as its supervisor ended{quote}", may_have_acted=True)

    limits = cli.limits.amounts()
    if cli.image and cause == "exit" and status in _ENGINE_CODES and _ENGINE_ERROR.search(said):
        # The command could have said the same, so it may have acted.
        return Failure(
            "broken", f"The container failed{quote}", may_have_acted=True, code="SANDBOX_UNAVAILABLE"
        )
    if cli.image and cause == "exit" and status == 128 + signal.SIGKILL:
        cause = "memory"  # how the kernel ends a container that is out of it
    if cause == "exit" and str(status) not in cli.exit_codes:
        cause = _limit_behind(ending, limits, stderr) or cause
    if cause in limits:
        amount = f"{limits[cause]:,}{'' if cause == 'processes' else ' bytes'}"
        return exceeded(f"'{name}' went past its {cause} limit of {amount} (cli.limits.{cause}){quote}")
    how = f"exited with {status}"
    with suppress(ValueError):
        how += f" ({signal.Signals(status - 128).name})"
    if status == 1 and ending.stdout and not stderr.strip():
        how += _ADVICE
    return Failure(_KINDS[cli.outcome(status)], f"'{name}' {how}{quote}", may_have_acted=True)


def without_advice(failure: Failure) -> str:
    """For a health check, which has no `exit_codes`."""
    return failure.problem.detail.replace(_ADVICE, "", 1)


def _last_words(stdout: bytes, redactor: Redactor | None) -> str:
    text = plain(stdout[-(500 + REACH) :].decode(errors="replace"))
    return (redactor.text(text, broken_off=True) if redactor else text)[-500:].strip()


def _limit_behind(ending: Ending, limits: dict[str, int], stderr: str) -> str | None:
    if ending.peak_memory > limits["memory"]:
        return "memory"
    if ending.status == 128 + signal.SIGXFSZ:
        return "disk"
    last = "\n".join(stderr.strip().splitlines()[-2:])
    return next((limit for limit, words in _REFUSED.items() if words.search(last)), None)


def no_sandbox(reason: str) -> Failure:
    detail = f"The sandbox could not start, so nothing ran: {reason}"
    return Failure("broken", detail, may_have_acted=False, code="SANDBOX_UNAVAILABLE")
