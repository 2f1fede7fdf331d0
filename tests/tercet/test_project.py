import pytest

from tercet import yaml_files
from tercet.errors import TercetError
from tercet.project import Project
from tercet.secrets import SecretSource
from tercet.settings import Settings
from tercet.settings.loading import load_settings
from tests.support.projects import python_tool, write_project

PLAYBOOK = """\
name: days
steps:
  - id: a
    tool: echo
    input: {country: no, switch: on, day: 2024-01-01, zip: 0o17, time: 12:30, 1: é}
"""
EXPECTED = {"country": "no", "switch": "on", "day": "2024-01-01", "zip": 15, "time": "12:30", "1": "é"}


def load(folder):
    return Project(folder, load_settings(folder))


def complaint(folder):
    with pytest.raises(TercetError) as raised:
        load(folder)
    return " ".join(
        [raised.value.problem.detail, *(error.suggestion for error in raised.value.problem.errors)]
    )


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("days.yaml", PLAYBOOK.encode()),
        ("days.yml", PLAYBOOK.replace("\n", "\r\n").encode("utf-8-sig")),
        ("DAYS.YAML", f"---\n{PLAYBOOK}---\n".encode("utf-16")),
    ],
)
def test_yaml_is_1_2_however_it_was_saved(tmp_path, name, data):
    (write_project(tmp_path) / "playbooks" / name).write_bytes(data)
    assert load(tmp_path).shelf.books["days"].playbook.steps[0].input == EXPECTED


@pytest.mark.parametrize("rest", ["", "\nonly_in_1_2: [:x, a?b]", "\n---\n"])
def test_both_parsers_give_the_same_values(tmp_path, rest):
    text = "a: &a {b: [010, 0x1F, 1e3, ~, yes, True, =, '1', http://h:1/p]}\nc: {<<: *a, d: \"\\u00e9\"}"
    (path := tmp_path / "f.yaml").write_text(text + rest)
    assert yaml_files.read(path)["c"] == {
        "b": [10, 31, 1000.0, None, "yes", True, "=", "1", "http://h:1/p"],
        "d": "é",
    }


@pytest.mark.parametrize(
    ("path", "text", "says"),
    [
        (
            "playbooks/p.yaml",
            PLAYBOOK + "    optinal: true\n",
            "p.yaml:6: Unknown key 'steps[0].optinal' Did you mean 'optional'?",
        ),
        ("playbooks/p.yaml", PLAYBOOK.replace("echo", "ecko"), "p.yaml:4: There is no tool 'ecko'"),
        ("playbooks/p.yaml", PLAYBOOK + "name: again\n", "p.yaml:6: This is not YAML: found duplicate key"),
        ("playbooks/p.yaml", PLAYBOOK.replace("  - id", "\t- id"), "p.yaml:3: This is not YAML"),
        ("playbooks/p.yaml", f"{PLAYBOOK}---\n{PLAYBOOK}", "several documents"),
        (
            "playbooks/p.yaml",
            PLAYBOOK + "goals: ['go {were}']\ninput_schema: {properties: {where: {}}}",
            "Did you mean 'where'?",
        ),
        ("playbooks/p.yaml", "a: &a [*a]", "too deep"),
        pytest.param("playbooks/p.yaml", "a:\n" + "- " * 200_000, "recursion", id="nested past C's stack"),
        ("playbooks/p.yaml", "", "'steps' is missing"),
        ("tools/t.yaml", "name: t\n", "one channel"),
        ("tools/t.yaml", "just text", "t.yaml:1: The file has no keys"),
        ("tools/t.yaml", "name: t\ncommand: [ls]", "t.yaml:2: Unknown key 'command' Indent it under `cli:`"),
        ("tools/t.yaml", "name: t\ncli: {command: [wc -l]}", "as in [wc, -l]"),
        ("tools/t.yaml", "name: t\ncli:\n  command: [ls\n  stdout: text", "bracket that opens in line 3"),
        ("tools/t.yaml", "name: t\nremote: {}\ninput_schema: {items: {type: file}}", "format: file}"),
        ("tercet.yaml", "token: secret\ntoken: secret", 'duplicate key "token" Give each key once.'),
        ("tools/t.yaml", "name: echo\npython: {call: 'm:f'}", "t.yaml:1: There is already a tool 'echo'"),
        ("tools/t.yaml", "name: t\npython: {call: 'm:f'}\nfallback: eko", "t.yaml:3: There is no tool 'eko'"),
        (
            "tools/t.yaml",
            "name: t\npython: {call: 'm:f'}\ninput_schema:\n  type: strin",
            "t.yaml:4: 'input_schema.type'",
        ),
        (
            "tools/t.yaml",
            "name: t\npython: {call: 'm:f'}\ninput_schema: {$ref: 'file:///etc/x'}",
            "parts of itself",
        ),
        (
            "tercet.yaml",
            "lease: 1\nlimits:\n  bodi: 2",
            "tercet.yaml:3: Unknown key 'limits.bodi' Did you mean 'body'?",
        ),
        ("tercet.yaml", "roots:\n  a: x\n  b: [1]", "tercet.yaml:3: 'roots.b'"),
    ],
)
def test_a_fault_is_reported_with_its_file_and_line(tmp_path, path, text, says):
    (write_project(tmp_path) / path).write_text(text)
    assert says in complaint(tmp_path)


