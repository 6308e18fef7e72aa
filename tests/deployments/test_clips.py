"""A session's own clips, on the running service."""

import gzip
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from motionserve.client import ServiceError
from motionserve.client.protocol import MAX_CLIP_BYTES, MAX_CLIPS
from motionserve.deployments.jobs import files
from motionserve.motion import AssumptionWarning, g1, read_clip, retarget, write_clip
from motionserve.motion.edit import resampled
from motionserve.planner import Command, Planner
from support.motion_files import join_glb, split_glb


@pytest.fixture(scope="module")
def takes(starter, tmp_path_factory):
    """The bytes of two G1 files and of a person's."""
    folder = tmp_path_factory.mktemp("clips")
    walk = starter.agent().play(Command("walk_tightrope", move=(0, 1)), 75)[30:]
    person = retarget.retarget(walk, "smplx22")
    for name, clip in {"a.glb": walk, "b.bvh": walk[:20], "person.bvh": person}.items():
        write_clip(clip, folder / name)
    return {path.stem: path for path in folder.iterdir()}


@pytest.fixture
def clips(service, agent):
    def call(method, name, content=None, token=agent.credentials.token, **query):
        return service.http.request(
            method,
            f"/v1/sessions/{agent.credentials.id}/clips/{name}",
            content=content.read_bytes() if hasattr(content, "read_bytes") else content,
            headers={"Authorization": f"Bearer {token}"},
            params=query,
        )

    return call


def test_a_clip_becomes_a_style_and_an_action_of_its_own_session(client, agent, takes):
    with pytest.warns(AssumptionWarning) as warned:
        added = agent.add_clip("balance", takes["person"])
    assert added["seconds"] == 1.5
    assert [str(each.message) for each in warned] == added["notes"]
    assert any("speed is measured" in note for note in added["notes"])
    assert not any("--" in note for note in added["notes"])
    shoulder = 7 + g1.HINGE_NAMES.index("left_shoulder_roll")
    acted = agent.play(Command(action="balance")).qpos()[:, shoulder]
    assert acted.max() > 1.2 > 0.4 > acted[-1]
    assert agent.play(Command("balance", move=(0, 1)), 45).qpos()[-1, shoulder] > 1.1
    assert client.resume(agent.credentials).chunk.clips == ("balance",)
    with client.agent() as other, pytest.raises(ServiceError, match="No action or style 'balance'"):
        other.plan(Command(action="balance"))


def test_clips_are_refused_with_the_reason(clips, takes):
    def message(*arguments):
        return clips("POST", *arguments).json()["error"]["message"]

    good = takes["person"].read_bytes()
    for method in ("POST", "GET", "DELETE"):
        assert clips(method, "a", good[:9], token="wrong").status_code == 401
    assert clips("POST", "a", bytes(MAX_CLIP_BYTES + 1)).status_code == 413
    assert "style of the server's" in message("walk", good)
    assert "cannot name a style" in message("A B", good)
    assert "unpacks to more than" in message("a", gzip.compress(bytes(40 * 2**20)))
    assert message("a", good[:300]).startswith("Cannot read the file:")
    cut_off = message("a", good[: len(good) // 2])
    assert "cut off" in cut_off and "--" not in cut_off


def test_other_motion_is_replaced_with_a_word_or_kept(clips, takes):
    def add(name, take, **query):
        answer = clips("POST", name, takes[take], **query).raise_for_status().json()
        return answer["name"], answer["replaced"], any("replaces" in n for n in answer["notes"])

    assert add("robot", "a") == add("robot", "a") == ("robot", False, False)
    assert add("robot", "b", replace=False) == ("robot_2", False, False)
    assert add("robot", "b", replace=False) == ("robot_2", False, False)
    assert add("walk", "b", replace=False) == ("walk_2", False, False)
    assert add("robot", "b") == ("robot", True, True)


def test_a_clip_is_removed_to_make_room_even_while_it_plays(client, agent, clips, takes):
    for number in range(MAX_CLIPS):
        agent.add_clip(f"clip{number}", takes["b"])
    assert "Remove one of: clip0" in clips("POST", "more", takes["b"]).json()["error"]["message"]
    agent.plan(Command(action="clip0"))
    assert [clips("DELETE", "clip0").status_code for _ in range(2)] == [204, 204]
    assert clips("GET", "clip0").json()["error"]["code"] == "no_clip"
    agent.advance(4)
    agent.plan(Command(move=(0, 1)))
    agent.add_clip("more", takes["b"])
    assert client.resume(agent.credentials).chunk.clips == ("clip1", "clip2", "clip3", "more")


@pytest.mark.parametrize("name", ["歩く", "ダンス", "चलना"])
def test_the_downloaded_clip_replays_the_session_under_its_name(
    agent, clips, takes, name, tmp_path
):
    assert clips("POST", unicodedata.normalize("NFD", name), takes["a"]).json()["name"] == name
    (tmp_path / f"{name}.style").write_bytes(clips("GET", name).raise_for_status().content)
    local = Planner.load("starter", styles=tmp_path).agent()
    for command, frames in [(Command(name, move=(0, 1)), 20), (Command(action=name), None)]:
        served = agent.play(command, frames).qpos()
        np.testing.assert_allclose(served, local.play(command, frames).qpos(), atol=1e-4)


def test_a_remote_visitor_gets_two_downloads_at_once(service, starter):
    rows = starter.agent().play(Command(move=(0, 1)), 60).qpos().astype("<f4").tobytes()

    def download(suffix):
        remote = {"X-Forwarded-For": "192.0.2.77"}
        return service.http.post(f"/v1/export?format={suffix}", content=rows, headers=remote)

    with ThreadPoolExecutor() as threads:
        assert [each.status_code for each in threads.map(download, ["glb", "bvh"])] == [200, 200]


def test_a_files_rate_does_not_decide_how_much_is_retargeted(takes, tmp_path, monkeypatch):
    def counting(clip, target):
        lengths.append(len(clip))
        return real(clip, target)

    lengths, real = [], retarget.retarget_with_report
    monkeypatch.setattr(retarget, "retarget_with_report", counting)
    write_clip(resampled(read_clip(takes["person"])[:16], 1200), path := tmp_path / "fast.glb")
    assert len(files.import_clip(path.read_bytes(), "fast", None)[0].qpos) == 16
    assert lengths == [16]


def test_the_visitor_chooses_among_a_files_animations(clips, takes):
    gltf, binary = split_glb(takes["a"].read_bytes())
    (only,) = gltf["animations"]
    only.pop("extras", None)
    gltf["animations"] = [only | {"name": name} for name in ("Walk", "歩く")]
    file = join_glb(gltf, binary)
    assert clips("POST", "a", file, animation="歩く").json()["seconds"] == 1.5
    error = clips("POST", "a", file).json()["error"]
    assert "--" not in error["message"]
    assert error["details"]["animations"] == [
        {"name": n, "seconds": 1.47} for n in ("Walk", "歩く")
    ]
