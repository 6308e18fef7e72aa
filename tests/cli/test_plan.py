import json

import numpy as np
import pytest

from motionserve.planner import Command
from support import cli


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
        (["--speed", "fast"], "--speed"),
        (["--model", "nowhere"], "No model 'nowhere'"),
        (["missing.json"], "missing.json: No such file"),
        (["script.json", "--seconds", "1"], "not both"),
    ],
)
def test_mistakes_get_a_line_and_leave_no_file(tmp_path, arguments, message):
    assert message in cli.refuses("plan", *arguments, "-o", "out.npz", cwd=tmp_path)
    assert list(tmp_path.iterdir()) == []
