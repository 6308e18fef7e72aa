"""The agents and sessions that version 0.1.0 stored go on as they did then.

Plans may differ in the limbs, so what follows is compared by the root's path.
"""

import asyncio
import json
import shutil

import pytest
from numpy.testing import assert_allclose, assert_array_equal

from motionserve.client import Client, Credentials, ServiceError
from motionserve.client.protocol.wire import Chunk
from motionserve.deployments.sessions.record import Session
from motionserve.deployments.settings import Settings
from motionserve.deployments.store import open_store
from motionserve.inference.models import identities_continued_by
from motionserve.planner import AgentState
from support.service import WITHOUT_RAY, Service, free_port

SESSIONS = ("speed_zero", "on_path", "graph", "own_clip")
PATH_TOLERANCE = 0.05  # m, over three seconds


def assert_is_stored_plan(playhead, expected, name):
    plan, chunk = playhead.plan, expected["sessions"][name]["chunk"]
    assert (plan.start, playhead.cursor) == (chunk["start"], chunk["cursor"])
    assert (plan.lasts, plan.progress) == (chunk["lasts"], chunk["progress"])
    assert plan.command.style == chunk["command"]["style"]
    assert_allclose(plan.qpos, expected[f"{name}.qpos"], atol=1e-6)
    assert_allclose(plan.target_qpos, expected[f"{name}.target_qpos"], atol=1e-6)
    assert_array_equal(plan.contacts, expected[f"{name}.contacts"])


def assert_goes_on(agent, playhead, expected, name):
    """Under its stored command, in which `"speed": 0` stands for the style's pace."""
    root = agent.play(playhead.plan.command, 90).qpos()[:, :3]
    assert_allclose(root, expected[f"{name}.next"], atol=PATH_TOLERANCE)


def install_store(data, port):
    folder = data / "sessions" / f"port-{port}"
    folder.mkdir(parents=True)
    shutil.copy(data / "sessions.sqlite3", folder)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("speed_zero", (7, "gumbel", True, 3)),
        ("on_path", (0, "argmax", False, 9)),
        ("graph", (0, "argmax", True, 5)),
    ],
)
def test_an_agent_state_opens(data, expected, name, options):
    state = AgentState.from_bytes((data / f"{name}.state").read_bytes())
    for each in (state, AgentState.from_bytes(state.to_bytes())):
        assert (each.seed, each.sampling, each.foot_lock, each.plans) == options
        assert_is_stored_plan(each.playhead, expected, name)


@pytest.mark.parametrize("name", ["speed_zero", "on_path"])
def test_an_agent_goes_on(data, expected, starter, name):
    agent = starter.agent()
    agent.state = AgentState.from_bytes((data / f"{name}.state").read_bytes())
    assert_goes_on(agent, agent.state.playhead, expected, name)


def test_a_chunk(data, expected):
    chunk = Chunk.decode((data / "chunk.bin").read_bytes())
    fields = json.loads(json.dumps(chunk.to_json()))
    assert expected["sessions"]["own_clip"]["chunk"].items() <= fields.items()
    assert_is_stored_plan(chunk.playhead, expected, "own_clip")


def test_a_session_record(data, expected, starter):
    session = Session.from_bytes((data / "session.bin").read_bytes())
    assert session.model in identities_continued_by(starter.bundle) and session.sequence == 4
    assert [(clip.name, clip.qpos.shape) for clip in session.clips] == [("wave", (12, 36))]
    assert_is_stored_plan(session.agent.playhead, expected, "own_clip")


def test_an_sqlite_store(data, expected, monkeypatch):
    monkeypatch.setenv("MOTIONSERVE_DATA_DIR", str(data))
    install_store(data, 8000)

    async def check():
        store = open_store(Settings())
        try:
            assert await store.count() == len(SESSIONS)
            for name, stored in expected["sessions"].items():
                session = Session.from_bytes(await store.load(stored["credentials"]["id"]))
                assert session.engine == stored["options"].get("engine", "neural")
                assert session.fallback == stored["options"].get("fallback", True)
                assert_is_stored_plan(session.agent.playhead, expected, name)
            with pytest.raises(ServiceError, match="ended"):
                await store.load(expected["ended"]["id"])
        finally:
            await store.aclose()

    asyncio.run(check())


@pytest.mark.slow
def test_the_service_resumes_every_stored_session(data, expected):
    install_store(data, port := free_port())
    env = {"MOTIONSERVE_DATA_DIR": str(data), "PATH": ""}  # without redis-server
    with (
        Service(data / "service", command=WITHOUT_RAY, env=env, port=port) as service,
        Client(service.url) as client,
    ):
        for name in SESSIONS:
            agent = client.resume(Credentials(**expected["sessions"][name]["credentials"]))
            assert_is_stored_plan(agent.playhead, expected, name)
            assert_goes_on(agent, agent.playhead, expected, name)
