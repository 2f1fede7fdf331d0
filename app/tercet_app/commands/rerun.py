"""Run an ended task again, with today's playbook and tools. Steps whose results still hold are kept."""

import argparse
from typing import Any

from tercet.client import Client
from tercet.tasks import Task
from tercet_app.commands import goals, inputs, session, task_ids


def add_arguments(parser: argparse.ArgumentParser) -> None:
    task_ids.add_argument(parser)
    about = "inputs to change; the others stay, and a file is read again only if it is named here"
    parser.add_argument("pairs", nargs="*", default=[], metavar="NAME=VALUE", help=about)
    parser.add_argument("--force", action="store_true", help="also repeat unsafe steps that may have acted")
    session.add_sending(parser)


def run(args: argparse.Namespace) -> int:
    pairs = inputs.read_pairs(args.pairs)

    async def prepare(client: Client) -> session.Order:
        task = await client.get(await task_ids.resolve(client, args.task))
        fields = {"task_id": task.task_id, "force": args.force}
        if pairs:
            before = task.input if isinstance(task.input, dict) else {}
            fields["input"] = before | await inputs.prepare(client, await _schema(client, task, pairs), pairs)
        return client.rerun, fields

    return session.run(args, f"rerun {args.task}", prepare)


async def _schema(client: Client, task: Task, pairs: dict[str, str]) -> dict[str, Any]:
    if task.playbook:
        return next(
            (each.input_schema for each in await client.playbooks() if each.name == task.playbook), {}
        )
    if task.goal:
        return goals.guessed_schema(pairs)
    tool = await client.tool(task.tool) if task.tool else None
    return tool.input_schema if tool else {}
