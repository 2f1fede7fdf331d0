"""The console in a real Chromium, used as a person would."""

import asyncio
import re

import pytest
from playwright.async_api import expect

from tests.support.model import Says, ScriptedModel, plan, step
from tests.support.projects import KIT, python_tool

pytestmark = pytest.mark.heavy
MARKUP = "<img src=x onerror=alert(1)><b id=planted>"
SVG = """<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9" onload="alert(1)">
<rect width="9" height="9" fill="red"/></svg>"""
SHIP = {
    "name": "ship",
    "input_schema": {
        "type": "object",
        "required": ["version"],
        "properties": {
            "version": {"type": "string"},
            "build": {"type": "integer", "minimum": 1},
            "region": {"enum": ["eu", "us"], "default": "eu"},
            "canary": {"type": "boolean"},
            "weights": {"type": "array"},
            "source": {"type": "string", "format": "directory"},
        },
    },
    "steps": [
        {"id": "list", "tool": "files.list", "input": {"folder": "${{ input.source }}"}},
        {"id": "deploy", "tool": "echo", "input": "${{ input }}", "approval": True, "needs": ["list"]},
        {"id": "soak", "tool": "gate", "input": {"until": "go"}, "needs": ["deploy"]},
    ],
    "checks": [{"name": "two files", "that": "size(steps.list.output) == 2"}],
}


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


async def reaches(page, status):
    await expect(page.get_by_role("status")).to_have_text(status)


async def test_submit_approve_watch_cancel_and_rerun(stack, visit, tmp_path):
    server = await stack(tools=[python_tool("gate", idempotent=True)], playbooks=[SHIP], files=KIT)
    source, long_name = tmp_path / "source", "é" * 70
    for name in ("a.txt", f"deep/{long_name}", ".tercet/key"):
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).write_text(name)
    page = await visit(server, "/run")
    await page.get_by_role("link", name="ship").click()
    await page.get_by_label("version").fill("1.10")
    await page.get_by_label("build").fill("0")
    await page.get_by_label("canary").select_option(label="false")
    await page.get_by_label("weights").fill("[2.0]")
    await page.get_by_label("source").set_input_files(source)
    await button(page, "Run").click()
    await expect(page.get_by_role("alert")).to_contain_text("build")
    await page.get_by_label("build").fill(str(2**53 + 1))
    await button(page, "Run").click()

    await expect(page.locator(".approval")).to_contain_text(str(2**53 + 1))
    first = re.search(r"tasks/([\w-]+)", page.url)[1]
    task = await server.client.get(first)
    given = {"version": "1.10", "build": 2**53 + 1, "region": "eu", "canary": False, "weights": [2.0]}
    assert given.items() <= task.input.items()
    assert isinstance(task.input["weights"][0], float)
    await server.client.download(task.steps[0].output[1], tmp_path / "back")
    assert (tmp_path / "back").read_text() == f"deep/{long_name}"
    await page.get_by_label("Comment").fill("fine")
    await page.get_by_label("Comment").press("Enter")
    await page.get_by_label("Comment").press_sequentially(" by me")
    await button(page, "Approve").click()
    await reaches(page, "running")
    assert (await server.client.step(first, "deploy")).approval.comment == "fine by me"

    await button(page, "Cancel…").click()
    await button(page, "Cancel the task").click()
    await reaches(page, "cancelled")
    await button(page, "Rerun…").click()
    await button(page, "Rerun").click()
    await expect(page.get_by_role("link", name=first[:8])).to_be_visible()
    await reaches(page, "running")
    (server.folder / "go").touch()
    await reaches(page, "succeeded")
    await expect(page.get_by_label("Verdict")).to_contain_text("two files")


