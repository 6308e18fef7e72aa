import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from motionserve.motion.geometry import rotations as r

SHAPES = [(), (5,), (2, 3)]
ANGLES = [0.0, 1e-9, 1.0, np.pi - 1e-9, np.pi]


def random_xyzw(shape, angle=None, seed=0):
    rng = np.random.default_rng(seed)
    angles = rng.uniform(0, np.pi, (*shape, 1)) if angle is None else angle
    return r.axis_angle_to_xyzw(r.normalize(rng.normal(size=(*shape, 3))) * angles)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("angle", ANGLES)
def test_every_representation_comes_back(shape, angle):
    q = random_xyzw(shape, angle)
    matrix = r.xyzw_to_matrix(q)
    assert r.angle_between(q, r.matrix_to_xyzw(matrix)).max() < 1e-7
    assert r.angle_between(q, r.axis_angle_to_xyzw(r.xyzw_to_axis_angle(-q))).max() < 1e-7
    np.testing.assert_allclose(r.matrix_from_6d(3 * r.matrix_to_6d(matrix)), matrix, atol=1e-12)


def test_agrees_with_scipy():
    a, b = random_xyzw((50,)), random_xyzw((50,), seed=1)
    first, second = Rotation.from_quat(a), Rotation.from_quat(b)
    vectors = np.random.default_rng(2).normal(size=(50, 3))
    product = r.xyzw_to_matrix(r.multiply_xyzw(a, b))
    np.testing.assert_allclose(product, (first * second).as_matrix(), atol=1e-12)
    np.testing.assert_allclose(r.rotate(a, vectors), first.apply(vectors), atol=1e-12)
    np.testing.assert_allclose(r.angle_between(a, b), (first.inv() * second).magnitude())


@pytest.mark.parametrize("fraction", [0, 0.3, 1])
def test_slerp_takes_the_shorter_way_at_constant_speed(fraction):
    a, b = random_xyzw((20,)), -random_xyzw((20,), seed=1)
    between, whole = r.slerp_xyzw(a, b, fraction), r.angle_between(a, b)
    np.testing.assert_allclose(r.angle_between(a, between), fraction * whole, atol=1e-7)
    np.testing.assert_allclose(r.angle_between(between, b), (1 - fraction) * whole, atol=1e-7)


def test_a_positive_heading_turns_forward_towards_x():
    quarter, forward = np.pi / 2, np.array([0.0, 0.0, 1.0])
    np.testing.assert_allclose(r.heading_to_matrix(quarter) @ forward, [1, 0, 0], atol=1e-12)
    np.testing.assert_allclose(r.rotate(r.heading_to_xyzw(quarter), forward), [1, 0, 0], atol=1e-12)
    np.testing.assert_allclose(r.turn_ground(forward[::2], quarter), [1, 0], atol=1e-12)
    assert r.matrix_to_heading(r.heading_to_matrix(-2.5)) == pytest.approx(-2.5)


def test_angles_wrap_into_a_half_open_range():
    np.testing.assert_allclose(r.wrap_angle([np.pi, -np.pi, 7.0]), [-np.pi, -np.pi, 7 - 2 * np.pi])


def test_continuous_removes_sign_flips_only():
    smooth = r.heading_to_xyzw(np.linspace(0, 12, 40))
    flipped = smooth * np.where(np.arange(40) % 3 == 1, -1, 1)[:, None]
    np.testing.assert_array_equal(r.continuous(flipped), smooth)
