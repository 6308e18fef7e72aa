"""What a stream gives besides qpos: contacts, the plan's future, and humanoid poses."""

import itertools
import json

import numpy as np
import pytest
from websockets.sync.client import connect

from motionserve.client import Client
from motionserve.client.buffer import StreamBuffer
from motionserve.client.protocol import Chunk
from motionserve.core import envelope
from motionserve.motion.reference import robot_states
from motionserve.planner import Command

FORWARD = Command(move=(0, 1))


def test_a_states_future_is_what_comes_next_also_across_plans(starter):
    agent = starter.agent()
    agent.plan(FORWARD)
    buffer = StreamBuffer(Chunk(agent.playhead))
    agent.advance(10)
    plan = agent.plan(Command(move=(1, 0)))
    buffer.receive(Chunk(agent.playhead), 0)
    frames = [buffer.tick().planned for _ in range(30)]
    states = list(robot_states(frames, 50))
    assert len(states[0].future) == (10 + len(plan) - 1) * 5 // 3
    for index in (0, 7, 20):
        later, future = states[index + 1 : 45], states[index].future
        for field in ("qpos", "qvel", "contacts"):
            expected = [getattr(state, field) for state in later]
            np.testing.assert_allclose(getattr(future, field)[: len(later)], expected, atol=1e-6)
    np.testing.assert_array_equal([s.contacts for s in states[20::5]], plan.contacts[2:20:3])


def test_contacts_are_estimated_for_bare_qpos(starter):
    clip = starter.agent().play(FORWARD, 60)
    estimated = np.array([state.contacts for state in robot_states(clip.qpos(), 30)])
    assert (estimated == clip.contacts).mean() > 0.8


def test_a_stream_gives_humanoid_poses_in_place_of_qpos(service):
    with Client(service.url) as client, client.agent() as agent:
        agent.plan(FORWARD)
        url = f"ws{service.url[4:]}/v1/sessions/{agent.credentials.id}/stream?pose="
        options = {"subprotocols": ["motionserve.v1", f"token.{agent.credentials.token}"]}
        with connect(url + "humanoid", proxy=None, **options) as socket:
            header, arrays = envelope.unpack(socket.recv(60))
        with connect(url + "dog", proxy=None, **options) as socket:
            assert "qpos or humanoid" in json.loads(socket.recv(60))["message"]
        with agent.stream() as stream:
            poses = [stream.tick().humanoid for _ in range(5)]
            state = next(itertools.islice(stream.states(50), 2, None))
    assert set(arrays) == {"hips", "bones", "contacts"}
    assert header["bone_names"] == list(poses[0].by_name())
    assert arrays["hips"][0, 1] == pytest.approx(header["hips_height"], abs=0.05)
    np.testing.assert_allclose(arrays["bones"][:5], [p.rotations_xyzw for p in poses], atol=1e-4)
    assert state.future.qpos[-1, 0] > state.qpos[0] + 0.2 and state.contacts.any()
