import json
import os
import signal
import subprocess
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest

from tercet_app.commands.main import COMMANDS
from tercet_app.commands.terminal import print_value
from tests.app.command_line import (
    REPOSITORY,
    TERCET,
    environment,
    served_project,
    started,
    tercet,
    write,
)

FILES = {
    "tools/ship.yaml": """
name: ship
approval: {message: This ships it.}
input_schema: {type: object, properties: {what: {type: string}, region: {type: string, default: us}}}
cli:
  command:
    [sh, -c, 'echo "sent $0" >&2; echo "$0" > slip.txt; echo "$0 $1"', "${{ input.what }}", "${{ input.region }}"]
  stdout: text
  files: {slip: slip.txt}
""",
    "tools/read.yaml": """
name: read
input_schema: {type: object, properties: {file: {type: string, format: file}, n: {type: integer}}}
cli: {command: [cat, "${{ input.file }}"], stdout: text}
""",
    "playbooks/all.yaml": """
name: all
steps: [{id: each, tool: ship, for_each: [a, b], input: {what: "item ${{ item }}"}}]
""",
    "playbooks/each.yaml": "{name: each, steps: [{id: many, tool: subtask, for_each: [1, 2], input: {playbook: all}}]}",
}
project = served_project(FILES)


def test_a_waiting_call_says_how_to_approve_and_the_task_can_be_looked_into(project, here, tmp_path):
    with started("call", "ship", "what=\x1b[2Jtea", cwd=project) as call:
        _, _, short, step = next(line for line in call.stderr if "tercet approve" in line).split()
        assert f"{short}\twaiting\tship\t" in here("approve").stdout
        assert "waits on approval" in here("show", short).stdout
        unasked = here("approve", short)
        assert unasked.returncode == 1 and "--yes" in unasked.stderr
        assert "This ships it." in unasked.stderr and r'"what": "\u001b[2Jtea"' in unasked.stderr
        assert here("approve", short.upper(), step, "--yes", "-m", "fine").returncode == 0
        assert call.communicate()[0] == "\x1b[2Jtea us\n"
    assert "approved by operator · fine" in here("show", short, step).stdout
    assert "ship | sent tea\n" in here("logs", short).stdout
    assert json.loads(here("logs", short, "-f", "--json").stdout)["step"] == "ship"
    [saved] = json.loads(here("save", short, "--json").stdout)
    assert saved == f"task-{short}/ship/slip.txt" and (tmp_path / saved).read_text().endswith("tea\n")
    watched = here("watch", short)
    assert watched.returncode == 0 and "tercet approve" not in watched.stderr


def test_a_denial_shows_every_item_and_fails_the_task(here):
    task = here("run", "--playbook", "all", "--detach").stdout.strip()
    said = here("approve", task, "--deny").stderr
    assert "2 times" in said and "item a" in said and "item b" in said
    ended = here("watch", "--json")
    assert (ended.returncode, json.loads(ended.stdout)["error"]["code"]) == (1, "APPROVAL_DENIED")
    assert json.loads(here("tasks", "-s", "failed", "-L1", "--json").stdout)[0]["task_id"] == task


def test_a_sub_tasks_approval_is_told_too(project):
    with started("call", "subtask", "playbook=all", cwd=project) as call:
        _, *words = next(line for line in call.stderr if "tercet approve" in line).split()
        assert tercet(*words, "--yes", cwd=project).returncode == 0
        assert json.loads(call.communicate()[0]) == ["item a us\n", "item b us\n"]


def test_so_is_that_of_each_items_sub_task(project):
    with started("run", "--playbook", "each", cwd=project) as run:
        for _ in range(2):
            _, *words = next(line for line in run.stderr if "tercet approve" in line).split()
            assert tercet(*words, "--yes", cwd=project).returncode == 0
        assert json.loads(run.communicate()[0]) == [["item a us\n", "item b us\n"]] * 2


@pytest.mark.parametrize("option", ["--again", "--parallel=8"])
def test_an_option_of_batches_is_refused_without_one(here, option):
    refused = here("call", "echo", option)
    assert refused.returncode == 1 and "Add --batch FILE" in refused.stderr


