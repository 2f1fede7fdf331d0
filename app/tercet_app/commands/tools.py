"""List the tools and playbooks that you can run, with each tool's health and queue. Or show how to use one."""

import argparse
from typing import Any

from rich.text import Text

from tercet.client import Client
from tercet.errors import error, nearest
from tercet.tasks import PlaybookEntry
from tercet.tools.entries import Queue, ToolEntry
from tercet.values import as_text
from tercet_app.commands import reach
from tercet_app.commands.tables import print_table
from tercet_app.commands.terminal import block, line, note, out, print_value
from tercet_app.commands.times import duration

Entry = ToolEntry | PlaybookEntry


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("tool", nargs="?", metavar="NAME", help="show this tool's or playbook's inputs")
    reach.add_arguments(parser)


def run(args: argparse.Namespace) -> int:
    return reach.run(args, _tools)


async def _tools(client: Client, args: argparse.Namespace) -> int:
    tools, playbooks, queues = await client.tools(), await client.playbooks(), await client.queues()
    depths = {queue.tool: _depth(queue) for queue in queues}

    def depth(entry: Entry) -> str:
        return depths.get(entry.name, "") if isinstance(entry, ToolEntry) else ""

    entries: list[Entry] = [
        *playbooks,
        *sorted(tools, key=lambda tool: (tool.channel == "builtin", tool.name)),
    ]
    if args.tool:
        if not (named := [entry for entry in entries if entry.name == args.tool]):
            advice = nearest(args.tool, (entry.name for entry in entries))
            raise error("NOT_FOUND", "There is no such tool or playbook", "name", args.tool, advice)
        if args.json:
            print_value(named[-1])
        else:
            for entry in named:
                _describe(entry, depth(entry), args)
    elif args.json:
        print_value({"tools": tools, "playbooks": playbooks, "queues": queues})
    else:
        rows = [
            (each.name, _kind(each), _state(each), depth(each), " ".join(each.description.split()))
            for each in entries
        ]
        print_table(("NAME", "KIND", "STATE", "QUEUE", "DESCRIPTION"), rows, cut="DESCRIPTION")
        note(f"To see how to use one: {reach.command(args, 'tools', 'NAME')}")
    return 0


def _kind(entry: Entry) -> str:
    return entry.channel if isinstance(entry, ToolEntry) else "playbook"


def _state(entry: Entry) -> Text:
    if isinstance(entry, ToolEntry) and not entry.healthy:
        return Text("unhealthy", "red")
    if isinstance(entry, ToolEntry) and entry.breaker and entry.breaker.state != "closed":
        return Text(f"breaker {entry.breaker.state}", "yellow")
    if isinstance(entry, ToolEntry) and not entry.served:
        return Text("left to other executors", "yellow")
    return Text("ready", "green")


def _depth(queue: Queue) -> str:
    running = [f"{queue.running:,} running"] * bool(queue.running)
    return ", ".join(
        running + [f"{queue.waiting:,} waiting for up to {duration(queue.age)}"] * bool(queue.waiting)
    )


def _describe(entry: Entry, depth: str, args: argparse.Namespace) -> None:
    out.print(Text.assemble(line(entry.name, "bold"), " · ", line(_kind(entry)), " · ", _state(entry)))
    out.print(block(entry.description, ""))
    if isinstance(entry, ToolEntry):
        facts = ["safe to repeat" if entry.safe else "never repeated once it may have acted"]
        facts += (
            ["waits for approval"] * entry.approval + [f"timeout {entry.timeout:g}s"] + [depth] * bool(depth)
        )
        out.print(line(" · ".join(facts), "dim"))
        for trouble in filter(None, (entry.problem, entry.breaker and entry.breaker.cause)):
            out.print(block(str(trouble), "  ", "red"))
    properties, required = entry.input_schema.get("properties", {}), entry.input_schema.get("required", [])
    if properties:
        out.print(Text("\nInputs", "bold"))
    for name, schema in properties.items():
        about = _about(schema if isinstance(schema, dict) else {}, name in required)
        out.print(line(f"  {name:{max(map(len, properties))}}  {about}"))
    verb = ("call",) if isinstance(entry, ToolEntry) else ("run", "--playbook")
    lines = [reach.command(args, *verb, entry.name, *(f"{name}=..." for name in required))]
    lines += [reach.command(args, "run", goal) for goal in getattr(entry, "goals", ())]
    out.print(Text.assemble(("\nRun it", "bold"), "\n  ", block("\n".join(lines), "  ")))


def _about(schema: dict[str, Any], required: bool) -> str:
    parts = (
        " | ".join(map(as_text, schema.get("enum", ()))) or schema.get("format") or schema.get("type"),
        required and "required",
        "default" in schema and f"default {as_text(schema['default'])}",
        schema.get("description"),
    )
    return " · ".join(as_text(part) for part in parts if part)
