"""For schemathesis: three requests in four name real things, or they would nearly all end at a 404."""

import itertools
import json
import os
import uuid

import schemathesis

REAL = json.loads(os.environ["REAL"])
REPORTED, HELD = REAL["claims"]
turns = itertools.count()


@schemathesis.hook
def before_call(context, case, kwargs):
    name, turn = case.operation.definition.raw["operationId"], next(turns)
    if name == "claim_step":
        swap(case.body, wait=0)
    if turn % 4 == 3 and "wait" not in (case.query or {}):  # it might name a task that never ends
        return
    task_id = {"approve_step": REAL["waiting"], "report_step": REPORTED["task_id"]}.get(name, REAL["ended"])
    swap(case.path_parameters, task_id=task_id, step="greet", round="1", file_id=REAL["uri"].split("/")[3])
    swap(case.headers, **{"X-Idempotency-Key": uuid.uuid4().hex, "X-Lease": HELD["lease"]})
    swap(case.query, uri=REAL["uri"])
    swap(case.body, task_id=task_id, follows=task_id, lease=REPORTED["lease"], tool="echo", playbook="greet")
    swap(case.body, tools=["far"], client_id="billing", client_secret="SECRET")
    if turn % 2:
        swap(case.path_parameters, name="tool:wait" if name == "set_breaker" else "a.txt")


def swap(part, **real):
    for key, value in real.items():
        if hasattr(part, "keys") and key in part:
            part[key] = value