def test_ctrl_c_in_watch_leaves_the_task_which_cancel_stops_and_rerun_changes(project, here):
    here("call", "wait", "seconds=600", "-d")
    with started("watch", cwd=project) as watch:
        next(line for line in watch.stderr if line.startswith("step"))
        watch.send_signal(signal.SIGINT)
        assert watch.wait() == 130
    assert json.loads(here("show", "--json").stdout)["ended_at"] is None
    assert json.loads(here("cancel", "last", "--json").stdout)["status"] == "cancelled"
    assert json.loads(here("rerun", "last", "seconds=0").stdout) == {"seconds": 0}


def test_a_start_that_two_ids_share_is_refused(here, tmp_path):
    write(tmp_path, {"rows": "{}\n" * 17})
    ids = [
        json.loads(line)["task_id"] for line in here("call", "echo", "--batch", "rows").stdout.splitlines()
    ]
    [(shared, _)] = Counter(each[0] for each in ids).most_common(1)
    assert len(set(ids)) == 17 and "More than one" in here("cancel", shared).stderr
    assert "tercet tasks" in here("show", "nope").stderr


def test_a_paused_tool_shows_in_the_lists(here):
    assert json.loads(here("breaker", "pause", "files.list", "--json").stdout)[0]["state"] == "paused"
    here("call", "files.list", "folder=.", "--detach")
    assert "files.list\tbuiltin\tbreaker paused\t1 waiting for up to " in here("tools").stdout
    assert "paused" not in here("breaker", "reset", "files.list").stdout
    assert "string · default us" in here("tools", "ship").stdout


def test_a_profile_gives_a_server_a_token_and_the_inputs_that_a_schema_names(project, here, tmp_path):
    profile = {
        "url": json.loads((project / ".tercet/server.json").read_text())["url"],
        "token": json.loads(here("token", "--subject", "dev", "--json").stdout)["token"],
        "inputs": {"region": "eu", "what": "tea", "other": 1},
    }
    write(tmp_path, {"tercet/config.yaml": json.dumps({"profiles": {"devops": profile}})})
    options = {"cwd": tmp_path, "env": {"XDG_CONFIG_HOME": str(tmp_path)}}
    assert (
        "--profile=devops"
        in tercet("call", "ship", "what=jam", "-d", "--profile", "devops", **options).stderr
    )
    task = json.loads(tercet("show", "--json", "--profile", "devops", **options).stdout)
    assert (task["owner"], task["input"]) == ("dev", {"region": "eu", "what": "jam"})
    here("cancel", task["task_id"])
    assert "tercet init" in tercet("tasks", **options).stderr and not (tmp_path / ".tercet").exists()


def test_offline_gives_only_a_result_of_the_same_input(here, tmp_path):
    write(tmp_path, {"a": "one"})
    here("call", "read", "file=a")
    kept = here("call", "read", "file=a", "--offline")
    assert kept.stdout == "one\n" and " ago" in kept.stderr
    assert "No result is kept" in here("call", "read", "file=a", "n=1", "--offline").stderr
    write(tmp_path, {"a": "another"})
    assert "has changed" in here("call", "read", "file=a", "--offline").stderr


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("tercet re", "rerun revoke"),
        ("tercet call --json sh", "ship"),
        ("tercet call ship ", "what= region="),
        ("tercet run --playbook a", "all"),
        ("tercet tasks --status wa", "waiting"),
        ("tercet tasks --status=wa", "waiting"),
        ("tercet run --playbook=", "all each"),
        ("tercet approve --de", "--deny"),
        ("tercet show l", "last"),
    ],
)
def test_bash_completes(project, typed, offered):
    script = (
        'eval "$(tercet completion bash)"; COMP_LINE=$0 COMP_POINT=${#0}; _tercet; echo "${COMPREPLY[@]}"'
    )
    env = environment(PATH=f"{Path(TERCET).parent}:{os.environ['PATH']}")
    assert (
        subprocess.check_output(["bash", "-c", script, typed], cwd=project, env=env, text=True)
        == f"{offered}\n"
    )


def test_the_manual_lists_every_command():
    page = (REPOSITORY / "docs/command-line.md").read_text()
    assert [name for name in COMMANDS if f"`tercet {name}" not in page] == []


def test_a_pipe_that_takes_a_little_at_a_time_gets_everything(monkeypatch):
    taken = bytearray()

    def write(data):
        taken.extend(data[:5])
        return len(data[:5])

    pipe = SimpleNamespace(isatty=lambda: False, flush=lambda: None, buffer=SimpleNamespace(write=write))
    monkeypatch.setattr("sys.stdout", pipe)
    print_value("é" * 100)
    assert taken.decode() == "é" * 100 + "\n"
