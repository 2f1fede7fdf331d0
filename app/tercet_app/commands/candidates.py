"""The words that may come next on a command line. It asks a server that is running, and never starts one."""

import argparse
import asyncio
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tercet.paths import expanded
from tercet_app.commands.main import COMMANDS, parser_of

PATIENCE = 2
Schemas = dict[str, dict[str, Any]]


def candidates(project: Path, before: list[str], current: str) -> Iterable[str]:
    if current.startswith("--") and "=" in current:
        option, _, start = current.partition("=")
        return [f"{option}={word}" for word in candidates(project, [*before, option], start)]
    name = next((word for word in before if word in COMMANDS), None)
    if not name:
        if before[-1:] == ["--project"]:
            return []
        return ["--help", "--project"] if current.startswith("-") else [*COMMANDS]
    actions = parser_of(name, project)._actions
    options = {flag: action for action in actions for flag in action.option_strings}
    if current.startswith("-"):
        return [flag for flag, action in options.items() if action.help != argparse.SUPPRESS]
    given: dict[str, str] = {}
    places = [action for action in actions if not action.option_strings]
    words = iter(word for text in before for word in (text.split("=", 1) if text[:2] == "--" else [text]))
    wanted = None
    for word in words:
        if word in options and options[word].nargs != 0:
            if (value := next(words, None)) is None:
                wanted = options[word]
            given[options[word].dest] = value or ""
        elif word == name and "command" not in given:
            given["command"] = word
        elif word not in options and places and places[0].nargs not in ("*", "+"):
            given[places.pop(0).dest] = word
    if not (wanted := wanted or next(iter(places), None)) or "=" in current:
        return []
    if wanted.choices:
        return wanted.choices
    return asyncio.run(asyncio.wait_for(_named(project, wanted.dest, given), PATIENCE))


async def _named(project: Path, kind: str, given: dict[str, str]) -> Iterable[str]:
    from tercet_app.commands.task_ids import resolve, short
    from tercet_app.connection import connect, running_server
    from tercet_app.profiles import profiles
    from tercet_app.servers import choose_server

    if kind == "profile":
        return profiles()
    if kind not in ("task", "follows", "step", "tool", "playbook", "pairs", "words"):
        return []
    project = expanded(given.get("project") or project)
    server = choose_server(project, given.get("url"), given.get("profile"))
    folder = "playbooks" if kind in ("playbook", "words") else "tools"
    if server.address or await running_server(project):
        async with connect(server) as client:
            if kind in ("task", "follows"):
                return ["last", *(short(task.task_id) for task in (await client.list(limit=30)).tasks)]
            if kind == "step":
                return [step.id for step in (await client.get(await resolve(client, given["task"]))).steps]
            entries = await (client.tools() if folder == "tools" else client.playbooks())
            schemas = {entry.name: entry.input_schema for entry in entries}
    else:
        schemas = _written(project / folder)
    if kind in ("pairs", "words"):
        schema = schemas.get(given.get("tool") or given.get("playbook", ""), {})
        return [f"{name}=" for name in schema.get("properties", ())]
    return schemas if kind in ("tool", "playbook") else ["last"] * (kind != "step")


def _written(folder: Path) -> Schemas:
    from tercet import yaml_files

    documents = map(yaml_files.read, yaml_files.files_in(folder))
    named = (each for each in documents if isinstance(each, dict) and "name" in each)
    return {str(each["name"]): each.get("input_schema") or {} for each in named}
