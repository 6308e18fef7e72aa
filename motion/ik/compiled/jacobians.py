"""Forward kinematics, joint limits, and the errors and Jacobians of goals."""

import math

import numpy as np

from ..tables import BALL, FIXED, FLOOR, HINGE, ORIENTATION, SPHERICAL
from .algebra import (
    Quaternion,
    Vector,
    axis_angle,
    cross,
    dot,
    invert,
    mix,
    multiply,
    quaternion,
    rotate,
    turn,
    vector,
)
from .jit import inner


@inner
def clamp(joints: np.ndarray, index: int, q: Quaternion) -> tuple[Quaternion, bool]:
    """A local rotation brought inside the joint's limit, and whether it was past a bound."""
    joint = joints[index]
    kind = joint["kind"]
    if kind in (BALL, FIXED):
        return q, False
    mount, axis = quaternion(joint["mount"]), vector(joint["axis"])
    low, high = vector(joint["low"]), vector(joint["high"])
    own = multiply(invert(mount), q)
    middle = (low[0] + high[0]) / 2
    twist = 2 * math.atan2(dot((own[0], own[1], own[2]), axis), own[3])
    twist -= 2 * math.pi * math.floor((twist - middle) / (2 * math.pi) + 0.5)
    new_twist = min(max(twist, low[0]), high[0])
    if kind == HINGE:
        return multiply(mount, turn(axis, new_twist)), new_twist != twist

    swing = axis_angle(multiply(own, turn(axis, -twist)))
    bend_axis = vector(joint["bend_axis"])
    spread_axis = cross(axis, bend_axis)
    bend, spread = dot(swing, bend_axis), dot(swing, spread_axis)
    if kind == SPHERICAL:
        across = bend / (high[1] if bend > 0 else low[1])
        along = spread / (high[2] if spread > 0 else low[2])
        excess = max(math.sqrt(across * across + along * along), 1.0)
        new_bend, new_spread = bend / excess, spread / excess
    else:
        new_bend, new_spread = min(max(bend, low[1]), high[1]), min(max(spread, low[2]), high[2])
    if new_twist == twist and new_bend == bend and new_spread == spread:
        return q, False
    swung = turn(mix(bend_axis, new_bend, spread_axis, new_spread), 1.0)
    return multiply(mount, multiply(swung, turn(axis, new_twist))), True


@inner
def forward(joints: np.ndarray, pose: np.ndarray, world: np.ndarray) -> None:
    """Forward kinematics: fill `world` [J, 7] from `pose`."""
    for index in range(len(joints)):
        q, parent = quaternion(pose[index]), joints[index]["parent"]
        if parent < 0:
            position = vector(pose[len(joints)])
        else:
            above = quaternion(world[parent])
            origin = world[parent, 4], world[parent, 5], world[parent, 6]
            position = mix(origin, 1.0, rotate(above, vector(joints[index]["offset"])), 1.0)
            q = multiply(above, q)
        world[index, 0], world[index, 1], world[index, 2], world[index, 3] = q
        world[index, 4], world[index, 5], world[index, 6] = position


@inner
def point(goals: np.ndarray, index: int, world: np.ndarray) -> Vector:
    """Where a goal's point is in the world."""
    joint = goals[index]["joint"]
    origin = world[joint, 4], world[joint, 5], world[joint, 6]
    return mix(origin, 1.0, rotate(quaternion(world[joint]), vector(goals[index]["offset"])), 1.0)


@inner
def measure(
    goals: np.ndarray, targets: np.ndarray, world: np.ndarray, residuals: np.ndarray
) -> None:
    """Fill `residuals` [G, 3] with each goal's error: a world shift or rotation vector."""
    for index in range(len(goals)):
        kind = goals[index]["kind"]
        if kind == ORIENTATION:
            now = quaternion(world[goals[index]["joint"]])
            residual = axis_angle(multiply(quaternion(targets[index]), invert(now)))
        else:
            residual = mix(vector(targets[index]), 1.0, point(goals, index, world), -1.0)
            if kind == FLOOR:
                residual = 0.0, max(residual[1], 0.0), 0.0
        residuals[index, 0], residuals[index, 1], residuals[index, 2] = residual


@inner
def differentiate(
    goals: np.ndarray, dofs: np.ndarray, tips: np.ndarray, world: np.ndarray, rates: np.ndarray
) -> None:
    """Fill `rates` [G, N, 3] with the Jacobian of each goal's point or frame by each DOF.

    `tips` [G] is the last DOF that moves each goal. Entries of DOFs that do not are left as they
    are.
    """
    for index in range(len(goals)):
        kind, here, n = goals[index]["kind"], point(goals, index, world), tips[index]
        while n >= 0:
            row, rate = dofs[n]["row"], vector(dofs[n]["axis"])
            if row < len(world):
                rate = rotate(quaternion(world[row]), rate)
                if kind != ORIENTATION:
                    pivot = world[row, 4], world[row, 5], world[row, 6]
                    rate = cross(rate, mix(here, 1.0, pivot, -1.0))
            elif kind == ORIENTATION:
                rate = 0.0, 0.0, 0.0
            if kind == FLOOR:
                rate = 0.0, rate[1], 0.0
            rates[index, n, 0], rates[index, n, 1], rates[index, n, 2] = rate
            n = dofs[n]["above"]
