"""qpos and qvel at a robot's own rate."""

import numpy as np
import pytest

from motionserve.motion import InputError, g1, metrics
from motionserve.motion.geometry import rotations
from motionserve.motion.reference import robot_states

FREE_BODY = "<mujoco><worldbody><body><freejoint/><geom size='1'/></body></worldbody></mujoco>"


def swaying(seconds):
    """A smooth motion within the limits, with its quaternion's sign flipping."""
    time = np.asarray(seconds)[:, None]
    qpos = np.zeros((len(time), 36))
    qpos[:, :3] = time * (1.0, 0.3, 0) + 0.02 * np.sin(5 * time)
    qpos[:, g1.ROOT_XYZW] = rotations.axis_angle_to_xyzw(np.sin(time * (1, 2, 3)) * (0.3, 2, 0.2))
    qpos[::3, 3:7] *= -1
    qpos[:, 7:] = g1.HINGE_LIMITS.mean(-1) + 0.2 * np.sin(4 * time + np.arange(29))
    return qpos


def arrays(frames, rate):
    return map(
        np.array, zip(*((s.time, s.qpos, s.qvel) for s in robot_states(frames, rate)), strict=True)
    )


@pytest.mark.parametrize("rate", [20, 30, 50, 500])
def test_states_lie_on_the_motion_and_cover_all_of_it(rate):
    time, qpos, _ = arrays(swaying(np.arange(61) / 30), rate)
    np.testing.assert_allclose(time, np.arange(2 * rate + 1) / rate)
    assert metrics.joint_error(qpos, swaying(time)).max() < 1e-3


def test_mujoco_integrates_qvel_to_the_next_qpos():
    mujoco = pytest.importorskip("mujoco")
    model = mujoco.MjModel.from_xml_string(FREE_BODY)
    _, qpos, qvel = arrays(swaying(np.arange(31) / 30), 200)
    for before, after, velocity in zip(qpos, qpos[1:], (qvel[1:] + qvel[:-1]) / 2, strict=False):
        root = np.zeros(6)
        mujoco.mj_differentiatePos(model, root, 1 / 200, before[:7].copy(), after[:7].copy())
        np.testing.assert_allclose([*root, *(200 * (after - before)[7:])], velocity, atol=0.02)


def test_wild_frames_come_out_within_the_limits_and_the_motors_speeds():
    frames = swaying(np.arange(40) / 30)
    frames[:, 7:] = np.random.default_rng(0).normal(0, 2, (40, 29))
    _, qpos, qvel = arrays(frames, 50)
    assert not metrics.limit_excess(qpos).any()
    assert metrics.speed_excess(qpos, 50).max() < 1e-9
    assert (np.abs(qvel[:, 6:]) <= metrics.HINGE_TOP_SPEEDS).all()


def test_it_reads_two_frames_ahead_and_no_more():
    frames = iter(swaying(np.arange(10) / 30))
    next(robot_states(frames, 50))
    assert len(list(frames)) == 7
    assert len(list(robot_states(swaying([0.0]), 50))) == 1
    assert not list(robot_states([], 50))


@pytest.mark.parametrize("rate", [0, float("nan"), "50", 1e9])
def test_a_bad_rate_is_refused(rate):
    with pytest.raises(InputError, match="rate must be"):
        robot_states([], rate)


def test_a_bad_frame_never_reaches_the_robot():
    frames = swaying(np.arange(10) / 30)
    frames[5, 9] = np.nan
    with pytest.raises(InputError, match="NaN"):
        list(robot_states(frames, np.int64(50)))


@pytest.mark.parametrize(
    ("by", "turn"), [((0.3, 0), 0), ((0, -0.05), 0), ((0, 0), 3), ((-1, 1), -1)]
)
def test_a_push_is_taken_in_gradually(by, turn):
    frames = np.zeros((400, 36))
    frames[:, 0], frames[:, 3] = np.arange(400) / 30, 1
    frames[20:] = g1.turned(frames[20:], frames[20, g1.ROOT_GROUND] + by, np.array(turn))
    _, qpos, qvel = arrays(frames, 30)
    assert np.linalg.norm(qvel[:, :3], axis=1).max() < 1.6
    assert np.abs(qvel[:, 3:6]).max() < 1.1
    assert np.abs(np.diff(qvel[:, :6], axis=0)).max() * 30 < 4
    assert metrics.joint_error(qpos[-20:], frames[-20:]).max() < 1e-3


def test_a_sudden_start_is_not_taken_for_a_push_for_ever():
    frames = np.zeros((90, 36))
    frames[:, 0], frames[:, 3] = np.maximum(np.arange(90) - 10, 0) / 15, 1
    _, qpos, _ = arrays(frames, 30)
    assert np.abs(qpos - frames).max() < 0.07
    assert np.abs(qpos - frames)[-1].max() < 1e-3
