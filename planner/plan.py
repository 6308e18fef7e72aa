"""A stretch of planned motion, and a place in it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any, Self

import numpy as np

from ..motion import Clip, FormatError, InputError, g1
from ..styles.style import KEY_FRAMES
from .command import Command, checked_vector, is_number

REPLAN_FRAMES = 16
"""MotionBricks' cadence: a plan is replaced after this many of its frames."""
MAX_PUSH = 10_000.0


@dataclass(frozen=True)
class Push:
    """A move from outside the planner, as after a collision."""

    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012

    by: tuple[float, float] = (0.0, 0.0)
    """Metres along the world's x and z."""
    turn: float = 0.0
    """Radians to the left, about the root."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "by", checked_vector("by", self.by, "x, z", MAX_PUSH))
        if not (is_number(self.turn) and abs(self.turn) <= MAX_PUSH):
            raise InputError(f"turn must be a number of radians, not {self.turn!r:.80}.")


@dataclass(frozen=True, eq=False)
class Plan:
    """One or two seconds of G1 motion at 30 FPS, in the world."""

    qpos: np.ndarray
    """[F, 36]. Frame 0 takes the place of the frame that was due next."""
    contacts: np.ndarray
    """[F, 4] bool: left ankle, left toe, right ankle, right toe."""
    target_qpos: np.ndarray
    """[4, 36] the key poses that the plan aims at."""
    command: Command | None = None
    """None where the frames were not planned: a new agent's, or a context that was set."""
    start: int = 0
    """The number of frame 0, counted from the last reset or context."""
    lasts: int | None = REPLAN_FRAMES
    """The frames after which the next plan is due. None if it ends what its command asked for."""
    progress: float = 0.0
    """Metres of its command's path that were behind when it was made."""

    def __post_init__(self) -> None:
        # An agent goes on from these arrays, so whoever is handed them must not change them.
        for array in (self.qpos, self.contacts, self.target_qpos):
            array.flags.writeable = False

    def __len__(self) -> int:
        return len(self.qpos)

    def __repr__(self) -> str:
        return f"Plan({len(self)} frames from {self.start}, {self.command})"

    @cached_property
    def clip(self) -> Clip:
        return Clip.from_qpos(self.qpos, contacts=self.contacts.copy())

    @cached_property
    def targets(self) -> Clip:
        """The four key poses that the plan aims at, where they were placed."""
        return Clip.from_qpos(self.target_qpos)

    @property
    def is_idle(self) -> bool:
        return self.command is not None and self.command.is_idle

    @property
    def ends_at_rest(self) -> bool:
        return self.is_idle or self.lasts is None

    def progress_in(self, command: Command) -> float:
        """Metres of the command's path that are behind."""
        under_way = self.lasts is not None and command.has_course_of(self.command)
        return self.progress if under_way else 0.0

    @property
    def replan_cursor(self) -> int:
        return len(self) - 1 if self.lasts is None else min(self.lasts, len(self) - 1)


@dataclass(frozen=True, eq=False)
class Playhead:
    """A plan and the frame of it that is due next. The cursor stops at the last frame."""

    plan: Plan
    cursor: int = 0

    @property
    def frame(self) -> int:
        return self.plan.start + self.cursor

    def upcoming(self, frames: int) -> np.ndarray:
        """The plan's rows for the next `frames` ticks."""
        return np.minimum(np.arange(self.cursor, self.cursor + frames), len(self.plan) - 1)

    def context(self) -> np.ndarray:
        """The qpos [4, 36] that the next plan continues."""
        return self.plan.qpos[self.upcoming(KEY_FRAMES)]

    def advanced(self, frames: int) -> Self:
        return replace(self, cursor=min(self.cursor + checked_frames(frames), len(self.plan) - 1))

    def displaced(self, push: Push) -> Self:
        """From the frame that is due next, the same motion in another place."""
        plan, cursor = self.plan, self.cursor
        moved = np.concatenate([plan.qpos[cursor:], plan.target_qpos])
        moved = g1.turned(moved, moved[0, g1.ROOT_GROUND] + push.by, np.array(push.turn))
        lasts = None if plan.lasts is None else max(plan.lasts - cursor, 0)
        if plan.command and plan.command.waypoints and lasts is None:
            lasts = 0  # it is no longer where it was sent
        arrays = moved[:-KEY_FRAMES], plan.contacts[cursor:], moved[-KEY_FRAMES:]
        return type(self)(Plan(*arrays, plan.command, self.frame, lasts, plan.progress))

    def rests(self, command: Command) -> bool:
        """Whether the robot is stopping or standing, and meant to."""
        done = self.plan.lasts is None and command == self.plan.command
        return done or (self.plan.is_idle and command.is_idle)

    def is_due(self, command: Command, *, on_change: bool = True) -> bool:
        """Whether it is time for a plan: on the cadence, or `on_change` of the command."""
        if on_change and command != self.plan.command:
            return True
        return self.cursor >= self.plan.replan_cursor and not self.rests(command)

    def to_parts(self, dtype: type = np.float64) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """The header and arrays of an `envelope`."""
        plan = self.plan
        command = plan.command and plan.command.to_json()
        header = {"start": plan.start, "cursor": self.cursor, "command": command}
        return header | {"lasts": plan.lasts, "progress": plan.progress}, {
            "qpos": plan.qpos.astype(dtype, copy=False),
            "target_qpos": plan.target_qpos.astype(dtype, copy=False),
            "contacts": plan.contacts.view(np.uint8),
        }

    @classmethod
    def from_parts(cls, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Self:
        try:
            qpos, targets, contacts = (arrays[name] for name in ("qpos", "target_qpos", "contacts"))
            start, cursor = checked_frames(header["start"]), checked_frames(header["cursor"])
            shapes = (len(qpos), g1.QPOS_WIDTH), (KEY_FRAMES, g1.QPOS_WIDTH), (len(qpos), 4)
            if (qpos.shape, targets.shape, contacts.shape) != shapes or cursor >= len(qpos):
                raise ValueError("its arrays have the wrong shapes")
            if not (np.isfinite(qpos).all() and np.isfinite(targets).all()):
                raise ValueError("it holds NaN or infinity")
            command = None if header["command"] is None else Command.from_json(header["command"])
            lasts, progress = header.get("lasts", REPLAN_FRAMES), float(header.get("progress", 0))
            lasts = None if lasts is None else checked_frames(lasts)
        except (KeyError, OverflowError, TypeError, ValueError) as error:
            raise FormatError(f"The plan is damaged: {error!s:.120}") from error
        qpos, targets = qpos.astype(np.float64), targets.astype(np.float64)
        return cls(Plan(qpos, contacts != 0, targets, command, start, lasts, progress), cursor)


def checked_frames(frames: Any) -> int:
    if not isinstance(frames, Integral) or isinstance(frames, bool) or int(frames) < 0:
        raise InputError(f"frames must be a whole number, 0 or more, not {frames!r:.80}.")
    return int(frames)
