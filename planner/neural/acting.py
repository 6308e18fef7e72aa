"""What one plan does for a command with an action.

A whole-body action is one plan: the networks' transition, and then the clip. What follows is the
rest of the command: its `move` or `go_to`, the clip again, the held pose, or a stop. An action on
the upper body is laid over ordinary plans. Each plan's `ActionProgress` says how far it has got.
"""

from dataclasses import dataclass, replace

import numpy as np

from ...motion import g1
from ...motion.features import FPS
from ...motion.geometry.qpos_curves import difference, normalized
from ...styles import IDLE, KEY_FRAMES, StyleLibrary
from ..actions import Action, UnknownActionError, find_action
from ..actions.action import LOW_PELVIS
from ..actions.fitting import on_upper_body, with_resting_height
from ..command import Command
from ..path_following import SteeringTarget
from ..plan import REPLAN_FRAMES, ActionProgress, Plan, Playhead, contacts_of
from ..state import AgentState
from .approach import action_frames, approach, holds, transition_into
from .gaps import Gap
from .subgoals import Subgoal, gait_subgoal, last_steps, next_subgoal, root_motion
from .warping import blend_from_context

_SPARE = 8  # frames after an action's clip, for a stream whose next plan is late
_STOP = SteeringTarget(Command(IDLE))
_NEAR_POSE = 0.25  # rad by which any hinge of the legs may differ, for clips to be joined directly
_JOINING_FRAMES = 8


@dataclass(frozen=True, eq=False)
class Act:
    """One plan's part of any command. Without an action, that is its `subgoal` alone."""

    subgoal: Subgoal
    progress: ActionProgress | None = None
    gesture: np.ndarray | None = None
    """The qpos [C, 36] of an action for the upper body."""
    clip: np.ndarray | None = None
    """The qpos [F, 36] that follow a gap, which ends on their first four."""

    def complete(self, plan: Plan, command: Command, frame: int) -> Plan:
        """The plan from `frame` on, given the one that was made for the `subgoal`."""
        if self.clip is not None and self.progress:
            rest = self.clip[KEY_FRAMES - 1 :]
            qpos = np.concatenate([plan.qpos, rest[1:]])
            contacts = np.concatenate([plan.contacts[:-1], contacts_of(rest)])
            lasts = _lasts(self.progress, command, frame)
            plan = replace(plan, qpos=qpos, contacts=contacts, lasts=lasts, source="action")
        if self.gesture is not None and self.progress:
            if plan.lasts is None or plan.is_idle:  # it has to last until the gesture is over
                plan = _padded(plan, self.progress.end + KEY_FRAMES - frame)
            first, loop = frame - self.progress.start, bool(command.loop)
            qpos = on_upper_body(plan.qpos, self.gesture, first, loop=loop)
            plan = replace(
                plan, qpos=qpos, lasts=(plan.lasts or REPLAN_FRAMES) if loop else plan.lasts
            )
        return replace(plan, action=self.progress) if self.progress else plan


def next_act(state: AgentState, command: Command, styles: StyleLibrary) -> Act:
    """What the agent's next plan does. Raises `InputError` for an unknown style or action."""
    playhead, progress = state.playhead, state.playhead.plan.action
    if command.action is None and progress is None:
        return Act(next_subgoal(state, command, styles))
    action = find_action(command.action, styles) if command.action else None
    if progress and action and _goes_on(playhead, command):
        return _go_on(state, command, action, progress, styles)

    context, now = playhead.context(), playhead.frame
    if progress and progress.body == "exit" and now < progress.end:
        return Act(_played(_rest_of(playhead), progress.end - now), progress)
    if progress and progress.held and now >= progress.start:
        if now >= progress.end and action and not (command.at or command.travels):
            if action.begins_low:
                return _from_held_pose(context, now, command, action, progress)
            if _is_layered(command, action, default=True):
                return Act(_held(playhead), _layer(now, action, progress), action.qpos)
        if leaving := _leave_held_pose(playhead, progress, styles):
            return leaving
    if action is None:
        return Act(next_subgoal(state, command, styles))
    if _is_layered(command, action, default=command.travels):
        base = _travel(state, command, styles)
        return Act(base, _layer(now, action, None), action.qpos)
    if rising := gait_subgoal(state, command, _STOP, styles):
        return Act(rising)
    if command.at is None:
        return _entry(
            now, command, action, *transition_into(action_frames(action, command), context)
        )
    way = approach(context, command, action, styles)
    if isinstance(way, Command):
        return Act(next_subgoal(state, way, styles))
    return _entry(now, command, action, *way)


