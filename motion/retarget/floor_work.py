"""Resting the G1 on the floor where the source kneels, sits, lies or stands on its hands.

The robot's links are thicker than bones and its arms are long, so the source's angles alone would
leave it in the floor or above it.
"""

import numpy as np

from .. import g1
from ..clip import Clip
from ..geometry.curves import gaussian_smooth, smoothstep
from ..geometry.directions import UP
from ..ik import FloorGoal, Goal, PositionGoal
from ..physics import LINK_NAMES, link_heights
from .source_motion import SourceMotion

_SUPPORTS = {
    "pelvis": ("pelvis", "left_hip_pitch", "right_hip_pitch", "left_hip_roll", "right_hip_roll"),
    "chest": ("torso",),
    "left_knee": ("left_knee", "left_hip_yaw"),
    "right_knee": ("right_knee", "right_hip_yaw"),
    "left_wrist": ("left_wrist_yaw", "left_wrist_pitch"),
    "right_wrist": ("right_wrist_yaw", "right_wrist_pitch"),
}
"""The links that bear on the floor where the source's part does. The first is moved to it."""

_NAMES = [name.removesuffix("_link") for name in LINK_NAMES]
_JOINTS = np.r_[0, g1.HINGE_JOINTS]
_NOT_FEET = np.flatnonzero(["ankle" not in name for name in _NAMES])
_HEAD = (0.0, 0.3, 0.0)  # in the torso's frame: a point by which the floor can tip it
_NEAR = 0.1  # m


def floor_goals(clip: Clip, motion: SourceMotion) -> tuple[np.ndarray, list[Goal]] | None:
    """How far [F] to raise a G1 clip's body, and the goals that then put its links on the floor.

    Returns None if only its feet are concerned with the floor.
    """
    heights = link_heights(clip.qpos())
    touches = np.array([motion.touches[part] for part in _SUPPORTS])
    if not touches.any() and heights[:, _NOT_FEET].min() >= 0:
        return None
    positions, world = clip.forward_kinematics()
    points = positions[:, _JOINTS]
    offsets = np.zeros((len(_JOINTS), 3))
    offsets[_NAMES.index("torso")] = _HEAD
    points = points + np.einsum("fjab,jb->fja", world[:, _JOINTS], offsets)

    goals: list[Goal] = [
        FloorGoal(int(_JOINTS[n]), points[:, n, 1] - heights[:, n], 5, offsets[n])
        for n in _NOT_FEET
        if heights[:, n].min() < _NEAR
    ]
    gaps = np.empty(touches.shape)
    for gap, touch, names in zip(gaps, touches, _SUPPORTS.values(), strict=True):
        links = [_NAMES.index(name) for name in names]
        gap[:], n = heights[:, links].min(axis=1), links[0]
        target = points[:, n] - gap[:, None] * UP
        goals.append(PositionGoal(int(_JOINTS[n]), target, 2 * touch, offsets[n]))

    weights = np.maximum(touches, smoothstep(gaps, 0, -0.03))
    standing = motion.grounded.sum(axis=1)
    lift = -(weights * gaps).sum(axis=0) / (weights.sum(axis=0) + standing + 0.1)
    return gaussian_smooth(lift, 0.04 * clip.fps), goals
