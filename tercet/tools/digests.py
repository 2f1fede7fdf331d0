"""A tool's digest, which changes when its manifest or its scripts do."""

import os
import re
from collections.abc import Iterable
from functools import cache
from hashlib import sha256
from pathlib import Path

from tercet.tools.manifest import Manifest
from tercet.values import encode_sorted


class Digests:
    """A tool's scripts are those that it names, and their likely imports: files of the same kind in `tools/`
    that no manifest names."""

    def __init__(self, project: Path, manifests: Iterable[Manifest]) -> None:
        self._project = project
        self._files = cache(self._find)  # many tools name the same program
        self._named = {path for manifest in manifests for path in self._scripts(manifest)}
        self._shared: dict[str, bytes] = {}

    def of(self, manifest: Manifest) -> str:
        digest = sha256(encode_sorted(manifest))
        for path in self._scripts(manifest):
            digest.update(path.read_bytes() + self._libraries(path.suffix))
        return digest.hexdigest()[:16]

    def _scripts(self, manifest: Manifest) -> list[Path]:
        if manifest.python:
            module = manifest.python.call.partition(":")[0].replace(".", "/")
            names = [f"{module}.py", f"{module}/__init__.py"]
        else:
            words = [word for word in (manifest.cli.command if manifest.cli else ()) if isinstance(word, str)]
            names = [re.sub(r"^.*\$\{\{\s*tools_dir\s*\}\}/", "", word) for word in words]
            names += [f"{manifest.name}.lock"] if manifest.cli and manifest.cli.packages else []
        return [path for name in names if not name.startswith("/") for path in self._files(name)]

    def _find(self, name: str) -> list[Path]:
        paths = (self._project / "tools" / name, self._project / name)
        return [path for path in paths if os.path.isfile(path)]  # noqa: PTH113  (is_file raises on a long name)

    def _libraries(self, suffix: str) -> bytes:
        if suffix and suffix not in self._shared:
            digest = sha256()
            for path in sorted((self._project / "tools").rglob(f"*{suffix}")):
                if path not in self._named and path.is_file():
                    digest.update(path.read_bytes())
            self._shared[suffix] = digest.digest()
        return self._shared.get(suffix, b"")
