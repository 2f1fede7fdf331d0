"""The tools that one executor runs, as `--tools` names them."""

import fnmatch
import re
from collections.abc import Collection, Sequence

from tercet.rights import matches


class Selection:
    """A glob that begins with `!` leaves tools out. With none of the other kind, all the rest are in."""

    def __init__(self, globs: Sequence[str]) -> None:
        self._taken = tuple(glob for glob in globs if not glob.startswith("!")) or ("*",)
        self._left = tuple(glob[1:] for glob in globs if glob.startswith("!"))

    def __contains__(self, name: str) -> bool:
        return matches(name, self._taken) and not matches(name, self._left)

    def unmatched(self, names: Collection[str]) -> list[str]:
        return [glob for glob in (*self._taken, *self._left) if not fnmatch.filter(names, glob)]

    def may_have(self, prefix: str) -> bool:
        """Whether a tool whose name begins so could be in it."""
        if matches(prefix, tuple(glob for glob in self._left if glob.endswith("*"))):
            return False
        starts = ((re.split(r"[*?\[]", glob)[0], glob) for glob in self._taken)
        return any(
            fixed.startswith(prefix) or (fixed != glob and prefix.startswith(fixed)) for fixed, glob in starts
        )
