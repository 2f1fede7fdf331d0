"""The `tercet` command.

A subcommand is a module of this package with `add_arguments(parser)` and `run(args) -> int`. It is imported
only when it is named, so that each command loads just what it needs.
"""

import argparse
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from tercet.paths import expanded

GROUPS = {
    "everyday": {
        "init": "start a project, with a tool and a playbook that work",
        "run": "run a goal or a playbook, and print its result",
        "call": "run one tool, and print its output",
        "tools": "list the tools and playbooks, or show how to use one",
        "serve": "serve the planner, the executor, the evaluator and the issuer",
        "console": "open the console in a browser, signed in",
    },
    "tasks": {
        "tasks": "list tasks",
        "show": "show a task, or one of its steps",
        "watch": "follow a task to its ending",
        "logs": "print a task's logs",
        "save": "save a task's files",
        "approve": "see what waits for a person, and approve or deny it",
        "cancel": "stop a task",
        "rerun": "run a task again, keeping the results that still hold",
    },
    "building": {
        "doctor": "check the project, and name the first thing that fails, with its cure",
        "plan": "show the plan for a goal without running it, or save it as a playbook",
        "eval": "score the configured model's plans on cases with known answers",
        "schema": "give editors the JSON Schemas of manifests, playbooks and settings",
        "completion": "print a script for completion in bash, zsh or fish",
    },
    "connecting and operating": {
        "mcp": "serve the project's tools and playbooks to an MCP client, over stdio",
        "migration": "report which old MCP methods are ready to switch to REST",
        "work": "run a local tool for a server elsewhere, as a remote agent",
        "breaker": "list breakers, or open, pause or reset one",
        "drill": "break a stack of its own under load, and check that nothing is lost",
    },
    "access": {
        "token": "print a token for the REST API",
        "key": "print a static key, for a caller that can't renew tokens",
        "secret": "print a secret for a client of the issuer",
        "revoke": "end a token, a static key, or all that a subject holds",
        "rotate": "replace the signing key",
    },
}
COMMANDS = {name: summary for group in GROUPS.values() for name, summary in group.items()}
FAILED, MISUSED, INTERRUPTED = 1, 2, 130


def main(argv: Sequence[str] | None = None) -> int:
    parser = _top_parser()
    chosen = parser.parse_args(argv)
    if not chosen.command:
        parser.print_help(sys.stderr)
        return MISUSED
    if chosen.command == "help":
        return main([*chosen.arguments[:1], "--help"])
    if chosen.command not in COMMANDS:
        from tercet.errors import nearest

        guess = nearest(chosen.command, COMMANDS)
        advice = guess if guess.endswith("?") else "`tercet --help` lists the commands."
        parser.error(f"there is no command {chosen.command!r}. {advice}")
    try:
        return _run(chosen.command, chosen.arguments, chosen.project)
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return FAILED


def parser_of(name: str, project: Path) -> argparse.ArgumentParser:
    command = import_module(f"{__package__}.{name}")
    parser = argparse.ArgumentParser(
        f"tercet {name}",
        description=command.__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    command.add_arguments(parser)
    _add_project(parser, project)
    return parser


def _run(name: str, arguments: list[str], project: Path) -> int:
    # httpx imports a command line of its own, with click and pygments, unless that fails.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    gc.disable()  # imports make many objects and no garbage
    from tercet.errors import TercetError, error

    parser = parser_of(name, project)
    gc.freeze()
    gc.enable()
    args, unknown = parser.parse_known_intermixed_args(arguments)
    if unknown:
        inputs = " An input is written as NAME=VALUE, with no dashes." * ("pairs" in args or "words" in args)
        parser.error(f"it doesn't take {unknown[0]!r}.{inputs} `tercet {name} --help` lists the options.")
    try:
        if name != "init" and not args.project.is_dir():
            advice = "Name a project's folder, or make one with `tercet init`."
            raise error("INVALID_PROJECT", "There is no such folder", "project", str(args.project), advice)
        if "server" in args:
            from tercet_app.servers import choose_server

            args.server = choose_server(args.project, args.url, args.profile)
        return int(import_module(f"{__package__}.{name}").run(args))
    except TercetError as cause:
        from tercet_app.commands.terminal import print_refusal

        print_refusal(cause.problem, json=getattr(args, "json", False))
        return FAILED


def _top_parser() -> argparse.ArgumentParser:
    listing = "\n\n".join(
        "\n".join([f"{heading}:", *(f"  {name:12}{summary}" for name, summary in group.items())])
        for heading, group in GROUPS.items()
    )
    parser = argparse.ArgumentParser(
        "tercet",
        usage="tercet [--project DIR] COMMAND ...",
        description=f"Turn a goal into checked work.\n\n{listing}",
        epilog="exit status: 0 done, 1 refused or failed, 2 misused, 130 interrupted\n\n"
        "Begin with `tercet init`. `tercet COMMAND --help` tells more.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    _add_project(parser, Path.cwd())
    parser.add_argument("--version", action=_Version, nargs=0, help="show Tercet's version and exit")
    parser.add_argument("command", nargs="?", metavar="COMMAND", help=argparse.SUPPRESS)
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    return parser


def _add_project(parser: argparse.ArgumentParser, default: Path) -> None:
    def folder(text: str) -> Path:
        return expanded(text).absolute()

    about = "the project's folder (default: the current one)"
    parser.add_argument("--project", type=folder, default=default, metavar="DIR", help=about)


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version  # slow to import

        print(f"tercet {version('tercet')}")
        parser.exit()
