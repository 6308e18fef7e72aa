"""Curves between poses, for gaps in which the robot takes no step."""

import math

import numpy as np

from ...motion import g1
from ...motion.features import FPS
from ...motion.geometry import qpos_curves, smoothstep
from ...motion.geometry.rotations import wrap_angle
from ...styles import KEY_FRAMES
from ..neural.subgoals import root_motion

STANDING_SPEED = 0.2  # m/s
ON_THE_SPOT = 0.5  # m

_SAME_FOOTING = 0.06  # m that a foot may be dragged
_SAME_LEVEL = 0.15  # m between the heights of the pelvis
_LOW = 0.66  # m; a pelvis below this sits, kneels, crouches or lies
_SAME_HEADING = 1.0  # rad
_STRIDE = 0.1  # m that a foot moves beneath the root


def needs_no_step(start: np.ndarray, end: np.ndarray) -> bool:
    """Whether a robot gets from one pose [36] to the other without walking: with its feet where
    they are, or, if both are low, without getting up."""
    feet = g1.forward_kinematics(np.array([start, end]))[0][:, g1.FOOT_POINTS][..., ::2]
    if np.linalg.norm(feet[1] - feet[0], axis=-1).max() < _SAME_FOOTING:
        return abs(end[2] - start[2]) < _SAME_LEVEL or max(start[2], end[2]) < _LOW
    turn = abs(wrap_angle(g1.heading(end) - g1.heading(start)))
    near = math.dist(start[:2], end[:2]) < ON_THE_SPOT and turn < _SAME_HEADING
    return bool(near and max(start[2], end[2]) < _LOW)


def eased(context: np.ndarray, ends: np.ndarray, frames: int) -> np.ndarray:
    """[frames, 36] from `context` [4, 36] to `ends` [K, 36], never outside the two poses."""
    steps = frames - len(ends) - KEY_FRAMES + 1
    way = qpos_curves.difference(ends[0], context[-1])
    between = context[-1] + smoothstep(np.arange(1, steps) / steps)[:, None] * way
    return np.concatenate([context, qpos_curves.normalized(between), ends])


def hermite(context: np.ndarray, ends: np.ndarray, frames: int) -> np.ndarray:
    """[frames, 36] from `context` [4, 36] to `ends` [K, 36], at the velocities that they have."""
    rows, steps = qpos_curves.continuous(np.concatenate([context, ends])), frames - len(ends) - 3
    start, end = rows[KEY_FRAMES - 1], rows[KEY_FRAMES]
    arriving = steps * (rows[KEY_FRAMES + 1] - end) if len(ends) > 1 else end - start
    leaving = steps * (start - rows[KEY_FRAMES - 2])
    between = qpos_curves.hermite(start, leaving, end, arriving, np.arange(1, steps) / steps)[0]
    return np.concatenate([context, between, ends])


def glide_distance(qpos: np.ndarray) -> float:
    """Metres that the root of `qpos` [F, 36] travels after its context, beyond what its speed
    explains. Zero if the legs take a stride."""
    ends = g1.forward_kinematics(qpos[[KEY_FRAMES - 1, -1]])[0][..., ::2]
    way, feet = ends[1, 0] - ends[0, 0], np.diff(ends[:, g1.FOOT_POINTS], axis=0)[0]
    coasted = abs(root_motion(qpos[:KEY_FRAMES]).velocity) * (len(qpos) - KEY_FRAMES) / FPS
    strides = np.hypot(*(feet - way).T).max() > _STRIDE
    return 0.0 if strides else max(math.hypot(*way) - coasted, 0.0)
