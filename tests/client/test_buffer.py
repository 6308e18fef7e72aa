"""The stream client's logic against the session's, with a network that is a list."""

import asyncio
import functools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from motionserve.client.buffer import StreamBuffer
from motionserve.deployments.catalog import Catalog
from motionserve.deployments.sessions import operations as op
from motionserve.deployments.sessions.apply import apply
from motionserve.deployments.sessions.planning import BatchPlanner
from motionserve.deployments.sessions.record import Session
from motionserve.inference.request import infer
from motionserve.motion import Clip, metrics
from motionserve.planner import Command
from motionserve.planner.plan import Playhead, Push

FORWARD, LEFT, STOP = Command(move=(0, 1)), Command(move=(1, 0)), Command()


catalog_of = functools.cache(Catalog.load)


class Simulation:
    def __init__(self, planner):
        self.planner, self.catalog = planner, catalog_of(planner.bundle)
        self.session = Session(planner.agent().state, self.catalog.identity)
        self.buffer = StreamBuffer(self.session.chunk())
        self.tick, self.answer, self.requests, self.frames = 0, None, [], []

    def run(self, ticks, delay=0):
        """The qpos played in `ticks`, while each answer takes `delay` ticks."""
        played = []
        for _ in range(ticks):
            if request := self.buffer.request(self.tick / 30, ack=0):
                self.requests.append(request)
                self.answer = self.tick + delay, asyncio.run(self._serve(request))
            if self.answer and self.answer[0] <= self.tick:
                self.buffer.receive(self.answer[1], self.tick / 30)
                self.answer = None
            self.frames.append(self.buffer.tick())
            played.append(self.frames[-1].qpos)
            self.tick += 1
        return np.array(played)

    async def _serve(self, request):
        async def networks(arrays):
            return infer(self.planner.stages, arrays), {}

        number = {"sequence": request.sequence}
        if request.type == "steer":
            context = request.context and np.array(request.context)
            operation = op.Steer(request.command, request.frame, context, **number)
        elif request.type == "push":
            operation = op.Displace(request.push, request.frame, **number)
        else:
            operation = op.Reset(**number)
        planner = BatchPlanner([], networks)
        self.session = (await apply(self.session, operation, self.catalog, planner)).session
        return self.session.chunk()


@pytest.fixture
def simulation(starter):
    return Simulation(starter)


def test_a_stream_plays_what_an_agent_plays(simulation, starter):
    agent = starter.agent()
    agent.advance(2)  # the lead
    expected = [agent.play(c, n).qpos() for c, n in [(FORWARD, 50), (LEFT, 37), (STOP, 60)]]
    played = []
    for command, ticks in [(FORWARD, 50), (LEFT, 37), (STOP, 62)]:
        simulation.buffer.steer(command)
        played.append(simulation.run(ticks))
    np.testing.assert_allclose(np.concatenate(played)[2:], np.concatenate(expected), atol=1e-9)
    assert simulation.buffer.underruns == 0


def test_nothing_is_asked_before_a_command_or_at_rest(simulation):
    simulation.run(100)
    assert simulation.requests == []
    simulation.buffer.steer(STOP)
    played = simulation.run(200)
    assert len(simulation.requests) == 1
    assert (played[70:] == played[-1]).all()
    assert simulation.buffer.underruns == 0


def test_a_newer_command_replaces_an_unsent_one(simulation):
    for command in (FORWARD, Command(move=(-1, 0)), LEFT):
        simulation.buffer.steer(command)
        simulation.run(1, delay=5)
    simulation.run(5, delay=5)
    assert [request.command for request in simulation.requests] == [FORWARD, LEFT]


def test_the_lead_grows_with_the_latency(simulation):
    simulation.buffer.steer(FORWARD)
    simulation.run(200, delay=6)
    assert 6 < simulation.buffer.lead < 12
    assert simulation.buffer.underruns == 0


def test_a_minute_of_delay_and_jitter_brings_no_underrun(simulation):
    rng = np.random.default_rng(0)
    commands = [FORWARD, LEFT, STOP, Command("jog", move=(-1, 0)), Command(go_to=(1, 1, 0))]
    for tick in range(1800):
        if tick % 75 == 0:
            simulation.buffer.steer(commands[rng.integers(len(commands))])
        simulation.run(1, delay=int(rng.integers(3, 8)))  # 100 to 233 ms
    assert simulation.buffer.underruns == 0


