import tempfile
from pathlib import Path

import pytest

from tercet_adapters.temporary import HeldFolder, private_folder
from tests.support.waiting import eventually


@pytest.fixture(autouse=True)
def own_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))


def test_only_a_held_folder_that_nobody_holds_is_removed():
    (private_folder() / "held-store-abandoned/files").mkdir(parents=True)
    (step := private_folder() / "step").mkdir()
    with HeldFolder("store") as one, HeldFolder("store") as other:
        assert set(private_folder().iterdir()) == {step, Path(one), Path(other)}
    assert list(private_folder().iterdir()) == [step]


def test_a_folder_that_others_can_read_is_refused():
    private_folder().chmod(0o755)
    with pytest.raises(PermissionError, match="not private"):
        HeldFolder("store")


async def test_a_killed_server_s_counts_go_when_the_next_starts(project, serve, tmp_path):
    server = serve(project(), "--workers", "2", env={"TMPDIR": str(tmp_path)})
    [counts] = private_folder().glob("held-metrics-*")
    server.kill()

    def is_removed():  # once the workers have ended too
        HeldFolder("next").cleanup()
        return not counts.exists()

    await eventually(is_removed)
