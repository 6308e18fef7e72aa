"""Playing an agent tick by tick, replanning when it is time."""

from collections.abc import Iterable, Iterator
from typing import Protocol

import numpy as np

from ..motion import Clip, InputError
from ..motion.features import FPS
from ..motion.formats.plan_notes import PlanNotes
from .command import Command, checked_command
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


def play(agent: Steerable, command: Command, frames: int | None, *, replan_on_change: bool) -> Clip:
    if frames is None:
        return joined(to_the_end(agent, checked_end(command)))
    return joined(stretches(agent, command, checked_length(frames), replan_on_change))


def checked_end(command: Command) -> Command:
    if not checked_command(command).has_end:
        raise InputError("Say for how long: only a go_to, a path or an action ends by itself.")
    return command


def too_long() -> InputError:
    return InputError(f"The robot has not got there within {MAX_FRAMES // FPS} s, the limit.")


def checked_length(frames: int) -> int:
    if not 1 <= checked_frames(frames) <= MAX_FRAMES:
        raise InputError(f"An agent plays 1 to {MAX_FRAMES:,} frames at a time, not {frames:,}.")
    return frames


def joined(played: Iterable[Stretch]) -> Clip:
    qpos, contacts = zip(*played, strict=True)
    return Clip.from_qpos(np.concatenate(qpos), contacts=np.concatenate(contacts))


def to_the_end(agent: Steerable, command: Command) -> Iterator[Stretch]:
    played = 0
    while played < MAX_FRAMES:
        plan = agent.plan(command)
        count = len(plan) if plan.lasts is None else plan.replan_cursor
        yield plan.qpos[:count], plan.contacts[:count]
        agent.advance(count)
        played += count
        if plan.lasts is None:
            return
    raise too_long()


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


class Noted:
    """An agent that takes notes of its plans as it is played."""

    def __init__(self, agent: Steerable) -> None:
        self._agent, self._frames = agent, 0
        self._notes: list[tuple[float, str, np.ndarray]] = []

    @property
    def playhead(self) -> Playhead:
        return self._agent.playhead

    @property
    def notes(self) -> PlanNotes | None:
        if not self._notes:
            return None
        seconds, styles, targets = zip(*self._notes, strict=True)
        return PlanNotes(np.array(seconds), list(styles), np.array(targets))

    def plan(self, command: Command) -> Plan:
        plan = self._agent.plan(command)
        self._notes.append((self._frames / FPS, command.action or command.style, plan.target_qpos))
        return plan

    def advance(self, frames: int) -> None:
        self._agent.advance(frames)
        self._frames += frames

    def play(self, command: Command, frames: int | None, *, replan_on_change: bool = True) -> Clip:
        return play(self, command, frames, replan_on_change=replan_on_change)
