"""The playback loop: playing an agent's plans, and asking for the next when it is due."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np

from ..core import InputError
from ..motion import Clip
from ..motion.features import FPS
from .command import Command, checked_command
from .plan import Plan, Playhead, checked_frames

MAX_SECONDS = 3600
MAX_FRAMES = MAX_SECONDS * FPS

# An agent gives up on a goal after a minute and five times as long as the way should take.
_SPARE_SECONDS, _DETOUR = 60, 5

Segment = tuple[np.ndarray, np.ndarray]
"""The qpos and the contacts of frames that come from one plan."""


class Playable(Protocol):
    """An agent of any engine, in this process or served."""

    @property
    def playhead(self) -> Playhead: ...
    def plan(self, command: Command, /) -> Plan: ...
    def advance(self, frames: int, /) -> None: ...


def play(
    agent: Playable,
    command: Command,
    frames: int | None,
    *,
    replan_on_change: bool = True,
    max_frames: int = MAX_FRAMES,
) -> Clip:
    """The agent's next `frames` under `command`; without `frames`, until it has completed that.

    Raises `InputError` for a command that has no end, or whose goal is over `max_frames` away or
    is not reached.
    """
    if frames is None:
        segments = _until_done(agent, checked_end(command), max_frames)
    elif 1 <= checked_frames(frames) <= MAX_FRAMES:
        segments = _for_frames(agent, checked_command(command), frames, replan_on_change)
    else:
        raise InputError(f"An agent plays 1 to {MAX_FRAMES:,} frames at a time, not {frames:,}.")
    qpos, contacts = map(np.concatenate, zip(*segments, strict=True))
    return agent.playhead.plan.layout.to_clip(qpos, contacts)


def checked_end(command: Command) -> Command:
    """`command`, if it ends by itself. Raises `InputError` otherwise."""
    if not checked_command(command).has_end:
        raise InputError("Say for how long: only a go_to, a path or an action ends by itself.")
    if command.waypoints and command.speed == 0:
        raise InputError("At a speed of 0 the robot stands, and never arrives. Leave speed out.")
    return command


def _until_done(agent: Playable, command: Command, max_frames: int) -> Iterator[Segment]:
    plan, played = agent.plan(command), 0
    if plan.seconds_left * FPS > max_frames:
        raise InputError(
            f"The way there takes {plan.seconds_left:,.0f} s at this pace, and the limit is "
            f"{max_frames / FPS:,.0f} s. Is the goal in metres?"
        )
    limit = min(FPS * (_SPARE_SECONDS + _DETOUR * plan.seconds_left), max_frames)
    limit = limit if command.waypoints else max_frames
    while True:
        count = len(plan) if plan.lasts is None else plan.replan_cursor
        yield plan.qpos[:count], plan.contacts[:count]
        agent.advance(count)
        if plan.lasts is None:
            return
        if (played := played + count) > limit:
            raise InputError(
                f"The robot has not got there within {limit / FPS:.0f} s. The model or the motion "
                "graph may lack the turns that this takes."
            )
        plan = agent.plan(command)


def play_until_due(agent: Playable, command: Command, frames: int) -> Segment:
    """Play the current plan until the next is due, for 1 to `frames` frames."""
    playhead = agent.playhead
    until_due = max(playhead.plan.replan_cursor - playhead.cursor, 1)
    rows = playhead.upcoming(frames if playhead.rests(command) else min(frames, until_due))
    agent.advance(len(rows))
    return playhead.plan.qpos[rows], playhead.plan.contacts[rows]


def _for_frames(
    agent: Playable, command: Command, frames: int, on_change: bool
) -> Iterator[Segment]:
    # MotionBricks looks at the cadence after each tick. Looking before it instead lets a new
    # command act on its first frame, and makes no plan that the next command would replace.
    while frames:
        if on_change and agent.playhead.is_due(command):
            agent.plan(command)
        yield (segment := play_until_due(agent, command, frames))
        frames -= len(segment[0])
        if not on_change and agent.playhead.is_due(command, on_change=False):
            agent.plan(command)
