import numpy as np
import pytest

from motionserve.motion import Clip, InputError, g1, read_clip
from motionserve.motion.physics import (
    LINK_NAMES,
    LiveClearance,
    clear_clip,
    clear_plan,
    clear_qpos,
    link_heights,
    lowest_point,
    self_overlap,
)
from motionserve.motion.retarget import retarget
from support import shared
from support.plant import mujoco_collisions

ARMS = np.s_[22:]


def column(name):
    return 7 + g1.HINGE_NAMES.index(name)


def standing(frames):
    """With bent knees and hanging arms."""
    qpos = np.zeros((frames, g1.QPOS_WIDTH))
    qpos[:, 3] = 1
    qpos[:, 7:19] = [-0.3, 0, 0, 0.6, -0.3, 0] * 2
    qpos[:, ARMS] = [0.2, 0.35, 0, 1.2, 0, 0, 0, 0.2, -0.35, 0, 1.2, 0, 0, 0]
    qpos[:, 2] = -lowest_point(qpos[0]).height
    return qpos


def pulse(frames, start, end):
    return np.sin(np.pi * np.clip((np.arange(frames) - start) / (end - start), 0, 1)) ** 2


def hand_into_hip(frames=120, start=45, end=75):
    qpos = standing(frames)
    qpos[:, column("left_shoulder_roll")] -= 0.36 * pulse(frames, start, end)
    assert self_overlap(qpos).depth.max() > 0.05
    return qpos


def planted(qpos):
    return np.ones((len(qpos), 4), bool)


def feet(qpos):
    return Clip.from_qpos(qpos).positions()[:, g1.FOOT_POINTS]


def live(qpos, contacts):
    clearance = LiveClearance(30)
    return np.array([clearance.step(*frame) for frame in zip(qpos, contacts, strict=True)])


def whole(qpos, contacts):
    return clear_qpos(qpos, contacts, fps=30)


every_use = pytest.mark.parametrize("clear", [whole, clear_plan, live])


@every_use
def test_clear_motion_comes_back_bit_for_bit(clear):
    qpos = standing(40)
    qpos[:, column("left_elbow")] += 1.5 * pulse(40, 0, 40)  # beyond its range, which is kept
    np.testing.assert_array_equal(clear(qpos, planted(qpos)), qpos)


@every_use
def test_an_arm_gives_way_by_itself_and_only_near_the_contact(clear):
    qpos = hand_into_hip(160)
    given = qpos.copy()
    cleared = clear(qpos, planted(qpos))
    np.testing.assert_array_equal(qpos, given)
    assert self_overlap(cleared).depth.max() < 0.005
    assert np.abs(cleared - qpos).max() < 0.3
    np.testing.assert_array_equal(cleared[:, :22], qpos[:, :22])
    np.testing.assert_array_equal(cleared[:, 29:], qpos[:, 29:])
    np.testing.assert_array_equal(cleared[np.r_[:30, 150:160]], qpos[np.r_[:30, 150:160]])


@every_use
def test_the_arm_accelerates_little_more_than_it_did(clear):
    qpos = hand_into_hip()
    before, after = (
        np.abs(np.diff(q, 2, axis=0)).max() for q in (qpos, clear(qpos, planted(qpos)))
    )
    assert after < (6 if clear is live else 2) * before


