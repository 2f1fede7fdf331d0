"""What the command line remembers between runs, in a folder that only its user can read."""

import hashlib
import os
from pathlib import Path
from typing import Any

from tercet.paths import expanded
from tercet.values import encode_sorted


def digest(*parts: Any) -> str:
    return hashlib.sha256(encode_sorted(parts)).hexdigest()[:32]


def user_folder(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or expanded(default), "tercet")


def state_file(kind: str, *identity: Any) -> Path:
    home = user_folder("XDG_STATE_HOME", "~/.local/state")
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    (home / kind).mkdir(exist_ok=True)
    return home / kind / f"{digest(*identity)}.json"


def stamp(name: str) -> str:
    """Changes when the file or the folder does."""
    top = Path(os.path.realpath(expanded(name)))
    paths = [top, *(Path(folder, file) for folder, _, files in os.walk(top) for file in files)]
    found = ((path, path.stat()) for path in sorted(paths) if path.is_file())
    return digest([(os.fsencode(path), each.st_size, each.st_mtime_ns) for path, each in found])
