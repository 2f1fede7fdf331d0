import socket

import pytest

from tests.app.command_line import served_project, tercet

project = served_project(
    {
        "tools/bare.yaml": "{name: bare, cli: {command: [cat, notes.txt]}}",
        "tools/gone.yaml": "{name: gone, retries: 0, cli: {command: [no-such-program]}}",
        "playbooks/book.yaml": "{name: book, steps: [{id: a, tool: echo}]}",
    }
)


@pytest.mark.parametrize(
    ("words", "told"),
    [
        ("call book", "tercet run --playbook book"),
        ("run bare", "tercet call bare"),
        ("call other", "a .yaml file in tools/"),
        ("call wait", "tercet tools wait"),
        ("call wait --seconds 1", "NAME=VALUE, with no dashes"),
        ("call bare", "`format: file`"),
        ("call gone", "tercet doctor"),
    ],
)
def test_a_mistake_says_what_to_do(here, words, told):
    done = here(*words.split())
    assert done.returncode and told in done.stderr


def test_a_path_in_an_unknown_users_home_is_named(tmp_path):
    assert "no such folder" in tercet("tools", "--project=~no-such-user/x", cwd=tmp_path).stderr


def test_a_bad_token_is_traced_to_its_variable(here):
    assert "This one is in TERCET_TOKEN" in here("tasks", TERCET_TOKEN="old").stderr


def test_a_folder_inside_a_project_points_to_it(project):
    (inside := project / "notes").mkdir()
    assert f"--project {project}" in tercet("call", "bare", cwd=inside).stderr


def test_an_address_where_nothing_listens_is_named_and_no_key_is_made_for_it(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"--url=http://127.0.0.1:{closed.getsockname()[1]}"
        assert "No token was given" in tercet("tasks", url, cwd=tmp_path).stderr
        assert "No agent answers" in tercet("tasks", url, cwd=tmp_path, env={"TERCET_TOKEN": "t"}).stderr
    assert not list(tmp_path.iterdir())
