"""A real Redis or Valkey: the one in TERCET_TEST_SERVER, else the one that Tercet itself would use."""

import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import redis

from tercet_app.local_redis import find_server
from tercet_broker.redis.packing import records_of


class RedisServer:
    def __init__(self, *options, durable=False, config=None):
        self.folder = Path(tempfile.mkdtemp(prefix="redis-"))
        self.socket = self.folder / "s"
        self.url = f"unix://{self.socket}"
        self.client = redis.Redis.from_url(self.url, decode_responses=True, protocol=2)
        persistence = ["--appendonly", "yes", "--appendfsync", "always"] if durable else []
        self._options = [
            "--port",
            "0",
            "--unixsocket",
            str(self.socket),
            "--save",
            "",
            *persistence,
            *options,
        ]
        if config:  # for a sentinel, which must have a file to rewrite
            (self.folder / "conf").write_text(config)
            self._options = ["conf", "--unixsocket", str(self.socket), *options]

    def start(self):
        program = os.environ.get("TERCET_TEST_SERVER") or find_server()
        self.process = subprocess.Popen([program, *self._options], cwd=self.folder, stdout=subprocess.DEVNULL)
        deadline = time.monotonic() + 30
        while True:
            try:
                self.client.ping()
                return self
            except redis.ConnectionError:
                assert self.process.poll() is None and time.monotonic() < deadline, "Redis didn't start"
                time.sleep(0.01)

    def kill(self):
        self.process.kill()
        self.process.wait()

    __enter__ = start

    def __exit__(self, *_):
        self.client.close()
        self.kill()
        shutil.rmtree(self.folder)


def everything_in(redis, namespace):
    """All the text of a namespace, with packed records as text too."""
    readers = {
        "string": redis.get,
        "hash": lambda key: [fields := redis.hgetall(key), records_of(key[-36:], fields)],
        "stream": redis.xrange,
        "set": redis.smembers,
        "list": lambda key: redis.lrange(key, 0, -1),
        "zset": lambda key: redis.zrange(key, 0, -1),
        "none": str,
    }
    return repr({key: readers[redis.type(key)](key) for key in redis.keys(f"*{namespace}*")})


def leftovers(client, namespace):
    """What a namespace holds that it shouldn't once all its tasks have ended."""

    def is_left(key):
        name = key.removeprefix(f"{namespace}:")
        if name.startswith("queue:"):
            return client.xlen(key) or any(group["pending"] for group in client.xinfo_groups(key))
        return name.startswith(_LIVE)

    return list(filter(is_left, client.scan_iter(f"{namespace}:*", count=1000)))


_LIVE = (
    "jobs",
    "inbox",
    "leases",
    "timers",
    "locks",
    "backlog",
    "list:active",
    "list:waiting",
    "list:approval",
)
