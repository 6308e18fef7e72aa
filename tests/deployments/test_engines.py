"""The graph engine and the fallback in a session, and the running service's routes for them."""

import asyncio
from dataclasses import replace

import numpy as np
import pytest

from motionserve.client import Client
from motionserve.client.protocol.wire import Chunk
from motionserve.deployments.catalog import Catalog
from motionserve.deployments.sessions import operations as op
from motionserve.deployments.sessions import planning
from motionserve.deployments.sessions.apply import apply
from motionserve.deployments.sessions.record import Session
from motionserve.inference.request import infer
from motionserve.motion import Clip, InputError
from motionserve.planner import Command, LocalPlanner, Step, play_script
from support.walks import accelerations, shipped

FORWARD, ZOMBIE = Command(move=(0, 1)), Command("walk_zombie", move=(0, 1))


@pytest.fixture
def networks(starter, monkeypatch):
    """They answer after `networks.seconds`."""
    monkeypatch.setattr(planning, "LONGEST_WAIT", 0.05)

    async def networks(request):
        if networks.seconds:
            await asyncio.sleep(networks.seconds)
        return infer(starter.stages, request), {}

    networks.seconds = 0
    return networks


async def applied(session, operation, catalog, networks):
    planner = planning.BatchPlanner(catalog.engines.values(), networks)
    return await apply(session, operation, catalog, planner)


def test_a_stream_goes_to_the_graph_and_back_smoothly(starter, networks, monkeypatch):
    catalog = Catalog.load(starter.bundle)
    session, frames, marks = Session(starter.agent().state, catalog.identity), {}, []
    for networks.seconds in [0] * 5 + [60] * 8 + [0] * 5:
        for wait in ("LONGEST_WAIT", "RETRY_WAIT", "SHORTEST_WAIT"):
            monkeypatch.setattr(planning, wait, 0.01 if networks.seconds else 60)
        steer = op.Steer(FORWARD, session.chunk().replan_at or 0)
        session = asyncio.run(applied(session, steer, catalog, networks)).session
        session = Session.from_bytes(session.to_bytes())
        chunk = Chunk.decode(session.chunk().encode())
        frames |= enumerate(chunk.playhead.plan.qpos, chunk.playhead.plan.start)
        marks.append(chunk.fallback)
        assert chunk.playhead.plan.command == FORWARD
    assert marks == [False] * 5 + [True] * 8 + [False] * 5
    clip = Clip.from_qpos([frames[number] for number in range(len(frames))])
    assert accelerations(clip).max() < 150
    assert (clip.root_translation[90:, 2] - clip.root_translation[60:-30, 2]).min() > 0.15


@pytest.mark.parametrize("frames", range(60, 90, 3))
def test_raised_arms_do_not_make_the_graph_stop(starter, frames):
    agent, ground = starter.agent(), []
    agent.play(ZOMBIE, frames)
    agent.planner = LocalPlanner(shipped().engine.standing_in_for(starter.engine))
    for _ in range(6):
        ground += agent.plan(ZOMBIE).qpos[:16, 0].tolist()
        agent.advance(16)
    assert np.subtract(ground[30:], ground[:-30]).min() > 0.3


@pytest.mark.parametrize("reason", ["rest", "session", "server"])
def test_otherwise_it_waits_and_stays_exact(starter, networks, reason):
    catalog = Catalog.load(starter.bundle, fallback=reason != "server")
    session = Session(starter.agent().state, catalog.identity, fallback=reason != "session")
    networks.seconds = 0.15
    operation = (op.Replan if reason == "rest" else op.Steer)(FORWARD)
    chunk = asyncio.run(applied(session, operation, catalog, networks)).session.chunk()
    assert not chunk.fallback
    np.testing.assert_array_equal(chunk.playhead.plan.qpos, starter.agent().plan(FORWARD).qpos)


def test_a_session_of_another_graph_goes_on_from_the_nearest_frame():
    agent, forward = shipped().agent(), Command(move=(0, 1))
    agent.play(forward, 16)
    context, stale = (
        agent.playhead.context(),
        agent.state.memory._replace(graph=1, route=(10**9, (), 0)),
    )
    agent.state = replace(agent.state, memory=stale)
    np.testing.assert_allclose(agent.plan(forward).qpos[0], context[0], atol=0.01)


def test_a_served_session_chooses_the_graph_and_moves_as_an_agent_here_does(service):
    steps = [
        Step(2, Command("sneak", move=(1, 0))),
        Step(6, Command(go_to=(0, 2))),
        Step(1, Command()),
    ]
    expected = play_script(shipped().agent(), steps).qpos()
    with Client(service.url) as client, client.agent(engine="graph") as agent:
        assert [style["name"] for style in client.styles("graph")] == shipped().graph.styles
        for _ in range(2):
            np.testing.assert_allclose(play_script(agent, steps).qpos(), expected, atol=1e-6)
            agent.reset()
        assert not agent.chunk.fallback
        with pytest.raises(InputError, match="sneak"):
            agent.plan(ZOMBIE)


def test_the_model_states_its_top_speeds(service, starter):
    with Client(service.url) as client:
        assert client.model()["top_speed"] == pytest.approx(starter.top_speed._asdict(), abs=0.02)
