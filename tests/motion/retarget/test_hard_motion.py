"""Runs on the spot, acrobatics and floor work."""

import numpy as np
import pytest

from motionserve.motion import read_clip
from motionserve.motion.retarget import retarget
from support import shared


def failing(name):
    return read_clip(shared(f"data/failing/{name}"))


@pytest.mark.parametrize(
    ("name", "speed"),
    [("run_on_spot_1.bvh", 2.48), ("run_on_spot_2.bvh", 2.59), ("jog_on_spot.glb", 4.4)],
)
def test_a_run_on_the_spot_gets_its_travel(name, speed):
    clip = retarget(failing(name), "g1")
    travel = np.linalg.norm(clip.root_translation[-1] - clip.root_translation[0])
    assert travel * clip.fps / (len(clip) - 1) == pytest.approx(speed, rel=0.1)
