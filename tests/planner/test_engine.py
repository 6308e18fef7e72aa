"""One agent, one plan and one playback loop, whatever the engine and the skeleton."""

import asyncio
from dataclasses import replace

import numpy as np
import pytest

from motionserve.deployments.catalog import Catalog
from motionserve.deployments.sessions import operations
from motionserve.deployments.sessions.apply import apply
from motionserve.deployments.sessions.planning import BatchPlanner
from motionserve.deployments.sessions.record import Session
from motionserve.motion import FormatError, InputError
from motionserve.planner import ENGINES, AgentState, Command, LocalPlanner, Plan, StyleInfo
from motionserve.planner.graph import GraphPlanner, Source, build_graph
from support.walks import human_walk, shipped

FORWARD = Command(move=(0, 1))


class GlideEngine:
    """The example of docs/architecture.md: a standing robot slides along the floor."""

    name, uses_networks = "glide", False
    styles = {"idle": StyleInfo("idle", 0.0), "walk": StyleInfo("walk", 1.0)}  # noqa: RUF012

    def __init__(self, standing):
        self.standing = standing

    @classmethod
    def load(cls, assets):
        return cls(shipped().engine.standing)

    def plan(self, states, commands):
        yield from ()
        return [self._glide(*each) for each in zip(states, commands, strict=True)]

    def with_clips(self, clips):
        raise InputError("It takes no clips.")

    def _glide(self, state, command):
        qpos = np.tile(state.playhead.context()[0], (32, 1))
        qpos[:, 1::-1] += np.outer(np.arange(32) / 30, command.stick)
        plan = replace(Plan.unplanned(qpos), command=command, start=state.playhead.frame)
        return state.with_plan(plan, self.name, {"glides": state.plans + 1})


def test_a_registered_engine_plays_here_and_in_a_session(starter, monkeypatch):
    monkeypatch.setitem(ENGINES, "glide", GlideEngine)
    catalog = Catalog.load(starter.bundle)
    agent = LocalPlanner(catalog.engine("glide")).agent()
    session = Session(agent.state, catalog.identity, engine="glide")
    assert agent.play(FORWARD, 61).root_translation[-1, 2] == pytest.approx(2)
    planner = BatchPlanner(catalog.engines.values(), None)
    for frame in (0, 16, 32, 48):
        outcome = asyncio.run(apply(session, operations.Steer(FORWARD, frame), catalog, planner))
        session = Session.from_bytes(outcome.session.to_bytes())
    np.testing.assert_array_equal(session.agent.playhead.plan.qpos, agent.playhead.plan.qpos)
    assert (session.agent.memory, session.chunk().fallback) == ({"glides": 4}, False)
    assert [style["name"] for style in catalog.describe_styles("glide")] == ["idle", "walk"]


def test_an_agent_of_another_skeleton_is_stored_pushed_and_given_a_context():
    walk = human_walk(frames=150)
    planner = GraphPlanner(build_graph([Source(walk, "ahead", "walk")])[0])
    agent, twin = planner.agent(), planner.agent()
    agent.set_context(walk[:4])
    assert agent.play(FORWARD, 40).skeleton.matches(walk.skeleton)
    twin.state = AgentState.from_bytes(agent.state.to_bytes())
    twin.push(by=(2, -1))
    moved = twin.play(FORWARD, 40).positions() - agent.play(FORWARD, 40).positions()
    np.testing.assert_allclose(moved, np.broadcast_to([2, 0, -1], moved.shape), atol=1e-6)
    with pytest.raises(InputError, match="A context is a clip of"):
        agent.set_context(np.zeros((4, 36)))


def test_a_damaged_memory_is_named():
    agent = shipped().agent()
    agent.plan(FORWARD)
    agent.state = replace(agent.state, memory=[agent.state.memory.graph, "?"])
    with pytest.raises(FormatError, match="damaged place in the graph"):
        agent.plan(FORWARD)
