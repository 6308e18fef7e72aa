import numpy as np
import pytest

from motionserve.motion import Clip, g1, metrics
from support.poses import gliding_qpos


def test_slide_is_the_ground_speed_of_the_stillest_foot_point():
    positions = Clip.from_qpos(gliding_qpos(speed=0.6)).positions()
    assert metrics.slide(positions, 30) == pytest.approx(np.full(12, 0.6))
    toe = g1.FOOT_POINTS[3]
    positions[:, toe] = positions[0, toe] + np.outer(np.arange(12), [0, 0.1, 0])  # only rises
    assert metrics.slide(positions, 30) == pytest.approx(np.zeros(12))


def test_penetration_is_the_depth_of_the_lowest_joint():
    positions = np.ones((3, 5, 3))
    positions[1, 2, 1], positions[1, 4, 1] = -0.03, -0.01
    assert metrics.penetration(positions).tolist() == [0, 0.03, 0]


@pytest.mark.parametrize("fps", [30, 120])
def test_jerk_of_a_cubic_is_its_third_derivative(fps):
    seconds = np.arange(9) / fps
    positions = np.multiply.outer(seconds**3, [[3.0, 0, 4.0], [0, 0, 0]])
    assert metrics.jerk(positions, fps) == pytest.approx(np.tile([30.0, 0], (9, 1)))


def test_hinge_excesses_name_the_frame_and_hinge():
    qpos, knee = gliding_qpos(), g1.HINGE_NAMES.index("left_knee")
    qpos[5:, 7 + knee] = -1.0
    beyond, too_fast = metrics.limit_excess(qpos), metrics.speed_excess(qpos, 30)
    assert np.argwhere(beyond).tolist() == [[frame, knee] for frame in range(5, 12)]
    assert beyond.max() == pytest.approx(1 - 0.087267)
    assert np.argwhere(too_fast).tolist() == [[4, knee]]
    assert too_fast.max() == pytest.approx(30 - 20)


@pytest.mark.parametrize("frames", [1, 3, 4])
def test_any_leading_axes_and_the_shortest_clips(frames):
    qpos = np.broadcast_to(gliding_qpos(frames), (2, 5, frames, 36))
    positions = g1.forward_kinematics(qpos)[0]
    assert metrics.slide(positions, 30).shape == (2, 5, frames)
    assert metrics.penetration(positions).shape == (2, 5, frames)
    assert metrics.jerk(positions, 30).shape == (2, 5, frames, 34)
    assert metrics.speed_excess(qpos, 30).shape == (2, 5, frames, 29)
