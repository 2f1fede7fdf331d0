import json
import subprocess
import sys

import pytest

from tercet.errors import TercetError
from tercet.tokens import Verifier
from tercet_app.home import private_folder
from tercet_app.keys import local_signer

PLANNER = frozenset({"planner"})
MINT = """
import pathlib, sys
from tercet_app.keys import local_signer
print(flush=True)
sys.stdin.read()
print(local_signer(pathlib.Path(sys.argv[1])).mint())
"""


def test_the_folder_and_the_key_are_private(tmp_path):
    (tmp_path / ".tercet").mkdir(mode=0o755)
    local_signer(tmp_path)
    folder = private_folder(tmp_path)
    assert folder.stat().st_mode & 0o777 == 0o700
    assert (folder / "signing-key.json").stat().st_mode & 0o777 == 0o600
    assert (folder / ".gitignore").read_text() == "*\n"


def test_racing_processes_share_one_key(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    racers = [subprocess.Popen([sys.executable, "-c", MINT, tmp_path], **pipes) for _ in range(4)]
    for racer in racers:
        racer.stdout.readline()
    for racer in racers:
        racer.stdin.close()
    for racer in racers:
        with racer:
            token = racer.stdout.read().strip()
        assert Verifier([local_signer(tmp_path).public_key]).grant(token, PLANNER).rights.owner == "operator"


@pytest.mark.parametrize("text", ["", json.dumps({"format": 2}), json.dumps({"format": 1, "key": {}})])
def test_a_key_file_that_cannot_be_read_is_reported_and_kept(tmp_path, text):
    path = private_folder(tmp_path) / "signing-key.json"
    path.write_text(text)
    with pytest.raises(TercetError, match=r"INVALID_PROJECT.*signing-key\.json"):
        local_signer(tmp_path)
    assert path.read_text() == text


def test_a_missing_project_is_named(tmp_path):
    with pytest.raises(TercetError, match=r"INVALID_PROJECT.*nowhere"):
        private_folder(tmp_path / "nowhere")
