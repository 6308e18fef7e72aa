"""Real Redis primaries, replicas and sentinels, on loopback."""

import asyncio
import contextlib
import subprocess
import time

import pytest
import redis

from motionserve.core import InputError
from motionserve.deployments.settings import Settings
from motionserve.deployments.store import RedisStore, StoreDownError, open_store
from support import program
from support.service import eventually, free_port

pytestmark = pytest.mark.anyio

PASSWORD, SENTINEL_PASSWORD = "p@ss", "watch"


class Server:
    def __init__(self, folder, *options, password=PASSWORD):
        self.port = free_port()
        (config := folder / f"{self.port}.conf").write_text(f"requirepass {password}\n")
        command = [program("redis-server"), config, "--port", self.port, "--bind", "127.0.0.1"]
        command += ["--dir", folder, "--dbfilename", f"{self.port}.rdb", *options]
        self.process = subprocess.Popen([*map(str, command)], stdout=subprocess.DEVNULL)
        self.admin = redis.Redis("127.0.0.1", self.port, password=password, retry=None)
        eventually(self._answers)

    def _answers(self):
        with contextlib.suppress(redis.RedisError):
            return self.admin.ping()

    def close(self):
        self.admin.close()
        self.process.kill()
        self.process.wait()


@pytest.fixture
def start(tmp_path):
    with contextlib.ExitStack() as stack:
        yield lambda *a, **k: stack.enter_context(contextlib.closing(Server(tmp_path, *a, **k)))


@pytest.fixture
def pair(start):
    """A primary and its replica."""
    primary = start("--repl-diskless-sync-delay", 0)
    replica = start("--masterauth", PASSWORD, "--replicaof", "127.0.0.1", primary.port)
    eventually(lambda: replica.admin.info("replication")["master_link_status"] == "up")
    return primary, replica


async def replicated_session(store, replica):
    await store.create("a", "", b"new")
    lease, _ = await store.claim("a")
    await store.save(lease, 1, b"one")
    eventually(lambda: record_on(replica) == b"one")
    return lease


def record_on(server):
    return server.admin.hget("{motionserve}:session:a", "record")


async def test_a_read_only_old_primary_is_left_for_where_its_name_points(pair):
    async def forward(reader, writer):
        async def copy(source, sink):
            with contextlib.closing(sink), contextlib.suppress(ConnectionError):
                while data := await source.read(2**16):
                    sink.write(data)

        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", named.port)
        copying.append(asyncio.gather(copy(reader, far_writer), copy(far_reader, writer)))

    (old, new), copying = pair, []
    named = old
    async with await asyncio.start_server(forward, "127.0.0.1", 0) as name:
        url = f"redis://:p%40ss@127.0.0.1:{name.sockets[0].getsockname()[1]}"
        async with contextlib.aclosing(RedisStore(url, Settings())) as store:
            lease = await replicated_session(store, new)
            await asyncio.gather(*(store.count() for _ in range(4)))  # several connections
            new.admin.replicaof("no", "one")
            old.admin.replicaof("127.0.0.1", new.port)
            with pytest.raises(StoreDownError):
                await store.count()
            named = new
            assert await store.save(lease, 2, b"two")
            assert record_on(new) == b"two"
        await asyncio.gather(*copying)


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["killed", "replaced while it still takes writes"])
async def test_sessions_follow_the_primary_that_sentinel_names(start, pair, fault):
    old, new = pair
    sentinel = start("--sentinel", password=SENTINEL_PASSWORD)
    sentinel.admin.sentinel_monitor("ours", "127.0.0.1", old.port, 1)
    sentinel.admin.sentinel_set("ours", "auth-pass", PASSWORD)
    eventually(
        lambda: [each["flags"] for each in sentinel.admin.sentinel_slaves("ours")] == ["slave"]
    )
    with contextlib.closing(start()) as gone:
        hosts = f"127.0.0.1:{gone.port},127.0.0.1:{sentinel.port}"
    url = f"redis+sentinel://:p%40ss@{hosts}/ours/0?sentinel_password={SENTINEL_PASSWORD}"
    async with contextlib.aclosing(open_store(Settings(redis_url=url))) as store:
        lease = await replicated_session(store, new)
        if fault == "killed":
            sentinel.admin.sentinel_set("ours", "down-after-milliseconds", 1200)
            old.close()
        else:
            old.admin.execute_command("ACL", "SETUSER", "default", "-replicaof", "-slaveof")
            eventually(lambda: _fails_over(sentinel))
        eventually(lambda: _is_promoted(new))
        deadline, revision = time.monotonic() + 60, 1
        while record_on(new) != b"two":
            assert time.monotonic() < deadline
            with contextlib.suppress(StoreDownError):
                assert await store.save(lease, revision := revision + 1, b"two")
            await asyncio.sleep(0.1)
        assert (await store.claim("a"))[1] == b"two"


def _is_promoted(server):
    with contextlib.suppress(redis.ConnectionError):  # Sentinel drops its clients as it promotes it
        return server.admin.info("replication")["role"] == "master"


def _fails_over(sentinel):
    with contextlib.suppress(redis.ResponseError):  # until it has seen the replica's state
        return sentinel.admin.sentinel_failover("ours")


@pytest.mark.parametrize("rest", ["h:26379", "h/ours/x", "h:port/ours", ",/ours", "h/ours?a=1"])
def test_a_malformed_sentinel_url_is_refused_without_its_password(rest):
    with pytest.raises(InputError, match="PRIMARY") as refused:
        open_store(Settings(redis_url=f"redis+sentinel://:secret@{rest}"))
    assert "secret" not in str(refused.value)
