import json
from dataclasses import replace

import numpy as np
import pytest

from motionserve.motion import Clip, read_clip, write_clip
from motionserve.planner import Command
from support import REPOSITORY, cli
from support.walks import human_walk


def test_a_script_becomes_an_npz(starter, tmp_path):
    steps = [{"seconds": 2, "style": "walk", "move": [1, 0], "speed": 0.8}, {"seconds": 1}]
    (tmp_path / "script.json").write_text(json.dumps(steps))
    cli.succeeds("plan", tmp_path / "script.json", "--no-foot-lock", "-o", tmp_path / "out.npz")

    agent = starter.agent(foot_lock=False)
    clips = agent.play(Command(move=(1, 0), speed=0.8), 60), agent.play(Command(), 30)
    with np.load(tmp_path / "out.npz", allow_pickle=False) as saved:
        expected = np.concatenate([clip.positions() for clip in clips])
        np.testing.assert_allclose(saved["positions"], expected, atol=1e-5)
        assert saved["contacts"].shape == (90, 4)


def test_flags_become_a_csv(tmp_path):
    cli.succeeds("plan", "--seconds", 3, "--move", -1, 0, "-o", tmp_path / "out.csv")
    qpos = np.loadtxt(tmp_path / "out.csv", delimiter=",")
    assert qpos.shape == (90, 36)
    assert qpos[-1, 1] < -1.5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--style", "moonwalk"], "No style 'moonwalk'. Choose from"),
        (["--speed", "1e9"], "speed must be from 0 to 5"),
        (["--go-to", "0", "99000", "0"], "the limit is 3,600 s"),
        (["--speed", "fast"], "--speed"),
        (["--model", "nowhere"], "No model 'nowhere'"),
        (["missing.json"], "missing.json: No such file"),
        (["script.json", "--seconds", "1"], "not both"),
    ],
)
def test_mistakes_get_a_line_and_leave_no_file(tmp_path, arguments, message):
    assert message in cli.refuses("plan", *arguments, "-o", "out.npz", cwd=tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_a_speed_that_the_model_cannot_reach_is_said_with_the_one_it_does(starter, tmp_path):
    said = cli.succeeds("plan", "--speed", 5, "-o", tmp_path / "out.npz").stderr
    assert f"forward at {starter.top_speed.forward:.1f} m/s, its top speed, and not at 5" in said
    said = cli.succeeds("plan", "--move", 1, 0, "--face", 0, 1, "-o", tmp_path / "out.npz").stderr
    assert f"sideways at {starter.top_speed.sideways:.1f} m/s" in said
    said = cli.succeeds("plan", "--speed", 0.8, "-o", tmp_path / "out.npz").stderr
    assert "at up to 0.8 m/s" in said and "top speed" not in said


@pytest.fixture(scope="module", params=[0.6, 1.5], ids=["child", "giant"])
def character(request, tmp_path_factory):
    human, path = human_walk(frames=4), tmp_path_factory.mktemp("character") / "hero.glb"
    skeleton = replace(human.skeleton, offsets=request.param * human.skeleton.offsets)
    root = request.param * human.root_translation
    write_clip(Clip(skeleton, root, human.local_rotation_xyzw), path)
    return path


def ground_of(path):
    return read_clip(path).root_translation[:, ::2]


def test_places_and_speeds_are_those_of_the_character_that_is_written(character, tmp_path):
    out = tmp_path / "out.npz"
    cli.succeeds("plan", "--go-to", 2, 3, 0, "--to", character, "-o", out)
    np.testing.assert_allclose(ground_of(out)[-1], (2, 3), atol=0.02)
    cli.succeeds("plan", "--speed", 0.7, "--seconds", 6, "--to", character, "-o", out)
    assert (ground_of(out)[-1, 1] - ground_of(out)[-91, 1]) / 3 == pytest.approx(0.7, rel=0.07)


def test_so_are_keys(character, tmp_path):
    keys = [
        {"seconds": 3, "position": [0, 1.5]},
        {"seconds": 6, "position": [1, 2], "pose": "idle"},
    ]
    (tmp_path / "keys.json").write_text(json.dumps(keys))
    cli.succeeds("inbetween", "keys.json", "--to", character, "-o", "out.npz", cwd=tmp_path)
    reached = ground_of(tmp_path / "out.npz")[[90, 180]]
    np.testing.assert_allclose(reached, [(0, 1.5), (1, 2)], atol=0.02)


def test_so_is_the_path_of_a_graph_walk(character, tmp_path):
    (tmp_path / "path.csv").write_text("x,z\n0,0\n0,4\n")
    graph = REPOSITORY / "planner/graph/data/g1.graph"
    arguments = "--path", "path.csv", "--to", character, "-o", "out.npz"
    cli.succeeds("graph", "walk", graph, *arguments, cwd=tmp_path)
    np.testing.assert_allclose(ground_of(tmp_path / "out.npz")[-1], (0, 4), atol=0.2)
