"""What one plan has to do for a command that travels: play a gait, steer, or take the last steps.

A path is steered along until its goal is a few steps away, and then those steps are requested as
the motion between two poses.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...motion import g1
from ...motion.features import FPS
from ...motion.geometry.rotations import wrap_angle
from ...styles import IDLE, KEY_FRAMES, MAX_SPEED, StyleLibrary
from .. import gaits
from ..command import Command
from ..manner import Manner, manner_of
from ..path_following import RootMotion, SteeringTarget, follow
from ..plan import Plan
from ..state import AgentState
from .gaps import Gap, Key
from .warping import warp_to_endpoints, with_missing_steps

_SHORTEST_CRAWL = 1.8  # m; getting up takes the robot back by half of that, and it walks the rest


@dataclass(frozen=True, eq=False)
class Subgoal:
    """One plan's part of a command."""

    steering: SteeringTarget
    """What the controller is asked, unless there is a `gap`."""
    gap: Gap | None = None
    exact_feet: bool = False
    """Whether the feet must end as the gap's keys have them, for a clip to go on from there."""
    manner: Manner | None = None
    """Of the controller's steering."""
    ready: Plan | None = None
    """A gait's own frames, for which the networks are not asked."""
    strides: gaits.Strides | None = None
    """What `with_strides_played` makes `ready`."""
    memory: Any = None
    """What the engine keeps for its next plan."""

    def plan(self, qpos: np.ndarray, contacts: np.ndarray, *, foot_lock: bool) -> Plan:
        """The plan from the networks' `qpos` [F, 36] and `contacts` [F, 4] for the `gap`."""
        assert self.gap is not None
        gap, ends = self.gap, self.gap.ends()
        if self.exact_feet and foot_lock:
            qpos, contacts = with_missing_steps(qpos, contacts, gap.context[-1], ends[0])
        locking = {"foot_lock": foot_lock, "exact_feet": self.exact_feet}
        qpos = warp_to_endpoints(gap.in_world(qpos), contacts, gap.context, ends, **locking)
        return Plan(qpos, contacts, ends, lasts=None, source="networks")


def next_subgoal(state: AgentState, command: Command, styles: StyleLibrary) -> Subgoal:
    """What the next plan does for a command without an action.

    Raises `InputError` for a style that cannot be played.
    """
    steering = _steering(state, command, styles)
    if subgoal := gait_subgoal(state, command, steering, styles):
        return subgoal
    if steering.goal:
        return Subgoal(steering, last_steps(state.playhead.context(), styles, *steering.goal))
    return _in_manner(state, steering, styles)


def gait_subgoal(
    state: AgentState, command: Command, steering: SteeringTarget, styles: StyleLibrary
) -> Subgoal | None:
    """The next plan, if it is a gait's: its strides, or its way out of them."""
    if state.foot_lock and (step := gaits.next_gait_step(state, command, steering.command, styles)):
        steering = replace(steering, command=step.stop or steering.command)
        return Subgoal(steering, ready=step.plan, strides=step.strides, memory=step.memory)
    return None


def with_strides_played(subgoals: Sequence[Subgoal]) -> list[Subgoal]:
    """The subgoals, with the plans of all their strides made in one batch."""
    played = list(subgoals)
    wanted = {row: each.strides for row, each in enumerate(subgoals) if each.strides}
    for row, step in zip(wanted, gaits.play_strides([*wanted.values()]), strict=True):
        played[row] = Subgoal(subgoals[row].steering, ready=step.plan, memory=step.memory)
    return played


def _steering(state: AgentState, command: Command, styles: StyleLibrary) -> SteeringTarget:
    """The way to go now, for a command without an action."""
    pace = gaits.style_of(command, styles).speed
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


def last_steps(
    context: np.ndarray, styles: StyleLibrary, x: float, z: float, heading: float
) -> Gap:
    """The gap that ends standing there. It has time for a step for each 25 cm, and for the turn."""
    root = root_motion(context)
    way, turn = abs(complex(z, x) - root.rest_point), abs(float(wrap_angle(heading - root.heading)))
    seconds = 1.5 + way + 0.2 * turn + 0.15 * abs(root.velocity)
    tokens = min(round(seconds * FPS / KEY_FRAMES), 16)
    return Gap(context, [Key((x, z), heading, styles[IDLE].qpos[-1])] * KEY_FRAMES, tokens)