def steerable_part(state: AgentState, command: Command, styles: StyleLibrary) -> Command | None:
    """The command that the next plan steers by, or None if an action decides where it goes."""
    playhead, progress = state.playhead, state.playhead.plan.action
    if progress and (progress.held or (progress.body != "upper" and playhead.frame < progress.end)):
        return None
    if command.action is None:
        return command
    action, is_begun = find_action(command.action, styles), _goes_on(playhead, command)
    if _is_layered(command, action, default=command.travels) or (is_begun and not command.loop):
        return command if command.travels else None
    if is_begun or command.at is None:
        return None
    way = approach(playhead.context(), command, action, styles)
    return way if isinstance(way, Command) else None


def _goes_on(playhead: Playhead, command: Command) -> bool:
    """Whether `command` continues the current plan's action. Once the robot has done one and
    stands, the same command plays it again."""
    plan, progress = playhead.plan, playhead.plan.action
    if progress is None or progress.body == "exit" or not command.has_action_of(plan.command):
        return False
    is_over = plan.lasts is None and playhead.cursor == len(plan) - 1
    return not is_over or command != plan.command or (progress.held and progress.body == "whole")


def _go_on(
    state: AgentState,
    command: Command,
    action: Action,
    progress: ActionProgress,
    styles: StyleLibrary,
) -> Act:
    playhead, context, now = state.playhead, state.playhead.context(), state.playhead.frame
    if progress.body == "upper":
        gesture = action.qpos if command.loop or now < progress.end else None
        if not progress.held:
            return Act(_travel(state, command, styles), progress, gesture)
        if not command.travels:
            return Act(_held(playhead), progress, gesture)
    elif now < progress.end or (progress.held and not command.travels):
        return Act(_played(_rest_of(playhead), _lasts(progress, command, now)), progress)
    if command.loop and progress.body == "whole":
        frames = action_frames(action, command)
        if np.abs(frames[0] - frames[-1])[7:19].max() > _NEAR_POSE:
            return _entry(now, command, action, *transition_into(frames, context))
        if progress.held:
            frames = with_resting_height(frames, context[-1, 2])
        return _entry(now, command, action, None, _joined(context, frames), progress)
    if progress.held and (leaving := _leave_held_pose(playhead, progress, styles)):
        return leaving
    return Act(_travel(state, command, styles), progress=replace(progress, held=False))


def _travel(state: AgentState, command: Command, styles: StyleLibrary) -> Subgoal:
    """The command without its action: where it travels, or else a stop."""
    if command.travels:
        return next_subgoal(state, command.without_action(), styles)
    context = state.playhead.context()
    root = root_motion(context)
    return Subgoal(
        _STOP, last_steps(context, styles, root.rest_point.imag, root.rest_point.real, root.heading)
    )


def _is_layered(command: Command, action: Action, *, default: bool) -> bool:
    if command.upper_body is not None:
        return command.upper_body
    return default and action.is_gesture and not (command.at or command.hold or action.begins_low)


def _layer(now: int, action: Action, held: ActionProgress | None) -> ActionProgress:
    start = now + KEY_FRAMES - 1
    layer = ActionProgress(start, start + len(action.qpos), "upper")
    return replace(layer, held=True, exit=held.exit) if held else layer


def _entry(
    now: int,
    command: Command,
    action: Action,
    gap: Gap | None,
    frames: np.ndarray,
    before: ActionProgress | None = None,
) -> Act:
    """The whole-body plan that plays `frames`, after the networks' answer to a `gap`."""
    lead = KEY_FRAMES * (gap.tokens - 1) if gap else 0
    lasts, held = lead + len(frames) - KEY_FRAMES, holds(action, command)
    way_out = before.exit if before and action.begins_low else action.exit or action.name
    progress = ActionProgress(now + lead, now + lasts, "whole", held, way_out if held else None)
    if gap:
        return Act(Subgoal(_STOP, gap, exact_feet=True), progress, clip=_with_slowdown(frames))
    return Act(_played(_with_slowdown(frames), _lasts(progress, command, now)), progress)


