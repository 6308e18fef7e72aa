"""Routes and distances among obstacles."""

from itertools import pairwise

import numpy as np
import pytest
import shapely

from motionserve.motion import InputError
from motionserve.planner.scenes import Obstacle
from motionserve.planner.scenes.floor_plan import CLEARANCE, FloorPlan


def random_obstacles(rng, count=12):
    return [
        Obstacle.circle(*rng.uniform(-5, 5, 2), rng.uniform(0.1, 1))
        if rng.random() < 0.5
        else Obstacle.box(*rng.uniform(-5, 5, 2), *rng.uniform(0.1, 3, 2), rng.uniform(-4, 4))
        for _ in range(count)
    ]


def along(route):
    return np.concatenate([np.linspace(*leg, 50) for leg in pairwise(route)])


@pytest.mark.parametrize("seed", range(5))
def test_distances_are_those_to_the_outlines(seed):
    rng = np.random.default_rng(seed)
    obstacles, points = random_obstacles(rng), rng.uniform(-6, 6, (100, 2))
    distances, away = FloorPlan(obstacles).distances(points @ [1, 1j])
    for column, outline in enumerate(each.outline() for each in obstacles):
        shape = shapely.Polygon(zip(outline.real, outline.imag, strict=True))
        sign = np.where(shapely.contains_xy(shape, points), -1, 1)
        expected = sign * shapely.distance(shape.boundary, shapely.points(points))
        np.testing.assert_allclose(distances[:, column], expected, atol=0.006)
    moved = FloorPlan(obstacles[:1]).distances(points @ [1, 1j] + 0.01 * away[:, 0])[0]
    np.testing.assert_allclose(moved[:, 0], distances[:, 0] + 0.01, atol=1e-6)


@pytest.mark.parametrize("seed", range(10))
def test_a_route_keeps_its_clearance_and_is_as_long_both_ways(seed):
    rng = np.random.default_rng(seed)
    floor = FloorPlan(random_obstacles(rng))
    start = 9 * np.exp(2j * np.pi * rng.random())
    there, back = floor.route_through([start, -start]), floor.route_through([-start, start])
    assert floor.distances(along(there))[0].min() >= CLEARANCE - 1e-6
    assert np.abs(np.diff(there)).sum() == pytest.approx(np.abs(np.diff(back)).sum(), abs=0.02)


def test_the_way_round_a_pillar_is_the_tangents_and_the_arc():
    route = FloorPlan([Obstacle.circle(0, 0, 1)]).route_through([-4, 4])
    radius = 1 + CLEARANCE
    shortest = 2 * np.sqrt(16 - radius**2) + 2 * radius * np.arcsin(radius / 4)
    assert np.abs(np.diff(route)).sum() == pytest.approx(shortest, rel=0.01)


def test_a_goal_that_cannot_be_reached_says_why():
    pen = [Obstacle.box(*place, 4, 0.2, turn) for *place, turn in [(0, 2, 0), (0, -2, 0)]]
    pen += [Obstacle.box(x, 0, 4, 0.2, np.pi / 2) for x in (2, -2)]
    floor = FloorPlan(pen)
    with pytest.raises(InputError, match=r"No way leads from \(0, 5\) to \(1, 0\)"):
        floor.route_through([5, 1j])
    with pytest.raises(InputError, match=r"\(0, 2\) is inside obstacles\[0\]"):
        floor.route_through([5, 2])
    assert floor.route_through([0j, 1.65]) == [0, 1.65], "a mark may be close to a wall"


def test_a_doorway_is_a_passage_and_a_corner_is_not():
    walls = [Obstacle.box(x, 0, 5, 1) for x in (-3, 3)] + [Obstacle.box(5, 3, 1, 6)]
    (door,) = FloorPlan(walls).passages
    assert abs(door.centre) < 0.01 and abs(door.axis.real) == pytest.approx(1)
    assert door.width == pytest.approx(1 - 2 * CLEARANCE, abs=0.01)
