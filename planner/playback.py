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
    chained: bool = False,
) -> Clip:
    """The agent's next `frames` under `command`; without `frames`, until it has completed that.
    If it is `chained` to another command, an action then ends with its clip, and not in a stop.

    Raises `InputError` for a command that has no end, or whose goal is over `max_frames` away or
    is not reached.
    """
    if frames is None:
        segments = _until_done(agent, checked_end(command), max_frames, chained)
    elif 1 <= checked_frames(frames) <= MAX_FRAMES:
        segments = _for_frames(agent, checked_command(command), frames, replan_on_change)
    else:
        raise InputError(f"An agent plays 1 to {MAX_FRAMES:,} frames at a time, not {frames:,}.")
    qpos, contacts = map(np.concatenate, zip(*segments, strict=True))
    return agent.playhead.plan.layout.to_clip(qpos, contacts)


def checked_end(command: Command) -> Command:
    """`command`, if it ends by itself. Raises `InputError` otherwise."""
    if not (
        checked_command(command).waypoints or (command.action is not None and not command.loop)
    ):
        raise InputError(
            "Say for how long: only a go_to, a path or an action that does not loop ends by itself."
        )
    if (command.waypoints or command.at) and command.speed == 0:
        raise InputError("At a speed of 0 the robot stands, and never arrives. Leave speed out.")
    return command


def frames_to_finish(plan: Plan, command: Command, *, chained: bool) -> int | None:
    """How many of a new plan's frames complete `command`, or None if more plans are needed.

    An action that is `chained` to another command ends with its clip, and not in a stop.
    """
    action, is_cut = plan.action, chained or not command.has_end
    if action and action.body != "exit" and is_cut and not (command.waypoints or command.loop):
        left = max(action.end - plan.start, 1)
        return left if left <= plan.replan_cursor else None
    return len(plan) if plan.lasts is None else None


def patience(plan: Plan, command: Command, max_frames: int = MAX_FRAMES) -> float:
    """The frames after which an agent gives up on `command`, whose first plan this is.

    Raises `InputError` if the way would take more than `max_frames`.
    """
    if plan.seconds_left * FPS > max_frames:
        raise InputError(
            f"The way there takes {plan.seconds_left:,.0f} s at this pace, and the limit is "
            f"{max_frames / FPS:,.0f} s. Is the goal in metres?"
        )
    if not (command.waypoints or command.at):
        return max_frames
    return min(FPS * (_SPARE_SECONDS + _DETOUR * plan.seconds_left) + len(plan), max_frames)


def _until_done(
    agent: Playable, command: Command, max_frames: int, chained: bool
) -> Iterator[Segment]:
    plan, played = agent.plan(command), 0
    limit = patience(plan, command, max_frames)
    while True:
        last = frames_to_finish(plan, command, chained=chained)
        count = last or plan.replan_cursor
        yield plan.qpos[:count], plan.contacts[:count]
        agent.advance(count)
        if last:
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
