"""Adds to a server's refusal what only the command line knows: its folder, its token and its own words."""

import argparse
import os
import shlex
from contextlib import suppress

from msgspec.structs import replace

from tercet import yaml_files
from tercet.client import Client
from tercet.errors import TercetError
from tercet_app.commands import reach

_PARTS = ("tools", "playbooks")


async def advised(cause: TercetError, client: Client, args: argparse.Namespace) -> TercetError:
    problem, advice = cause.problem, None
    if not problem.errors:
        return cause
    last = problem.errors[-1]
    if cause.code == "UNAUTHENTICATED":
        advice = _token(args)
    elif cause.code in ("INVALID_PLAN", "NO_PLAN") and last.field in ("tool", "goal", "playbook"):
        with suppress(TercetError):
            advice = await _other_kind(client, args, last.field, str(last.value))
        advice = advice or _place(args, last.field)
    elif cause.code == "INVALID_INPUT" and last.field.startswith("input"):
        name = vars(args).get("tool") or vars(args).get("playbook")
        advice = name and f"To see its inputs: {reach.command(args, 'tools', name)}"
    if not advice:
        return cause
    return TercetError(replace(problem, errors=[*problem.errors, replace(last, suggestion=advice)]))


def _token(args: argparse.Namespace) -> str:
    if not args.server.token:
        return "This was the project's own token. Run this in the server's folder, or set TERCET_TOKEN."
    if args.server.token == os.environ.get("TERCET_TOKEN"):
        return "This one is in TERCET_TOKEN. In the server's own folder you need none: unset it."
    return "This one is the `token` of your profile, or of tercet.yaml."


async def _other_kind(client: Client, args: argparse.Namespace, field: str, name: str) -> str | None:
    if field != "playbook" and any(each.name == name for each in await client.playbooks()):
        return f"That is a playbook's name: {reach.command(args, 'run', '--playbook', name)}"
    if field != "tool" and " " not in name and await client.tool(name):
        return f"That is a tool's name: {reach.command(args, 'call', name)}"
    return None


def _place(args: argparse.Namespace, field: str) -> str | None:
    if args.server.address:
        return None
    folders = (args.project, *args.project.parents)
    found = next((top for top in folders if any(yaml_files.files_in(top / part) for part in _PARTS)), None)
    if not found:
        return "This folder has no tools or playbooks. Go to your project's, or run `tercet init`."
    if found != args.project:
        return f"The project seems to be in {found}. Go there, or add --project {shlex.quote(str(found))}."
    return (
        "A tool is known by the `name` in its manifest, a .yaml file in tools/." if field == "tool" else None
    )
