import re

import httpx

from tercet_app.console import joining
from tercet_app.console.pages import SHEETS, STATIC


async def test_every_file_is_served_with_no_token_under_the_policy(stack):
    server = await stack()
    names = re.findall(r'"console/(.+?)"', (STATIC / "index.html").read_text())
    assert len(names) == 3
    async with httpx.AsyncClient(base_url=server.url) as http:
        for path in ["/console", *(f"/console/{name}" for name in names)]:
            response = await http.get(path)
            policy = response.headers["Content-Security-Policy"]
            assert response.status_code == 200
            assert "default-src 'none'" in policy
            assert "unsafe" not in policy
            assert (
                await http.get(path, headers={"If-None-Match": response.headers["ETag"]})
            ).status_code == 304
        assert (await http.get("/console/", follow_redirects=True)).url.path == "/console"
        for path in ("nothing.js", "%2e%2e/pages.py", "core"):
            assert (await http.get(f"/console/{path}")).headers["X-Error-Code"] == "NOT_FOUND"


def test_every_import_is_a_file_of_the_console_and_every_script_is_imported():
    scripts = set(STATIC.rglob("*.js"))
    imported = {
        (script.parent / name).resolve()
        for script in scripts
        for name in re.findall(r'^import .* from "(.*)";', script.read_text(), re.MULTILINE)
    }
    assert imported == {script.resolve() for script in scripts - {STATIC / "main.js"}}


def test_the_joined_script_has_each_module_once_and_no_import_or_export_left():
    joined = joining.script(STATIC / "main.js")
    assert joined.count(" = (() => {\n") == len(list(STATIC.rglob("*.js"))) - 1
    assert not re.search(r"^(import|export)\b", joined, re.MULTILINE)


def test_every_style_sheet_is_served_and_every_class_and_export_is_used():
    scripts = "".join(path.read_text() for path in STATIC.rglob("*.js"))
    imports = " ".join(re.findall(r"^import .*|session\.\w+", scripts, re.MULTILINE))
    exports = re.findall(r"^export (?:async )?\w+ (\w+)", scripts, re.MULTILINE)
    assert not set(exports) - set(re.findall(r"\w+", imports))
    named = set(re.findall(r"\w+", " ".join(re.findall(r'"[\w. ]+"', scripts))))
    for sheet in STATIC.rglob("*.css"):
        assert sheet.stem in SHEETS
        assert not set(re.findall(r"\.([a-z]+)", sheet.read_text())) - named


async def test_queues_are_those_of_the_tools_that_the_caller_may_use(stack):
    server = await stack(tools=[{"name": "far", "remote": {}}, {"name": "other", "remote": {}}])
    await server.start({"id": "a", "tool": "far"}, {"id": "b", "tool": "far"})
    hers = server.auth("alice", None, ["tool:far"])
    [queue] = (await server.http.get("/queues", headers=hers)).json()["queues"]
    assert (queue["tool"], queue["waiting"], queue["running"]) == ("far", 2, 0)


async def test_approvals_are_listed_apart_from_other_tasks(stack):
    server = await stack()
    asking = [await server.start({"id": "a", "tool": "echo", "approval": True}) for _ in range(2)]
    await server.start({"id": "a", "tool": "wait", "input": {"seconds": 600}})
    bob = server.auth("bob", None, ["tasks:approve"])
    first = (await server.http.get("/approvals?limit=1", headers=bob)).json()
    rest = (await server.http.get("/approvals", params={"cursor": first["next"]}, headers=bob)).json()
    assert sorted(task["task_id"] for task in first["tasks"] + rest["tasks"]) == sorted(asking)
    assert rest["next"] is None
