"""Joins the console's modules into one script, since fetching each by itself takes most of the time to open it.

A module may use `import { a, b }` and `import * as name`, each on one line, and `export` before a declaration.
"""

import re
from pathlib import Path

_IMPORT = re.compile(r'^import (?:\* as )?(.+) from "(.+)";$', re.MULTILINE)
_EXPORT = re.compile(r"^export (?=(?:async )?\w+ (\w+))", re.MULTILINE)


def script(entry: Path) -> str:
    """Each module runs once, in a scope of its own, after those that it imports."""
    names: dict[Path, str] = {}
    scopes: list[str] = []

    def linked(path: Path) -> str:
        def binding(found: re.Match[str]) -> str:
            return f"const {found[1]} = {module((path.parent / found[2]).resolve())};"

        return _IMPORT.sub(binding, path.read_text("utf-8"))

    def module(path: Path) -> str:
        if path not in names:
            names[path] = f"${len(names)}"
            text = linked(path)
            # Getters, so that an exported variable stays live.
            exports = ", ".join(f"get {name}() {{ return {name}; }}" for name in _EXPORT.findall(text))
            scopes.append(
                f"const {names[path]} = (() => {{\n{_EXPORT.sub('', text)}return {{ {exports} }};\n}})();"
            )
        return names[path]

    last = linked(entry)
    return "\n\n".join([*scopes, f"{{\n{last}}}\n"])