def _from_held_pose(
    context: np.ndarray, now: int, command: Command, action: Action, held: ActionProgress
) -> Act:
    frames = _joined(context, with_resting_height(action.qpos, context[-1, 2]))
    return _entry(now, command, action, None, frames, held)


def _leave_held_pose(playhead: Playhead, held: ActionProgress, styles: StyleLibrary) -> Act | None:
    """The way up from a held pose, after what is left of the way down. None if there is no clip
    for it, so that it falls to the networks."""
    try:
        way_out = find_action(held.exit or "", styles)
    except UnknownActionError:
        return None
    frames = way_out.qpos if way_out.begins_low else way_out.qpos[::-1]
    upright = np.flatnonzero(frames[:, 2] > max(frames[:, 2].max() - 0.01, LOW_PELVIS + 0.05))
    if frames[0, 2] >= LOW_PELVIS or not len(upright):
        return None
    left = max(held.end - playhead.frame, 0) if held.body == "whole" else 0
    rest = playhead.plan.qpos[playhead.upcoming(left + KEY_FRAMES)]
    frames = with_resting_height(frames[: upright[0] + KEY_FRAMES], rest[-1, 2])
    frames = np.concatenate([rest[:-KEY_FRAMES], _joined(rest[-KEY_FRAMES:], frames)])
    lasts = len(frames) - KEY_FRAMES
    progress = ActionProgress(playhead.frame, playhead.frame + lasts, "exit")
    return Act(_played(_with_slowdown(frames), lasts), progress)


def _joined(context: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """`context` [4, 36], and then `frames` [F, 36] from its last place and heading, eased in."""
    before = frames[0] - np.arange(KEY_FRAMES, 0, -1)[:, None] * difference(frames[1], frames[0])
    frames = np.concatenate([normalized(before), frames])
    last = frames[KEY_FRAMES - 1]
    frames = g1.turned(frames, (0.0, 0.0), g1.heading(context[-1]) - g1.heading(last))
    frames[:, :2] += context[-1, :2] - frames[KEY_FRAMES - 1, :2]
    joined = blend_from_context(frames, context, _JOINING_FRAMES)
    joined[:KEY_FRAMES] = context
    return joined


def _held(playhead: Playhead) -> Subgoal:
    """The held pose, which the plan ends in, eased into from whatever the arms are doing."""
    return _played(_joined(playhead.context(), np.tile(playhead.plan.qpos[-1], (FPS, 1))), None)


def _rest_of(playhead: Playhead) -> np.ndarray:
    return playhead.plan.qpos[
        playhead.upcoming(max(len(playhead.plan) - playhead.cursor, KEY_FRAMES))
    ]


def _with_slowdown(clip: np.ndarray) -> np.ndarray:
    """The clip with `_SPARE` more frames, in which it slows to a halt."""
    shares = np.cumsum(0.6 ** np.arange(1, _SPARE + 1))[:, None]
    spare = normalized(clip[-1] + shares * difference(clip[-1], clip[-2]))
    return np.concatenate([clip, spare])


def _played(frames: np.ndarray, lasts: int | None) -> Subgoal:
    plan = Plan(frames, contacts_of(frames), frames[-KEY_FRAMES:], lasts=lasts, source="action")
    return Subgoal(_STOP, ready=plan)


def _lasts(progress: ActionProgress, command: Command, now: int) -> int | None:
    """A whole-body plan is replaced at its clip's end, unless the robot stays in that pose."""
    return None if progress.held and not (command.loop or command.travels) else progress.end - now


def _padded(plan: Plan, frames: int) -> Plan:
    rows = Playhead(plan).upcoming(max(frames, len(plan), 2 * FPS))
    return replace(plan, qpos=plan.qpos[rows], contacts=plan.contacts[rows])
