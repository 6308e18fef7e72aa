"""Sessions on their hosts, with a real Redis and the networks in this process."""

import asyncio
from dataclasses import replace

import numpy as np
import pytest

from motionserve.client import ServiceError
from motionserve.client.protocol.wire import Chunk
from motionserve.deployments.catalog import Catalog
from motionserve.deployments.sessions import operations as op
from motionserve.deployments.sessions.clips import SessionClip
from motionserve.deployments.sessions.host import SessionHost
from motionserve.deployments.sessions.planning import BatchPlanner
from motionserve.deployments.sessions.record import Session
from motionserve.deployments.settings import Settings
from motionserve.deployments.store import RedisStore
from motionserve.inference.request import infer
from motionserve.motion import InputError
from motionserve.planner import Command

pytestmark = pytest.mark.anyio
FORWARD = Command(move=(0, 1))


@pytest.fixture
async def store(redis, starter):
    store = RedisStore(redis.url, Settings())
    await store.create("a", "", Session(starter.agent().state, starter.bundle.identity).to_bytes())
    yield store
    await store.aclose()


@pytest.fixture
def hosting(store, starter):
    async def networks(request):
        await asyncio.sleep(0)
        return infer(starter.stages, request), {}

    async def hosting(idle_seconds=60, **changes):
        catalog = replace(Catalog.load(starter.bundle), **changes)
        host = SessionHost(
            catalog, store, BatchPlanner(catalog.engines.values(), networks), idle_seconds
        )
        await host.load("a")
        return host

    return hosting


async def ask(host, operation):
    reply = await host.apply("a", operation, np.float64)
    return reply and Chunk.decode(reply.chunk)


async def stored(store):
    return Session.from_bytes(await store.load("a"))


async def test_what_is_answered_is_stored(hosting, store):
    chunk = await ask(await hosting(), op.Replan(FORWARD, sequence=1))
    assert chunk.stored
    assert (await stored(store)).chunk().to_json() == chunk.to_json()


async def test_a_repeated_request_is_applied_once_even_by_another_host(hosting):
    numbered, plain = op.Advance(3, sequence=1), op.Advance(4)
    host = await hosting()
    chunks = await asyncio.gather(ask(host, numbered), ask(host, op.Advance(3, sequence=1)))
    assert [chunk.playhead.frame for chunk in chunks] == [3, 3]
    await ask(host, plain)
    assert (await ask(await hosting(), plain)).playhead.frame == 7


async def test_an_old_number_is_stale(hosting):
    host = await hosting()
    await ask(host, op.Replan(FORWARD, sequence=5))
    for sequence in (4, 5):
        with pytest.raises(ServiceError, match="stale: the session is at 5"):
            await ask(host, op.Replan(Command(), sequence=sequence))


async def test_a_host_that_was_replaced_answers_nothing(hosting, store):
    old, new = await hosting(), await hosting()
    assert await ask(old, op.Advance(5)) is None
    assert old.list_sessions() == {}
    assert (await ask(new, op.Advance(2))).playhead.frame == 2
    assert (await stored(store)).agent.playhead.frame == 2


@pytest.mark.parametrize("operation", [op.Read(), op.Replan(Command("moonwalk"))])
@pytest.mark.parametrize("is_ended", [False, True])
async def test_no_answer_is_from_a_state_that_another_service_replaced(
    hosting, store, operation, is_ended
):
    ours = await hosting()
    assert (await ask(ours, op.Replan(FORWARD))).stored and (await ask(ours, op.Read())).stored
    await (store.delete("a") if is_ended else ask(await hosting(), op.Advance(2)))
    assert await ask(ours, operation) is None


async def test_no_answer_says_stored_while_writes_fail(hosting, store, redis):
    host = await hosting()
    with redis.client() as client:
        client.config_set("maxmemory", 1)
        for operation in (op.Advance(2), op.Read()):
            assert not (await ask(host, operation)).stored
            await host.evict_idle()
        client.config_set("maxmemory", 0)
        await host.evict_idle()
        client.flushall()
    assert (await ask(host, op.Read())).stored
    assert (await stored(store)).agent.playhead.frame == 2


async def test_an_idle_session_sleeps(hosting, store):
    host = await hosting(idle_seconds=0)
    await ask(host, op.Replan(FORWARD, sequence=1))
    await host.evict_idle()
    assert host.list_sessions() == {}
    assert (await stored(store)).sequence == 1


async def test_without_the_store_a_session_goes_on_and_catches_up(hosting, store, redis):
    host = await hosting(idle_seconds=0)
    redis.kill()
    for sequence in (1, 2):
        assert not (await ask(host, op.Replan(FORWARD, sequence=sequence))).stored
        await host.evict_idle()
    assert host.list_sessions() == {"a": False}
    with pytest.raises(ServiceError, match="store does not answer"):
        await hosting()

    redis.start()
    await host.evict_idle()
    assert (await stored(store)).sequence == 2


async def test_a_session_of_another_model_must_be_reset(hosting):
    host = await hosting(identity="retrained", continues={"retrained"})
    assert await ask(host, op.Read())
    with pytest.raises(ServiceError, match=r"another model.*Reset it") as caught:
        await ask(host, op.Replan(FORWARD, sequence=1))
    assert caught.value.code == "other_model"
    await ask(host, op.Reset(sequence=1))
    assert (await ask(host, op.Replan(FORWARD, sequence=2))).playhead.plan.command == FORWARD


@pytest.mark.parametrize("spoil", [lambda r: r[:-9], lambda r: r.replace(b'n":1', b'n":2', 1)])
def test_an_unreadable_record_gets_a_clear_answer(starter, spoil):
    with pytest.raises(ServiceError, match="cannot read the stored session"):
        Session.from_bytes(spoil(Session(starter.agent().state, "model").to_bytes()))


async def test_clips_are_stored_with_their_session_up_to_the_limit(hosting, starter):
    def clip(name):
        qpos = np.tile(starter.styles["walk_wave"].qpos[0], (20, 1)).astype(np.float32)
        return op.AddClip(SessionClip(name, 0.5, qpos))

    host = await hosting()
    for name in "abcda":
        await ask(host, clip(name))
    with pytest.raises(InputError, match="holds 4 clips"):
        await ask(host, clip("e"))
    chunk = await ask(await hosting(), op.Replan(Command(action="a"), sequence=1))
    assert chunk.clips == ("b", "c", "d", "a")
    assert chunk.replan_at == len(chunk.playhead.plan) - 12
