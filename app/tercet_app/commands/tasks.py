"""List tasks, newest first."""

import argparse
import sys
from typing import get_args

from rich.text import Text

from tercet.client import Client
from tercet.tasks import Status, Summary
from tercet_app.commands import amounts, reach, tables
from tercet_app.commands.task_ids import listed, short, title
from tercet_app.commands.terminal import note, print_value
from tercet_app.commands.times import ago, duration, since


def add_arguments(parser: argparse.ArgumentParser) -> None:
    about = "only these: %(choices)s"
    parser.add_argument(
        "-s", "--status", type=str.lower, choices=get_args(Status), metavar="STATUS", help=about
    )
    parser.add_argument("--mine", action="store_true", help="only your own, if you can see others'")
    parser.add_argument(
        "-L", "--limit", type=amounts.count, default=20, metavar="N", help="the most to list (20)"
    )
    reach.add_arguments(parser)


def run(args: argparse.Namespace) -> int:
    return reach.run(args, _list)


async def _list(client: Client, args: argparse.Namespace) -> int:
    found: list[Summary] = []
    more = False
    async for task in listed(client, args.status, "me" if args.mine else None):
        if more := len(found) == args.limit:
            break
        found.append(task)
    if args.json:
        print_value(found)
    elif found:
        print_tasks(found)
    else:
        note(
            f"No task is {args.status}."
            if args.status
            else "No tasks yet. `tercet tools` shows what you can run."
        )
    if more:
        note(f"These are the newest {args.limit:,}. Add --limit N for more.")
    if any(task.approvals for task in found) and not args.json:
        note(f"To see what waits for approval: {reach.command(args, 'approve')}")
    return 0


def print_tasks(tasks: list[Summary]) -> None:
    def facts(task: Summary) -> dict[str, str | Text]:
        why = (
            "needs approval"
            if task.approvals
            else task.error.code
            if task.status == "failed" and task.error
            else ""
        )
        return {
            "ID": short(task.task_id),
            "STATUS": tables.status(task.status),
            "WHAT": title(task),
            "OWNER": task.owner,
            "STARTED": ago(task.created_at) if sys.stdout.isatty() else task.created_at.isoformat(),
            "TOOK": duration(since(task.created_at, task.ended_at)),
            "NOTE": why,
        }

    rows = list(map(facts, tasks))
    alone = sys.stdout.isatty() and len({task.owner for task in tasks}) == 1
    names = [name for name in rows[0] if not (name == "OWNER" and alone)]
    tables.print_table(names, [[row[name] for name in names] for row in rows], cut="WHAT")
