import fcntl
import json
import os
import pty
import re
import shlex
import signal
import subprocess
import sys
from contextlib import suppress

import pytest
from jose import jwt

from tests.app.command_line import environment, served_project, started, tercet, tried_line, write

HOSTILE = "[bold]x[/] :smile: \x1b]0;title\x07\x1b[2J\x9b31m\u202e"
FILES = {
    "tools/typed.yaml": """
name: typed
input_schema:
  type: object
  additionalProperties: false
  properties:
    {text: {type: string}, n: {type: integer}, flag: {type: boolean}, list: {type: array}}
cli: {command: [cat, "${{ input_file }}"]}
""",
    "tools/tree.yaml": """
name: tree
input_schema:
  type: object
  properties:
    folder: {type: string, format: directory}
    more: {type: array, items: {type: string, format: file}, default: []}
cli:
  command:
    - sh
    - -c
    - 'cp -R "$0" copy; chmod -R u+w copy; cat "$@" /dev/null > more.txt; cd copy; find . -type f | sort'
    - ${{ input.folder }}
    - ${{ input.more }}
  stdout: lines
  files: {copy: copy, more: more.txt}
""",
    "tools/say.yaml": """
name: say
retries: 0
cli:
  command: [sh, -c, 'printf %s "$0"; echo "$0" >&2; exit "$1"', "${{ input.text }}", "${{ input.status }}"]
  stdout: text
""",
    "tools/nap.yaml": "{name: nap, timeout: 600, cli: {command: [sleep, '600'], stdout: text}}",
    "playbooks/list.yaml": """
name: list
goals: ["list {folder}"]
input_schema: {type: object, required: [folder], properties: {folder: {type: string, format: directory}}}
steps: [{id: tree, tool: tree, input: {folder: "${{ input.folder }}"}}]
checks: [{name: few files, that: "size(steps.tree.output) < 3"}]
""",
}
project = served_project(FILES)


def on_a_terminal(*words, cwd):
    ours, theirs = pty.openpty()
    with started(
        *words, cwd=cwd, env={"TERM": "xterm"}, stdin=theirs, stdout=theirs, stderr=theirs
    ) as process:
        os.close(theirs)
        shown = b""
        with suppress(OSError), os.fdopen(ours, "rb", buffering=0) as screen:
            while chunk := screen.read(4096):
                shown += chunk
        process.wait()
    return shown.decode()


def modules_loaded(*words, cwd):
    script = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); "
    script += "from tercet_app.commands.main import main; sys.exit(main())"
    printed = subprocess.check_output([sys.executable, "-c", script, *words], cwd=cwd, env=environment())
    return {name.partition(".")[0] for name in printed.decode().splitlines()[-1].split()}


@pytest.mark.parametrize("words", [["--help"], ["run", "--help"], ["serve", "--help"], ["call", "echo"]])
def test_help_and_calls_to_a_running_server_load_no_server_code(project, words):
    loaded = modules_loaded(*words, cwd=project)
    assert "tercet_app" in loaded
    assert not loaded & {"fastapi", "uvicorn", "redis", "tercet_agents", "tercet_broker"}


def test_init_elsewhere_prints_a_line_that_works_from_here_and_never_overwrites(tmp_path):
    write(tmp_path, {"it's new/sample.txt": "\ufeffMine, mine\r\n"})
    done = tercet("init", "it's new", cwd=tmp_path)
    assert "kept  it's new/sample.txt" in done.stdout
    done = tercet(*shlex.split(tried_line(done.stdout))[1:], cwd=tmp_path)
    assert (done.returncode, json.loads(done.stdout)) == (0, {"words": 2, "commonest": {"mine": 2}})
    assert "step count: succeeded" in done.stderr and "\x1b" not in done.stderr


def test_token_takes_its_project_before_or_after(tmp_path, project):
    options = "--subject", "alice", "--audience", "alice:planner", "--scope", "tool:a", "--scope", "tool:b"
    before = tercet("--project", project, "token", *options, "--ttl", "60", cwd=tmp_path).stdout.strip()
    after = tercet("token", "--project", project, cwd=tmp_path).stdout.strip()
    claims = jwt.get_unverified_claims(before)
    assert (claims["sub"], claims["scope"]) == ("alice", "tool:a tool:b")
    assert claims["exp"] - claims["iat"] in (60, 61)
    assert jwt.get_unverified_header(before) == jwt.get_unverified_header(after)
    assert not list(tmp_path.iterdir())


