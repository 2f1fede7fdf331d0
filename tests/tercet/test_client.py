"""The client against a real server, and against a scripted one that misbehaves."""

import asyncio
import io
import json
import os
import random
import socket
import tarfile
from contextlib import asynccontextmanager, suppress
from typing import NamedTuple
from urllib.parse import quote

import h11
import pytest

from tercet.client import Client, TercetError
from tercet.client.sse import read_events
from tercet.errors import FieldError

ACCEPTED = {"task_id": "t", "status": "accepted", "estimated_duration_ms": 5}
TIME = "2027-01-01T00:00:00Z"
HANG_UP = b""


class Seen(NamedTuple):
    target: str
    headers: dict
    body: bytes


def answer(status, body, **headers):
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    headers = {"content_length": len(body), "connection": "close"} | headers
    head = "".join(f"{name.replace('_', '-')}: {value}\r\n" for name, value in headers.items())
    return f"HTTP/1.1 {status} X\r\n{head}\r\n".encode() + body


def problem(status, code, **headers):
    errors = [{"field": "goal", "value": "x", "suggestion": "Mend it."}]
    return answer(status, {"type": "about:blank", "code": code, "detail": "No", "errors": errors}, **headers)


def task(status):
    return answer(
        200, {"task_id": "t", "status": status, "owner": "o", "created_at": TIME, "updated_at": TIME}
    )


def event(number, status, **more):
    data = json.dumps({"status": status, **more}, ensure_ascii=False)
    return f"id: {number}-0\nevent: task\ndata: {data}\n\n".encode()


@asynccontextmanager
async def scripted(*answers, token="secret", **options):
    """A client of a server that gives these answers in turn, and then repeats the last."""
    seen = []

    async def serve(reader, writer):
        connection, body = h11.Connection(h11.SERVER), b""
        with suppress(h11.RemoteProtocolError):
            while not isinstance(part := connection.next_event(), h11.EndOfMessage | h11.ConnectionClosed):
                if part is h11.NEED_DATA:
                    connection.receive_data(await reader.read(65536))
                elif isinstance(part, h11.Request):
                    target, headers = part.target.decode(), {k.decode(): v.decode() for k, v in part.headers}
                else:
                    body += part.data
            writer.write(answers[min(len(seen), len(answers) - 1)])
            seen.append(Seen(target, headers, body))
        writer.close()

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        async with Client(url, token, **options) as client:
            yield client, seen


def members(archive):
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        return {entry.name: tar.extractfile(entry).read() if entry.isfile() else None for entry in tar}


async def test_every_method_against_a_real_server(stack):
    playbook = {
        "name": "greet",
        "goals": ["greet {name}"],
        "steps": [{"id": "a", "tool": "echo", "input": {}}],
    }
    client = (await stack(playbooks=[playbook])).client
    assert [entry.name for entry in await client.playbooks()] == ["greet"]
    assert "echo" in [tool.name for tool in await client.tools()]
    assert (await client.tool("echo")).name == "echo" and await client.tool("ecko") is None
    assert {queue.tool: queue.waiting for queue in await client.queues()} == {"echo": 0, "files.list": 0}

    first = await client.run("greet Ada", key="once")
    assert await client.run("greet Ada", key="once") == first
    assert (await client.wait(first.task_id)).input == {"name": "Ada"}
    events = [event async for event in client.events(first.task_id)]
    assert [event async for event in client.events(first.task_id, events[1].id)] == events[2:]
    assert [event async for event in client.events(first.task_id, events[-1].id)] == []

    judged = await client.evaluate(first.task_id, [{"name": "never", "that": "false"}])
    assert (await client.wait(judged.task_id)).error.code == "CHECKS_FAILED"

    step = {"id": "each", "tool": "echo", "for_each": "${{ input.list }}", "input": {"n": "${{ item }}"}}
    planned = await client.execute({"steps": [step]}, {"list": [1, 2, 3]})
    await client.wait(planned.task_id)
    page = await client.step(planned.task_id, "each", limit=2)
    rest = await client.step(planned.task_id, "each", cursor=page.next)
    assert [item.output["n"] for item in page.items + rest.items] == [1, 2, 3]

    waiting = await client.call("wait", {"seconds": 600})
    assert (await client.wait(waiting.task_id, timeout=0.05)).ended_at is None
    await client.cancel(waiting.task_id)
    assert (await client.wait(waiting.task_id)).status == "cancelled"

    page = await client.list("succeeded", limit=1)
    rest = await client.list("succeeded", cursor=page.next)
    assert [task.task_id for task in page.tasks + rest.tasks] == [planned.task_id, first.task_id]


