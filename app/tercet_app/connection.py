"""Finds the server that a command talks to, and a token for it."""

import asyncio
import fcntl
import functools
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Literal

import msgspec

from tercet.client import Client
from tercet.client.transport import Transport
from tercet.errors import error
from tercet.settings.auth import Auth
from tercet_app.locks import try_lock
from tercet_app.profiles import config_file
from tercet_app.servers import Server, is_project, located

SERVER_FILE = Path(".tercet", "server.json")
TOKEN_LIFE = 600
PATIENCE, AT_FIRST = (
    30,
    2,
)  # a server that has answered may be restarting; one that never has is likely a typo


class _Announcement(msgspec.Struct):
    format: Literal[1]
    url: str


@asynccontextmanager
async def connect(server: Server) -> AsyncIterator[Client]:
    """A client of the chosen server, else of the project's running one, else of a stack that lasts as long."""
    has_key = not server.address or is_project(server.project) or server.settings.auth.key_file
    if not (server.token or (server.is_local and has_key)):
        # This project's own token is the operator's: another machine must never see it.
        advice = (
            f"Set both TERCET_URL={server.address} and TERCET_TOKEN, to a token from that server's `tercet token`. "
            f"Or put both in a profile, in {config_file()}."
        )
        raise error("UNAUTHENTICATED", f"No token was given for {server.address}", "token", None, advice)
    token = server.token or _local_tokens(server.project, server.settings.auth)
    async with AsyncExitStack() as exits:
        url = await (located(server, server.address) if server.address else running_server(server.project))
        if not url:
            from tercet_app.stack import running

            url = await exits.enter_async_context(running(server.project))
        yield await exits.enter_async_context(
            Client(url, Transport(token, PATIENCE, PATIENCE, at_first=AT_FIRST))
        )


async def running_server(project: Path) -> str | None:
    """The address of the project's `tercet serve`, which locks its file for as long as it lives."""
    path = project / SERVER_FILE
    for _ in range(100):
        try:
            with path.open("rb") as file:
                if try_lock(file, fcntl.LOCK_SH):
                    return None
                return msgspec.json.decode(file.read(), type=_Announcement).url
        except FileNotFoundError:
            return None
        except msgspec.ValidationError:
            break
        except msgspec.DecodeError:  # locked, and not written yet
            await asyncio.sleep(0.05)
    advice = "Restart `tercet serve` with this version of Tercet, or set TERCET_URL."
    raise error("AGENT_UNAVAILABLE", f"A server is running, but {path} can't be read", "url", None, advice)


def _local_tokens(project: Path, auth: Auth) -> Callable[[], str]:
    """Short-lived tokens, renewed at half their life, for a command that may run for days."""
    from tercet_app.keys import local_keyring

    keyring = local_keyring(project, auth)
    mint = functools.lru_cache(maxsize=1)(lambda _period: keyring.signer().mint(ttl=TOKEN_LIFE))
    return lambda: mint(time.time() // (TOKEN_LIFE / 2))
