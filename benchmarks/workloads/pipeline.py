"""Tasks of three hand-offs, submitted at 64 connections. The clock runs until the last one has ended."""

import json
import subprocess
import time
import uuid
from pathlib import Path

from benchmarks.bench import Invalid, Side, wait_until

UNIT = "tasks/s"
SIDES = ("tercet", "taskiq", "bullmq", "dramatiq", "celery", "tercet_on_temporal", "temporal")
HIGHER_IS_BETTER = True
TUNING = {"tercet": {"workers": 1}}
CONNECTIONS = 64


def measure(side: Side, seconds: int) -> float:
    drive(side, 1)  # so that every process is up and warm
    return drive(side, seconds)


def drive(side: Side, seconds: int) -> float:
    options = f"--threads 1 --connections {CONNECTIONS} --duration {seconds}s --timeout 30s"
    script, url = Path(__file__).with_suffix(".lua"), f"{side.url}/agents/planner/run"
    command = ["wrk", *options.split(), "--script", str(script), url, "--", side.token, uuid.uuid4().hex]
    before, started = side.succeeded(), time.perf_counter()
    load = json.loads(subprocess.check_output(command).splitlines()[-1])
    wait_until(side.idle, "some tasks have not ended")
    took = time.perf_counter() - started

    # wrk hangs up on the requests that are under way when its time is over; those may be accepted too.
    time.sleep(0.5)
    wait_until(side.idle, "some tasks have not ended")
    answered, succeeded = load["answered"], side.succeeded() - before
    if load["failed"] or not 0 < answered <= succeeded <= answered + CONNECTIONS:
        raise Invalid(f"{answered:,} answers, {load['failed']:,} errors, and {succeeded:,} tasks succeeded")
    return float(answered / took)
