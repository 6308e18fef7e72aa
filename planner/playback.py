"""Playing an agent tick by tick, replanning when it is time."""

from collections.abc import Iterable, Iterator
from typing import Protocol

import numpy as np

from ..motion import Clip, InputError
from ..motion.features import FPS
from .command import Command
from .plan import Plan, Playhead, checked_frames

MAX_FRAMES = 3600 * FPS

Stretch = tuple[np.ndarray, np.ndarray]
"""The qpos and contacts of frames that come from one plan."""


class Steerable(Protocol):
    """An agent, in this process or served."""

    @property
    def playhead(self) -> Playhead: ...
    def plan(self, command: Command, /) -> Plan: ...
    def advance(self, frames: int, /) -> None: ...


def play(agent: Steerable, command: Command, frames: int, *, replan_on_change: bool) -> Clip:
    return joined(stretches(agent, command, checked_length(frames), replan_on_change))


def checked_length(frames: int) -> int:
    if not 1 <= checked_frames(frames) <= MAX_FRAMES:
        raise InputError(f"An agent plays 1 to {MAX_FRAMES:,} frames at a time, not {frames:,}.")
    return frames


def joined(played: Iterable[Stretch]) -> Clip:
    qpos, contacts = zip(*played, strict=True)
    return Clip.from_qpos(np.concatenate(qpos), contacts=np.concatenate(contacts))


def stretches(
    agent: Steerable, command: Command, frames: int, on_change: bool
) -> Iterator[Stretch]:
    # MotionBricks looks at the cadence after each tick. Looking before it instead lets a new
    # command act on its first frame, and makes no plan that the next command would replace.
    while frames:
        if on_change and agent.playhead.is_due(command):
            agent.plan(command)
        playhead = agent.playhead
        until_due = max(playhead.plan.replan_cursor - playhead.cursor, 1)
        count = frames if playhead.rests(command) else min(frames, until_due)
        rows = playhead.upcoming(count)
        yield playhead.plan.qpos[rows], playhead.plan.contacts[rows]
        agent.advance(count)
        frames -= count
        if not on_change and agent.playhead.is_due(command, on_change=False):
            agent.plan(command)