async def test_what_users_and_tools_wrote_stays_text(stack, visit):
    script = 'echo "$1" >&2; mkdir out; echo "$1" > "out/$1.html"; echo "$2" > out/a.svg; echo "$1"'
    command = ["sh", "-c", script, "sh", "${{ input.text }}", SVG]
    tool = {
        "name": "say",
        "description": MARKUP,
        "cli": {"command": command, "stdout": "text", "files": {"all": "out/*"}},
    }
    say = {
        "id": "say",
        "tool": "say",
        "input": {"text": "${{ input.text }}"},
        "approval": {"message": MARKUP},
    }
    book = {
        "name": "say",
        "goals": ["say {text}"],
        "steps": [say],
        "checks": [{"name": MARKUP, "that": "output == ''"}],
    }
    page = await visit(await stack(tools=[tool], playbooks=[book]), "/run")
    dialogs = []
    page.on("dialog", lambda dialog: dialogs.append(dialog) or dialog.dismiss())

    async def shows(selector):
        await expect(page.locator(selector).filter(has_text=MARKUP).first).to_be_visible()
        assert await page.locator("#planted, main img, main script, iframe, object").count() == 0

    await page.get_by_label("Goal").fill(f"say {MARKUP}\u202e")
    await button(page, "Show what would run").click()
    await shows(".preview .aside")
    await page.get_by_label("Goal").press("Enter")
    await shows(".approval p")
    await expect(page.locator(".approval pre")).to_contain_text("\\u202e")
    await button(page, "Approve").click()
    await reaches(page, "failed")
    for selector in ("h1", ".value", ".log", ".file", ".aside", "[role=alert]"):
        await shows(selector)
    await expect(page.get_by_label("Command").locator("pre")).to_contain_text(f"sh '{MARKUP}")
    await expect(page.locator(".log")).to_have_text(f"{MARKUP}\\u202e")
    drawing = page.get_by_role("img", name="a.svg")
    assert await drawing.evaluate("it => [...it.getContext('2d').getImageData(4, 4, 1, 1).data]") == [
        255,
        0,
        0,
        255,
    ]
    document = page.locator(".file", has_text=".html")
    await button(document, "View").click()
    await shows(".file pre")
    async with page.expect_download() as download:
        await button(document, "Download").click()
    assert (await (await download.value).path()).read_text().startswith(MARKUP)
    for place in ("Tasks", "Tools"):
        await page.get_by_role("link", name=place, exact=True).click()
        await shows("td")
    assert not dialogs


async def test_lists_items_and_why_a_task_is_stuck(stack, visit):
    server = await stack(tools=[{"name": "far", "remote": {}}])
    page = await visit(server)
    await expect(page.get_by_text("No tasks yet")).to_be_visible()
    each = {
        "id": "each",
        "tool": "echo",
        "for_each": list(range(50)),
        "optional": True,
        "input": "${{ 1 / (item - 44) }}",
    }
    many = await server.finish(each, headers=server.auth("alice"))
    for _ in range(50):
        await server.start({"id": "a", "tool": "echo"})
    stuck = await server.start({"id": "a", "tool": "far"})
    rows = page.locator("tbody tr")
    await expect(rows.first).to_contain_text(stuck[:8])
    await page.get_by_role("link", name="Older").click()
    await expect(rows).to_have_count(2)
    await page.get_by_role("link", name="alice").click()
    await expect(rows).to_have_count(1)
    await page.keyboard.press("j")
    await page.keyboard.press("Enter")
    await button(page, "Find the next failed item").click()
    await expect(page.locator(".item[aria-expanded=true]")).to_contain_text("44")
    assert many["task_id"] in page.url

    await page.keyboard.type("gt")
    await page.get_by_label("Status").select_option("running")
    await expect(rows).to_have_count(1)
    await rows.get_by_role("link").first.click()
    await expect(page.locator(".notice")).to_contain_text("no agent has claimed the step")
    await page.get_by_role("link", name="See the tools").first.click()
    far = rows.filter(has_text="far")
    await button(far, "Pause…").click()
    await button(page, "Pause").click()
    await expect(far).to_contain_text("paused")
    await page.set_viewport_size({"width": 360, "height": 640})
    assert await page.evaluate("document.documentElement.scrollWidth") == 360
    await server.http.post("/breakers/tool:far", json={"action": "reset"})