async def test_approving_and_rerunning_against_a_real_server(stack):
    client = (await stack()).client
    steps = [{"id": "ask", "tool": "echo", "input": {"n": "${{ input.n }}"}, "approval": True}]
    task_id = (await client.execute({"steps": steps}, {"n": 1})).task_id
    for approved, ending in ((False, "failed"), (True, "succeeded")):
        if approved:
            task_id = (await client.rerun(task_id, {"n": 2})).task_id
        async for event in client.events(task_id):
            if event.data.get("reason") == "approval":
                assert (await client.approve(task_id, "ask", approved, "why")).approval.comment == "why"
        assert (await client.get(task_id)).status == ending
    assert (await client.get(task_id)).output == {"n": 2}


async def test_files_make_a_round_trip(stack, tmp_path):
    client, name = (await stack(limits={"file": 1_000_000})).client, "50% #1? é.tar"
    (folder := tmp_path / "in" / "sub").mkdir(parents=True)
    (folder / name).write_bytes(contents := random.Random(0).randbytes(600_000))
    assert (
        await client.download(await client.upload(folder / name), tmp_path / "a")
    ).read_bytes() == contents
    uri = await client.upload(folder.parent)
    assert (await client.download(uri, tmp_path / "b") / "sub" / name).read_bytes() == contents
    assert (await client.download(f"{uri}/sub/{quote(name)}", tmp_path / "c")).read_bytes() == contents

    (folder / "large").write_bytes(bytes(30_000_000))
    for path in (folder / "large", folder):
        with pytest.raises(TercetError, match="TOO_LARGE"):
            await client.upload(path)


async def test_retries_share_one_key_and_the_next_request_has_another():
    script = HANG_UP, problem(503, "BROKER_FULL", retry_after=0), problem(429, "TOO_MANY_TASKS")
    async with scripted(*script, answer(502, b"<html>"), answer(201, ACCEPTED)) as (client, seen):
        assert (await client.run("a goal", {"n": []})).task_id == "t"
        await client.run("a goal", {"n": []})
    keys = [request.headers["x-idempotency-key"] for request in seen]
    assert len(keys) == 6 and len(set(keys[:5])) == 1 and keys[5] != keys[0]
    assert {request.body for request in seen} == {b'{"goal":"a goal","input":{"n":[]}}'}


async def test_a_refusal_is_raised_whole_and_not_repeated():
    async with scripted(problem(422, "NO_PLAN")) as (client, seen):
        with pytest.raises(TercetError, match="NO_PLAN") as caught:
            await client.run("x")
    assert list(caught.value.problem.errors) == [FieldError("goal", "x", "Mend it.")]
    assert len(seen) == 1


async def test_a_retry_after_past_the_bound_is_handed_to_the_caller():
    async with scripted(problem(503, "BROKER_FULL", retry_after=3600)) as (client, seen):
        with pytest.raises(TercetError, match="BROKER_FULL") as caught:
            await client.call("echo")
    assert (caught.value.retry_after, len(seen)) == (3600, 1)


async def test_an_unreachable_server_is_named():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        async with Client(url, "secret", retry_for=0.2) as client:
            with pytest.raises(TercetError, match=f"AGENT_UNAVAILABLE.*{url}"):
                await client.tools()


@pytest.mark.parametrize(
    "reply", [answer(200, b"<html>"), answer(404, b"<html>"), answer(302, b"", location="/")]
)
async def test_a_server_that_is_not_tercet_is_an_error(reply):
    async with scripted(reply) as (client, seen):
        with pytest.raises(TercetError, match="AGENT_UNAVAILABLE"):
            await client.get("t")
    assert len(seen) == 1


async def test_each_agent_may_have_its_own_address():
    async with (
        scripted(answer(201, ACCEPTED)) as (apart, seen_apart),
        scripted(answer(201, ACCEPTED), executor=apart.url) as (client, seen),
    ):
        await client.call("echo")
        await client.run("x")
    assert [request.target for request in seen_apart + seen] == [
        "/agents/executor/run",
        "/agents/planner/run",
    ]


