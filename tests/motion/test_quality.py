from dataclasses import replace

import numpy as np
import pytest

from motionserve.motion import Clip, FormatError, InputError, Skeleton, g1, read_clip, write_clip
from motionserve.motion.edit import resampled
from motionserve.motion.physics import clear_qpos, lowest_point
from motionserve.motion.plots.quality_plot import plot_quality
from motionserve.motion.quality import judge, measures
from motionserve.motion.retarget import retarget
from motionserve.motion.skeletons import SKELETONS
from motionserve.planner import Command, Step, play_script
from support import shared
from support.poses import gliding_qpos, renamed, standing_qpos, wandering
from support.walks import captured_walk, human_walk

HUMAN = SKELETONS["somaskel30"]


def column(hinge):
    return 7 + g1.HINGE_NAMES.index(hinge)


def faulty():
    """Standing, but it slides from 10 to 35, sinks at 50 and 80, has its arm in its body at 90,
    and snaps its waist over at 100."""
    qpos, frames = standing_qpos(120), np.arange(120)
    qpos[:, 0] = np.interp(frames, [10, 35], [0, 0.5])
    qpos[:, 2] -= np.interp(frames, [45, 50, 55, 75, 80, 85], [0, 0.03, 0, 0, 0.05, 0])
    qpos[:, column("left_shoulder_roll")] = np.interp(frames, [86, 90, 94], [0.3, -0.4, 0.3])
    qpos[101:, column("waist_yaw")] = 2.7
    return Clip.from_qpos(qpos)


def moved(clip, *, up=0.0, forward=0.0):
    """The clip raised by `up` metres, and carried along at `forward` m/s more."""
    shift = np.outer(np.arange(len(clip)) / clip.fps, [0, 0, forward]) + np.array([0, up, 0])
    return replace(clip, root_translation=clip.root_translation + shift)


def test_each_fault_is_reported_at_its_frame_and_joint():
    verdict = judge(faulty())
    found = {name: measure.worst for name, measure in verdict.failures.items()}
    assert not verdict.passed
    assert [*found] == ["self_collision", "penetration", "joint_limits", "joint_speed", "slide"]
    assert found["slide"][0].value == pytest.approx(0.6)
    assert 10 < found["slide"][0].frame < 35
    assert [peak.frame for peak in found["penetration"]] == [80, 50]
    assert found["penetration"][0].value == pytest.approx(0.05, abs=1e-3)
    assert found["penetration"][0].joint.endswith("ankle_roll_link")
    assert found["self_collision"][0].frame == 90
    assert "torso_link and left_" in found["self_collision"][0].joint
    assert verdict.measures["joint_limits"].frames_over == 19
    (snap,) = found["joint_speed"]
    assert (snap.frame, snap.joint, snap.value) == (100, "waist_yaw_skel", pytest.approx(49))
    assert "penetration 0.05 m at frame 80 (limit 0.02)" in verdict.to_json()["reasons"]


