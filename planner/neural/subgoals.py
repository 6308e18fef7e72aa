"""What one plan does for its command: play a gait, steer, take the last steps, or join an action.

A path is steered along until its goal is a few steps away, and then those steps are requested as
the motion between two poses. An action is a transition into a clip, the clip, and a transition out.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...motion import g1
from ...motion.features import FPS
from ...motion.geometry.qpos_curves import difference, normalized
from ...motion.geometry.rotations import wrap_angle
from ...styles import IDLE, KEY_FRAMES, MAX_SPEED, Style, StyleLibrary
from .. import gaits
from ..command import Command
from ..manner import Manner, manner_of
from ..path_following import RootMotion, SteeringTarget, follow
from ..plan import Plan, contacts_of
from ..state import AgentState
from .gaps import Gap, Key
from .warping import warp_to_endpoints

_SPARE = 8  # frames after an action's clip, for a stream whose next plan is late
_SHORTEST_CRAWL = 1.8  # m; getting up takes the robot back by half of that, and it walks the rest
_STOP = SteeringTarget(Command(IDLE))


@dataclass(frozen=True, eq=False)
class Subgoal:
    """One plan's part of a command."""

    steering: SteeringTarget
    """What the controller is asked, unless there is a `gap`."""
    gap: Gap | None = None
    clip: np.ndarray | None = None
    """The qpos of an action, in the world. The gap ends on its first frames."""
    manner: Manner | None = None
    """Of the controller's steering."""
    ready: Plan | None = None
    """A gait's own frames, for which the networks are not asked."""
    memory: Any = None
    """What the engine keeps for its next plan."""

    def plan(self, qpos: np.ndarray, contacts: np.ndarray, *, foot_lock: bool) -> Plan:
        """The plan from the networks' `qpos` [F, 36] and `contacts` [F, 4] for the `gap`."""
        assert self.gap is not None
        gap, ends, lasts = self.gap, self.gap.ends(), None
        locking = {"foot_lock": foot_lock, "exact_feet": self.clip is not None}
        qpos = warp_to_endpoints(gap.in_world(qpos), contacts, gap.context, ends, **locking)
        if self.clip is not None:
            rest = _with_slowdown(self.clip)[KEY_FRAMES - 1 :]
            qpos = np.concatenate([qpos, rest[1:]])
            contacts = np.concatenate([contacts[:-1], contacts_of(rest)])
            lasts = len(qpos) - _SPARE - KEY_FRAMES
        return Plan(qpos, contacts, ends, lasts=lasts, source="networks")


def next_subgoal(state: AgentState, command: Command, styles: StyleLibrary) -> Subgoal:
    """What the agent's next plan does. Raises `InputError` for a style that cannot be played."""
    steering, context = _steering(state, command, styles), state.playhead.context()
    if state.foot_lock and (step := gaits.next_gait_step(state, command, steering.command, styles)):
        steering = replace(steering, command=step.stop or steering.command)
        return Subgoal(steering, ready=step.plan, memory=step.memory)
    if steering.goal:
        return Subgoal(steering, _last_steps(context, styles, *steering.goal))
    if command.action is None:
        return _in_manner(state, steering, styles)

    plan, root = state.playhead.plan, root_motion(context)
    has_played = plan.command == command and plan.source != "transition"
    if has_played and plan.lasts is not None and state.playhead.cursor >= plan.lasts:
        stop = root.rest_point
        return Subgoal(_STOP, _last_steps(context, styles, stop.imag, stop.real, root.heading))
    return _transition_into(styles[command.action], context)


def _steering(state: AgentState, command: Command, styles: StyleLibrary) -> SteeringTarget:
    """The way to go now, for a command of any kind."""
    pace = gaits.style_of(command, styles).speed
    if command.action is not None:
        return _STOP
    if not command.waypoints:
        # With nowhere to go, MotionBricks creeps the way it faces at a tenth of the speed.
        stays = state.foot_lock and not (any(command.move) or command.target or command.is_idle)
        return SteeringTarget(replace(command, speed=0) if stays else command)

    where = root_motion(state.playhead.context()), state.playhead.plan.progress_in(command)
    cycle = gaits.cycle_for(command, styles) if state.foot_lock else None
    crawls = cycle is not None and not cycle.limbs.are_feet
    steering = follow(command, pace, *where, nimble=not crawls)
    is_near = steering.seconds_left * command.speed_or(pace) < _SHORTEST_CRAWL
    if crawls and is_near and command.speed != 0 and not gaits.is_on_the_floor(state, command):
        return follow(replace(command, style="walk", blend=None, blend_weight=None), pace, *where)
    return steering


def _in_manner(state: AgentState, steering: SteeringTarget, styles: StyleLibrary) -> Subgoal:
    """With the agent's manner, if it has one. The networks are asked for the speed that its tempo
    will turn into the command's."""
    command, starts = steering.command, gaits.is_at_rest(state.playhead.context())
    speed = 0 if command.is_idle else command.speed_or(gaits.style_of(command, styles).speed)
    manner = manner_of(state, starts=starts, stops=not speed)
    if manner and speed and not starts:
        command = replace(command, speed=min(speed / manner.tempo, MAX_SPEED))
    return Subgoal(replace(steering, command=command), manner=manner)


def root_motion(context: np.ndarray) -> RootMotion:
    """Where the root is at the end of `context` [F, 36], and its mean velocity over that."""
    ground = context[:, 0] + 1j * context[:, 1]
    velocity = (ground[-1] - ground[0]) * FPS / (len(context) - 1)
    return RootMotion(complex(ground[-1]), complex(velocity), float(g1.heading(context[-1])))


def _last_steps(
    context: np.ndarray, styles: StyleLibrary, x: float, z: float, heading: float
) -> Gap:
    """The gap that ends standing there. It has time for a step for each 25 cm, and for the turn."""
    root = root_motion(context)
    way, turn = abs(complex(z, x) - root.rest_point), abs(float(wrap_angle(heading - root.heading)))
    seconds = 1.5 + way + 0.2 * turn + 0.15 * abs(root.velocity)
    tokens = min(round(seconds * FPS / KEY_FRAMES), 16)
    return Gap(context, [Key((x, z), heading, styles[IDLE].qpos[-1])] * KEY_FRAMES, tokens)


def _transition_into(action: Style, context: np.ndarray) -> Subgoal:
    """The clip faces as the robot does, and starts where a smooth change of speed leads."""
    root = root_motion(context)
    clip = g1.turned(action.qpos, (0.0, 0.0), np.array(root.heading - action.headings[0]))
    # The greater the change of pose and of speed, the longer it takes.
    starting = root_motion(clip[:KEY_FRAMES]).velocity
    change = np.abs(clip[0, 7:] - context[-1, 7:]).max() / 4 + abs(starting - root.velocity) / 4
    tokens = min(round((1.1 + change) * FPS / KEY_FRAMES), 14)
    seconds = (KEY_FRAMES * tokens - 2 * KEY_FRAMES) / FPS
    start = root._replace(velocity=root.velocity - starting).rest_point + starting * seconds
    clip[:, :2] += start.real, start.imag
    return Subgoal(_STOP, Gap(context, [*map(Key.at, clip[:KEY_FRAMES])], tokens), clip)


def _with_slowdown(clip: np.ndarray) -> np.ndarray:
    """The clip with `_SPARE` more frames, in which it slows to a halt."""
    shares = np.cumsum(0.6 ** np.arange(1, _SPARE + 1))[:, None]
    spare = normalized(clip[-1] + shares * difference(clip[-1], clip[-2]))
    return np.concatenate([clip, spare])
