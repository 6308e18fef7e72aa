"""Sessions on their hosts, with a real Redis and the networks in this process."""

import asyncio
from dataclasses import replace

import numpy as np
import pytest

from motionserve.client import ServiceError
from motionserve.client.wire import Chunk
from motionserve.deployments.catalog import Catalog
from motionserve.deployments.sessions.clips import OwnClip
from motionserve.deployments.sessions.host import SessionHost
from motionserve.deployments.sessions.session import Operation, Session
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
    async def networks(calls, request):
        await asyncio.sleep(0)
        return infer(starter.stages, request)

    async def hosting(idle_seconds=60, **changes):
        catalog = replace(Catalog.of(starter.bundle, None), **changes)
        host = SessionHost(catalog, store, networks, idle_seconds)
        await host.adopt("a")
        return host

    return hosting


async def ask(host, *fields, **named):
    operation = fields[0] if isinstance(fields[0], Operation) else Operation(*fields, **named)
    reply = await host.apply("a", operation, np.float64)
    return reply and Chunk.decode(reply.chunk)


async def stored(store):
    return Session.from_bytes(await store.load("a"))


async def test_what_is_answered_is_stored(hosting, store):
    chunk = await ask(await hosting(), "plan", 1, FORWARD)
    assert chunk.stored
    assert (await stored(store)).chunk().to_json() == chunk.to_json()


async def test_a_repeated_request_is_applied_once_even_by_another_host(hosting):
    numbered, plain = Operation("advance", 1, frames=3), Operation("advance", frames=4)
    host = await hosting()
    chunks = await asyncio.gather(ask(host, numbered), ask(host, "advance", 1, frames=3))
    assert [chunk.playhead.frame for chunk in chunks] == [3, 3]
    await ask(host, plain)
    assert (await ask(await hosting(), plain)).playhead.frame == 7


async def test_an_old_number_is_stale(hosting):
    host = await hosting()
    await ask(host, "plan", 5, FORWARD)
    for sequence in (4, 5):
        with pytest.raises(ServiceError, match="stale: the session is at 5"):
            await ask(host, "plan", sequence, Command())


async def test_a_host_that_was_replaced_answers_nothing(hosting, store):
    old, new = await hosting(), await hosting()
    assert await ask(old, "advance", frames=5) is None
    assert old.census() == {}
    assert (await ask(new, "advance", frames=2)).playhead.frame == 2
    assert (await stored(store)).agent.playhead.frame == 2


async def test_an_idle_session_sleeps(hosting, store):
    host = await hosting(idle_seconds=0)
    await ask(host, "plan", 1, FORWARD)
    await host.tidy()
    assert host.census() == {}
    assert (await stored(store)).sequence == 1


async def test_without_the_store_a_session_goes_on_and_catches_up(hosting, store, redis):
    host = await hosting(idle_seconds=0)
    redis.kill()
    for sequence in (1, 2):
        assert not (await ask(host, "plan", sequence, FORWARD)).stored
        await host.tidy()
    assert host.census() == {"a": False}
    with pytest.raises(ServiceError, match="store does not answer"):
        await hosting()

    redis.start()
    await host.tidy()
    assert (await stored(store)).sequence == 2


async def test_a_session_of_another_model_must_be_reset(hosting):
    host = await hosting(identity="retrained")
    assert await ask(host, "read")
    with pytest.raises(ServiceError, match=r"another model.*Reset it") as caught:
        await ask(host, "plan", 1, FORWARD)
    assert caught.value.code == "other_model"
    await ask(host, "reset", 1)
    assert (await ask(host, "plan", 2, FORWARD)).playhead.plan.command == FORWARD


@pytest.mark.parametrize("spoil", [lambda r: r[:-9], lambda r: r.replace(b'n":1', b'n":2', 1)])
def test_an_unreadable_record_gets_a_clear_answer(starter, spoil):
    with pytest.raises(ServiceError, match="cannot read the stored session"):
        Session.from_bytes(spoil(Session(starter.agent().state, "model").to_bytes()))


async def test_clips_are_stored_with_their_session_up_to_the_limit(hosting, starter):
    def clip(name):
        qpos = np.tile(starter.styles["walk_wave"].qpos[0], (20, 1)).astype(np.float32)
        return Operation("clip", clip=OwnClip(name, 0.5, qpos))

    host = await hosting()
    for name in "abcda":
        await ask(host, clip(name))
    with pytest.raises(InputError, match="holds 4 clips"):
        await ask(host, clip("e"))
    chunk = await ask(await hosting(), "plan", 1, Command(action="a"))
    assert chunk.clips == ("b", "c", "d", "a")
    assert chunk.replan_at == len(chunk.playhead.plan) - 12
