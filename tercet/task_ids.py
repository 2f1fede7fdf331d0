"""What a task's id looks like."""

import re

from tercet.engine import no_such_task

TASK_ID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_is_id = re.compile(TASK_ID).fullmatch


def checked_id(task_id: object) -> str:
    """Fit to stand in a path or a key. Raises NOT_FOUND."""
    if not (isinstance(task_id, str) and _is_id(task_id)):
        raise no_such_task(str(task_id))
    return task_id
