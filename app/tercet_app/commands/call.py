"""Run one tool, and print its output."""

import argparse
from pathlib import Path

from tercet.client import Client
from tercet.errors import error
from tercet.schemas import Schema
from tercet.tasks import Task
from tercet_app.commands import amounts, inputs, offline, reach, session
from tercet_app.state import stamp

_EXCLUDES = {
    "offline": ("batch", "save", "follows", "dry_run", "detach"),
    "batch": ("follows", "detach", "verbose"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "tercet call [OPTIONS] TOOL [NAME=VALUE ...]"
    parser.add_argument("tool", metavar="TOOL", help="the tool's name; `tercet tools` lists them")
    about = "its input; values take the types of the tool's schema, and local paths are uploaded"
    parser.add_argument("pairs", nargs="*", default=[], metavar="NAME=VALUE", help=about)
    session.add_arguments(parser)
    about = "ask no server: print a safe tool's last good result for this input, and its age"
    parser.add_argument("--offline", action="store_true", help=about)
    many = parser.add_argument_group("many calls, with --batch")
    about = "call it for each row of a CSV or JSON Lines file; after an interruption, this continues"
    many.add_argument("--batch", type=Path, metavar="FILE", help=about)
    many.add_argument("--parallel", type=amounts.count, metavar="N", help="rows at once (8)")
    many.add_argument("--again", action="store_true", help="also run the rows that were sent before")


def run(args: argparse.Namespace) -> int:
    for mode, others in _EXCLUDES.items():
        if getattr(args, mode) and (other := next((name for name in others if getattr(args, name)), None)):
            flag = f"--{other.replace('_', '-')}"
            raise error(
                "INVALID_INPUT", f"--{mode} doesn't go with {flag}", flag, None, "Leave one of them out."
            )
    if not args.batch and (flag := "--again" if args.again else args.parallel and "--parallel"):
        advice = "Add --batch FILE, or leave it out: a single call always runs afresh."
        raise error("INVALID_INPUT", f"{flag} is only for a batch", flag, None, advice)
    pairs = inputs.read_pairs(args.pairs)
    if args.offline:
        return offline.recall(args, pairs)
    if args.batch:
        from tercet_app.commands import batch

        session.make_folder(args.save)
        return reach.run(args, lambda client, args: batch.run(client, args, pairs), anywhere=True)
    stamps: dict[str, str] | None = None  # stays None unless the result is one to keep

    async def prepare(client: Client) -> session.Order:
        nonlocal stamps
        tool = await client.tool(args.tool)
        schema = Schema(tool.input_schema if tool else None)
        input = inputs.typed(schema, inputs.declared(schema, args.server.inputs) | pairs)
        if tool and tool.safe and not (tool.approval or args.follows):
            stamps = {path: stamp(path) for path in inputs.local_paths(schema, input)}
        return client.call, {"tool": args.tool, "input": await inputs.uploaded(client, schema, input)}

    def succeeded(task: Task) -> None:
        if stamps is not None:
            offline.keep(args, pairs, stamps, task)

    return session.run(args, args.tool, prepare, succeeded)
