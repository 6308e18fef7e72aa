from dataclasses import replace

import numpy as np
import pytest

from motionserve.motion import Clip, FormatError, InputError, Skeleton, g1, quality
from motionserve.motion.plots.quality_plot import plot_quality
from motionserve.motion.quality import check_clip
from motionserve.motion.skeletons import SKELETONS
from support.poses import gliding_qpos, renamed, wandering

HUMAN = SKELETONS["somaskel30"]


def faulty():
    """Standing, but it slips at 20, sinks at 50 and 80, and snaps its waist over at 100."""
    qpos = gliding_qpos(120, speed=0)
    qpos[21:, 0] += 0.02
    qpos[:, 2] -= np.interp(np.arange(120), [45, 50, 55, 75, 80, 85], [0, 0.03, 0, 0, 0.05, 0])
    qpos[101:, 7 + g1.HINGE_NAMES.index("waist_roll")] = 1.1
    return Clip.from_qpos(qpos)


def test_each_fault_is_reported_at_its_frame_and_joint():
    measures = check_clip(faulty()).measures
    (slip,) = measures["slide"].worst
    assert (slip.frame, slip.seconds, slip.value) == pytest.approx((20, 20 / 30, 0.6))
    sinking = measures["penetration"].worst
    assert [peak.frame for peak in sinking] == [80, 50]
    assert (sinking[0].value, sinking[0].joint[-8:]) == (pytest.approx(0.05, abs=1e-4), "toe_base")
    assert measures["jerk"].worst[0].frame == 100
    assert measures["jerk"].frames_over is None
    assert measures["joint_limits"].frames_over == 19
    (snap,) = measures["joint_speed"].worst
    assert (snap.frame, snap.joint, snap.value) == (100, "waist_roll_skel", pytest.approx(3))


def test_a_clean_clip_has_no_faults():
    measures = check_clip(Clip.from_qpos(gliding_qpos(speed=0))).measures
    assert [name for name, measure in measures.items() if measure.worst] == ["jerk"]


def test_the_floor_the_feet_and_the_count_can_be_chosen():
    found = check_clip(faulty(), floor=-0.04, feet=["left_hand_roll_skel"], worst=1)
    assert found.measures["penetration"].values.max() == pytest.approx(0.01, abs=1e-4)
    assert found.measures["slide"].values.mean() > 0.05
    assert len(found.measures["jerk"].worst) == 1
    with pytest.raises(InputError, match="no joint 'paw'"):
        check_clip(faulty(), feet=["paw"])
    for mistake in ({"floor": np.nan}, {"worst": -1}, {"feet": []}):
        with pytest.raises(InputError, match=next(iter(mistake))):
            check_clip(faulty(), **mistake)


def test_a_root_that_only_carries_the_body_does_not_count_as_under_the_floor():
    clip = wandering(HUMAN)
    offsets = np.vstack([np.zeros(3), [0, 3, 0], HUMAN.offsets[1:]])
    carried = Clip(
        Skeleton("carried", ("root", *HUMAN.joint_names), np.r_[-1, HUMAN.parents + 1], offsets),
        clip.root_translation - [0, 2, 0],
        np.insert(clip.local_rotation_xyzw, 0, [0, 0, 0, 1], axis=1),
    )
    measures = check_clip(carried).measures
    assert list(measures) == ["slide", "penetration", "jerk"]
    assert measures["penetration"].frames_over == 0


@pytest.mark.parametrize("frames_a_block", [1, 7, 119])
def test_blocks_leave_no_seams(monkeypatch, frames_a_block):
    whole = check_clip(faulty()).measures
    monkeypatch.setattr(quality, "_BLOCK_JOINTS", 34 * frames_a_block)
    for name, measure in check_clip(faulty()).measures.items():
        np.testing.assert_allclose(measure.values, whole[name].values, atol=1e-8)


def test_the_plot_shows_names_as_text_even_for_one_frame(tmp_path):
    clip = wandering(HUMAN, 1)
    sunk = replace(clip, root_translation=clip.root_translation - 1)
    odd = renamed(sunk, (f"$\\no 足$ {name}" for name in HUMAN.joint_names))
    plot_quality(check_clip(odd), tmp_path / "plot.svg", title="$x^$")
    assert "$\\no 足$" in (tmp_path / "plot.svg").read_text("utf-8")
    with pytest.raises(FormatError, match=r"\.png"):
        plot_quality(check_clip(odd), tmp_path / "plot.bmp")
    assert len(list(tmp_path.iterdir())) == 1


def test_a_shoulder_just_past_its_limit_does_not_wrap():
    qpos, hinge = gliding_qpos(9), g1.HINGE_NAMES.index("left_shoulder_pitch")
    qpos[:, 7 + hinge] = g1.HINGE_LIMITS[hinge, 0] - 0.06
    (worst, *_) = check_clip(Clip.from_qpos(qpos)).measures["joint_limits"].worst
    assert worst.value == pytest.approx(0.06)
