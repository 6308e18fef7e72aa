"""Applying a correction to a pose.

A correction is 30 numbers. Each leg has six: how far its ankle moves and its foot turns, in the
world. That lets a planted foot be held still whatever the root does. The waist and arms have their
hinges' changes, at the hinges' own indices, and the last number lifts the root.
"""

import math

import numpy as np

from ... import g1
from ...ik.compiled.algebra import axis_angle, cross, dot, invert, mix, multiply, turn
from .geometry import (
    hinge_axis,
    place_links,
    place_root,
    position_of,
    rotation_of,
    set_vector,
    vector_at,
)
from .jit import inner

WIDTH = 30
LEG = 6
"""Hinges in a leg. The left leg's come first, then the right's."""
LIFT = 29

_LIMITS = g1.HINGE_LIMITS + np.array([1e-3, -1e-3])  # so that rounding in a file cannot pass them
_TURN_WEIGHT = 0.15  # m a radian, of the foot's rotation against its position
_DAMPING = np.array([0.025, 0.03, 0.06, 0.015, 0.015, 0.05]) ** 2
"""m² a rad² for a leg's hinges. It keeps a straight knee from snapping, and a kneeling leg, whose
foot points along it, from swivelling."""
_CAUTION = 0.05  # m a rad²
_STEPS = 12
_SMALL_STEP = 0.01  # rad, after which what is left to solve is a fraction of a millimetre

# The workspace of a leg has six rows of a Jacobian, six of factors, and one vector.
_FACTOR, _VECTOR = LEG, 2 * LEG
WORKSPACE_ROWS = 2 * LEG + 1


@inner
def apply_correction(
    original: np.ndarray,
    correction: np.ndarray,
    carried: np.ndarray,
    pose: np.ndarray,
    excess: np.ndarray,
    world: np.ndarray,
    workspace: np.ndarray,
) -> None:
    """Fill `pose` [36] from the `original` pose, and place its root in `world`.

    `carried` [2] is the share of the root's lift that each foot goes along with. No hinge gets
    further beyond its range than it was; `excess` [29] is what was cut off for that.
    """
    for column in range(len(pose)):
        pose[column] = original[column]
    for hinge in range(2 * LEG, LIFT):
        pose[7 + hinge] += correction[hinge]
    pose[2] += correction[LIFT]
    place_root(pose, world)
    for leg in range(2):
        moved = correction[LIFT] != 0 and carried[leg] < 1
        for index in range(LEG * leg, LEG * leg + LEG):
            moved |= correction[index] != 0
        if moved:
            _move_foot(original, correction, leg, carried[leg], pose, world, workspace)
    for hinge in range(LIFT):
        angle, was = pose[7 + hinge], original[7 + hinge]
        low, high = min(_LIMITS[hinge, 0], was), max(_LIMITS[hinge, 1], was)
        pose[7 + hinge] = min(max(angle, low), high)
        excess[hinge] = angle - pose[7 + hinge]


@inner
def _move_foot(
    original: np.ndarray,
    correction: np.ndarray,
    leg: int,
    carried: float,
    pose: np.ndarray,
    world: np.ndarray,
    workspace: np.ndarray,
) -> None:
    """Gauss-Newton steps on one leg, damped toward its original angles."""
    first, foot = LEG * leg, LEG * leg + LEG
    place_links(pose, first + 1, foot + 1, world)
    rise = correction[first + 2] - (1 - carried) * correction[LIFT]
    place = mix(
        position_of(world, foot), 1.0, (correction[first], correction[first + 1], rise), 1.0
    )
    twist = correction[first + 3], correction[first + 4], correction[first + 5]
    rotation = multiply(turn(twist, 1.0), rotation_of(world, foot))
    for step in range(_STEPS):
        if step:
            place_links(pose, first + 1, foot + 1, world)
        miss = mix(place, 1.0, position_of(world, foot), -1.0)
        # The further off, the shorter the step: a foot out of reach would make the knee flap.
        factor_leg(world, leg, _CAUTION * math.sqrt(dot(miss, miss)), workspace)
        askew = axis_angle(multiply(rotation, invert(rotation_of(world, foot))))
        for hinge in range(LEG):
            total = _DAMPING[hinge] * (original[7 + first + hinge] - pose[7 + first + hinge])
            for axis in range(3):
                total += workspace[hinge, axis] * miss[axis]
                total += workspace[hinge, 3 + axis] * askew[axis] * _TURN_WEIGHT
            workspace[_VECTOR, hinge] = total
        _solve(workspace)
        largest = 0.0
        for hinge in range(LEG):
            largest = max(largest, abs(workspace[_VECTOR, hinge]))
            pose[7 + first + hinge] += workspace[_VECTOR, hinge]
        if largest < _SMALL_STEP:
            return


@inner
def factor_leg(world: np.ndarray, leg: int, extra_damping: float, workspace: np.ndarray) -> None:
    """Put into `workspace` the foot's Jacobian J, a row a hinge, and the LDLᵀ factors of
    J·Jᵀ + damping, with D inverted."""
    ankle = position_of(world, LEG * leg + LEG)
    for row in range(LEG):
        link = LEG * leg + row + 1
        axis = hinge_axis(world, link)
        set_vector(workspace, row, 0, cross(axis, mix(ankle, 1.0, position_of(world, link), -1.0)))
        set_vector(workspace, row, 3, mix(axis, _TURN_WEIGHT, axis, 0.0))
        for column in range(row + 1):
            total = _DAMPING[row] + extra_damping if column == row else 0.0
            for k in range(LEG):
                total += workspace[row, k] * workspace[column, k]
            for k in range(column):  # L·D is kept above the diagonal
                total -= workspace[_FACTOR + k, row] * workspace[_FACTOR + column, k]
            if column == row:
                workspace[_FACTOR + row, row] = 1 / total
            else:
                workspace[_FACTOR + column, row] = total
                workspace[_FACTOR + row, column] = total * workspace[_FACTOR + column, column]


@inner
def _solve(workspace: np.ndarray) -> None:
    """Divide the workspace's vector by the matrix that `factor_leg` factored."""
    for row in range(LEG):
        for k in range(row):
            workspace[_VECTOR, row] -= workspace[_FACTOR + row, k] * workspace[_VECTOR, k]
    for row in range(LEG - 1, -1, -1):
        workspace[_VECTOR, row] *= workspace[_FACTOR + row, row]
        for k in range(row + 1, LEG):
            workspace[_VECTOR, row] -= workspace[_FACTOR + k, row] * workspace[_VECTOR, k]


@inner
def to_foot_gradient(gradients: np.ndarray, row: int, leg: int, workspace: np.ndarray) -> None:
    """Turn a row's gradient by a leg's hinges into that by its foot's move, after `factor_leg`."""
    first = LEG * leg
    for hinge in range(LEG):
        workspace[_VECTOR, hinge] = gradients[row, first + hinge]
    _solve(workspace)
    moving = turning = (0.0, 0.0, 0.0)
    for hinge in range(LEG):
        share = workspace[_VECTOR, hinge]
        moving = mix(moving, 1.0, vector_at(workspace, hinge, 0), share)
        turning = mix(turning, 1.0, vector_at(workspace, hinge, 3), share * _TURN_WEIGHT)
    set_vector(gradients, row, first, moving)
    set_vector(gradients, row, first + 3, turning)
