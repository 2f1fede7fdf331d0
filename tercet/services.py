"""The names of Tercet's own services."""

SERVICES = ("planner", "executor", "evaluator")  # the agents
AUDIENCES = (*SERVICES, "mcp")  # those that take tokens
OWN_SERVICES = (*AUDIENCES, "issuer")
