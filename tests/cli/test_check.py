import json

import pytest
from matplotlib.image import imread

from motionserve.motion import Clip, soma, write_clip
from support.cli import refuses, succeeds
from support.poses import gliding_qpos, wandering


@pytest.fixture
def slipping(tmp_path):
    qpos = gliding_qpos(40, speed=0)
    qpos[21:, 0] += 0.02
    write_clip(Clip.from_qpos(qpos), tmp_path / "slip.npz")
    return tmp_path / "slip.npz"


def test_a_g1_clip_gets_every_measure_and_a_plot(slipping, tmp_path):
    report = json.loads(succeeds("check", slipping, "--json", "--plot", tmp_path / "p.png").stdout)
    assert list(report["measures"]) == "slide penetration jerk joint_limits joint_speed".split()  # noqa: SIM905
    slide = report["measures"]["slide"]
    assert (slide["frames_over"], slide["worst"][0]["frame"]) == (1, 20)
    assert (slide["max"], slide["mean"]) == pytest.approx((0.6, 0.6 / 40))
    picture = imread(tmp_path / "p.png")
    assert (picture[..., 0] > picture[..., 2] + 0.3).any()  # faults are red


def test_a_human_clip_gets_a_table_and_a_word_on_the_floor(tmp_path):
    write_clip(wandering(soma.SMALL), tmp_path / "human.bvh")
    result = succeeds("check", tmp_path / "human.bvh", "--floor", "-1", "--feet", "LeftFoot, Head")
    assert "feet: LeftFoot, Head" in result.stdout
    assert ["penetration", "m", "0", "0", "0", "0.015", "0"] in map(
        str.split, result.stdout.split("\n")
    )
    assert "only for the G1" in result.stdout
    assert "--floor overrides" in result.stderr


def test_mistakes_are_brief(slipping, tmp_path):
    assert ".png" in refuses("check", slipping, "--plot", tmp_path / "plot.txt")
    assert "no joint 'paw'" in refuses("check", slipping, "--feet", "paw")
