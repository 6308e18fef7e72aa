"""Redis and SQLite keep the same promises."""

import asyncio
import sqlite3
from contextlib import closing

import pytest

from motionserve.client import ServiceError
from motionserve.deployments.settings import Settings
from motionserve.deployments.store import RedisStore, SqliteStore, StoreDownError, Write
from motionserve.motion import FormatError

pytestmark = pytest.mark.anyio


@pytest.fixture(params=["redis", "sqlite"])
async def connect(request, tmp_path):
    """Each call is another process's view of the same store."""
    stores = []
    url = request.getfixturevalue("redis").url if request.param == "redis" else None

    def connect(**settings):
        kind, place = (RedisStore, url) if url else (SqliteStore, tmp_path / "sessions.sqlite3")
        stores.append(kind(place, Settings(**settings)))
        return stores[-1]

    yield connect
    for store in stores:
        await store.aclose()


async def refusal(call):
    with pytest.raises(ServiceError) as caught:
        await call
    return caught.value.code


async def test_only_the_latest_owner_can_write(connect):
    first, second = connect(), connect()
    await first.create("a", "", b"new")
    old, record = await first.claim("a")
    assert record == b"new"
    assert await first.save(old, 1, b"\x00one\xff")
    new, record = await second.claim("a")
    assert record == b"\x00one\xff"
    assert not await first.save(old, 2, b"zombie")
    assert await second.save(new, 1, b"two")
    assert await first.load("a") == b"two"


async def test_a_delayed_write_does_not_undo_a_later_one(connect):
    store = connect()
    await store.create("a", "", b"new")
    lease, _ = await store.claim("a")
    assert await store.save(lease, 10, b"later")
    assert await store.save(lease, 9, b"earlier")
    await store.create("a", "", b"a repeated create")
    assert await store.load("a") == b"later"


async def test_each_write_of_a_batch_is_fenced_by_itself(connect):
    store, names = connect(), ["kept", "taken", "ended", "unchanged"]
    writes = []
    for name in names:
        await store.create(name, "client", b"new")
        writes.append(Write((await store.claim(name))[0], int(name != "unchanged"), name.encode()))
    await store.claim("taken")
    await store.delete("ended")
    assert await store.save_all(writes) == [True, False, False, True]
    names.remove("ended")
    assert [await store.load(name) for name in names] == [b"kept", b"new", b"new"]


async def test_an_ended_session_stays_ended(connect):
    store = connect()
    await store.create("a", "", b"new")
    lease, _ = await store.claim("a")
    for _ in range(2):
        await store.delete("a")
    assert not await store.save(lease, 1, b"zombie")
    assert await refusal(store.load("a")) == await refusal(store.claim("a")) == "no_session"
    assert await store.count() == 0


async def test_limits_for_a_client_and_in_all(connect):
    store = connect(limits={"sessions_per_client": 2}, sessions={"max_stored": 6})
    for name in "ab":
        await store.create(name, "greedy", b"")
    assert await refusal(store.create("c", "greedy", b"")) == "too_many_sessions"
    await store.delete("a")
    for name, client in zip("cdefg", ["greedy", "other", "", "", ""], strict=True):
        await store.create(name, client, b"")
    assert await refusal(store.create("h", "", b"")) == "full"
    assert len(await store.listing(4)) == 4
    assert {name for name, _ in await store.listing(9, "greedy")} == {"b", "c"}
    assert [await store.client_of(name) for name in "de"] == ["other", ""]


async def test_sessions_expire_unless_they_are_written(connect):
    brief = connect(sessions={"expire_seconds": 0.05, "idle_seconds": 0.05})
    lasting = connect(limits={"sessions_per_client": 2})
    await brief.create("expires", "client", b"new")
    await lasting.create("kept", "client", b"new")
    await asyncio.sleep(0.1)
    assert await refusal(brief.load("expires")) == "no_session"
    ((name, seconds),) = await brief.listing(10)
    assert name == "kept" and 3500 < seconds <= 3600
    await lasting.create("has-room", "client", b"new")


async def test_redis_outages_are_errors_and_lose_nothing(redis):
    store = RedisStore(redis.url, Settings())
    await store.create("a", "client", b"new")
    lease, _ = await store.claim("a")
    await store.save(lease, 1, b"one")
    redis.kill()
    with pytest.raises(StoreDownError):
        await store.count()
    redis.start()
    assert await store.load("a") == b"one"

    with redis.client() as client:
        client.flushall()
    assert await store.save(lease, 2, b"two")
    assert (await store.load("a"), await store.count()) == (b"two", 1)
    await store.aclose()


async def test_a_full_redis_fails_its_check_and_takes_no_session_until_there_is_room(redis):
    store = RedisStore(redis.url, Settings())
    await store.create("a", "client", b"new")
    with redis.client() as admin:
        admin.config_set("maxmemory", 1)
        for call in (store.count(), store.create("b", "client", b"new")):
            with pytest.raises(StoreDownError) as caught:
                await call
            assert "maxmemory" in caught.value.args[0]
        await store.delete("a")
        admin.config_set("maxmemory", 0)
        changes = admin.info("persistence")["rdb_changes_since_last_save"]
        assert await store.count() == 0
        assert admin.info("persistence")["rdb_changes_since_last_save"] == changes
    await store.aclose()


def test_a_foreign_sqlite_file_is_left_alone(tmp_path):
    with closing(sqlite3.connect(tmp_path / "newer")) as database:
        database.execute("PRAGMA user_version = 2")
    (tmp_path / "damaged").write_bytes(b"not a database" * 100)
    for name, message in [("newer", "its format is 2"), ("damaged", "not a database")]:
        with pytest.raises(FormatError, match=message):
            SqliteStore(tmp_path / name, Settings())