def test_values_take_the_schemas_types(here):
    done = here("call", "typed", "text=007", "--json", "n=9007199254740993", "flag=True", 'list=[{}, "a=b"]')
    task = json.loads(done.stdout)
    assert task["output"] == {"text": "007", "n": 9007199254740993, "flag": True, "list": [{}, "a=b"]}
    assert (done.returncode, task["status"]) == (0, "succeeded")


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["call", "typed", "n=many"], ["INVALID_INPUT", "input.n", "Give an integer"]),
        (["call", "typed", "txet=a"], ["INVALID_INPUT", "Did you mean 'text'?"]),
        (["call", "typed", "n=1", "n=2"], ["INVALID_INPUT", "given twice"]),
        (["call", "typed", "oops"], ["INVALID_INPUT", "name=value"]),
        (["call", "typed", os.fsdecode(b"text=\xff")], ["INVALID_INPUT", "UTF-8"]),
        (["call", "tpyed"], ["Did you mean 'typed'?"]),
        (["call", "say", "text=broke", "status=2"], ["TOOL_FAILED", "From the log of step say", "broke"]),
        (["run"], ["INVALID_INPUT", "--playbook"]),
        (["run", "bake a cake"], ["NO_PLAN"]),
        (["run", "--playbook", "lsit"], ["Did you mean 'list'?"]),
        (["run", "list sorce"], ["INVALID_INPUT", "input.folder", "Did you mean 'source'?"]),
        (["run", "list source/a"], ["INVALID_INPUT", "is a file"]),
        (["run", "--playbook", "list", "folder="], ["INVALID_INPUT", "input.folder"]),
        (["run", "list source", "--save", "source/a"], ["INVALID_INPUT", "can't be written"]),
    ],
)
def test_a_mistake_names_its_cause(tmp_path, here, words, said):
    write(tmp_path, {"source/a": ""})
    done = here(*words)
    assert (done.returncode, done.stdout) == (1, "")
    assert all(text in done.stderr for text in said) and "Traceback" not in done.stderr, done.stderr


def test_a_refusal_is_json_too(here):
    assert json.loads(here("run", "bake a cake", "--json").stdout)["error"]["code"] == "NO_PLAN"


@pytest.mark.parametrize(
    "words",
    [
        ["list my files"],
        ["LIST", "my files"],
        ['list "my files/"'],
        ["--playbook", "list", "folder=my files"],
    ],
)
def test_a_named_folder_is_uploaded_without_private_data(tmp_path, here, words):
    write(tmp_path / "my files", {"é 1.txt": "a", ".tercet/signing-key.json": "secret"})
    done = here("run", *words)
    assert (done.returncode, json.loads(done.stdout)) == (0, ["./é 1.txt"])


def test_a_rejected_task_keeps_its_output_and_files(tmp_path, here):
    write(tmp_path / "source", dict.fromkeys(["a", "b", "c/d"], "text"))
    for _ in range(2):  # saving again is no error
        done = here("run", "list source", "--save", "out")
        assert (done.returncode, json.loads(done.stdout)) == (1, ["./a", "./b", "./c/d"])
        assert "CHECKS_FAILED" in done.stderr and "✗ check: few files" in done.stderr
        assert (tmp_path / "out/tree/copy/c/d").read_text() == "text"


def test_paths_inside_a_list_are_uploaded(tmp_path, here):
    write(tmp_path, {"source/a": "", "one": "1", "two": "2"})
    assert here("call", "tree", "folder=source", 'more=["one", "two"]', "--save", "out").returncode == 0
    assert (tmp_path / "out/tree/more.txt").read_text() == "12"


@pytest.mark.parametrize("status", [0, 2])
def test_what_a_tool_wrote_stays_text_on_a_terminal(project, status):
    shown = on_a_terminal("call", "say", f"text={HOSTILE}", f"status={status}", cwd=project)
    assert "[bold]x[/] :smile: " in shown and r"\u202e" in shown
    assert status or r"\u001b]0;title\u0007\u001b[2J\u009b31m" in shown
    assert not re.search("\x1b]|\x1b\\[2J|[\x07\x9b\u202e]", shown)
    assert "✓✗"[bool(status)] in shown


def test_a_pipe_gets_the_output_unchanged(here):
    assert here("call", "say", f"text={HOSTILE}", "status=0").stdout == f"{HOSTILE}\n"


@pytest.mark.parametrize("own_stack", [False, True])
def test_ctrl_c_cancels_and_waits_for_the_stop(tmp_path, project, own_stack):
    folder = write(tmp_path, FILES) if own_stack else project
    with started("call", "nap", "--json", cwd=folder, start_new_session=True) as command:
        assert any(line.endswith(": running\n") and line.startswith("step") for line in command.stderr)
        os.killpg(command.pid, signal.SIGINT)  # as a terminal does
        task = json.loads(command.communicate()[0])
    assert (command.returncode, task["status"], task["steps"][0]["status"]) == (130, "cancelled", "cancelled")


def test_the_settings_name_a_server_and_a_token(tmp_path, project):
    url = json.loads((project / ".tercet/server.json").read_text())["url"]
    token = tercet("token", "--subject", "alice", cwd=project).stdout.strip()
    done = tercet("call", "echo", "--json", cwd=tmp_path, env={"TERCET_URL": url, "TERCET_TOKEN": token})
    assert json.loads(done.stdout)["owner"] == "alice"
    assert not list(tmp_path.iterdir())


def test_the_local_token_is_never_sent_to_another_machine(tmp_path):
    done = tercet("call", "echo", cwd=tmp_path, env={"TERCET_URL": "https://tercet.invalid"})
    assert done.returncode == 1 and "TERCET_TOKEN" in done.stderr


def test_only_a_locked_server_file_counts(tmp_path):
    write(tmp_path, {".tercet/server.json": '{"format": 2, "url": "?", "pid": 1}'})
    assert json.loads(tercet("call", "echo", "a=1", cwd=tmp_path).stdout) == {"a": 1}
    with (tmp_path / ".tercet/server.json").open() as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        assert "Restart `tercet serve`" in tercet("call", "echo", cwd=tmp_path).stderr