def test_a_push_in_every_frame_adds_up_and_starves_nothing(simulation):
    simulation.buffer.steer(FORWARD)
    for _ in range(150):
        simulation.buffer.push(Push((0.01, 0)))
        simulation.run(1, delay=2)
    last = simulation.run(10, delay=2)[-1]
    assert last[1] == pytest.approx(1.5, abs=0.2)
    assert last[0] > 4
    assert simulation.buffer.underruns == 0


def test_a_refused_push_does_not_outlive_a_reset(simulation):
    buffer = simulation.buffer
    buffer.push(Push((1, 0)))
    assert buffer.request(0, 1).type == "push"
    buffer.reset()
    buffer.refused(0, retry_after=0)
    assert buffer.request(1, 1).type == "reset"
    buffer.receive(replace(buffer.chunk, sequence=buffer.chunk.sequence + 1), 1)
    assert buffer.request(2, 2) is None


def test_a_long_outage_is_one_underrun_and_the_motion_goes_on_smoothly(simulation):
    simulation.buffer.steer(FORWARD)
    steady = simulation.run(60)
    simulation.buffer.steer(LEFT)
    rest = np.concatenate([simulation.run(1, delay=100), simulation.run(160)])
    assert simulation.buffer.underruns == 1
    assert sum(request.underruns for request in simulation.requests) == 1
    assert np.abs(np.diff(rest[:, :3], axis=0)).max() < 4 * np.abs(np.diff(steady[:, 0])).max()
    assert rest[-1, 1] > 1


def test_reset_cuts_to_standing(simulation):
    simulation.buffer.steer(FORWARD)
    first = simulation.run(60)[0]
    simulation.buffer.reset()
    np.testing.assert_allclose(simulation.run(5)[-1], first, atol=1e-6)


@settings(max_examples=20)
@given(
    st.lists(
        st.tuples(st.sampled_from([FORWARD, LEFT, STOP]), st.integers(1, 40), st.integers(0, 12)),
        max_size=8,
    )
)
def test_no_mix_of_commands_and_delays_makes_the_root_jump(starter, legs):
    simulation = Simulation(starter)
    played = [simulation.run(2)]
    for command, ticks, delay in legs:
        simulation.buffer.steer(command)
        played.append(simulation.run(ticks, delay))
    assert np.abs(np.diff(np.concatenate(played)[:, :3], axis=0)).max() < 0.1


@pytest.mark.parametrize(
    "command", [FORWARD, Command("jog", move=(0, 1), speed=2.3), Command(go_to=(9, 9))]
)
@pytest.mark.parametrize("ticks", [60, 70])
def test_without_a_server_the_robot_takes_steps_to_a_stop(simulation, command, ticks):
    simulation.buffer.steer(command)
    played = np.concatenate([simulation.run(ticks), simulation.run(120, delay=10**6)])
    marks = [frame.emergency_stop for frame in simulation.frames]
    assert not any(marks[:ticks]) and all(marks[marks.index(True) :])
    assert simulation.buffer.is_at_rest and simulation.frames[-1].contacts.all()
    speeds = 30 * np.linalg.norm(np.diff(played[:, :2], axis=0), axis=1)
    assert np.abs(np.diff(speeds)).max() * 30 < 12
    slide = metrics.slide(Clip.from_qpos(played).positions(), 30)
    assert slide[marks.index(True) :][:30].mean() < slide[30:ticks].mean() + 0.03
    assert not metrics.limit_excess(played).any()


@pytest.mark.parametrize("outage", [36, 45, 60, 200])
def test_it_sets_off_again_from_where_it_stopped(simulation, outage):
    simulation.buffer.steer(Command("jog", path=[(0, 1), (0, 60)]))
    parts = [simulation.run(59)]
    simulation.buffer.push(Push((0.03, 0)))
    parts += [simulation.run(1, delay=outage), simulation.run(outage + 90, delay=2)]
    played = np.concatenate(parts)
    assert simulation.buffer.underruns == 1 and not simulation.frames[-1].emergency_stop
    assert np.diff(played[:, 0]).min() > -0.005
    assert np.abs(np.diff(played[:, 0], 2)).max() * 900 < 12
    assert (played[-1, 0] - played[-11, 0]) * 3 > 1.5
    assert [request.type for request in simulation.requests].count("push") == 2


def test_frames_from_the_fallback_graph_say_so(simulation):
    simulation.buffer.steer(FORWARD)
    simulation.run(10)
    plan = replace(simulation.buffer.chunk.playhead.plan, start=12)
    simulation.buffer.receive(
        replace(simulation.buffer.chunk, playhead=Playhead(plan), fallback=True), 0
    )
    assert [simulation.buffer.tick().fallback for _ in range(4)] == [False, False, True, True]