async def test_an_approver_signs_in_by_hand_and_denies(stack, visit):
    server = await stack()
    task_id = await server.start({"id": "pay", "tool": "echo", "input": {"sum": 5}, "approval": True})
    page = await visit(server, "/approvals", token="stale")
    await expect(page.get_by_role("alert")).to_contain_text("UNAUTHENTICATED")
    await page.get_by_label("Token").fill(server.token("bob", None, ["tasks:approve"]))
    await button(page, "Sign in").click()
    await expect(page.locator(".approval")).to_contain_text('"sum": 5')
    await button(page, "Deny").click()
    await expect(page.get_by_text("Nothing waits for approval")).to_be_visible()
    assert (await server.ended(task_id))["error"]["code"] == "APPROVAL_DENIED"
    async with page.context.expect_page() as opened:
        await page.get_by_role("link", name="Tasks").click(modifiers=["ControlOrMeta"])
    other = await opened.value
    await button(other, "Sign out").click()
    await expect(page.get_by_label("Token")).to_be_visible()
    await page.reload()
    await expect(page.get_by_label("Token")).to_be_visible()


async def test_each_round_shows_its_own_steps_values_and_verdict(stack, visit):
    enough, planned = "steps.count.output.rows > 10", asyncio.Event()
    script = (
        plan(step("fetch", "fail", {"kind": "overloaded"})),
        plan(step("count", input={"rows": 3, MARKUP: MARKUP}), that=enough),
        Says(plan(step("count", input={"rows": 12}), that=enough), after=planned),
    )
    async with ScriptedModel(*script).listening() as model:
        server = await stack(tools=[python_tool("fail", idempotent=True)], files=KIT, model=model.settings())
        page = await visit(server, "/run")
        await page.get_by_label("Goal").fill("count the rows")
        await button(page, "Run").click()
        tab, panel = page.get_by_label("Rounds").get_by_role("link"), page.locator(".panel")
        await expect(tab).to_have_count(3)
        await expect(page.get_by_text("No plan yet")).to_be_visible()

        await tab.nth(1).click()
        await expect(page.get_by_label("Verdict")).to_contain_text("rows = 3")
        planned.set()
        await reaches(page, "succeeded")
    await expect(panel.get_by_label("Output").locator(".key")).to_have_text(['"rows"', f'"{MARKUP}"'])
    await expect(page.get_by_role("alert")).to_contain_text("CHECKS_FAILED")
    assert await page.locator("#planted").count() == 0

    await tab.first.click()
    await expect(panel.get_by_label("Input")).to_contain_text("overloaded")
    await expect(panel.get_by_label("Attempts").locator("li")).to_contain_text(
        ["Attempt 1 failed, to be tried again", "Attempt 2 failed, to be tried again", "Attempt 3 failed"]
    )
    await tab.last.click()
    await expect(page.get_by_label("Verdict")).to_contain_text("rows = 12")
    await expect(page.get_by_role("alert")).to_have_count(0)


async def test_a_long_plan_opens_at_its_failure_and_outlasts_an_outage(stack, visit):
    server = await stack(tools=[python_tool("fail")], files=KIT)
    chain = [{"id": f"s{n}", "tool": "echo", "needs": [f"s{n - 1}"] if n else []} for n in range(50)]
    task = await server.finish(*chain, {"id": "last", "tool": "fail", "needs": ["s49"]})
    page = await visit(server, f"/tasks/{task['task_id']}")
    await page.set_viewport_size({"width": 1000, "height": 1000})
    for shape in (".node", ".lane"):
        await expect(page.locator(shape, has_text="last")).to_be_in_viewport()

    await page.get_by_role("link", name="Tasks").click()
    await expect(page.locator("tbody tr")).to_have_count(1)
    await page.context.set_offline(True)
    await expect(page.get_by_role("alert")).to_contain_text("keeps trying, and shows what it last knew")
    await expect(page.get_by_role("alert").locator("code").first).to_have_text("tercet serve")
    await expect(page.locator("tbody tr")).to_have_count(1)
    await page.context.set_offline(False)
    await expect(page.get_by_role("alert")).to_have_count(0)
