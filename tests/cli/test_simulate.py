import json

import pytest

from motionserve.motion import Clip, read_clip, write_clip
from support import shared
from support.cli import refuses, run, succeeds
from support.poses import standing_qpos
from support.walks import human_walk


@pytest.fixture
def policy():
    return "--policy", shared("data/physics/wbc-policy.onnx")


@pytest.fixture
def standing(tmp_path):
    write_clip(Clip.from_qpos(standing_qpos(75)), tmp_path / "stand.npz")
    return tmp_path / "stand.npz"


def test_a_script_is_followed_and_the_robots_motion_is_written(policy, tmp_path):
    (tmp_path / "walk.json").write_text('[{"seconds": 3, "move": [0, 1]}]')
    flags = *policy, "-o", tmp_path / "robot.bvh", "--json"
    report = json.loads(succeeds("simulate", tmp_path / "walk.json", *flags).stdout)
    assert (report["fell"], report["fell_at"], report["followed"]) == (False, None, True)
    assert report["hinge_error_degrees"] < 5
    robot = read_clip(tmp_path / "robot.bvh")
    assert len(robot) == 90
    assert robot.root_translation[-1, 2] > 1.5


def test_a_persons_walk_is_retargeted_and_followed(policy, tmp_path):
    write_clip(human_walk(), tmp_path / "person.npz")
    assert succeeds("simulate", tmp_path / "person.npz", *policy).stdout.endswith("Followed.\n")


def test_a_fall_exits_with_1_and_is_still_written(policy, standing, tmp_path):
    shoves = "--shove", "0.5,500,0", "--shove", "0.7,0,-500,0.3"
    result = run("simulate", standing, *policy, *shoves, "-o", tmp_path / "fall.csv")
    assert result.returncode == 1
    assert "Not followed: it fell at" in result.stdout
    assert read_clip(tmp_path / "fall.csv").root_translation[:, 1].min() < 0.4


def test_mistakes_are_brief(standing):
    assert "model pull g1-policy" in refuses("simulate", standing)
    assert "is the input" in refuses("simulate", standing, "-o", standing)
    for shove in ("2", "1,2,3,4,5", "soon,1,1"):
        assert "AT,X,Z" in refuses("simulate", standing, "--shove", shove)
    assert "10,000 N" in refuses("simulate", standing, "--shove", "1,1e9,0")


def test_the_output_never_replaces_an_actions_file(policy, standing, tmp_path):
    (script := tmp_path / "act.json").write_text(json.dumps([{"action": standing.name}]))
    assert "is the input" in refuses("simulate", script, *policy, "-o", standing)
