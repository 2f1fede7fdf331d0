import asyncio
import json

from tests.app.command_line import tercet
from tests.support.model import ScriptedModel, plan, step


async def test_a_saved_plan_runs_with_no_model_call(project):
    reply = plan(
        step("a", input={"file": "${{ input.path_my_notes_txt }}", "on": "${{ input.day }}"}),
        that="has(output.on)",
    )
    async with ScriptedModel(reply).listening() as model:
        folder = project(model=model.settings(), files={"my-notes.txt": "hello"})

        async def command(*words):
            return await asyncio.to_thread(tercet, *words, cwd=folder)

        shown = await command("plan", "read my-notes.txt, please", "day=no", "--save", "--name", "read")
        assert "step a (echo)" in shown.stdout and "read.yaml" in shown.stderr, shown.stderr
        assert "reference to a .txt file" in model.prompts[0]
        ran = await command("run", "read my-notes.txt, please", "day=1")
        assert ran.returncode == 0, ran.stderr
    output = json.loads(ran.stdout)
    assert (output["file"].startswith("tercet://files/"), output["on"], len(model.seen)) == (True, 1, 1)


async def test_a_rerun_of_a_models_plan_uploads_the_paths_that_it_is_given(project):
    tool = {
        "name": "read",
        "input_schema": {"properties": {"file": {"type": "string", "format": "file"}}},
        "cli": {"command": ["cat", "${{ input.file }}"], "stdout": "text"},
    }
    reply = plan(step("a", "read", input={"file": "${{ input.notes }}"}), that="size(output) > 0")
    async with ScriptedModel(reply, reply).listening() as model:
        folder = project(tools=[tool], model=model.settings(), files={"old.txt": "old", "new.txt": "new"})
        first = await asyncio.to_thread(tercet, "run", "read it", "notes=old.txt", cwd=folder)
        again = await asyncio.to_thread(tercet, "rerun", "last", "notes=new.txt", cwd=folder)
    assert (first.stdout, again.stdout) == ("old\n", "new\n"), again.stderr
