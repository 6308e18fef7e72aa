import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from motionserve.motion.geometry import rotations
from motionserve.motion.geometry.euler import ORDERS, euler_curves, euler_to_xyzw, xyzw_to_euler


@pytest.mark.parametrize("order", ORDERS)
def test_angles_compose_as_in_scipy(order):
    angles = np.random.default_rng(0).uniform(-7, 7, (50, 3))
    angles[:3] = [[np.pi, 0, 0], [np.pi, -np.pi, np.pi], [0, 0, 0]]
    expected = Rotation.from_euler(order, angles[:, list(map("XYZ".index, order))]).as_quat()
    assert rotations.angle_between(euler_to_xyzw(angles, order), expected).max() < 1e-12


def test_each_joint_can_have_its_own_order():
    angles = np.random.default_rng(0).uniform(-3, 3, (5, 6, 3))
    alone = [euler_to_xyzw(angles[:, joint], order) for joint, order in enumerate(ORDERS)]
    np.testing.assert_allclose(euler_to_xyzw(angles, ORDERS), np.stack(alone, 1), atol=1e-15)


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("gap", [0, 1e-12, 1e-9, 1e-6, 1e-3, 1])
def test_nothing_is_lost_in_or_near_gimbal_lock(order, gap):
    angles = np.random.default_rng(0).uniform(-3, 3, (40, 3))
    angles[:, "XYZ".index(order[1])] = np.tile([1, -1], 20) * (np.pi / 2 - gap)
    xyzw = euler_to_xyzw(angles, order)
    again = euler_to_xyzw(xyzw_to_euler(xyzw, order), order)
    assert rotations.angle_between(again, xyzw).max() < 1e-8


@pytest.mark.parametrize("axis", np.eye(3))
def test_curves_do_not_jump_through_somersaults(axis):
    xyzw = rotations.axis_angle_to_xyzw(np.arange(0, 15, 0.1)[:, None] * axis)
    curves = euler_curves(xyzw, "ZXY")
    assert np.abs(np.diff(curves, axis=0)).max() < 0.11
    assert rotations.angle_between(euler_to_xyzw(curves, "ZXY"), xyzw).max() < 1e-9
