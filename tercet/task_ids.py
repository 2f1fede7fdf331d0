"""Where a task's id comes from, and what it looks like."""

import re
from hashlib import sha256

from tercet.engine import no_such_task

TASK_ID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_is_id = re.compile(TASK_ID).fullmatch


def task_id_for(owner: str, idempotency_key: str) -> str:
    """The id follows from the caller and the key, so the key lives exactly as long as its task."""
    digits = sha256(f"{owner}\n{idempotency_key}".encode()).hexdigest()
    return f"{digits[:8]}-{digits[8:12]}-4{digits[12:15]}-a{digits[15:18]}-{digits[18:30]}"


def checked_id(task_id: object) -> str:
    """Fit to stand in a path or a key. Raises NOT_FOUND."""
    if not (isinstance(task_id, str) and _is_id(task_id)):
        raise no_such_task(str(task_id))
    return task_id
