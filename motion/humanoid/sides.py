"""Telling left from right, which is the same as telling which way a figure faces."""

import numpy as np

from ..geometry.rotations import cross, normalize
from .shape import Shape

_MIN_FOOT = 0.04  # leg lengths by which a foot must reach ahead to show a direction
_MIN_KNEE = 0.03  # and a knee, on average


def first_is_left(shape: Shape, legs: np.ndarray, motion: np.ndarray, stated: int) -> bool | None:
    """Whether the first of `legs` [2, 3] is the left one; None if that is in doubt.

    Toes and bent knees point forward. `stated` is 1 if the file calls the first leg the left, -1
    if the right, and else 0. It holds unless the toes contradict it, as in a mirrored rig. The
    poses `motion` [N, J, 3] show how the knees bend.
    """
    leg = shape.distance(legs[:, :2], legs[:, 1:]).sum() / 2
    reaches = []
    for side, ankle in enumerate(legs[:, 2]):
        foot = shape.poses[:, shape.below[ankle] & ~shape.names.extra] - shape.poses[:, [ankle]]
        ahead = np.vecdot(foot, _forward(shape.poses, legs)[:, [side]]).mean(axis=0)
        reaches.append(ahead.max(initial=0) + ahead.min(initial=0))
    toes = _vote(sum(reaches) / 2, _MIN_FOOT * leg)
    bends = np.vecdot(motion[:, legs[:, 1]] - motion[:, legs[:, 0]], _forward(motion, legs))
    knees = _vote(bends.mean(), _MIN_KNEE * leg)

    if stated and stated * (toes + knees) >= 0:
        return stated > 0
    if toes + knees == 0 or (stated and not toes):
        return None
    return toes + knees > 0


def _forward(poses: np.ndarray, legs: np.ndarray) -> np.ndarray:
    """[N, 2, 3] the direction ahead of each leg, if the first is the left."""
    hips, ankles = poses[:, legs[:, 0]], poses[:, legs[:, 2]]
    return normalize(cross(hips[:, :1] - hips[:, 1:], hips - ankles))


def _vote(value: float, least: float) -> int:
    return int(value > least) - int(value < -least)
