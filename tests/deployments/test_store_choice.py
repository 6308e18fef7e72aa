"""Starting again on the same port, with and without redis-server, and on damaged files."""

import asyncio
import contextlib
import os
import re
import shlex
import subprocess
import tempfile
from pathlib import Path

import pytest

from motionserve.deployments import logs
from motionserve.deployments.launch.stores import start_store
from motionserve.deployments.settings import Settings
from motionserve.deployments.store import SQLITE_FILE, local_folder, open_store
from motionserve.motion import MotionServeError
from support import program

RECORD = bytes(range(256)) * 40


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MOTIONSERVE_DATA_DIR", str(tmp_path))
    return local_folder(8000)


@pytest.fixture
def warned(monkeypatch):
    events = []
    monkeypatch.setattr(
        logs, "warning", lambda event, **fields: events.append((event, *fields.values()))
    )
    return events


def start(*, redis, create="", delete="", **settings):
    """One run of the service's store. Returns the sessions that it ends with."""

    async def run(settings):
        async with contextlib.aclosing(open_store(settings)) as store:
            for name in create:
                await store.create(name, "client", RECORD)
            for name in delete:
                await store.delete(name)
            names = sorted(name for name, _ in await store.listing(100))
            assert all([await store.load(name) == RECORD for name in names])
            return "".join(names)

    with contextlib.ExitStack() as cleanup:
        path = str(Path(program("redis-server")).parent) if redis else ""
        cleanup.enter_context(pytest.MonkeyPatch.context()).setenv("PATH", path)
        home = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        return asyncio.run(run(start_store(Settings(**settings), home, cleanup)[0]))


def test_without_the_redis_server_that_has_the_sessions_it_does_not_start(folder):
    start(redis=True, create="ab")
    with pytest.raises(MotionServeError, match=r"saved by redis-server\. Put it on the PATH"):
        start(redis=False)
    with pytest.raises(MotionServeError, match="saved by redis-server"):
        open_store(Settings())  # as under `serve run`
    assert start(redis=True) == "ab"


def test_a_redis_that_is_empty_or_expired_does_not_stop_the_start(folder, warned):
    start(redis=True)
    assert (start(redis=False), warned) == ("", [])
    start(redis=True, create="a")
    for file in folder.rglob("appendonly*"):
        os.utime(file, (0, 0))
    assert start(redis=False) == ""
    assert [event for event, _ in warned] == ["expired_sessions_left_behind"]


def test_sessions_move_from_sqlite_when_redis_server_appears(folder, tmp_path):
    start(redis=False, create="abc", delete="c")
    full_sqlite = (folder / SQLITE_FILE).rename(tmp_path / "aside")
    start(redis=True, create="d")
    full_sqlite.rename(folder / SQLITE_FILE)
    assert start(redis=True, delete="a") == "bd"
    assert start(redis=True) == "bd"


def test_a_change_to_or_from_another_redis_is_announced(folder, redis, warned):
    start(redis=False, create="a")
    for _ in range(2):
        assert start(redis=False, redis_url=redis.url) == ""
    assert start(redis=False) == "a"
    assert warned == [("store_changed", str(folder)), ("store_changed", f"Redis at {redis.url}")]


@pytest.mark.parametrize("redis", [False, True])
@pytest.mark.parametrize("offset", [0, 4096, 6 * 4096])
def test_a_damaged_sqlite_file_gives_the_remedy_and_is_left_alone(folder, offset, redis):
    start(redis=False, create="abc")
    file = folder / SQLITE_FILE
    damaged = bytearray(file.read_bytes())
    damaged[offset : offset + 4096] = b"\xff" * 4096
    file.write_bytes(damaged)
    with pytest.raises(MotionServeError, match=rf"move {SQLITE_FILE}\* away"):
        start(redis=redis)
    assert file.read_bytes() == damaged
    for each in folder.glob(f"{SQLITE_FILE}*"):
        each.unlink()
    assert start(redis=redis) == ""


def test_the_remedy_for_a_damaged_redis_log_works(folder):
    start(redis=True, create="a")
    (log,) = (file for file in folder.rglob("*.aof") if file.stat().st_size)
    log.write_bytes(log.read_bytes() + b"not a command\r\n" * 10)
    with pytest.raises(MotionServeError, match="did not start") as refused:
        start(redis=True)
    program("redis-check-aof")
    remedy = shlex.split(re.search("`(.+)`", str(refused.value))[1])
    subprocess.run(remedy, input=b"y\n", capture_output=True, check=True)
    assert start(redis=True) == "a"


def test_redis_does_not_start_empty_over_files_that_lost_their_manifest(folder):
    start(redis=True, create="a")
    (manifest,) = folder.rglob("*.manifest")
    kept = manifest.read_bytes()
    manifest.unlink()
    with pytest.raises(MotionServeError, match=r"manifest is missing\. Restore it"):
        start(redis=True)
    manifest.write_bytes(kept)
    assert start(redis=True) == "a"
