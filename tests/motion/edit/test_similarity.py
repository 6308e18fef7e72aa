import numpy as np
import pytest
from scipy.optimize import minimize

from motionserve.motion.edit.similarity import VELOCITY_SECONDS, PointClouds, ProjectedClouds
from motionserve.motion.edit.travel import BodyLayout
from motionserve.motion.geometry import rotations
from support.walks import captured_walk

STEPS = 4


@pytest.mark.parametrize("seed", range(4))
def test_the_closed_form_is_the_numerical_optimum(seed):
    random = np.random.default_rng(seed)
    points, weights = random.normal(0, 0.3, (20, 7, 3)).cumsum(axis=0), random.dirichlet([2] * 7)
    a, b = points[: STEPS + 1], points[10 : 11 + STEPS]

    def squared_distance(x):
        gaps = a - rotations.rotate(rotations.heading_to_xyzw(x[0]), b) - [x[1], 0, x[2]]
        rates = np.diff(gaps, axis=0) * 30 * VELOCITY_SECONDS
        return sum((np.square(each).sum(-1) @ weights).mean() for each in (gaps, rates))

    best = min(
        (minimize(squared_distance, [start, 0, 0]) for start in (-2, 0, 2)), key=lambda r: r.fun
    )
    (distance,), (turn,), (shift,) = PointClouds(points, weights, STEPS, 30).fit(
        np.array([0]), np.array([10])
    )
    assert distance**2 == pytest.approx(best.fun, rel=1e-5)
    assert turn == pytest.approx(np.exp(1j * best.x[0]), abs=1e-3)
    assert shift == pytest.approx(best.x[2] + 1j * best.x[1], abs=1e-3)


def test_projected_distances_are_a_little_under_the_true_distances():
    walk = captured_walk()
    body = BodyLayout.of([walk])
    clouds = PointClouds(walk.positions()[:, body.points], body.weights, STEPS, 30)
    a, b = np.triu_indices(len(clouds), 1)
    projected = ProjectedClouds.of(clouds)
    rough, exact = (
        np.sqrt(np.abs(projected.squared_distances(projected)))[a, b],
        clouds.fit(a, b)[0],
    )
    assert (rough < exact + 1e-3).all() and np.abs(rough - exact).max() < 0.01


def test_the_same_pose_going_the_other_way_is_far():
    points = captured_walk(2).positions()
    clouds = PointClouds(np.concatenate([points, points[::-1]]), np.full(34, 1 / 34), 1, 30)
    assert clouds.fit(np.array([0]), np.array([2]))[0][0] > 0.1
