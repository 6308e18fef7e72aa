"""Calibrating a person's trackers to a figure of another size.

The room is scaled until the person's legs are as long as the figure's, so that planted feet stay
planted. The head and the wrists are then moved by what the trunk and the arms still differ.
"""

from dataclasses import dataclass

import numpy as np

from ...core import InputError
from ..geometry import rotations
from ..geometry.directions import UP, swing_xyzw
from .posture_rig import PostureRig
from .trackers import HEAD, LEFT_WRIST, NAMES, PELVIS, RIGHT_WRIST, Trackers

_WRISTS = [LEFT_WRIST, RIGHT_WRIST]
_TRUNK_SHARE = 0.37
"""From an adult's pelvis to their head, over their height."""
_CHEST_SHARE = 0.72
"""How far up that trunk the shoulders are."""
_HEAD_SHARE = 0.3
"""How much of the head's turn the chest is taken to share."""
_STRAIGHTEST = 0.985
"""The most of its length that a robot's arm is asked to reach."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Calibration:
    """The person's measurements. What is not given is taken to be as on the figure.

    Raises `InputError` for a height or reach outside 0.3 to 3 m.
    """

    height: float | None = None
    """Metres."""
    reach: float | None = None
    """Metres from wrist to wrist in a T-pose."""
    t_pose: Trackers | None = None
    """The person standing in a T-pose with the palms down, facing any way. It gives the height,
    the reach and how each tracker is strapped on."""

    def __post_init__(self) -> None:
        for name, value in (("height", self.height), ("reach", self.reach)):
            if value is not None and not 0.3 <= value <= 3:
                raise InputError(f"The {name} must be 0.3 to 3 metres, not {value:g}.")


class Calibrator:
    """Turns one person's trackers, frame after frame, into targets for the figure's joints.

    Raises `InputError` if the calibration's `t_pose` is not a T-pose.
    """

    def __init__(self, body: PostureRig, calibration: Calibration, floor: float) -> None:
        figure = body.trackers(body.t_pose)
        positions, xyzw = figure.positions[0], figure.rotations_xyzw[0]
        self._floor, self._has_neck, self._t_turns = floor * UP, body.has_neck, xyzw
        self._head = positions[HEAD] - positions[PELVIS]
        self._chest = positions[_WRISTS].mean(0) - positions[PELVIS]
        shoulders = body.t_pose.positions()[0, body.shoulders]
        self._shoulders = shoulders - positions[HEAD]
        self._arms = _STRAIGHTEST * np.linalg.norm(positions[_WRISTS] - shoulders, axis=-1)
        self._scale = body.height / (calibration.height or body.height)
        self._mounts, straps, reach = rotations.IDENTITY_XYZW, np.zeros((6, 3)), calibration.reach
        trunk = self._head[1] if body.has_neck else _TRUNK_SHARE * body.height
        if calibration.t_pose is not None:
            worn, worn_turns = _facing_forward(calibration.t_pose, self._floor)
            if calibration.height is None:
                self._scale = positions[PELVIS, 1] / worn[PELVIS, 1]
            reach = reach or _span(worn)
            self._mounts = rotations.multiply_xyzw(rotations.invert_xyzw(worn_turns), xyzw)
            straps = positions - worn * self._scale
            straps[:, ::2] -= straps[_WRISTS, ::2].mean(0)  # the shoulders say where the body is
            straps[_WRISTS], straps[HEAD, 1] = 0, 0
            trunk = worn[HEAD, 1] * self._scale - positions[PELVIS, 1]
        self._straps = rotations.rotate(rotations.invert_xyzw(xyzw), straps)
        self._stretch = 1.0 if reach is None else _span(positions) / (reach * self._scale)
        self._own_head = np.array([self._head[0], trunk, self._head[2]])
        share = self._chest[1] / self._head[1] if body.has_neck else _CHEST_SHARE
        self._own_chest = np.array([self._chest[0], share * trunk, self._chest[2]])
        self.reset()

    def reset(self) -> None:
        """Forget the corrections that are held for lost trackers."""
        self._last_straps, self._last_shifts = np.zeros((2, 6, 3))

    def __call__(self, positions: np.ndarray, xyzw: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Targets for the next frames, from positions [F, 6, 3] and rotations [F, 6, 4].

        A correction that needs a lost tracker keeps its last value, so that one loss does not
        become several.
        """
        turns = rotations.multiply_xyzw(xyzw, self._mounts)
        straps = _held(rotations.rotate(turns, self._straps), self._last_straps)
        places = self._floor + (positions - self._floor) * self._scale + straps
        pelvis, head = (self._away_from_t(turns, tracker) for tracker in (PELVIS, HEAD))
        trunk = places[:, HEAD] - places[:, PELVIS]
        chest = rotations.slerp_xyzw(pelvis, head, _HEAD_SHARE)
        lean = swing_xyzw(rotations.rotate(chest, self._own_head), trunk)
        chest = rotations.multiply_xyzw(lean, chest)

        shifts = np.zeros_like(places)
        torso = places[:, PELVIS] + rotations.rotate(pelvis, self._head)
        centre = places[:, PELVIS] + rotations.rotate(chest, self._own_chest)
        shifts[:, _WRISTS] = rotations.rotate(chest, self._chest - self._own_chest)[:, None]
        shifts[:, _WRISTS] += (places[:, _WRISTS] - centre[:, None]) * (self._stretch - 1)
        if self._has_neck:
            shifts[:, HEAD] = rotations.rotate(chest, self._head - self._own_head)
        else:  # a hand out of reach would bend the waist, and the robot would go hunched
            shoulders = torso[:, None] + rotations.rotate(chest[:, None], self._shoulders)
            arms = (places + shifts)[:, _WRISTS] - shoulders
            spare = np.minimum(self._arms / (np.linalg.norm(arms, axis=-1) + 1e-9) - 1, 0)
            shifts[:, _WRISTS] += arms * spare[..., None]
        shifts = _held(shifts, self._last_shifts)
        self._last_straps, self._last_shifts = straps[-1], shifts[-1]
        places += shifts
        if not self._has_neck:  # its torso stands for its head
            places[:, HEAD] = torso
            turns[:, HEAD] = rotations.multiply_xyzw(chest, self._t_turns[HEAD])
        return places, turns

    def _away_from_t(self, xyzw: np.ndarray, tracker: int) -> np.ndarray:
        back = rotations.invert_xyzw(self._t_turns[tracker])
        return rotations.multiply_xyzw(xyzw[:, tracker], back)


