"""Break a stack under load, and check that no task was lost and no unsafe step acted twice.

The stack is the drill's own, in a temporary folder: your project and your Redis are not touched.
"""

import argparse
import asyncio
import secrets
import signal
from collections.abc import Awaitable

import uvloop

from tercet_app.commands import amounts
from tercet_app.commands.main import FAILED
from tercet_app.commands.terminal import note, print_lines, print_value
from tercet_app.drill.faults import FAULTS, schedule
from tercet_app.drill.report import Report
from tercet_app.drill.run import drill
from tercet_app.drill.stack import LEASE, workplace

MAX_TASKS, MAX_FAULTS = 200_000, 10_000  # every task is kept in memory until the end


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, help="chooses the tasks and the faults (default: a new one)")
    parser.add_argument(
        "--tasks",
        type=amounts.between(1, MAX_TASKS),
        default=1000,
        metavar="N",
        help="tasks to run (default: 1000)",
    )
    about = f"faults to cause (default: {len(FAULTS)}, one of each kind)"
    parser.add_argument(
        "--faults", type=amounts.between(0, MAX_FAULTS), default=len(FAULTS), metavar="N", help=about
    )
    about = f"cause only this kind of fault; repeats. One of: {', '.join(FAULTS)}"
    parser.add_argument("--only", action="append", choices=FAULTS, metavar="KIND", help=about)
    parser.add_argument("--keep", action="store_true", help="keep the logs, the ledger and Redis's data")
    parser.add_argument("--json", action="store_true", help="print the report as JSON")


def run(args: argparse.Namespace) -> int:
    seed = secrets.randbelow(10**6) if args.seed is None else args.seed
    only = "".join(f" --only {name}" for name in args.only or ())
    report = Report(
        seed, f"tercet drill --seed {seed} --tasks {args.tasks} --faults {args.faults}{only}", LEASE
    )
    with workplace(args.keep) as folder:
        note(f"Drilling with seed {seed} in {folder}{', which is kept' if args.keep else ''}")
        faults = schedule(seed, args.faults, args.only or list(FAULTS))
        uvloop.run(_until_stopped(drill(folder, args.tasks, faults, report, note)))
    if args.json:
        print_value(report)
    else:
        print_lines(report.lines())
    return FAILED if report.broken else 0


async def _until_stopped(running: Awaitable[None]) -> None:
    """A second signal doesn't cut the cleaning up short."""
    work = asyncio.ensure_future(running)
    stops = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    for number in stops:
        asyncio.get_running_loop().add_signal_handler(number, lambda: work.cancelling() or work.cancel())
    await asyncio.wait([work])
    if work.cancelled():
        for number in stops:
            asyncio.get_running_loop().remove_signal_handler(number)
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt
    work.result()
