"""The examples in the OpenAPI documents. A test checks each against its schema."""

from datetime import UTC, datetime
from typing import Any

from msgspec import json

from tercet import tasks
from tercet.claims import Assignment, Term
from tercet.errors import CODES, error
from tercet.tools.builtin import BUILTIN
from tercet.tools.entries import ToolEntry, ToolList
from tercet_agents.rest.responses import refusal

_ID, _FILE = "f9f5405e-ef88-4491-a624-6871faf9f0f5", "5d41402abc4b2a76b9719d911017c592"
_AT = datetime(2026, 3, 2, 9, 30, tzinfo=UTC)
_INPUT = {"name": "Ada"}
_CHECK = {"name": "greeted", "that": "output.name == 'Ada'"}
_PLAN = {"steps": [{"id": "greet", "tool": "echo", "input": "${{ input }}"}], "checks": [_CHECK]}
_TASK: dict[str, Any] = {
    "task_id": _ID,
    "goal": "greet Ada",
    "playbook": "greet",
    "owner": "alice",
    "created_at": _AT,
    "updated_at": _AT,
}
_STEP: dict[str, Any] = {
    "id": "greet",
    "tool": "echo",
    "status": "succeeded",
    "attempts": 1,
    "output": _INPUT,
    "started_at": _AT,
    "ended_at": _AT,
}
_WOULD_RUN = {
    "id": "greet",
    "tool": "echo",
    "fallbacks": [],
    "needs": [],
    "safe": True,
    "retries": 2,
    "approval": False,
    "input": _INPUT,
    "resolved": True,
    "argv": None,
    "sandbox": None,
    "problem": None,
}
_ISSUER, _LOGIN = "https://issuer.api.example.com", {"client_id": "billing", "client_secret": "SECRET"}


def problem(code: str) -> Any:
    return json.decode(refusal(error(code, CODES[code].meaning)).body)


PATH_PARAMETERS = {
    "task_id": {"description": "The task's id.", "example": _ID},
    "step": {"description": "The step's id.", "example": "greet"},
    "round": {"description": "The round's number, from 1.", "example": "1"},
    "file_id": {
        "description": "What follows `tercet://files/` in a URI, up to the next `/`.",
        "example": _FILE,
    },
}

# By the name of a schema, a media type, or an operation that takes a form.
_EXAMPLES = {
    "GoalRequest": {"goal": "greet Ada", "constraints": {"timeout": 300}},
    "Execution": {"plan": _PLAN, "input": _INPUT},
    "Evaluation": {"task_id": _ID, "checks": [_CHECK]},
    "Rerun": {"input": {"name": "Grace"}},
    "Ruling": {"approved": True, "comment": "The amount is right."},
    "BreakerSwitch": {"action": "reset"},
    "Ask": {"tools": ["translate"], "wait": 25},
    "Report": {"lease": "LEASE", "output": {"text": "Bonjour"}},
    "Accepted": tasks.Accepted(_ID, "accepted", 1000),
    "Preview": {"steps": [_WOULD_RUN], "checks": [_CHECK]},
    "Draft": {
        "plan": _PLAN,
        "playbook": "greet",
        "steps": [_WOULD_RUN],
        "checks": [_CHECK],
        "usage": tasks.Usage(),
    },
    "Summary": tasks.Summary(**_TASK, status="running"),
    "TaskPage": tasks.TaskPage([tasks.Summary(**_TASK, status="waiting", approvals=["greet"])]),
    "Task": tasks.Task(
        **_TASK,
        status="succeeded",
        ended_at=_AT,
        input=_INPUT,
        plan=_PLAN,
        steps=[tasks.Step(**_STEP)],
        output=_INPUT,
        verdict=tasks.Verdict(
            True, [tasks.CheckResult("greeted", True, {"output.name": "Ada"})], checked=True
        ),
        usage=tasks.Usage(steps=1),
    ),
    "Step": tasks.Step(**_STEP, approval=tasks.Answer(True, "bob", "The amount is right.")),
    "StepDetail": tasks.StepDetail(**_STEP, input=_INPUT),
    "PlaybookList": tasks.PlaybookList(
        [
            tasks.PlaybookEntry(
                name="greet",
                description="Greet someone.",
                goals=["greet {name}"],
                input_schema={"type": "object"},
                tools=["echo"],
            )
        ]
    ),
    "ToolList": ToolList([ToolEntry.of(BUILTIN["echo"])]),
    "Assignment": Assignment(
        15, 60, _ID, "french", None, False, "translate", {"text": "Hello"}, "alice", False, "KEY", "LEASE"
    ),
    "Term": Term(15, 42.5),
    "BreakerList": tasks.BreakerList([tasks.Breaker(name="tool:lint", state="paused", since=_AT)]),
    "AuditPage": tasks.AuditPage([tasks.AuditEntry(_AT, "alice", "submit", _ID)]),
    "Uploaded": {"uri": f"tercet://files/{_FILE}/notes.txt"},
    "QueueList": {"queues": [{"tool": "lint", "waiting": 12, "running": 4, "age": 2.5}]},
    "Health": {"status": "ok", "services": ["planner"]},
    "text/event-stream": {
        "id": "1772443800000-0",
        "event": "task",
        "data": '{"status":"succeeded","round":1}',
    },
    "text/plain": "# TYPE tercet_broker_up gauge\ntercet_broker_up 1.0\n",
    "KeySet": {"keys": [{"kty": "EC", "crv": "P-256", "alg": "ES256", "kid": "KID", "x": "X", "y": "Y"}]},
    "Metadata": {
        "issuer": _ISSUER,
        "jwks_uri": f"{_ISSUER}/.well-known/jwks.json",
        "token_endpoint": f"{_ISSUER}/oauth/token",
        "introspection_endpoint": f"{_ISSUER}/oauth/introspect",
        "grant_types_supported": ["client_credentials"],
        "token_endpoint_auth_methods_supported": ["client_secret_basic", "client_secret_post"],
        "response_types_supported": [],
    },
    "grant_token": {"grant_type": "client_credentials", **_LOGIN, "audience": "planner"},
    "Granted": {
        "access_token": "TOKEN",
        "token_type": "Bearer",
        "issued_token_type": "urn:ietf:params:oauth:token-type:access_token",
        "expires_in": 3600,
        "scope": "tasks:read tasks:write tool:*",
    },
    "introspect_token": {"token": "TOKEN", **_LOGIN},
    "Introspection": {"active": True, "sub": "billing", "aud": ["billing:planner"], "scope": "tasks:read"},
}
EXAMPLES: dict[str, Any] = json.decode(json.encode(_EXAMPLES))
