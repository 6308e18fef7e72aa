"""What a pose should achieve. Targets are in the world.

A target or a weight is one value, or one for each frame. A target that holds NaN is left out of
that frame. The solver minimises the sum of (weight × error)², errors being metres or radians.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ...core import InputError
from ..skeleton import Skeleton
from . import tables


@dataclass(frozen=True, eq=False)
class PositionGoal:
    """Put a joint, or the point at `offset` in its frame, on `target` [3] or [F, 3]."""

    joint: str | int
    target: ArrayLike
    weight: ArrayLike = 1.0
    offset: ArrayLike = (0.0, 0.0, 0.0)


@dataclass(frozen=True, eq=False)
class OrientationGoal:
    """Turn a joint's frame to `target_xyzw` [4] or [F, 4]. A weight of 0.3 makes a radian count
    as 0.3 m."""

    joint: str | int
    target_xyzw: ArrayLike
    weight: ArrayLike = 0.3


@dataclass(frozen=True, eq=False)
class FloorGoal:
    """Keep a joint, or the point at `offset` in its frame, at or above y = `height`."""

    joint: str | int
    height: ArrayLike = 0.0
    weight: ArrayLike = 3.0
    offset: ArrayLike = (0.0, 0.0, 0.0)


Goal = PositionGoal | OrientationGoal | FloorGoal

_KINDS = {
    PositionGoal: tables.POSITION,
    OrientationGoal: tables.ORIENTATION,
    FloorGoal: tables.FLOOR,
}


def goal_table(skeleton: Skeleton, goals: Sequence[Goal]) -> np.ndarray:
    """Each goal's kind, joint and offset as `tables.GOAL` records [G]."""
    if not goals:
        raise InputError("There is nothing to solve: give at least one goal.")
    table = np.zeros(len(goals), tables.GOAL)
    for record, goal in zip(table, goals, strict=True):
        joint = skeleton.index(goal.joint) if isinstance(goal.joint, str) else goal.joint
        if not 0 <= joint < len(skeleton):
            raise InputError(f"{skeleton.name} has joints 0 to {len(skeleton) - 1}, not {joint}.")
        offset = np.asarray(getattr(goal, "offset", (0, 0, 0)), np.float64)
        if offset.shape != (3,) or not np.isfinite(offset).all():
            raise InputError(f"The offset of {_named(goal)} must be three finite numbers.")
        record["kind"], record["joint"], record["offset"] = _KINDS[type(goal)], joint, offset
    return table


def goal_tracks(goals: Sequence[Goal], frames: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """Targets [F, G, 4] and weights [F, G]. F is `frames`, or if that is 1, the longest track.

    Raises `InputError` for a wrong shape, infinity, a negative weight, or tracks of unequal length.
    """
    tracks = [(_target(goal), np.atleast_1d(np.asarray(goal.weight, float))) for goal in goals]
    if frames == 1:
        frames = max(len(track) for pair in tracks for track in pair)
    targets, weights = np.zeros((frames, len(goals), 4)), np.zeros((frames, len(goals)))
    for index, (goal, (target, weight)) in enumerate(zip(goals, tracks, strict=True)):
        if weight.ndim != 1 or not np.all((weight >= 0) & (weight < np.inf)):
            raise InputError(
                f"The weight of {_named(goal)} must be 0 or more: one, or one a frame."
            )
        if odd := {len(target), len(weight)} - {1, frames}:
            raise InputError(f"{_named(goal)} has {odd.pop()} frames, but others have {frames}.")
        targets[:, index, : target.shape[1]], weights[:, index] = target, weight
    return targets, weights


def _target(goal: Goal) -> np.ndarray:
    if isinstance(goal, FloorGoal):
        target, width = np.multiply.outer(np.asarray(goal.height, float), [0, 1, 0]), 3
    elif isinstance(goal, PositionGoal):
        target, width = np.asarray(goal.target, float), 3
    else:
        target, width = np.asarray(goal.target_xyzw, float), 4
    if target.ndim not in (1, 2) or target.shape[-1] != width or not target.size:
        raise InputError(
            f"The target of {_named(goal)} must have shape [{width}] or [frames, {width}], "
            f"not {list(target.shape)}."
        )
    if np.isinf(target).any() or (width == 4 and not target.any(-1).all()):
        raise InputError(f"The target of {_named(goal)} holds infinity or a zero quaternion.")
    return np.atleast_2d(target)


def _named(goal: Goal) -> str:
    return f"{type(goal).__name__}({goal.joint!r:.80})"
