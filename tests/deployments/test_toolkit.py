"""Places, pushes, keyframes, files and rooms on the running service."""

import itertools
import json
import warnings

import numpy as np
import pytest
from websockets import ConnectionClosed

from motionserve.client import ServiceError
from motionserve.motion import AssumptionWarning, metrics, read_clip
from motionserve.planner import Command, Planner
from support.rooms import dial, heard, visiting

AHEAD = Command(move=(0, 1))


@pytest.fixture(scope="module")
def planner():
    return Planner.load("starter", threads=1)


def test_a_served_agent_goes_to_a_place_and_is_pushed_as_a_local_one_is(agent, planner):
    clips = []
    for each in (agent, planner.agent()):
        each.play(AHEAD, 20)
        each.push((0.3, 0), 0.5)
        clips.append(each.play(Command(path=[(1, 1)], go_to=(2, 1, 0))).qpos())
    np.testing.assert_allclose(*clips, atol=1e-4)
    assert agent.chunk.replan_at is None


def test_a_stream_gives_states_at_50_hz_and_takes_pushes_in_its_stride(agent):
    with agent.stream() as stream:
        stream.steer(AHEAD)
        states = stream.states(50)
        before = list(itertools.islice(states, 60))
        for _ in range(4):
            stream.push((0.25, 0))
        qpos = np.array([state.qpos for state in (*before, *itertools.islice(states, 170))])
    assert before[-1].time == pytest.approx(59 / 50)
    assert np.mean([state.qvel[0] for state in before[-15:]]) > 0.5
    assert qpos[-1, 1] == pytest.approx(1.0, abs=0.15)
    assert np.abs(np.diff(qpos[:, 7:], axis=0)).max() < 0.3
    assert not metrics.limit_excess(qpos).any()


def test_inbetween_is_served_as_it_is_made_here(service, client, planner):
    keys = [{"seconds": 3, "position": [1, 2], "pose": "walk_wave"}]
    served, local = client.inbetween(keys), planner.inbetween(keys)
    np.testing.assert_allclose(served.clip.qpos(), local.clip.qpos(), atol=1e-4)
    kimodos = [{"type": "root2d", "frame_indices": [45], "smooth_root_2d": [[0, 1]]}]
    assert service.http.post("/v1/inbetween", json=kimodos).json()["qpos"][45][0] == pytest.approx(
        1
    )
    with pytest.raises(ServiceError, match="may last 30 s"):
        client.inbetween([{"seconds": 99, "heading": 1}])
    assert service.http.post("/v1/inbetween", content=b"[1,").status_code == 422


def test_frames_are_exported_and_bad_ones_refused(service, planner, tmp_path):
    clip = planner.agent().play(AHEAD, 30)
    rows = clip.qpos().astype("<f4").tobytes()
    (path := tmp_path / "a.bvh").write_bytes(
        service.http.post("/v1/export?format=bvh", content=rows).content
    )
    np.testing.assert_allclose(read_clip(path).positions(), clip.positions(), atol=1e-3)
    for query, body in (("exe", rows), ("glb", rows[:-1]), ("glb", b"\xff" * 144)):
        assert service.http.post(f"/v1/export?format={query}", content=body).status_code == 422


def test_an_export_warns_of_what_its_file_cannot_hold(client, planner):
    clip = planner.agent().play(AHEAD, 10)
    with pytest.warns(AssumptionWarning, match="--input_fps 30") as warned:
        assert client.export(clip, "csv").count(b"\n") == 10
    assert [each.filename for each in warned] == [__file__]
    with warnings.catch_warnings(action="error", category=AssumptionWarning):
        assert client.export(clip).startswith(b"glTF")


def test_visitors_see_each_others_motion_and_nothing_that_steers(service, client):
    with client.agent() as ann, client.agent() as bob, client.agent() as eve:
        with visiting(service, bob, "Bob", "ours"), dial(service, bob, "room") as watch:
            assert heard(watch) == {"type": "room", "room": "ours", "place": [0, 0], "spot": 0}
            with (
                visiting(service, eve, "Eve", "theirs"),
                visiting(service, ann, "Ann", "ours") as stream,
            ):
                steer = {
                    "type": "steer",
                    "ack": 2,
                    "sequence": 2,
                    "frame": 0,
                    "command": {"move": [0, 1]},
                }
                stream.send(json.dumps(steer))
                planned = heard(stream)["qpos"]
                while not np.array_equal((post := heard(watch)).pop("qpos"), planned):
                    assert post["name"] == "Ann"
                assert post.keys() == {
                    "type",
                    "id",
                    "name",
                    "place",
                    "take",
                    "start",
                    "cursor",
                    "age",
                    "paused",
                }
                assert post["id"] not in ann.credentials.id
            assert heard(watch) == {"type": "left", "id": post["id"]}
            watch.send(json.dumps(steer))
            with pytest.raises(ConnectionClosed):
                heard(watch)
        assert client.resume(bob.credentials).chunk.playhead.plan.command is None


def test_a_watch_needs_the_token_and_a_room_and_a_name_must_be_fit(service, agent):
    with dial(service, agent, "room", token="wrong") as watch:
        assert heard(watch)["code"] == "unauthorized"
    with dial(service, agent, "room") as watch:
        assert "Join a room" in heard(watch)["message"]
    with dial(service, agent, "stream") as stream:
        heard(stream)
        for name in ("", "x" * 25, "two\nlines", "\u202ebackward"):
            stream.send(json.dumps({"type": "join", "ack": 9, "name": name}))
            assert "name" in heard(stream)["message"]
