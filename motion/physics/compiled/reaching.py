"""Forward kinematics of the links, and inverse kinematics of one limb at a time."""

import numpy as np

from ...ik.compiled.algebra import (
    axis_angle,
    cross,
    invert,
    mix,
    multiply,
    quaternion,
    rotate,
    vector,
)
from .geometry import (
    LINK_COUNT,
    hinge_axis,
    place_links,
    place_root,
    position_of,
    rotation_of,
    set_vector,
)
from .jit import entry, inner

_STEPS = 12
_MAX_STEP = 0.35  # rad
_SETTLED = 2e-4  # rad
_DAMPING = 1e-4  # m²
_LONGEST_LIMB = 7


@entry
def place_all(qpos: np.ndarray, world: np.ndarray) -> None:
    """Fill `world` [F, 30, 7] with each link's XYZW rotation and position in the poses [F, 36]."""
    for frame in range(len(qpos)):
        place_root(qpos[frame], world[frame])
        place_links(qpos[frame], 1, LINK_COUNT, world[frame])


@entry
def reach_all(
    qpos: np.ndarray,
    limbs: np.ndarray,
    points: np.ndarray,
    targets: np.ndarray,
    lever: float,
    stiffness: float,
    limits: np.ndarray,
) -> None:
    """Bend the limbs of the poses [F, 36], in place, by damped least squares.

    `limbs` [L, 2] are the first and last link of each, `points` [L, 3] are fixed to the last, and
    `targets` [F, L, 7] are rotations and positions. A radian of error counts as `lever` metres,
    and a radian that a hinge moves as `stiffness` metres.
    """
    world, columns = np.empty((LINK_COUNT, 7)), np.zeros((_LONGEST_LIMB + 1, 6 + _LONGEST_LIMB))
    system, given = np.empty((_LONGEST_LIMB, _LONGEST_LIMB + 1)), np.empty(_LONGEST_LIMB)
    for frame in range(len(qpos)):
        pose = qpos[frame]
        place_root(pose, world)
        place_links(pose, 1, LINK_COUNT, world)
        for limb in range(len(limbs)):
            first, last = limbs[limb, 0], limbs[limb, 1]
            count, angles = last + 1 - first, pose[6 + first : 7 + last]
            for row in range(count + 1):
                for hinge in range(_LONGEST_LIMB):
                    columns[row, 6 + hinge] = stiffness if row == hinge < count else 0.0
            for hinge in range(count):
                given[hinge] = angles[hinge]
            for _ in range(_STEPS):
                for hinge in range(count):
                    columns[count, 6 + hinge] = stiffness * (given[hinge] - angles[hinge])
                _linearise(world, first, last, points[limb], targets[frame, limb], lever, columns)
                if _step(angles, limits[first - 1 :], columns, system):
                    break
                place_links(pose, first, last + 1, world)


@inner
def _linearise(
    world: np.ndarray,
    first: int,
    last: int,
    point: np.ndarray,
    target: np.ndarray,
    lever: float,
    columns: np.ndarray,
) -> None:
    """Begin the rows of `columns` with each hinge's Jacobian, and the next with the error."""
    turn = rotation_of(world, last)
    end = mix(position_of(world, last), 1.0, rotate(turn, vector(point)), 1.0)
    for link in range(first, last + 1):
        axis, arm = hinge_axis(world, link), mix(end, 1.0, position_of(world, link), -1.0)
        set_vector(columns, link - first, 0, cross(axis, arm))
        set_vector(columns, link - first, 3, mix(axis, lever, axis, 0.0))
    twist = axis_angle(multiply(quaternion(target), invert(turn)))
    set_vector(columns, last + 1 - first, 0, mix(vector(target[4:]), 1.0, end, -1.0))
    set_vector(columns, last + 1 - first, 3, mix(twist, lever, twist, 0.0))


@inner
def _step(angles: np.ndarray, limits: np.ndarray, columns: np.ndarray, system: np.ndarray) -> bool:
    """Take one step, in which a hinge that would leave its range stays at the limit. Returns
    whether the step was too small to matter."""
    count, stopped = len(angles), 0
    for _ in range(count):
        _solve(columns, count, stopped, system)
        before = stopped
        for hinge in range(count):
            change = system[hinge, count]
            limit = limits[hinge, 0] if change < 0 else limits[hinge, 1]
            if change * (angles[hinge] - limit) >= 0 and change != 0:
                stopped |= 1 << hinge
        if stopped == before:
            break
    largest = 0.0
    for hinge in range(count):
        largest = max(largest, abs(system[hinge, count]))
    for hinge in range(count):
        angle = angles[hinge] + system[hinge, count] * _MAX_STEP / max(largest, _MAX_STEP)
        angles[hinge] = min(max(angle, limits[hinge, 0]), limits[hinge, 1])
    return largest < _SETTLED


@inner
def _solve(columns: np.ndarray, count: int, stopped: int, system: np.ndarray) -> None:
    """Solve the normal equations into column `count` of `system`, with 0 for the hinges in the bit
    set `stopped`. They are positive definite, so Gauss-Jordan needs no pivots."""
    for row in range(count):
        for column in range(count + 1):
            total = 0.0
            if not (stopped >> row | stopped >> column) & 1:
                for axis in range(6 + count):
                    total += columns[row, axis] * columns[column, axis]
            system[row, column] = total
        system[row, row] += _DAMPING
    for pivot in range(count):
        for column in range(count, pivot - 1, -1):
            system[pivot, column] /= system[pivot, pivot]
        for row in range(count):
            if row != pivot:
                for column in range(count, pivot - 1, -1):
                    system[row, column] -= system[row, pivot] * system[pivot, column]
