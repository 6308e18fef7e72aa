"""Files as the research world and VRM's tools make them, which were once refused or misread."""

import numpy as np
import pytest

from motionserve.motion import read_clip, read_clip_file
from motionserve.motion.geometry.directions import vector_angle
from motionserve.motion.humanoid import NotHumanoidError
from motionserve.motion.retarget import retarget
from support import shared
from support.motion_files import LIMBS, inferred, refusal


def sample(name):
    return shared(f"data/failing/{name}")


@pytest.mark.parametrize(
    ("name", "joints", "tolerance"),
    [
        ("amass_smplh.npz", slice(None), 0.01),
        ("mdm_layout.npy", slice(None), 0.001),
        ("features_263.npy", slice(None), 0.001),
        ("zero_padded_22.npy", slice(None), 0.001),
        ("h36m_17.npy", LIMBS, 0.03),
    ],
)
def test_each_holds_the_same_walk(name, joints, tolerance):
    expected, clip = np.load(sample("reference/walk_22.npy")), read_clip(sample(name))
    assert len(clip) == 40 and (clip.fps == 20 or "h36m" in name)
    errors = clip.positions() - expected
    if name.startswith(("amass", "features")):
        errors -= errors[0, 0] * [1, 0, 1]
    assert np.linalg.norm(errors[:, joints], axis=-1).max() < tolerance


def test_padding_is_named():
    assert "frames 40 to 59" in read_clip_file(sample("zero_padded_22.npy")).notes[1].message


@pytest.mark.parametrize(
    ("name", "up"), [("lying_zup_22.npy", "z"), ("lying_bones_along_x.bvh", "y")]
)
def test_a_figure_that_only_lies_stays_down(name, up):
    file = read_clip_file(sample(name))
    assert inferred(file)["up"] == up
    assert retarget(file.clip[:4], "g1").root_translation[:, 1].max() < 0.2


def test_a_sparse_vrma_raises_one_arm_of_a_standing_figure():
    clip = read_clip(sample("one_arm.vrma"))
    arm = np.diff(
        clip.positions()[:, clip.skeleton.indices(["rightUpperArm", "rightHand"])], axis=1
    )
    assert np.degrees(vector_angle(arm[0], arm).max()) == pytest.approx(70, abs=1)
    robot = retarget(clip, "g1")
    assert len(robot) == 31 and robot.root_translation[:, 1].min() > 0.7
    hand = robot.positions()[:, robot.skeleton.index("right_wrist_roll_skel")]
    assert hand[15, 1] > hand[0, 1] + 0.15


def test_animals_end_as_no_humanoid_and_not_as_a_question():
    assert "not a humanoid" in refusal(sample("bird.glb"))
    with pytest.raises(NotHumanoidError):
        retarget(read_clip(sample("dog.bvh")), "g1")
