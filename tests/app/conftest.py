import pytest

from tests.app.command_line import tercet


@pytest.fixture
def here(project, tmp_path):
    """Runs a command on a served project, in a folder other than the project's."""
    return lambda *words, **env: tercet(*words, f"--project={project}", cwd=tmp_path, env=env)
