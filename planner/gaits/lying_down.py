"""The way down to a gait on the floor, and up again: one captured motion, played either way.

It goes from standing through kneeling and all fours to lying prone, over planted toes. A *depth* is
a frame of it, so 0 is standing.
"""

from functools import cache

import numpy as np

from ...motion.geometry.qpos_curves import difference, normalized, sampled
from ...styles import KEY_FRAMES, lying_down, pelvis_yaw, turned_on_the_spot
from .inertialization import NOW, decaying, limb_offsets
from .limbs import FEET, GROUND, YAW

DOWN, UP = 0.9, -0.8
"""Frames of depth for each frame that is played."""

_DECAY = 0.82  # for each frame, of what the context differs by
_GATHERING = 14  # frames of depth beyond the last
_KNEES = [10, 16]
_ON_ITS_TOES = 0.25, 0.7  # m and rad by which feet may stand elsewhere, and be held there
_SPARE = 12  # frames at the end, in which it holds still


def depth_of(qpos: np.ndarray) -> float:
    """The depth whose height, lean and knees are most like those of a pose [36]."""
    return float(np.square(_own_traits() - _traits(qpos)).sum(axis=-1).argmin())


def depth_to_rise_from(qpos: np.ndarray) -> float:
    """`depth_of` a crawling pose. Lying prone, the robot first takes time to draw its limbs in."""
    depth = depth_of(qpos)
    return depth + _GATHERING * (depth > len(lying_down()) - _GATHERING)


def play_lying_down(context: np.ndarray, depth: float, goal: float) -> tuple[np.ndarray, int]:
    """qpos [F, 36] that begins with `context` [4, 36], which ends at `depth`, and goes on to the
    depth `goal`; and the row at which the context of a plan from there begins."""
    step = DOWN if goal > depth else UP
    moving = max(round((goal - depth) / step), 1)
    depths = depth + step * np.minimum(np.arange(-NOW, moving + _SPARE), moving)
    body = sampled(lying_down(), depths.clip(0, len(lying_down()) - 1))[0]
    turn = pelvis_yaw(context[NOW]) - pelvis_yaw(body[NOW])
    ground = np.exp(1j * turn) * ((body[:, :2] - body[NOW, :2]) @ (1, 1j))
    body = turned_on_the_spot(body, ground + context[NOW, :2] @ (1, 1j), np.full(len(body), turn))

    feet = FEET.poses(body)
    offsets = limb_offsets(FEET.poses(context), feet)
    ground, yaw = offsets[NOW, :, GROUND], offsets[NOW, :, YAW]
    holds_toes = np.abs(ground).max() < _ON_ITS_TOES[0] and np.abs(yaw).max() < _ON_ITS_TOES[1]
    body[:, :2] += holds_toes * ground.mean(axis=0)
    body = normalized(body + decaying(difference(context, body[:KEY_FRAMES]), _DECAY, len(body)))
    if holds_toes:
        fading = decaying(offsets, _DECAY, len(body))
        fading[..., GROUND], fading[..., YAW] = ground, yaw
        body = FEET.reached(body, FEET.targets(feet + fading))
    return np.concatenate([context, body[KEY_FRAMES:]]), moving


def _traits(qpos: np.ndarray) -> np.ndarray:
    lean = np.hypot(qpos[..., 4], qpos[..., 5])
    knees = qpos[..., _KNEES].mean(axis=-1)
    return np.stack([8 * qpos[..., 2], 3 * lean, 0.3 * knees], axis=-1)


@cache
def _own_traits() -> np.ndarray:
    return _traits(lying_down())
