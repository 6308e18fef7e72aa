"""A stretch of planned motion, and the frame of it that is due next."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any, Self

import numpy as np

from ..core import FormatError, InputError
from ..motion import Clip, dynamics, g1
from ..motion.features import FPS
from ..styles import KEY_FRAMES
from .command import Command, checked_vector, is_number
from .layout import QPOS, PoseLayout

REPLAN_FRAMES = 16
"""MotionBricks' cadence: a plan is replaced after this many of its frames."""
MAX_PUSH = 10_000.0


@dataclass(frozen=True)
class Push:
    """A displacement from outside the planner, as after a collision."""

    __pydantic_config__ = {"extra": "forbid", "use_attribute_docstrings": True}  # noqa: RUF012

    by: tuple[float, float] = (0.0, 0.0)
    """Metres along the world's x and z."""
    turn: float = 0.0
    """Radians to the left, about the root."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "by", checked_vector("by", self.by, "x, z", MAX_PUSH))
        if not (is_number(self.turn) and abs(self.turn) <= MAX_PUSH):
            raise InputError(f"turn must be a number of radians, not {self.turn!r:.80}.")


@dataclass(frozen=True)
class ActionProgress:
    """Where a plan stands in its command's action. Frames are numbered as `Plan.start` is."""

    start: int
    """The frame at which the clip begins."""
    end: int
    """The frame from which the next step or plan may go on."""
    body: str = "whole"
    """`whole`, `upper`, or `exit` for getting up from a held pose."""
    held: bool = False
    """Whether the robot stays in a pose."""
    exit: str | None = None
    """The action that leaves that pose."""


@dataclass(frozen=True, eq=False)
class Plan:
    """One or two seconds of motion at 30 FPS, in the world. Its arrays are read-only."""

    qpos: np.ndarray
    """[F, 36] for the G1, else as `layout` says. Frame 0 replaces the frame that was due next."""
    contacts: np.ndarray
    """[F, 4] bool: left ankle, left toe, right ankle, right toe."""
    target_qpos: np.ndarray
    """[4, 36] the key poses that the plan aims at."""
    command: Command | None = None
    """None where the frames were not planned: a new agent's, or a context that was set."""
    start: int = 0
    """The number of frame 0, counted from the last reset or context."""
    lasts: int | None = REPLAN_FRAMES
    """The frames after which the next plan is due. None if it completes its command."""
    progress: float = 0.0
    """Metres of the command's path that were behind at frame 0."""
    seconds_left: float = 0.0
    """How long the rest of that path takes at the command's pace."""
    layout: PoseLayout = QPOS
    source: str = ""
    """What made the frames: `networks`; `stride`, a gait's own; `transition`, the way down
    to a gait on the floor or up from it; `action`; or `graph`. Empty if they are unplanned."""
    action: ActionProgress | None = None
    """None before an action has begun, and for a command without one."""
    avoids: bool = False
    """Whether an obstacle or a neighbour changed it, so that its command alone gives another."""

    def __post_init__(self) -> None:
        for array in (self.qpos, self.contacts, self.target_qpos):
            array.flags.writeable = False

    @classmethod
    def unplanned(cls, qpos: np.ndarray, layout: PoseLayout = QPOS) -> Self:
        """Frames that no command led to, such as a context."""
        contacts = contacts_of(qpos) if layout.is_g1 else np.ones((len(qpos), 4), bool)
        return cls(qpos, contacts, qpos[-KEY_FRAMES:], layout=layout)

    def __len__(self) -> int:
        return len(self.qpos)

    def __repr__(self) -> str:
        return f"Plan({len(self)} frames from {self.start}, {self.command})"

    @cached_property
    def clip(self) -> Clip:
        """The frames, with their contacts."""
        return self.layout.to_clip(self.qpos, self.contacts)

    @cached_property
    def targets(self) -> Clip:
        """The four key poses that the plan aims at, where they were placed."""
        return self.layout.to_clip(self.target_qpos)

    @property
    def is_idle(self) -> bool:
        """Whether it only comes to a stand. Getting up does not, though it is told to."""
        gets_up = self.action is not None and self.action.body == "exit"
        return self.command is not None and self.command.is_idle and not gets_up

    @property
    def ends_at_rest(self) -> bool:
        return self.is_idle or self.lasts is None

    def progress_in(self, command: Command) -> float:
        """Metres of the command's path that are behind: none, unless this plan follows it."""
        under_way = self.lasts is not None and command.has_path_of(self.command)
        return self.progress if under_way else 0.0

    @property
    def replan_cursor(self) -> int:
        """The row at which the next plan is due."""
        return len(self) - 1 if self.lasts is None else min(self.lasts, len(self) - 1)


