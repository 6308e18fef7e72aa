"""Both local stores on a file system of 2 MiB, which is filled and emptied again."""

import subprocess
import sys

import pytest

from support import missing, program

INSIDE = """
import asyncio, contextlib, pathlib, sys, tempfile
from motionserve.deployments.settings import Settings
from motionserve.deployments.store import RedisStore, SqliteStore, StoreDownError
from motionserve.deployments.store.private_redis import PrivateRedis

async def becomes(store, healthy):
    async with asyncio.timeout(60):
        while True:
            try:
                await store.count()
            except StoreDownError:
                if not healthy:
                    return
            else:
                if healthy:
                    return
            await asyncio.sleep(0.05)

async def fill_and_empty(store):
    await store.create("a", "", b"old")
    with contextlib.suppress(OSError):
        (disk / "filler").write_bytes(bytes(2**21))
    with contextlib.suppress(StoreDownError):
        await store.create("b", "", bytes(30_000))
    await becomes(store, healthy=False)
    (disk / "filler").unlink()
    await becomes(store, healthy=True)
    await store.create("c", "", bytes(30_000))
    assert await store.load("a") == b"old"
    await store.aclose()

disk = pathlib.Path(sys.argv[1])
asyncio.run(fill_and_empty(SqliteStore(disk / "sessions.sqlite3", Settings())))
with tempfile.TemporaryDirectory() as home:
    redis = PrivateRedis("redis-server", disk, pathlib.Path(home, "redis.sock"))
    redis.start()
    asyncio.run(fill_and_empty(RedisStore(redis.url, Settings())))
    redis.stop()
"""


@pytest.mark.slow
def test_a_full_disk_fails_the_stores_check_until_there_is_room(tmp_path):
    program("redis-server")
    mount = 'mount -t tmpfs -o size=2m small "$0" && exec "$@"'
    isolated = [program("unshare"), "--mount", "--map-root-user", "sh", "-c", mount, tmp_path]
    if subprocess.run([*isolated, "true"], capture_output=True).returncode:
        missing("needs the right to make a mount namespace")
    command = [*isolated, sys.executable, "-c", INSIDE, tmp_path]
    result = subprocess.run(command, capture_output=True, text=True, timeout=200)
    assert result.returncode == 0, result.stderr
