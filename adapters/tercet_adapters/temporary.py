"""Where this user's processes keep temporary files. It is one folder, so that one rule hides them all."""

import fcntl
import os
import shutil
import tempfile
import weakref
from contextlib import suppress
from pathlib import Path

_HELD = "held-"


def private_path() -> Path:
    return Path(tempfile.gettempdir(), f"tercet-{os.getuid()}-private").resolve()


def private_folder() -> Path:
    """The same, made if need be. Raises OSError."""
    (folder := private_path()).mkdir(0o700, exist_ok=True)
    if (facts := folder.stat()).st_uid != os.getuid() or facts.st_mode & 0o077:
        raise PermissionError(f"{folder} is not private to this user: remove it, or set TMPDIR")
    return folder


class HeldFolder(tempfile.TemporaryDirectory[str]):
    """Its process holds a lock on it, so the next to make one can remove those whose processes were killed."""

    def __init__(self, purpose: str) -> None:
        """Raises OSError."""
        turn = _lock(parent := private_folder(), fcntl.LOCK_EX)  # or a new one would look abandoned
        try:
            for other in parent.glob(f"{_HELD}*"):
                with suppress(OSError):
                    os.close(_lock(other, fcntl.LOCK_EX | fcntl.LOCK_NB))
                    shutil.rmtree(other)
            super().__init__(prefix=f"{_HELD}{purpose}-", dir=parent)
            weakref.finalize(self, os.close, hold(self.name))
        finally:
            os.close(turn)


def hold(folder: str) -> int:
    """Keep a HeldFolder until the descriptor is closed, or this process ends."""
    return _lock(folder, fcntl.LOCK_SH)


def _lock(folder: Path | str, flags: int) -> int:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, flags)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor
