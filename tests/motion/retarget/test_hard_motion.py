"""Runs on the spot, acrobatics and floor work."""

import functools

import numpy as np
import pytest

from motionserve.motion import read_clip
from motionserve.motion.geometry.directions import UP, vector_angle
from motionserve.motion.humanoid import ARM, LEG, SIDES
from motionserve.motion.physics import LINK_NAMES, link_heights
from motionserve.motion.quality import judge
from motionserve.motion.retarget import retarget, retarget_with_report
from support import shared


@functools.cache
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
    assert judge(clip).passed


def limb_errors(source, limb):
    """The G1's clip, and the degrees [F, 2, 2] between its limbs' bones and the source's."""
    result = retarget_with_report(source, "g1")
    bones = [
        np.diff(clip.positions()[:, [body.limb(side, limb) for side in SIDES]], axis=2)
        for clip, body in ((source, result.source), (result.clip, result.target))
    ]
    return result.clip, np.degrees(vector_angle(*bones))


@pytest.mark.parametrize("start", [0, 100])
def test_arms_follow_a_cartwheel(start):
    assert limb_errors(failing("cartwheel.bvh")[start:], ARM)[1].max() < 30


def test_a_straight_arm_goes_overhead():
    source = failing("one_arm.vrma")
    result = retarget_with_report(source, "g1")
    ends = result.clip.positions()[:, [result.target.limb(side, ARM)[::2] for side in SIDES]]
    left, right = np.diff(ends, axis=2)[:, :, 0].swapaxes(0, 1)
    rise = 90 - np.degrees(vector_angle(right, UP))
    assert len(rise) == 31 and abs(rise[0]) < 5
    assert rise.max() - rise[0] == pytest.approx(70, abs=5)
    assert np.degrees(vector_angle(left[0], left)).max() < 1.5


def test_a_roll_goes_over_the_floor_and_not_through_it():
    heights = link_heights(retarget(failing("roll.glb"), "g1").qpos())
    assert heights.min() > -0.02
    assert heights[12:].min(axis=1).max() < 0.02  # once the dive has landed
    assert heights[:, LINK_NAMES.index("torso_link")].min() < 0.02


def test_a_knee_rests_on_the_floor():
    clip, errors = limb_errors(failing("kneel.glb"), LEG)
    heights = link_heights(clip.qpos())
    assert np.abs(heights[30:95, LINK_NAMES.index("right_knee_link")]).max() < 0.02
    assert heights.min() > -0.02 and errors[:, 1, 0].max() < 25
    assert clip.positions()[30:95, 11, 1].max() < 0.09  # the knee itself, and not only its shin


def test_getting_up_stays_on_the_floor_throughout():
    clip = retarget(read_clip(shared("data/snu-actions/wd2_Physics_Raise04.bvh.gz")), "g1")
    heights = link_heights(clip.qpos())
    assert np.abs(heights.min(axis=1)).max() < 0.02
    assert heights[:30, LINK_NAMES.index("torso_link")].max() < 0.02


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("failing/cartwheel.bvh", 100),
        ("cmu/127_10.bvh.gz", 15),
        ("cmu-more/05_06.bvh.gz", 80),
        ("cmu-more/05_19.bvh.gz", 102),  # a dancer's pelvis is tilted for most of the rest
    ],
)
def test_the_pose_is_the_same_wherever_a_clip_starts(name, start):
    source = read_clip(shared(f"data/{name}"))
    whole, cut = (retarget(each, "g1").positions() for each in (source, source[start:]))
    differences = (whole[-len(cut) :] - cut)[round(source.fps / 2) :]
    assert np.linalg.norm(differences - differences[:, :1], axis=-1).max() < 0.02