async def test_a_token_function_is_asked_for_each_attempt_and_no_proxy_sees_loopback(monkeypatch):
    async with scripted(HANG_UP) as (proxy, seen_by_proxy):
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        async with scripted(HANG_UP, task("running"), token=iter(["a", "b\n"]).__next__) as (client, seen):
            await client.get("t")
    assert [request.headers["authorization"] for request in seen] == ["Bearer a", "Bearer b"]
    assert not seen_by_proxy


async def test_a_malformed_token_is_not_quoted():
    async with scripted(task("running"), token="top\nsecret") as (client, _):
        with pytest.raises(TercetError, match="UNAUTHENTICATED") as caught:
            await client.get("t")
    assert "secret" not in repr(caught.value.problem)


async def test_wait_asks_again_until_the_ending():
    async with scripted(task("running"), task("failed")) as (client, seen):
        assert (await client.wait("a/b")).status == "failed"
    assert [request.target for request in seen] == ["/tasks/a%2Fb?wait=25"] * 2


async def test_events_resume_after_the_last_whole_one():
    cut = answer(200, event(1, "accepted") + event(2, "running")[:-1], content_length=9999)
    rest = answer(200, event(2, "running") + event(3, "succeeded"))
    async with scripted(cut, task("running"), HANG_UP, rest) as (client, seen):
        assert [event.id async for event in client.events("t")] == ["1-0", "2-0", "3-0"]
    assert seen[-1].headers["last-event-id"] == "1-0"


async def test_a_stream_that_is_always_cut_is_given_up():
    cut = answer(200, b"", content_length=9)
    async with scripted(cut, task("succeeded"), cut) as (client, _):
        with pytest.raises(TercetError, match="AGENT_UNAVAILABLE"):
            await anext(client.events("t"))


async def test_events_after_the_ending_are_none():
    async with scripted(answer(200, b""), task("succeeded"), answer(200, b"")) as (client, _):
        assert [event async for event in client.events("t", after="9-0")] == []


@pytest.mark.parametrize("seed", range(10))
async def test_events_read_the_same_however_they_are_cut(seed):
    text = "é\u2028\x85語\n"
    stream = (b": ping\n\n" + event(1, "running", note=text) + event(2, "failed")).replace(
        b"\n", b"\r\n" if seed % 2 else b"\n"
    )
    cuts = sorted(random.Random(seed).sample(range(len(stream)), 30))

    async def chunks():
        for start, end in zip([0, *cuts], [*cuts, None], strict=True):
            yield stream[start:end]

    assert [event.data async for event in read_events(chunks())] == [
        {"status": "running", "note": text},
        {"status": "failed"},
    ]


async def test_a_folder_is_sent_again_whole_and_carries_nothing_private(tmp_path, caplog):
    folder, big = tmp_path / "src", random.Random(1).randbytes(700_001)
    for name, contents in {
        "a/big": big,
        ".tercet/key": b"k",
        "a/.tercet/key": b"k",
        "../outside": b"o",
    }.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(contents)
    for name, target in {"in": "a/big", "out": "../outside", "key": ".tercet/key", "loop": "loop"}.items():
        (folder / name).symlink_to(target)
    os.mkfifo(folder / "pipe")
    async with scripted(HANG_UP, answer(201, {"uri": "tercet://files/1/src"})) as (client, seen):
        assert await client.upload(folder / "a" / "..") == "tercet://files/1/src"
        for path in (folder / ".tercet", folder / "pipe", folder / "absent", folder / "loop"):
            with pytest.raises(TercetError, match="INVALID_INPUT"):
                await client.upload(path)
    assert [request.target for request in seen] == ["/files?name=src&kind=directory"] * 2
    assert members(seen[1].body) == {"a": None, "a/big": big, "in": big}
    assert f"Left out {folder / 'out'}" in caplog.text


async def test_a_download_that_is_cut_short_leaves_what_was_there(tmp_path):
    (target := tmp_path / "report").write_text("old")
    async with scripted(answer(200, b"new", content_length=99)) as (client, _):
        with pytest.raises(TercetError, match="AGENT_UNAVAILABLE"):
            await client.download("tercet://files/1/report", target)
    assert (list(tmp_path.iterdir()), target.read_text()) == ([target], "old")


async def test_a_downloaded_folder_cannot_write_outside_itself(tmp_path):
    archive = tarfile.TarInfo("../../escaped").tobuf() + bytes(1024)
    async with scripted(answer(200, archive, content_type="application/x-tar")) as (client, _):
        with pytest.raises(TercetError, match="leads out"):
            await client.download("tercet://files/1/out", tmp_path / "out")
    assert not list(tmp_path.iterdir())
