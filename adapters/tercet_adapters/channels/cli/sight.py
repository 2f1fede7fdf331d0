"""Decides what a tool sees, whatever its input."""

# ruff: noqa: PTH110, PTH111  (pathlib raises for a folder that is closed, or an unknown user)

import os
from collections.abc import Iterator
from pathlib import Path

from tercet.errors import nearest
from tercet.secrets import secrets_folder
from tercet.settings import Settings
from tercet.tools.cli import Cli
from tercet.trees import PRIVATE
from tercet_adapters.cache import cache_folder
from tercet_adapters.channels.cli.programs import Program
from tercet_adapters.sandboxes.sandbox import Missing
from tercet_adapters.sandboxes.view import View, inside, system_paths
from tercet_adapters.temporary import private_path

_SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin", "/usr/local/sbin", "/usr/sbin", "/sbin")
_CODE = ("bin", "sbin", "lib", "lib32", "lib64", "libexec")


class Sight:
    def __init__(self, settings: Settings, project: Path) -> None:
        self._project = project
        self._home = Path(os.path.expanduser("~")).resolve()
        self.roots = {name: os.path.realpath(self._place(folder)) for name, folder in settings.roots.items()}
        private = [project / PRIVATE, Path(self._place(settings.store)), private_path(), cache_folder()]
        self._private = [os.path.realpath(path) for path in (*private, secrets_folder(project, settings))]

    def view(self, cli: Cli, program: Program, native: bool) -> View:
        """Raises Missing."""
        view = View()
        for path in (
            *(system_paths(cli.network) if native else ()),
            *map(str, self._installed(program)),
            f"{self._project}/tools",
        ):
            if os.path.exists(path):
                view.show(path)
        for mount in cli.mounts:
            view.show(_existing(self._place(mount), "The mount"))
        for device in cli.devices:
            view.show(_existing(device, "The device"), "device")

        view.hide(str(self._project))
        for folder in (str(self._home), *self.roots.values()):
            if not self._holds_code(folder, program):
                view.hide(folder)
        for name in cli.roots:
            if name not in self.roots:
                raise Missing(f"The settings have no root '{name}'. {nearest(name, self.roots)}")
            if any(inside(self.roots[name], private) for private in self._private):
                raise Missing(f"The root '{name}' is in Tercet's private data")
            view.reveal(self.roots[name])
        for name, access in cli.roots.items():
            view.show(_existing(self.roots[name], f"The root '{name}' at"), access)
        return self._closed(view)

    def with_inputs(self, view: View, paths: list[str]) -> View:
        view = view.copy()
        for path in paths:
            view.reveal(path)
            view.show(path)
        return self._closed(view)

    def search_path(self, program: Program) -> str:
        own = [str(prefix / "bin") for prefix in self._whole(program)]
        return ":".join([*(folder for folder in own if folder not in _SYSTEM_PATH), *_SYSTEM_PATH])

    def _closed(self, view: View) -> View:
        for path in self._private:
            view.forbid(path)
        return view

    def _place(self, written: str) -> str:
        return os.path.normpath(self._project / os.path.expanduser(written))

    def _whole(self, program: Program) -> list[Path]:
        """The installations that hold nothing but software: virtual and conda environments, and Pythons."""
        marks = ("pyvenv.cfg", "conda-meta", "lib/python3*/os.py")
        return [each for each in program.prefixes if any(any(each.glob(mark)) for mark in marks)]

    def _installed(self, program: Program) -> Iterator[Path]:
        yield from program.files
        whole = self._whole(program)
        for prefix in program.prefixes:
            real = prefix.resolve()
            personal = self._home.is_relative_to(real) or self._project.is_relative_to(real)
            personal = personal or real == self._home / ".local"
            if prefix in whole:
                yield from [prefix / name for name in (*_CODE, "pyvenv.cfg")] if personal else [prefix]
            elif not personal:
                yield from (prefix / name for name in ("lib", "lib64", "libexec", "share"))

    def _holds_code(self, folder: str, program: Program) -> bool:
        """Whether hiding it would break programs: a root may well name a library of the system's."""
        prefixes = ("/usr", "/usr/local", *(os.path.realpath(prefix) for prefix in program.prefixes))
        return any(folder == each or inside(folder, f"{each}/{name}") for each in prefixes for name in _CODE)


def _existing(path: str, what: str) -> str:
    if not os.path.exists(path):
        raise Missing(f"{what} '{path}' does not exist")
    return path