def test_the_environment_overrides_the_file(tmp_path, monkeypatch):
    write_project(tmp_path, lease=3, limits={"body": 10, "steps": 20})
    for name, value in {
        "LEASE": "4.5",
        "LIMITS__BODY": "11",
        "ROOTS__DATA": "/srv",
        "NAMESPACE": "7",
        "REDIS_URL": "",
    }.items():
        monkeypatch.setenv(f"TERCET_{name}", value)
    settings = load_settings(tmp_path)
    assert (settings.lease, settings.limits.body, settings.limits.steps) == (4.5, 11, 20)
    assert (settings.roots, settings.namespace, settings.redis_url) == ({"data": "/srv"}, "7", None)
    monkeypatch.setenv("TERCET_LEASE", "soon")
    assert complaint(tmp_path).startswith("TERCET_LEASE: ")
    monkeypatch.setenv("TERCET_LEASE", "5")
    monkeypatch.setenv("TERCET_LEASE__MOST", "9")
    assert complaint(tmp_path).startswith("TERCET_LEASE__MOST: ")


def test_a_digest_follows_a_tools_script_and_libraries_but_not_other_tools(tmp_path):
    tools = [python_tool("a"), {"name": "b", "cli": {"command": ["python3", "${{ tools_dir }}/b.py"]}}]
    write_project(tmp_path, tools, files={f"tools/{name}.py": "" for name in ("kit", "b", "library")})

    def changed_by(name):
        before = Project(tmp_path, Settings()).tools
        (tmp_path / f"tools/{name}.py").write_text("edited")
        return [
            tool.name
            for tool in Project(tmp_path, Settings()).tools.values()
            if tool.digest != before[tool.name].digest
        ]

    assert [changed_by(name) for name in ("kit", "b", "library")] == [["a"], ["b"], ["a", "b"]]


def test_an_error_in_the_settings_doesnt_repeat_a_secret(tmp_path, monkeypatch):
    def problem():
        with pytest.raises(TercetError) as raised:
            load_settings(tmp_path)
        return repr(raised.value.problem)

    write_project(tmp_path, auth={"logins": {"executor": {"secrt": "hunter22"}}})
    assert "hunter22" not in problem()
    write_project(tmp_path)
    monkeypatch.setenv("TERCET_AUTH", '{"logins": "hunter22')
    assert "hunter22" not in problem()


@pytest.mark.parametrize(
    "auth", [{"key_file": "data/k"}, {"logins": {"executor": {"secret_file": "data/s"}}}]
)
def test_no_root_may_hold_a_key_or_a_login(tmp_path, auth):
    write_project(tmp_path, auth=auth, roots={"data": "data"})
    with pytest.raises(TercetError, match="lies in the root 'data'"):
        SecretSource(tmp_path, load_settings(tmp_path))