def _span(positions: np.ndarray) -> float:
    return float(np.linalg.norm(positions[LEFT_WRIST] - positions[RIGHT_WRIST]))


def _held(values: np.ndarray, before: np.ndarray) -> np.ndarray:
    """Forward-fill NaN in `values` [F, 6, 3], starting from `before` [6, 3]."""
    values = np.concatenate([before[None], values])
    known = np.where(np.isnan(values), 0, np.arange(len(values))[:, None, None])
    return np.take_along_axis(values, np.maximum.accumulate(known), 0)[1:]


def _facing_forward(t_pose: Trackers, floor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean positions [6, 3] and rotations [6, 4], turned to face +Z."""
    lost = np.isnan(t_pose.positions[..., 0] + t_pose.rotations_xyzw[..., 0])
    whole = ~lost.any(-1)
    if not whole.any():
        name = NAMES[lost.sum(0).argmax()]
        raise InputError(f"The T-pose needs a frame with all six trackers, but {name} is lost.")
    positions = t_pose.positions[whole].mean(0) - floor
    xyzw = rotations.normalize(rotations.continuous(t_pose.rotations_xyzw[whole]).sum(0))
    left = positions[LEFT_WRIST] - positions[RIGHT_WRIST]
    heights = positions[:, 1]
    upright = 0.2 < heights[PELVIS] < heights[HEAD] and heights[4:].max() < heights[PELVIS] / 2
    level = heights[_WRISTS].min() > (2 * heights[PELVIS] + heights[HEAD]) / 3
    if not (upright and level and np.hypot(left[0], left[2]) > 0.5 * heights[HEAD]):
        raise InputError(
            "The calibration is not a T-pose: stand upright on the floor with both arms "
            "stretched out sideways. Positions are metres, with +Y up."
        )
    turn = rotations.heading_to_xyzw(np.arctan2(left[2], left[0]))
    return rotations.rotate(turn, positions), rotations.multiply_xyzw(turn, xyzw)