@pytest.mark.parametrize("fps", [15, 60, 120])
def test_any_frame_rate_gets_about_the_same_correction(fps):
    def correction(rate):
        qpos = hand_into_hip(4 * rate, 1.5 * rate, 2.5 * rate)
        return (clear_qpos(qpos, fps=rate) - qpos)[:: rate // 15]

    np.testing.assert_allclose(correction(fps), correction(30), atol=0.05)


@every_use
def test_a_swinging_leg_goes_round_a_planted_one(clear):
    qpos, contacts = standing(60), np.tile([False, False, True, True], (60, 1))
    qpos[:, column("left_hip_pitch")] += np.linspace(0.6, -0.6, 60) - 0.1
    qpos[:, column("left_knee")] += 0.6
    qpos[:, column("left_hip_roll")] -= 0.6 * pulse(60, 0, 60)
    assert self_overlap(qpos).depth.max() > 0.035
    cleared = clear(qpos, contacts)
    assert self_overlap(cleared).depth.max() < 0.005
    assert np.ptp(feet(cleared)[:, 2:, ::2], axis=0).max() < 0.004


def test_feet_that_stand_in_each_other_are_set_down_apart():
    qpos = standing(60)
    for side, sign in (("left", -1), ("right", 1)):
        qpos[:, column(f"{side}_hip_roll")] = sign * (0.16 + 0.01 * pulse(60, 0, 60))
        qpos[:, column(f"{side}_ankle_roll")] = -sign * 0.16
    assert self_overlap(qpos).depth.min() > 0.01
    cleared = whole(qpos, planted(qpos))
    assert self_overlap(cleared).depth.max() < 0.005
    assert np.ptp((feet(cleared) - feet(qpos))[..., ::2], axis=0).max() < 0.002


@pytest.mark.parametrize("pitch", [-90, 90])
def test_a_robot_lying_in_the_floor_comes_to_rest_on_it(pitch):
    qpos = standing(30)
    qpos[:, 7:19] = [0, 0.1, 0, 0.1, 0.5, 0, 0, -0.1, 0, 0.1, 0.5, 0]
    qpos[:, 3], qpos[:, 5] = np.cos(np.radians(pitch / 2)), np.sin(np.radians(pitch / 2))
    torso = LINK_NAMES.index("torso_link")
    qpos[:, 2] -= link_heights(qpos[0])[torso] + 0.05
    heights = link_heights(clear_qpos(qpos, fps=30))
    assert np.abs(heights.min(axis=1)).max() < 0.008
    assert heights[:, torso].max() < 0.05


@pytest.mark.parametrize("seed", range(8))
def test_flailing_is_cleared_within_the_limits(seed):
    random, qpos = np.random.default_rng(seed), standing(90)
    waves = np.sin(
        np.arange(90)[:, None] / 30 * random.uniform(1, 5, 29) + random.uniform(0, 6, 29)
    )
    qpos[:, 7:] = (qpos[:, 7:] + np.r_[[0.3] * 15, [0.9] * 14] * waves).clip(*g1.HINGE_LIMITS.T)
    assert self_overlap(qpos).depth.max() > 0.02
    cleared = clear_qpos(qpos, fps=30)
    assert self_overlap(cleared).depth.max() < 0.005
    assert lowest_point(cleared).height.min() > -0.01
    np.testing.assert_array_equal(cleared[:, 7:], cleared[:, 7:].clip(*g1.HINGE_LIMITS.T))
    np.testing.assert_array_equal(clear_qpos(qpos, fps=30), cleared)


def test_clearing_twice_changes_nothing():
    once = clear_qpos(hand_into_hip(), fps=30)
    np.testing.assert_array_equal(clear_qpos(once, fps=30), once)


def test_held_frames_stay_exactly():
    qpos = hand_into_hip()
    assert (clear_qpos(qpos, fps=30)[48] != qpos[48]).any()
    cleared = clear_qpos(qpos, fps=30, hold=[48, 100])
    np.testing.assert_array_equal(cleared[48], qpos[48])
    assert self_overlap(cleared).depth.max() < 0.005


def test_a_plan_eases_in_from_its_context():
    qpos = hand_into_hip(44, 0, 20)
    change = np.abs(clear_plan(qpos, planted(qpos)) - qpos).max(axis=1)
    assert change[0] < 0.03 * change.max()


def test_a_clip_keeps_its_rate_and_contacts():
    qpos = hand_into_hip()
    cleared = clear_clip(Clip.from_qpos(qpos, fps=50, contacts=planted(qpos)))
    assert (cleared.fps, cleared.contacts.all()) == (50, True)
    assert self_overlap(cleared.qpos()).depth.max() < 0.005
    assert clear_clip(cleared) is cleared


@pytest.mark.parametrize(
    "name", ["cmu/02_02.bvh.gz", "failing/roll.glb", "failing/kneel.glb", "failing/cartwheel.bvh"]
)
def test_captures_are_clear_in_mujoco(name):
    qpos = retarget(read_clip(shared(f"data/{name}")), "g1").qpos()
    overlaps, _, sunk = mujoco_collisions(qpos)
    assert max(overlaps.max(), sunk.max()) < 0.01


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"fps": 0}, "fps"),
        ({"fps": np.nan}, "fps"),
        ({"fps": 30, "hold": [3]}, "0 to 2"),
        ({"fps": 30, "contacts": np.ones((2, 4))}, "shapes"),
    ],
)
def test_bad_arguments_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        clear_qpos(standing(3), **options)