@dataclass(frozen=True, eq=False)
class Playhead:
    """A plan and the row of it that is due next. The cursor stops at the last row."""

    plan: Plan
    cursor: int = 0

    @property
    def frame(self) -> int:
        """The number of the frame that is due next."""
        return self.plan.start + self.cursor

    def upcoming(self, frames: int) -> np.ndarray:
        """The indices of the plan's rows for the next `frames` ticks."""
        return np.minimum(np.arange(self.cursor, self.cursor + frames), len(self.plan) - 1)

    def context(self) -> np.ndarray:
        """The four rows of qpos that the next plan continues."""
        return self.plan.qpos[self.upcoming(KEY_FRAMES)]

    def advanced(self, frames: int) -> Self:
        """The playhead `frames` later. Raises `InputError` unless that is a count."""
        return replace(self, cursor=min(self.cursor + checked_frames(frames), len(self.plan) - 1))

    def pushed(self, push: Push) -> Self:
        """The rest of the plan, moved and turned about the frame that is due next."""
        plan, cursor = self.plan, self.cursor
        moved = np.concatenate([plan.qpos[cursor:], plan.target_qpos])
        moved = g1.turned(moved, moved[0, g1.ROOT_GROUND] + push.by, np.array(push.turn))
        lasts = None if plan.lasts is None else max(plan.lasts - cursor, 0)
        if plan.command and plan.command.waypoints and lasts is None:
            lasts = 0  # it has to walk back to its goal
        qpos, targets = np.split(moved, [-KEY_FRAMES])
        rest = replace(plan, qpos=qpos, contacts=plan.contacts[cursor:], target_qpos=targets)
        return type(self)(replace(rest, start=self.frame, lasts=lasts))

    def rests(self, command: Command) -> bool:
        """Whether the plan ends at rest, and `command` asks for nothing more."""
        done = self.plan.lasts is None and command == self.plan.command
        return done or (self.plan.is_idle and command.is_idle)

    def is_due(self, command: Command, *, on_change: bool = True) -> bool:
        """Whether it is time for a plan: on the cadence, or `on_change` of the command."""
        if on_change and command != self.plan.command:
            return True
        return self.cursor >= self.plan.replan_cursor and not self.rests(command)

    def to_parts(self, dtype: type = np.float64) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """A header and arrays for `envelope.pack`, with poses as `dtype`."""
        plan = self.plan
        header = {name: getattr(plan, name) for name in ("start", "lasts", "progress")}
        header |= {"cursor": self.cursor, "command": plan.command and plan.command.to_json()}
        header |= {"seconds_left": plan.seconds_left} if plan.seconds_left else {}
        header |= {"action": vars(plan.action)} if plan.action else {}
        header |= {"avoids": True} if plan.avoids else {}
        header |= {"source": plan.source} if plan.source else {}
        header |= {} if plan.layout.is_g1 else {"layout": plan.layout.to_json()}
        return header, {
            "qpos": plan.qpos.astype(dtype, copy=False),
            "target_qpos": plan.target_qpos.astype(dtype, copy=False),
            "contacts": plan.contacts.view(np.uint8),
        }

    @classmethod
    def from_parts(cls, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Self:
        """The inverse of `to_parts`. Raises `FormatError` if they do not hold a plan."""
        try:
            layout = PoseLayout.from_json(header["layout"]) if "layout" in header else QPOS
            qpos, targets, contacts = (arrays[name] for name in ("qpos", "target_qpos", "contacts"))
            start, cursor = checked_frames(header["start"]), checked_frames(header["cursor"])
            shapes = (len(qpos), layout.width), (KEY_FRAMES, layout.width), (len(qpos), 4)
            if (qpos.shape, targets.shape, contacts.shape) != shapes or cursor >= len(qpos):
                raise ValueError("its arrays have the wrong shapes")
            if not (np.isfinite(qpos).all() and np.isfinite(targets).all()):
                raise ValueError("it holds NaN or infinity")
            command = None if header["command"] is None else Command.from_json(header["command"])
            lasts = None if header["lasts"] is None else checked_frames(header["lasts"])
            path = float(header["progress"]), float(header.get("seconds_left", 0))
            action = ActionProgress(**header["action"]) if "action" in header else None
        except (KeyError, OverflowError, TypeError, ValueError) as error:
            raise FormatError(f"The plan is damaged: {error!s:.120}") from error
        qpos, targets = qpos.astype(np.float64), targets.astype(np.float64)
        details = command, start, lasts, *path, layout, str(header.get("source", "")), action
        return cls(Plan(qpos, contacts != 0, targets, *details, "avoids" in header), cursor)


def checked_frames(frames: Any) -> int:
    """`frames` as an int. Raises `InputError` unless it is a whole number, 0 or more."""
    if not isinstance(frames, Integral) or isinstance(frames, bool) or int(frames) < 0:
        raise InputError(f"frames must be a whole number, 0 or more, not {frames!r:.80}.")
    return int(frames)


def contacts_of(qpos: np.ndarray) -> np.ndarray:
    """Foot contacts [F, 4] of G1 frames [F, 36] at 30 FPS, from the feet's heights and speeds."""
    feet = g1.forward_kinematics(qpos)[0][:, g1.FOOT_POINTS]
    return dynamics.foot_contacts(feet, dynamics.velocity(feet, FPS, axis=0))
