"""Runs the installed `tercet` command, as a user would."""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.servers import TERCET, Served

REPOSITORY = Path(__file__).parents[2]
_HOME = tempfile.TemporaryDirectory(prefix="tercet-home-")


def environment(**more):
    """The user's own Tercet settings, profiles and colour choices must not reach the tests."""
    ours = ("TERCET_", "FORCE_COLOR", "NO_COLOR", "TTY_", "VIRTUAL_ENV")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    return kept | dict.fromkeys(("XDG_CONFIG_HOME", "XDG_STATE_HOME"), _HOME.name) | more


@contextmanager
def started(*words, cwd, env=None, **options):
    options = {
        "stdout": subprocess.PIPE,
        "stderr": subprocess.PIPE,
        "stdin": subprocess.DEVNULL,
        "text": True,
    } | options
    with subprocess.Popen([TERCET, *words], cwd=cwd, env=environment(**env or {}), **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def serving(project):
    """The address of the project's `tercet serve`."""
    server = Served(project)
    try:
        yield server.url
    finally:
        server.process.terminate()
        server.process.wait()


def served_project(files):
    """A module's `project` fixture: one with these files, whose server is running."""

    @pytest.fixture(scope="module")
    def project(tmp_path_factory):
        folder = write(tmp_path_factory.mktemp("project"), files)
        with serving(folder):
            yield folder

    return project


def tercet(*words, cwd, env=None):
    with started(*words, cwd=cwd, env=env) as process:
        stdout, stderr = process.communicate()
    return subprocess.CompletedProcess(words, process.returncode, stdout, stderr)


def write(folder, files):
    for name, contents in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return folder


def copy_example(clone):
    """Make the folder look like a clone that has been set up, and give its example project."""
    (clone / ".venv").symlink_to(sys.prefix)
    example, made = "examples/security-audit", shutil.ignore_patterns(".tercet", "reports")
    return shutil.copytree(REPOSITORY / example, clone / example, ignore=made)


def tried_line(printed):
    """The command that `tercet init` ends with."""
    return printed.strip().splitlines()[-1].strip()
