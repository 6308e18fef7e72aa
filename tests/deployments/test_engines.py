"""The graph engine and the fallback in a session, and the running service's routes for them."""

import asyncio
from dataclasses import replace

import numpy as np
import pytest

from motionserve.client import Client
from motionserve.client.wire import Chunk
from motionserve.deployments.catalog import Catalog
from motionserve.deployments.sessions import engines
from motionserve.deployments.sessions.session import Operation, Session, apply
from motionserve.inference.request import infer
from motionserve.motion import Clip, InputError
from motionserve.planner import Command, Step, play_script
from motionserve.planner.graph.sessions import plan_on_graph
from support.walks import accelerations, shipped

ZOMBIE = Command("walk_zombie", move=(0, 1))


@pytest.fixture
def networks(starter, monkeypatch):
    """They answer after `networks.seconds`."""
    monkeypatch.setattr(engines, "LONGEST_WAIT", 0.05)
    monkeypatch.setattr(engines, "RETRY_WAIT", 0.01)

    async def networks(request):
        if networks.seconds:
            await asyncio.sleep(networks.seconds)
        return infer(starter.stages, request)

    networks.seconds = 0
    return networks


def test_a_stream_goes_to_the_graph_and_back_smoothly(starter, networks):
    catalog = Catalog.of(starter.bundle, None)
    session, frames, marks = Session(starter.agent().state, catalog.identity), {}, []
    for networks.seconds in [0] * 5 + [60] * 8 + [0] * 5:
        steer = Operation("steer", None, ZOMBIE, session.chunk().replan_at or 0)
        session = asyncio.run(apply(session, steer, catalog, networks))
        session = Session.from_bytes(session.to_bytes())
        chunk = Chunk.decode(session.chunk().encode())
        frames |= enumerate(chunk.playhead.plan.qpos, chunk.playhead.plan.start)
        marks.append(chunk.fallback)
        assert chunk.playhead.plan.command == ZOMBIE
    assert marks == [False] * 5 + [True] * 8 + [False] * 5
    clip = Clip.from_qpos([frames[number] for number in range(len(frames))])
    assert accelerations(clip).max() < 150
    assert (clip.root_translation[90:, 2] - clip.root_translation[60:-30, 2]).min() > 0.15


@pytest.mark.parametrize("frames", range(60, 90, 3))
def test_raised_arms_do_not_make_the_graph_stop(starter, frames):
    agent, ground = starter.agent(), []
    agent.play(ZOMBIE, frames)
    state = agent.state
    for _ in range(6):
        state = plan_on_graph(shipped().graph, state, ZOMBIE, starter.styles).advanced(16)
        ground += state.playhead.plan.qpos[:16, 0].tolist()
    assert np.subtract(ground[30:], ground[:-30]).min() > 0.3


@pytest.mark.parametrize("reason", ["rest", "session", "server"])
def test_otherwise_it_waits_and_stays_exact(starter, networks, reason):
    catalog = Catalog.of(starter.bundle, None, fallback=reason != "server")
    session = Session(starter.agent().state, catalog.identity, fallback=reason != "session")
    networks.seconds = 0.15
    operation = Operation("plan" if reason == "rest" else "steer", None, ZOMBIE)
    chunk = asyncio.run(apply(session, operation, catalog, networks)).chunk()
    assert not chunk.fallback
    np.testing.assert_array_equal(chunk.playhead.plan.qpos, starter.agent().plan(ZOMBIE).qpos)


def test_a_session_of_another_graph_goes_on_from_the_nearest_frame(starter):
    graph, forward = shipped().graph, Command(move=(0, 1))
    state = plan_on_graph(graph, starter.agent().state, forward).advanced(16)
    stale = replace(state, bookmark=state.bookmark._replace(graph=1, route=(10**9, (), 0)))
    plan = plan_on_graph(graph, stale, forward).playhead.plan
    np.testing.assert_allclose(plan.qpos[0], state.playhead.context()[0], atol=0.01)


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
