"""`tercet eval`, as a user runs it."""

import asyncio
import json
import re

import pytest

from tests.app.command_line import REPOSITORY, tercet
from tests.app.evaluation.benchmarks import BFCL, NESTFUL, needs_data
from tests.support.downstream import answer
from tests.support.model import Says, ScriptedModel, plan, step
from tests.support.projects import KIT, ledger, python_tool, write_project
from tests.support.waiting import eventually


async def evaluate(folder, service, *words):
    async with service.listening():
        model = json.dumps(service.settings(retries=0))
        return await asyncio.to_thread(tercet, "eval", *words, cwd=folder, env={"TERCET_MODEL": model})


async def test_the_manuals_cases_are_scored_and_the_wrong_one_is_explained(tmp_path):
    tercet("init", cwd=tmp_path)
    [cases] = re.findall(r"```yaml\n(.*?)```", (REPOSITORY / "docs/eval.md").read_text(), re.DOTALL)
    (tmp_path / "cases.yaml").write_text(cases.replace("Order a pizza.", '"Order a \\e[2Jpizza."'))
    model = ScriptedModel(plan(step("a", "count_words", {"text": "tercet://roots/docs/notes.txt", "top": 3})))
    done = await evaluate(tmp_path, model, "cases.yaml", "--at-least", "51")
    assert done.returncode == 1
    assert done.stdout.splitlines() == [
        "no tool for it: Order a \\u001b[2Jpizza.",
        "  it should refuse, and plans count_words",
        "",
        "model: scripted",
        "cases.yaml: 2 goals",
        "  valid plans      1 of 1 (100%)",
        "  right tools      1 of 1 (100%)",
        "  right arguments  1 of 1 (100%)",
        "  right refusals   0 of 1 (0%)",
        "  calls a goal     1.00",
        "  tokens a goal    100",
    ]


def notes(folder, count):
    cases = [{"goal": f"note {at}", "steps": [{"tool": "note"}]} for at in range(count)]
    return write_project(folder, [python_tool("note")], files=KIT | {"c.json": json.dumps({"cases": cases})})


async def test_goals_are_planned_at_once_and_no_tool_runs(tmp_path):
    third = asyncio.Event()
    model = ScriptedModel(Says(plan(step("a", "note")), after=third))
    words = ["c.json", "--parallel=3", "--limit=6", "--at-least=100", "--json"]
    running = asyncio.create_task(evaluate(notes(tmp_path, 7), model, *words))
    await eventually(lambda: len(model.seen) == 3)
    third.set()
    done = await running
    [scores] = json.loads(done.stdout)["files"]
    assert (done.returncode, scores["right_arguments"]) == (0, {"right": 6, "of": 6})
    assert ledger(tmp_path) == [] and not (tmp_path / ".tercet").exists()


async def test_a_model_that_fails_is_not_scored_and_is_soon_left_alone(tmp_path):
    service = ScriptedModel(answer(401))
    done = await evaluate(notes(tmp_path, 50), service, "c.json", "--parallel", "1")
    assert done.returncode == 1 and len(service.seen) == 5
    assert "not answered     50" in done.stdout and "401" in done.stdout and "%" not in done.stdout


@needs_data
async def test_the_benchmarks_files_are_read_as_they_are(tmp_path):
    done = await evaluate(tmp_path, ScriptedModel(plan(cannot="no such tool")), *BFCL, *NESTFUL, "--json")
    files = json.loads(done.stdout)["files"]
    counts = [
        (each["valid_plans"]["of"], each["right_refusals"]["right"], len(each["unsound"])) for each in files
    ]
    assert counts == [(100, 0, 0), (99, 0, 1), (0, 120, 0), (19, 0, 24), (40, 0, 45)]


@pytest.mark.parametrize(
    ("words", "told"),
    [
        ("c.json", "There is no model to score"),
        ("nope.yaml", "There is no such file"),
        ("c.json --limit 0", "--limit: give a whole number, 1 or more"),
        ("tools/kit.py", "is not JSON"),
    ],
)
def test_a_mistake_is_named(tmp_path, words, told):
    done = tercet("eval", *words.split(), cwd=notes(tmp_path, 1))
    assert done.returncode and told in done.stderr
