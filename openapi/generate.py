"""Each service's OpenAPI document, as a process that serves only that service gives it."""

import asyncio
import json
from pathlib import Path
from tempfile import TemporaryDirectory

from tercet.services import SERVICES
from tercet.settings import Settings
from tercet_app.local_redis import local_redis
from tercet_app.role import Role
from tercet_app.wiring import wired


async def documents(folder: Path, settings: Settings, redis_url: str) -> dict[Path, str]:
    found = {}
    for service in ("issuer", *SERVICES):
        async with wired(Role(folder, settings, redis_url, frozenset({service}))) as process:
            document = process.app.openapi()
        host = {"url": f"https://{service}.api.example.com", "description": "Deployed by itself."}
        servers = [{"url": "http://127.0.0.1:8000", "description": "`tercet serve`."}, host]
        text = json.dumps(document | {"servers": servers}, indent=2, ensure_ascii=False)
        found[Path(__file__).with_name(f"{service}.json")] = text + "\n"
    return found


if __name__ == "__main__":
    with TemporaryDirectory() as empty, local_redis(Path(empty), Settings()) as redis:
        for path, text in asyncio.run(documents(Path(empty), Settings(), redis.url)).items():
            path.write_text(text, encoding="utf-8")
            print(f"Wrote openapi/{path.name}")
