from dataclasses import replace

import numpy as np
import pytest

from motionserve.motion import Clip, InputError, edit, g1
from motionserve.motion.geometry import rotations
from support.motion_files import HUMAN, assert_same_motion, human, robot_qpos, stretchy


def test_resampling_keeps_the_frames_that_both_rates_share():
    clip = replace(stretchy(human(31)), contacts=np.arange(31 * 4).reshape(31, 4) % 3 == 0)
    faster = edit.resampled(clip, 50)
    assert (len(faster), faster.fps) == (51, 50)
    np.testing.assert_allclose(faster.positions()[::5], clip.positions()[::3], atol=1e-12)
    np.testing.assert_array_equal(faster.contacts[::5], clip.contacts[::3])


def test_resampling_follows_the_motion_between_frames_whatever_the_signs():
    clip = human(31)
    flipped = clip.local_rotation_xyzw * np.resize([1, -1], 31)[:, None, None]
    faster = edit.resampled(replace(clip, local_rotation_xyzw=flipped), 120)
    assert_same_motion(faster, human(121, fps=120), 2e-3)


def test_one_frame_resamples_to_one_frame():
    assert len(edit.resampled(human(1), 120)) == 1


@pytest.mark.parametrize("bounds", [(5, 5), (8, 2), (0, 13), (12, None), (-13, None)])
def test_trimming_refuses_frames_that_are_not_there(bounds):
    with pytest.raises(InputError, match="has 12 frames"):
        edit.trimmed(human(12), *bounds)


def scrambled(clip):
    rest = rotations.normalize(np.random.default_rng(0).normal(size=(len(clip.skeleton), 4)))
    return edit.rebased(clip, rest)


def test_a_new_rest_pose_moves_no_joint():
    clip = stretchy(human())
    assert_same_motion(scrambled(clip), clip, 1e-12)


@pytest.mark.parametrize("lying", [False, True])
def test_a_rest_pose_that_is_no_upright_figure_is_made_one(lying):
    clip = human(sway=0.05)
    flat = np.tile(rotations.axis_angle_to_xyzw(np.array([1.5, 0.3, 0])), (len(HUMAN), 1))
    upright = edit.with_upright_rest(edit.rebased(clip, flat) if lying else scrambled(clip))
    assert_same_motion(upright, clip, 1e-12)
    assert np.abs(upright.skeleton.rest_positions() - HUMAN.rest_positions()).max() < 0.15


def test_an_upright_rest_pose_is_left_alone():
    assert edit.with_upright_rest(clip := human(sway=1)) is clip


def test_the_root_track_takes_all_travel_and_heading():
    clip = stretchy(human(90))
    tracked = edit.with_root_track(clip)
    assert tracked.skeleton.joint_names == ("root", *HUMAN.joint_names)
    assert_same_motion(tracked, clip, 1e-12)
    assert not tracked.root_translation[:, 1].any()
    assert not tracked.local_rotation_xyzw[:, 0, [0, 2]].any()
    assert np.abs(tracked.local_translation[:, 1, [0, 2]]).max() < 1e-12
    assert np.abs(tracked.local_rotation_xyzw[:, 1, 1]).max() < 1e-12


def test_a_root_that_is_on_the_floor_is_reused():
    tracked = edit.with_root_track(human())
    assert_same_motion(again := edit.with_root_track(tracked), tracked, 1e-12)
    assert len(again.skeleton) == len(tracked.skeleton)


def test_the_root_track_does_not_spin_during_a_flip():
    clip = human(60)
    flip = rotations.axis_angle_to_xyzw(np.linspace(0, 2 * np.pi, 60)[:, None] * [1, 0, 0])
    clip.local_rotation_xyzw[:, 0] = rotations.multiply_xyzw(flip, rotations.heading_to_xyzw(0.02))
    track = edit.with_root_track(clip).local_rotation_xyzw[:, 0]
    assert rotations.angle_between(track, rotations.IDENTITY_XYZW).max() < 0.05


def test_clamping_takes_the_nearer_limit():
    qpos, shoulder = robot_qpos(), g1.HINGE_NAMES.index("left_shoulder_pitch")
    qpos[3, 7 + shoulder] = -3.3
    expected = qpos.copy()
    expected[3, 7 + shoulder] = g1.HINGE_LIMITS[shoulder, 0]
    np.testing.assert_allclose(edit.within_limits(Clip.from_qpos(qpos)).qpos(), expected)
