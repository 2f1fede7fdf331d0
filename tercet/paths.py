"""Paths as people write them."""

import os
from pathlib import Path


def expanded(path: str | Path) -> Path:
    """With `~` as the home. Path's own method raises for an unknown user, as in the name ~$draft.xlsx."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
