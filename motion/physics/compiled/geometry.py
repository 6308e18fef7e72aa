"""Placing the links and their shapes, and the distances between shapes and to the floor."""

import math

import numpy as np

from ...ik.compiled.algebra import Quaternion, Vector, dot, mix, multiply, rotate
from ..links import HINGE_AXES, HINGE_MOUNTS_XYZW, HINGE_OFFSETS, LINKS, PARENTS
from .jit import inner

LINK_COUNT = len(LINKS)


def _floor_tables() -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    ends = [[[*c[i : i + 3], c[6]] for c in link.capsules for i in (0, 3)] for link in LINKS]
    groups = [
        np.array([*own, *([*corner, 0.0] for corner in link.hull)])
        for own, link in zip(ends, LINKS, strict=True)
    ]
    bounds = []
    for spheres in groups:
        centre = (spheres[:, :3].min(axis=0) + spheres[:, :3].max(axis=0)) / 2
        reach = np.linalg.norm(spheres[:, :3] - centre, axis=1) + spheres[:, 3]
        bounds.append([*centre, reach.max()])
    starts = np.cumsum([0, *map(len, groups)])
    corners = starts[:-1] + np.array([len(own) for own in ends])
    return np.concatenate(groups), starts, corners, np.array(bounds)


# What meets the floor, as spheres: link by link, its capsules' ends and then its hull's corners.
_SPHERES, _FIRST_SPHERE, _FIRST_CORNER, _BOUNDING_SPHERES = _floor_tables()


@inner
def vector_at(table: np.ndarray, row: int, column: int) -> Vector:
    return table[row, column], table[row, column + 1], table[row, column + 2]


@inner
def set_vector(table: np.ndarray, row: int, column: int, value: Vector) -> None:
    table[row, column], table[row, column + 1], table[row, column + 2] = value


@inner
def rotation_of(world: np.ndarray, link: int) -> Quaternion:
    return world[link, 0], world[link, 1], world[link, 2], world[link, 3]


@inner
def position_of(world: np.ndarray, link: int) -> Vector:
    return world[link, 4], world[link, 5], world[link, 6]


@inner
def hinge_axis(world: np.ndarray, link: int) -> Vector:
    """The world axis of the hinge that carries `link`."""
    return rotate(rotation_of(world, link), vector_at(HINGE_AXES, link - 1, 0))


@inner
def place_root(qpos: np.ndarray, world: np.ndarray) -> None:
    scale = 1 / math.sqrt(qpos[3] ** 2 + qpos[4] ** 2 + qpos[5] ** 2 + qpos[6] ** 2)
    for axis in range(3):
        world[0, axis], world[0, 4 + axis] = qpos[4 + axis] * scale, qpos[axis]
    world[0, 3] = qpos[3] * scale


@inner
def _half_angle(angle: float) -> tuple[float, float]:
    """The sine and cosine of half of `angle`. Within a half turn, Taylor's series for a quarter of
    it and one doubling are right to 1e-9, and much quicker than the C library."""
    if abs(angle) > math.pi:
        return math.sin(angle / 2), math.cos(angle / 2)
    x = angle / 4
    s = x * x
    sine = x * (
        1 + s * (-1 / 6 + s * (1 / 120 + s * (-1 / 5040 + s * (1 / 362880 - s * (1 / 39916800)))))
    )
    cosine = 1 + s * (-1 / 2 + s * (1 / 24 + s * (-1 / 720 + s * (1 / 40320 - s * (1 / 3628800)))))
    return 2 * sine * cosine, cosine * cosine - sine * sine


@inner
def place_links(qpos: np.ndarray, first: int, end: int, world: np.ndarray) -> None:
    """Forward kinematics of links `first` to `end - 1`, whose ancestors are in place."""
    for link in range(first, end):
        hinge, parent = link - 1, PARENTS[link]
        sine, cosine = _half_angle(qpos[7 + hinge])
        x, y, z = vector_at(HINGE_AXES, hinge, 0)
        local = multiply(
            rotation_of(HINGE_MOUNTS_XYZW, hinge), (x * sine, y * sine, z * sine, cosine)
        )
        above = rotation_of(world, parent)
        offset = rotate(above, vector_at(HINGE_OFFSETS, hinge, 0))
        world[link, 0], world[link, 1], world[link, 2], world[link, 3] = multiply(above, local)
        set_vector(world, link, 4, mix(position_of(world, parent), 1.0, offset, 1.0))


@inner
def place_capsules(
    world: np.ndarray, capsules: np.ndarray, links: np.ndarray, placed: np.ndarray
) -> None:
    for index in range(len(capsules)):
        turn, origin = rotation_of(world, links[index]), position_of(world, links[index])
        start, end = vector_at(capsules, index, 0), vector_at(capsules, index, 3)
        set_vector(placed, index, 0, mix(origin, 1.0, rotate(turn, mix(start, 0.5, end, 0.5)), 1.0))
        set_vector(placed, index, 3, rotate(turn, mix(end, 0.5, start, -0.5)))
        placed[index, 6] = capsules[index, 6]


@inner
def closest_points(placed: np.ndarray, first: int, second: int) -> tuple[Vector, Vector]:
    """The nearest points on the axes of two capsules."""
    middle, other_middle = vector_at(placed, first, 0), vector_at(placed, second, 0)
    u, v = vector_at(placed, first, 3), vector_at(placed, second, 3)
    apart = mix(other_middle, 1.0, middle, -1.0)
    uu, vv, uv = dot(u, u) + 1e-14, dot(v, v) + 1e-14, dot(u, v)  # a sphere's axis has no length
    along_u, along_v = dot(u, apart), dot(v, apart)
    s = min(max((vv * along_u - uv * along_v) / (uu * vv - uv * uv), -1.0), 1.0)
    t = min(max((uv * s - along_v) / vv, -1.0), 1.0)
    s = min(max((uv * t + along_u) / uu, -1.0), 1.0)
    return mix(middle, 1.0, u, s), mix(other_middle, 1.0, v, t)


@inner
def _up(world: np.ndarray, link: int) -> Vector:
    """The world's +Z in the link's frame."""
    x, y, z, w = rotation_of(world, link)
    return 2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)


@inner
def height_bound(world: np.ndarray, link: int) -> float:
    """A height that no part of the link is below."""
    centre = dot(_up(world, link), vector_at(_BOUNDING_SPHERES, link, 0))
    return world[link, 6] + centre - _BOUNDING_SPHERES[link, 3]


@inner
def lowest_of_link(world: np.ndarray, link: int, hull: bool) -> tuple[float, Vector]:
    """The height of a link's lowest point, and a point of the link straight above it."""
    up, lowest, best = _up(world, link), np.inf, 0
    for index in range(
        _FIRST_SPHERE[link], _FIRST_SPHERE[link + 1] if hull else _FIRST_CORNER[link]
    ):
        height = dot(up, vector_at(_SPHERES, index, 0)) - _SPHERES[index, 3]
        if height < lowest:
            lowest, best = height, index
    offset = rotate(rotation_of(world, link), vector_at(_SPHERES, best, 0))
    return world[link, 6] + lowest, mix(position_of(world, link), 1.0, offset, 1.0)