@pytest.mark.parametrize("fps", [30, 120])
@pytest.mark.parametrize("walk", [captured_walk, human_walk])
def test_a_walk_passes_until_it_glides_floats_sinks_or_jumps(walk, fps):
    clip = resampled(walk(), fps)
    assert judge(clip).reasons == []
    assert [*judge(moved(clip, forward=0.4)).failures] == ["slide"]
    assert [*judge(moved(clip, up=0.3)).failures] == ["floating"]
    assert [*judge(moved(clip[: fps // 2], up=0.3)).failures] == ["floating"]
    assert [*judge(moved(clip, up=-0.15)).failures] == ["penetration"]
    assert judge(moved(clip, up=0.3), floor=0.3).passed
    jumped = clip.root_translation + (np.arange(len(clip)) > 40)[:, None] * [1, 0, 0]
    assert "root_speed" in judge(replace(clip, root_translation=jumped)).failures


@pytest.mark.parametrize("height", [0, 0.015, 0.029, 0.035, 0.3])
def test_frozen_legs_cannot_glide_at_any_height(height):
    assert not judge(moved(Clip.from_qpos(standing_qpos(60)), up=height, forward=0.3)).passed


def test_a_skid_of_a_third_of_a_second_counts_in_full():
    qpos = standing_qpos(60)
    qpos[:, 0] = np.interp(np.arange(60), [20, 30], [0, 0.1])
    assert judge(Clip.from_qpos(qpos)).failures["slide"].values.max() == pytest.approx(0.2)


def test_a_clip_that_passes_still_does_when_written_at_a_higher_rate(tmp_path):
    qpos = standing_qpos(10)
    qpos[:, column("left_shoulder_roll")], qpos[:, column("left_elbow")] = 0.05, 1.3
    qpos[:, column("left_shoulder_pitch")] = np.repeat([-0.5, 0.6], 5)  # past the hip in one frame
    clip = Clip.from_qpos(qpos, fps=10)
    assert judge(clip).passed
    assert "self_collision" in judge(resampled(clip, 50)).failures
    write_clip(clip, tmp_path / "fast.npz", fps=50)
    assert judge(read_clip(tmp_path / "fast.npz")).reasons == []


def test_a_long_jump_and_a_pivot_are_no_faults():
    qpos, seconds = standing_qpos(90), (np.arange(90) / 30 - 0.5).clip(0, 1.2)
    qpos[:, 0], qpos[:, 2] = 3 * seconds, qpos[:, 2] + 4.9 * seconds * (1.2 - seconds)
    assert judge(Clip.from_qpos(qpos)).passed
    pose = standing_qpos(1)
    toe = g1.forward_kinematics(pose)[0][0, g1.FOOT_POINTS[1], ::2]
    pose[:, g1.ROOT_GROUND] -= toe
    turning = [Clip.from_qpos(pose).turned(frame / 10).qpos() for frame in range(30)]
    assert judge(Clip.from_qpos(np.vstack(turning))).passed


def test_dangling_from_a_seat_or_lying_down_is_not_floating():
    sitting, lying = standing_qpos(60), standing_qpos(60)
    sitting[:, [7, 13]], sitting[:, [10, 16]], sitting[:, 2] = -1.5, 1.5, 0.65
    sitting[:, [22, 29]] = -0.6
    assert lowest_point(sitting).height.min() > 0.1
    assert judge(Clip.from_qpos(sitting)).reasons == []
    assert "floating" in judge(moved(Clip.from_qpos(sitting), forward=1)).failures
    lying[:, 2:7] = 0, np.sqrt(0.5), 0, -np.sqrt(0.5), 0
    assert judge(Clip.from_qpos(clear_qpos(lying, fps=30))).reasons == []


def test_abrupt_steering_passes_also_as_a_csv(starter, tmp_path):
    moves = {"walk": (0, 1), "jog": (0, -1), "stealth_walk": (1, 0), "walk_boxing": (-1, 1)}
    steps = [Step(1.5, Command(style=style, move=move)) for style, move in moves.items()]
    clip = play_script(starter.agent(), [*steps, Step(None, Command(go_to=(0, 0, 1)))])
    write_clip(clip, tmp_path / "walk.csv")
    assert judge(clip).reasons == judge(read_clip(tmp_path / "walk.csv")).reasons == []


@pytest.mark.parametrize("name", ["cmu/127_12", "cmu/16_50", "cmu-more/127_23"])
def test_captured_runs_and_a_roll_pass_before_and_after_retargeting(name):
    clip = read_clip(shared(f"data/{name}.bvh.gz"))
    assert judge(clip).reasons == judge(retarget(clip, "g1")).reasons == []


def test_mistakes_are_named():
    assert len(judge(faulty(), worst=1).measures["jerk"].worst) == 1
    with pytest.raises(InputError, match="no joint 'paw'"):
        judge(faulty(), feet=["paw"])
    for mistake in ({"floor": np.nan}, {"worst": -1}, {"feet": []}):
        with pytest.raises(InputError, match=next(iter(mistake))):
            judge(faulty(), **mistake)


def test_a_root_that_only_carries_the_body_does_not_count_as_under_the_floor():
    clip = wandering(HUMAN)
    offsets = np.vstack([np.zeros(3), [0, 3, 0], HUMAN.offsets[1:]])
    carried = Clip(
        Skeleton("carried", ("root", *HUMAN.joint_names), np.r_[-1, HUMAN.parents + 1], offsets),
        clip.root_translation - [0, 2, 0],
        np.insert(clip.local_rotation_xyzw, 0, [0, 0, 0, 1], axis=1),
    )
    found = judge(carried).measures
    assert [*found] == ["penetration", "root_speed", "floating", "slide", "jerk"]
    assert found["penetration"].frames_over == 0


@pytest.mark.parametrize("frames_a_block", [1, 7, 119])
def test_blocks_leave_no_seams(monkeypatch, frames_a_block):
    whole = judge(faulty()).measures
    monkeypatch.setattr(measures, "_BLOCK_JOINTS", 34 * frames_a_block)
    for name, measure in judge(faulty()).measures.items():
        np.testing.assert_allclose(measure.values, whole[name].values, atol=1e-8)


def test_the_plot_shows_names_as_text_even_for_one_frame(tmp_path):
    clip = wandering(HUMAN, 1)
    sunk = replace(clip, root_translation=clip.root_translation - 1)
    odd = renamed(sunk, (f"$\\no 足$ {name}" for name in HUMAN.joint_names))
    plot_quality(judge(odd), tmp_path / "plot.svg", title="$x^$")
    assert "$\\no 足$" in (tmp_path / "plot.svg").read_text("utf-8")
    with pytest.raises(FormatError, match=r"\.png"):
        plot_quality(judge(odd), tmp_path / "plot.bmp")
    assert len(list(tmp_path.iterdir())) == 1


def test_a_shoulder_just_past_its_limit_does_not_wrap():
    qpos, hinge = gliding_qpos(9), g1.HINGE_NAMES.index("left_shoulder_pitch")
    qpos[:, 7 + hinge] = g1.HINGE_LIMITS[hinge, 0] - 0.06
    (worst, *_) = judge(Clip.from_qpos(qpos)).measures["joint_limits"].worst
    assert worst.value == pytest.approx(0.06)
