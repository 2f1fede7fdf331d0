"""What every task stands on: the store, the broker, a sandbox and, where they are set, a server and a model."""

import asyncio
import contextlib
import uuid
from pathlib import Path

from msgspec.structs import asdict, replace

from tercet.errors import error
from tercet.models import Prompt, Tab
from tercet.paths import expanded
from tercet.secrets import SecretSource
from tercet.settings import Settings
from tercet.settings.model import Endpoint, ModelSettings
from tercet.tasks import Breaker
from tercet_adapters.models import open_model
from tercet_adapters.sandboxes.choice import Sandboxes
from tercet_adapters.sandboxes.sandbox import Unavailable
from tercet_adapters.stores.store import Store
from tercet_app.connection import connect
from tercet_app.engines import engine_for
from tercet_app.home import private_folder
from tercet_app.plurals import counted
from tercet_app.servers import choose_server
from tercet_app.stack import broker
from tercet_app.stores import store_for

REPLY_TOKENS = 16  # the fewest that every provider takes


def vet_settings(folder: Path, settings: Settings) -> None:
    """What a server refuses at its start."""
    SecretSource(folder, settings)
    open_model(settings)


async def check_roots(folder: Path, settings: Settings) -> str:
    for name, path in settings.roots.items():
        if not (folder / expanded(path)).is_dir():
            raise error("INVALID_PROJECT", f"The root '{name}' names {path}, which is not a folder")
    return ", ".join(settings.roots)


def _store(folder: Path, settings: Settings) -> Store:
    if settings.store.startswith(".tercet"):
        private_folder(folder)
    return store_for(folder, settings)


async def check_store(folder: Path, settings: Settings) -> str:
    store, shelf = _store(folder, settings), str(uuid.uuid4())
    try:
        if await store.get_value(shelf, await store.put_value(shelf, b"doctor")) != b"doctor":
            raise error("INVALID_PROJECT", "The store gave back something else than it was given")
    finally:
        await store.drop_values(shelf)
    return f"{settings.store} can be written and read"


async def check_broker(folder: Path, settings: Settings, breakers: list[Breaker]) -> str:
    """Adds the breakers that aren't closed. The engine serves no queue, so no job runs."""
    store = _store(folder, settings)
    with contextlib.ExitStack() as stack:
        redis = await asyncio.to_thread(stack.enter_context, broker(folder, settings))
        async with engine_for(settings, redis.url, store) as engine:
            breakers += await engine.breakers.states()
    own = settings.engine == "redis" and not settings.redis_url
    return "Tercet's own server starts and answers" if own else "It answers, and suits Tercet"


async def check_sandbox(settings: Settings) -> str:
    try:
        sandbox = await asyncio.to_thread(Sandboxes().choose, settings.sandbox)
    except Unavailable as cause:
        raise error("SANDBOX_UNAVAILABLE", f"No sandbox works here. {cause}") from None
    return f"{sandbox.name} works"


async def check_server(folder: Path) -> str:
    async with connect(choose_server(folder)) as client:
        return f"{client.url} takes the token, and has {counted(len(await client.tools()), 'tool')}"


async def check_model(settings: Settings, endpoint: Endpoint) -> str:
    alone = replace(ModelSettings(**asdict(endpoint)), retries=0, fallback=None)
    model, tab = open_model(replace(settings, model=alone)), Tab([("doctor", REPLY_TOKENS)])
    assert model
    async with contextlib.aclosing(model):
        await model.ask(Prompt("Answer in one word.", ("Say OK.",)), tab)
    return f"{endpoint.name} answers ({counted(tab.usage.tokens, 'token')} spent)"
