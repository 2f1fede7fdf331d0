"""The S3 store, on a real MinIO."""

import os
import socket
import subprocess
import sys
import tempfile
import time

import httpx
import pytest
from obstore.store import S3Store as Bucket

from tercet.errors import TercetError
from tercet.rights import Rights
from tercet.schemas import FileField
from tercet.settings import Limits
from tercet_adapters.stores import s3
from tercet_adapters.stores.files import FileSpace
from tercet_adapters.stores.uris import file_id
from tests.adapters.channels.cli.bench import working_sandboxes
from tests.app.command_line import write
from tests.support.programs import conda_program
from tests.support.waiting import eventually

pytestmark = pytest.mark.heavy


@pytest.fixture(scope="module")
def minio(tmp_path_factory):
    (data := tmp_path_factory.mktemp("minio")).joinpath("bucket").mkdir()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    env = {
        "MINIO_ROOT_USER": "tester",
        "MINIO_ROOT_PASSWORD": "not-a-secret",
        "MINIO_BROWSER": "off",
        "MINIO_UPDATE": "off",
    }
    command = [conda_program("minio-server", "minio"), "server", "--quiet", "--address", address, data]
    with subprocess.Popen(
        command, env=os.environ | env | {"HOME": str(data.parent), "MINIO_CI_CD": "1"}
    ) as process:
        while process.poll() is None:
            try:
                if httpx.get(f"http://{address}/minio/health/cluster").is_success:
                    break
            except httpx.ConnectError:
                pass
            time.sleep(0.1)
        yield f"http://{address}"
        process.kill()


@pytest.fixture
def url(minio, monkeypatch, namespace):
    for name, value in {
        "ENDPOINT_URL": minio,
        "ACCESS_KEY_ID": "tester",
        "SECRET_ACCESS_KEY": "not-a-secret",
    }.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    return f"s3://bucket/{namespace}"


def keys(url):
    return [
        each["path"]
        for page in Bucket.from_url(url, client_options={"allow_http": True}).list()
        for each in page
    ]


async def test_agents_with_no_disk_in_common_share_files_and_large_values(project, serve, url, tmp_path):
    script = "import sys,shutil; shutil.copy(sys.argv[1] + '/deep/é.bin', 'out'); print('\"' + 'x' * 300_000 + '\"')"
    tool = {
        "name": "copy",
        "input_schema": {"properties": {"folder": {"type": "string", "format": "directory"}}},
        "cli": {"command": [sys.executable, "-c", script, "${{ input.folder }}"], "files": {"out": "out"}},
    }
    folder = project(tools=[tool], store=url, retention=8)
    front, executor = serve(folder, "--service", "evaluator"), serve(folder, "--service", "executor")
    data = os.urandom(12 * 2**20)  # more than one part
    uri = await front.client.upload(write(tmp_path / "source", {"deep/é.bin": data, "other": "x"}))
    task = await front.client.wait((await executor.client.call("copy", {"folder": uri})).task_id, 60)
    assert task.output == "x" * 300_000
    assert (await front.client.download(task.steps[0].files["out"], tmp_path / "back")).read_bytes() == data
    assert (await front.http.get(uri.removeprefix("tercet:/"), headers=front.auth("bob"))).status_code == 404
    assert not (folder / ".tercet/store").exists()
    await eventually(lambda: keys(url) == ["format"], 60)


async def test_local_copies_make_room_and_come_back(url, tmp_path, monkeypatch):
    monkeypatch.setattr(s3, "COPIES", 15)
    monkeypatch.setattr(s3, "IN_USE", 0)
    store = s3.S3Store(url, Limits())
    space = FileSpace(store, {}, Limits())
    ids = [(await space.keep(write(tmp_path, {"f": text * 10}) / "f", "ann")).split("/")[3] for text in "ab"]
    paths = [await store.get_file(id, await store.get_record(id)) for id in ids]
    assert [path.exists() for path in paths] == [False, True]
    assert (await store.get_file(ids[0], await store.get_record(ids[0]))).read_text() == "a" * 10
    with pytest.raises(FileNotFoundError):
        await store.get_value("task", "absent")


def test_a_store_that_cant_be_used_is_refused_at_start(url, monkeypatch):
    Bucket.from_url(url, client_options={"allow_http": True}).put("format", b"tercet-s3-store 2\n")
    with pytest.raises(TercetError, match="another format"):
        s3.S3Store(url, Limits())
    with pytest.raises(TercetError, match="Can't use the store"):
        s3.S3Store("s3://no-such-bucket", Limits())
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "mistyped-secret")
    with pytest.raises(TercetError, match="Can't use the store") as raised:
        s3.S3Store(url, Limits())
    assert "mistyped-secret" not in repr(raised.value.problem)


@pytest.mark.parametrize("sandbox", working_sandboxes())
async def test_a_tool_that_mounts_the_temporary_folder_sees_only_its_own_copy(
    project, serve, url, tmp_path, sandbox
):
    (temp := tmp_path / "temp").mkdir()
    (temp / "note.txt").write_text("public\n")
    script = 'cat "$1"; find "$0" -name "*.txt" ! -name own.txt -exec cat {} +; true'
    cli = {"command": ["sh", "-c", script, str(temp), "${{ input.file }}"], "stdout": "lines"}
    schema = {"properties": {"file": {"type": "string", "format": "file"}}}
    tool = {"name": "look", "input_schema": schema, "cli": cli | {"mounts": [str(temp)], "sandbox": sandbox}}
    server = serve(project(tools=[tool], store=url), env={"TMPDIR": str(temp)})
    bobs = await server.http.post("/files?name=b.txt", content=b"bob's\n", headers=server.auth("bob"))
    assert (await server.http.get(bobs.headers["Location"])).text == "bob's\n"  # which makes a local copy
    own = await server.client.upload(write(tmp_path, {"own.txt": "own\n"}) / "own.txt")
    task = await server.finish({"id": "a", "tool": "look", "input": {"file": own}})
    assert task["output"] == ["own", "public"]


async def test_no_root_reaches_another_process_s_copies(url, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    one, other = s3.S3Store(url, Limits()), s3.S3Store(url, Limits())
    id = file_id(await FileSpace(one, {}, Limits()).keep(write(tmp_path, {"f": "bob's"}) / "f", "bob"))
    copy = await one.get_file(id, await one.get_record(id))
    space = FileSpace(other, {"temp": tmp_path}, Limits())
    for path in (copy, *copy.parents[: len(copy.relative_to(tmp_path).parts)]):
        file = FileField((), "any", f"tercet://roots/temp/{path.relative_to(tmp_path)}")
        with pytest.raises(TercetError, match=r"FORBIDDEN.*private data"):
            await space.locate(file, Rights("ann", ("root:temp",)))


async def test_the_copies_of_a_killed_server_go_when_the_next_starts(project, serve, url, tmp_path):
    (temp := tmp_path / "temp").mkdir()
    server = serve(project(store=url), env={"TMPDIR": str(temp)})
    await server.http.get((await server.http.post("/files?name=a.txt", content=b"a")).headers["Location"])
    server.kill()
    assert list(temp.rglob("a.txt"))
    server.restart()
    assert not list(temp.rglob("a.txt"))
