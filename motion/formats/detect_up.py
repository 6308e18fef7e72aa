"""Detecting which axis is up, from how a figure stands, lies and meets the floor.

A figure that lies down looks like one that stands along another axis. So its long axis alone never
decides: the floor, its steps, its rest pose or the format's convention has to agree.
"""

from dataclasses import dataclass

import numpy as np

from ...core import FormatError, Remedy
from ..geometry import rotations
from ..humanoid import Anatomy

AXES = ("y", "z", "x", "-y", "-z", "-x")
DIRECTIONS = np.concatenate([np.eye(3)[[1, 2, 0]], -np.eye(3)[[1, 2, 0]]])

_USUAL = np.array([1, 1, 0.5, 0.5, 0.5, 0.5])
_STRAIGHT = 0.7
"""The cosine of the largest angle between the legs and the trunk of a figure that stands."""


@dataclass(frozen=True)
class _Evidence:
    """What some frames say for each of `AXES`, as arrays [6]."""

    scores: np.ndarray
    stands: np.ndarray
    """Whether it is ever upright along the axis with its lowest joint near zero."""
    floor: np.ndarray
    """Whether zero could be a floor: it mostly touches that, and never goes through."""
    travels: np.ndarray
    """Whether its hips move far across the axis."""
    steps: np.ndarray
    """Whether its hips or legs do."""


def axis_at_rest(body: Anatomy, rest: np.ndarray) -> str | None:
    """The axis along which the rest pose [J, 3] stands, unless it is no standing figure."""
    along = DIRECTIONS @ rotations.normalize(body.long_axis(rest))
    stands = np.vecdot(*body.directions(rest)) > _STRAIGHT and along.max() > 0.8
    return AXES[along.argmax()] if stands else None


def infer_up(body: Anatomy, frames: np.ndarray, expected: str | None) -> str:
    """The up axis of poses [N, J, 3], where the rest pose or a convention suggests `expected`.

    Lengths are in the figure's heights. Raises `FormatError`, with a remedy, if it is unclear.
    """
    found = _weigh(body, frames)
    scores = found.scores + [axis == expected for axis in AXES]
    best, second = np.argsort(-scores, kind="stable")[:2]
    is_expected = AXES[best] == expected

    # A figure may lie on the floor of +Y or +Z, and only seem to stand along `best`.
    rival = next((axis for axis in (0, 1) if found.floor[axis] and axis != best), None)
    if rival is None:
        is_backed = is_expected or found.floor[best] or found.stands[best] or found.steps[best]
        if is_backed and scores[best] - scores[second] >= 0.4:
            return AXES[best]
    else:
        gets_up = found.stands[rival] and not found.floor[best]
        if found.stands[best] and not gets_up and (found.travels[best] or is_expected):
            return AXES[best]
        lies_still = AXES[rival] == expected and not found.steps[best]
        if gets_up or lies_still or not (found.stands[best] or is_expected):
            return AXES[rival]
    if expected and not body.upright:  # no answer would make an animal usable as a humanoid
        return expected
    choices = AXES[best], AXES[second if rival is None else rival]
    advice = f"Give it with {{flag}} {choices[0]} or {{flag}} {choices[1]}."
    raise FormatError(
        "its up axis is unclear from the figure's poses.", remedy=Remedy("up", advice, choices)
    )


def _weigh(body: Anatomy, frames: np.ndarray) -> _Evidence:
    upright = np.maximum(rotations.normalize(body.long_axis(frames)) @ DIRECTIONS.T, 0) ** 2
    heights = frames @ DIRECTIONS.T
    # Joints above the hips, such as a root on the floor, are no part of the body.
    lowest, hips = heights[:, body.hips :].min(1), heights[:, body.hips]
    near_zero = (np.abs(lowest) < 0.08) & (lowest.min(0) > -0.15)
    touches = (lowest < 0.06).mean(0) >= 0.5

    def across(joints: list[int]) -> np.ndarray:
        spans = np.ptp(heights[:, joints], axis=0).max(0)
        return np.maximum(np.roll(spans, 1), np.roll(spans, 2))

    return _Evidence(
        scores=_USUAL * (2 * upright + 1.5 * near_zero).mean(0),
        stands=(near_zero & (upright > 0.75)).any(0),
        floor=touches & (lowest.min(0) > -0.04) & (hips.min(0) > 0.025),
        travels=across([body.hips]) > 0.5,
        steps=across([body.hips, *body.feet]) > 0.2,
    )
