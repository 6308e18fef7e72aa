"""An action, and what its frames say of how it begins and ends."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ...core import InputError
from ...motion import Clip, g1
from ...motion.features import FPS
from ...motion.geometry import rotations
from ...styles import KEY_FRAMES, Style
from ...styles.authoring import author_style

MAX_ACTION_SECONDS = 60
LOW_PELVIS = 0.6
"""Metres. A pelvis that rests below this sits, kneels or lies."""

_RESTING_SPEED = 0.25  # m/s


@dataclass(frozen=True, eq=False)
class Action:
    """A G1 clip that a command's `action` names."""

    name: str
    qpos: np.ndarray
    """[F, 36] at 30 FPS."""
    key: str = ""
    """Its key in the viewer."""
    description: str = ""
    exit: str | None = None
    """The action that leaves the pose which this one holds. By default it is played backward."""

    @property
    def begins_low(self) -> bool:
        """Whether it begins at rest on a seat or the floor."""
        return _rests_low(self.qpos[:KEY_FRAMES])

    @property
    def ends_low(self) -> bool:
        """Whether it ends at rest on a seat or the floor, in a pose that is then held."""
        return _rests_low(self.qpos[-KEY_FRAMES:])

    @cached_property
    def is_gesture(self) -> bool:
        """Whether the hips and the feet hardly move, so that the upper body can play it alone."""
        positions = g1.forward_kinematics(self.qpos)[0][:, [0, *g1.FOOT_POINTS]]
        up = rotations.xyzw_to_matrix(self.qpos[:, g1.ROOT_XYZW])[:, 1, 1]
        x, y, z = np.ptp(positions, axis=0).max(axis=0)
        return bool(max(x, z) < 0.3 and y < 0.09 and up.min() > 0.85)


@dataclass(frozen=True)
class ActionInfo:
    """What a user needs to know of an action to choose it."""

    __pydantic_config__ = {"use_attribute_docstrings": True}  # noqa: RUF012

    name: str
    key: str
    """The letter that plays it in the viewer, with Shift."""
    description: str
    seconds: float
    """Of its clip, without the way in and out."""
    gesture: bool
    """Whether it is played on the upper body while the robot travels or sits."""
    held: bool
    """Whether the robot stays in its last pose until the next command."""
    seated: bool
    """Whether it begins on a seat or the floor."""

    @classmethod
    def of(cls, action: Action) -> Self:
        named = action.name, action.key, action.description, round(len(action.qpos) / FPS, 2)
        return cls(*named, action.is_gesture, action.ends_low, action.begins_low)


def action_of(clip: Clip) -> Style:
    """A G1 clip as a style, which a command's `action` can name once it is among the planner's.

    Raises `InputError` for another skeleton.
    """
    return author_style("action", [clip], speed=0.0).style


def checked_action(style: Style, seconds: float = MAX_ACTION_SECONDS) -> Style:
    """`style`, if it is one clip of at most `seconds`. Raises `InputError` otherwise."""
    if len(style.clip_starts) > 1:
        raise InputError(f"{style.name!r} is made of several clips, and an action is one.")
    if len(style) > seconds * FPS:
        raise InputError(
            f"An action lasts at most {seconds:g} s; {style.name!r} lasts {len(style) / FPS:.1f}."
        )
    return style


def _rests_low(qpos: np.ndarray) -> bool:
    speed = np.linalg.norm(qpos[-1, :3] - qpos[0, :3]) * FPS / (len(qpos) - 1)
    return bool(qpos[:, 2].max() < LOW_PELVIS and speed < _RESTING_SPEED)
