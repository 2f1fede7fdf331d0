"""Clients of the issuer, and the operator's commands."""

import asyncio

from tercet.tokens.claims import digest, new_client_secret
from tercet_app.issuer.grants import ACCESS_TOKEN, EXCHANGE
from tests.app.command_line import tercet

SECRET = new_client_secret()


def client(*audiences, secret=SECRET, **more):
    return {"secret_hashes": [f"sha256:{digest(secret)}"], "audiences": audiences, **more}


CLIENTS = {
    "ci": client("planner", "executor", scopes=["tasks:read", "tasks:write", "tool:e*"], max_ttl=1000),
    "executor": client("billing", "stock", scopes=["invoices:*"]),
    "mcp": client("planner", "executor", "evaluator", grants=["token_exchange"]),
    "billing": client("stock"),
}


async def ask(server, name, secret=SECRET, path="/oauth/token", **form):
    return await server.http.post(path, data={"grant_type": "client_credentials"} | form, auth=(name, secret))


async def exchange(server, token, name="mcp", **form):
    form |= {"grant_type": EXCHANGE, "subject_token": token, "subject_token_type": ACCESS_TOKEN}
    return await ask(server, name, **form)


def granted(response):
    assert response.status_code == 200, response.text
    return response.json()["access_token"]


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


async def status(server, token):
    return (await server.http.get("/tasks", headers=bearer(token))).status_code


def refuses(server, token):
    async def condition():
        return await status(server, token) == 401

    return condition


async def command(folder, *words):
    done = await asyncio.to_thread(tercet, *words, cwd=folder)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()
