"""Admission against a model of a service, and the ingress's calls to an actor."""

import asyncio
import random
from collections import deque
from types import SimpleNamespace

import numpy as np
import pytest

from motionserve.client.protocol import Chunk
from motionserve.deployments.catalog import Catalog
from motionserve.deployments.ingress.actor_client import ActorClient
from motionserve.deployments.ingress.refusals import MAX_RETRY_AFTER, FullRefusals
from motionserve.deployments.sessions import operations as op
from motionserve.deployments.sessions import pipeline
from motionserve.deployments.sessions.actor import Request, SessionActor
from motionserve.deployments.sessions.capacity import FEW_USERS, Capacity
from motionserve.deployments.sessions.record import Session
from motionserve.deployments.settings import Settings
from motionserve.deployments.store import open_store
from motionserve.deployments.store.base import server_full
from motionserve.inference import infer
from motionserve.planner import Command

BUSY = Settings().sessions.busy_plan_seconds


def simulate(lone_seconds, saturation, wanted):
    """The users who are inside, each quarter second of a minute, while `wanted(time)` want in.

    Plans slow down as in a queue that `saturation` users would fill.
    """
    capacity, rng, users, counts = Capacity(BUSY), random.Random(0), 0, []
    capacity.record_quickest(lone_seconds)
    newcomers = deque([0] * 3, 3)
    for now in np.arange(0, 60, 0.25):
        seconds = lone_seconds / max(1 - users / saturation, 0.01) * rng.uniform(0.8, 1.2)
        refused = max(int(wanted(now - 0.25)) - users, 0) // 12  # each tries every 3 s
        capacity.record([seconds] * round(users / 2), now, refused)
        room = max(capacity.allowance(users, now) - sum(newcomers), 0)
        newcomers.append(min(room, int(wanted(now)) - users))
        counts.append(users := users + newcomers[-1])
    return counts


@pytest.mark.parametrize(
    ("lone_seconds", "saturation"), [(0.012, 190), (0.012, 1000), (0.025, 35), (0.05, 10)]
)
def test_a_crowd_is_let_in_until_plans_near_the_limit(lone_seconds, saturation):
    holdable = saturation * (1 - lone_seconds / BUSY)
    inside = simulate(lone_seconds, saturation, lambda now: 2 * saturation)[-1]
    assert 0.7 * holdable < inside < 1.06 * holdable


def test_nobody_is_refused_on_a_ramp_that_the_service_can_hold():
    counts = simulate(0.012, 190, lambda now: min(10 * now, 150))
    assert counts == [int(min(2.5 * step, 150)) for step in range(len(counts))]


def test_a_busy_moment_keeps_neither_a_few_users_out_nor_many_for_long():
    capacity = Capacity(BUSY)
    assert capacity.allowance(awake=0, now=0) > 20  # a new directory has measured nothing
    capacity.record_quickest(0.015)
    capacity.record([3.0] * 200, now=0)
    assert capacity.allowance(awake=FEW_USERS, now=0) >= FEW_USERS
    assert capacity.allowance(awake=100, now=0) == 0
    capacity.record([0.03] * 200, now=4)
    assert capacity.allowance(awake=100, now=4) > 0


def test_a_crowd_is_told_to_come_back_over_a_longer_time():
    refusals = FullRefusals()
    refusals.check()
    waits = [refusals.remember(server_full()).retry_after for _ in range(300)]
    assert waits[:50] == [3] * 50 and 3 < waits[100] < waits[-1] == MAX_RETRY_AFTER
    refusals.forget()
    refusals.check()


@pytest.mark.anyio
async def test_quick_operations_and_the_graph_pass_plans_that_are_stalled(
    starter, redis, monkeypatch
):
    async def networks(stages, request):
        trips.append(len(request["poses"]))
        await networks_are_up.wait()
        return infer(starter.stages, request), {}

    monkeypatch.setattr(pipeline, "infer", networks)
    trips, networks_are_up = [], asyncio.Event()
    settings, catalog = Settings(redis_url=redis.url), Catalog.load(starter.bundle)
    store = open_store(settings)
    monkeypatch.setattr("motionserve.deployments.sessions.actor.open_store", lambda _: store)
    actor = SessionActor(None, settings, catalog, {}, None)
    for name, engine in zip("abcd", ["neural"] * 3 + ["graph"], strict=True):
        session = Session(starter.agent().state, catalog.identity, engine=engine)
        await store.create(name, "", session.to_bytes())
        await actor.load(name)
    client = ActorClient(SimpleNamespace(apply=SimpleNamespace(remote=actor.apply)))

    async def ask(name, operation):
        return Chunk.decode((await client.apply(Request(name, operation, np.float64))).chunk)

    forward = Command(move=(0, 1))
    *stalled, graph = (asyncio.create_task(ask(name, op.Replan(forward))) for name in "abd")
    assert (await graph).stored and (await ask("c", op.Advance(2))).playhead.frame == 2
    assert not any(task.done() for task in stalled)
    networks_are_up.set()
    expected = starter.agent().plan(forward).qpos
    for chunk in await asyncio.gather(*stalled):
        np.testing.assert_array_equal(chunk.playhead.plan.qpos, expected)
    assert trips == [2]
    await store.aclose()
