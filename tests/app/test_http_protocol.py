"""An answer's head is held back for its body, and never for longer."""

import asyncio
import re

import httpx


async def test_answers_with_and_without_a_body_come_whole_and_in_order(stack):
    url = httpx.URL((await stack()).url)
    reader, writer = await asyncio.open_connection(url.host, url.port)
    requests = [b"HEAD /healthz", b"GET /healthz", b"GET /tasks", b"HEAD /nowhere"]
    heads = [line + b" HTTP/1.1\r\nHost: localhost\r\n" for line in requests]
    writer.write(heads[0] + b"\r\n")
    assert (await reader.readuntil(b"\r\n\r\n")).startswith(b"HTTP/1.1 200")
    writer.write(b"\r\n".join(heads) + b"Connection: close\r\n\r\n")
    assert re.findall(rb"HTTP/1.1 (\d+)", await reader.read()) == [b"200", b"200", b"401", b"404"]
    writer.close()
