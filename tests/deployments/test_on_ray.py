"""On real Ray, served motion is the motion that is made in this process."""

import itertools

import numpy as np
import pytest

from motionserve.client import Client
from motionserve.planner import Command, Step, play_script
from support.service import Service
from support.walks import shipped

pytestmark = pytest.mark.ray

STEPS = [Step(1.5, Command(move=(0, 1))), Step(6, Command(go_to=(1, 2))), Step(1, Command())]


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    sessions = {"max_actors": 1, "busy_plan_seconds": 60}
    with Service(tmp_path_factory.mktemp("ray"), fallback=False, sessions=sessions) as running:
        yield running


@pytest.fixture
def client(service):
    with Client(service.url) as client:
        yield client


@pytest.mark.parametrize("options", [{}, {"sampling": "gumbel", "foot_lock": False}])
def test_the_neural_engine(client, starter, options):
    with client.agent(7, **options) as agent:
        served, local = (play_script(each, STEPS) for each in (agent, starter.agent(7, **options)))
    np.testing.assert_array_equal(served.qpos(), local.qpos())
    np.testing.assert_array_equal(served.contacts, local.contacts)


def test_the_graph_engine(client):
    with client.agent(engine="graph") as agent:
        served, local = (play_script(each, STEPS) for each in (agent, shipped().agent()))
    np.testing.assert_allclose(served.qpos(), local.qpos(), atol=1e-6)


def test_keyframes(client, starter):
    keys = [{"seconds": 2, "position": [0, 1]}]
    served, local = client.inbetween(keys), starter.inbetween(keys)
    np.testing.assert_allclose(served.clip.qpos(), local.clip.qpos(), atol=1e-4)


def test_a_stream_walks(client):
    with client.agent() as agent, agent.stream() as stream:
        stream.steer(Command(move=(0, 1)))
        assert any(frame.qpos[0] > 0.5 for frame in itertools.islice(stream, 900))


def test_each_stage_is_a_process_of_its_own(service):
    pids = {event["pid"] for event in service.events("stage_ready")}
    assert len(pids) == 3
    assert service.events("actor_ready")[0]["actor_pid"] not in pids
