"""What a command with an end needs next: more steering, the last steps, or a part of an action.

A course is steered until its goal is a few steps away, and then those steps are asked for as the
motion between two poses. An action is a transition into a clip, the clip, and a transition out.
"""

from dataclasses import dataclass

import numpy as np

from ..motion import Clip, InputError, g1
from ..motion.features import FPS
from ..motion.qpos_curves import difference, normalized
from ..motion.rotations import wrap_angle
from ..styles import IDLE, Style, StyleLibrary
from ..styles.authoring import author_style
from ..styles.style import KEY_FRAMES
from . import course
from .command import Command
from .landing import landed
from .plan import Plan
from .sparse import Gap, Key
from .state import AgentState, contacts_of

MAX_ACTION_SECONDS = 60

_SPARE = 8  # frames after an action's clip, for a stream whose next plan is late


@dataclass(frozen=True, eq=False)
class Errand:
    """One plan's part of a command."""

    steer: Command
    """What the controller is asked, unless there is a `gap`."""
    progress: float = 0.0
    gap: Gap | None = None
    clip: np.ndarray | None = None
    """The qpos of an action, in the world. The gap ends on its first frames."""

    def plan(
        self, state: AgentState, command: Command, qpos: np.ndarray, contacts: np.ndarray
    ) -> Plan:
        """From the networks' answer to the `gap`."""
        assert self.gap is not None
        ends, lasts = self.gap.ends(), None
        locking = {"foot_lock": state.foot_lock, "exact_feet": self.clip is not None}
        qpos = landed(self.gap.in_world(qpos), contacts, self.gap.context, ends, **locking)
        if self.clip is not None:
            rest = _coasting(self.clip)[KEY_FRAMES - 1 :]
            qpos = np.concatenate([qpos, rest[1:]])
            contacts = np.concatenate([contacts[:-1], contacts_of(rest)])
            lasts = len(qpos) - _SPARE - KEY_FRAMES
        return Plan(qpos, contacts, ends, command, state.playhead.frame, lasts, self.progress)


def errand(state: AgentState, command: Command, styles: StyleLibrary) -> Errand:
    if command.action is None and not command.waypoints:
        return Errand(command)
    playhead, pace = state.playhead, styles[command.style].speed
    context, continues = playhead.context(), playhead.plan.command == command
    place, velocity, heading = motion_of(context)
    stop = course.rest_point(place, velocity)
    if command.action is None:
        progress = playhead.plan.progress_in(command)
        way = course.bearing(command, pace, place, velocity, heading, progress)
        gap = way.goal and _to_stand(context, styles[IDLE], *way.goal)
        return Errand(way.steer, way.progress, gap)

    action = checked_action(styles[command.action])
    if continues and playhead.plan.lasts is not None and playhead.cursor >= playhead.plan.lasts:
        return Errand(
            Command(IDLE), gap=_to_stand(context, styles[IDLE], stop.imag, stop.real, heading)
        )
    return _into(action, context)


def action_of(clip: Clip) -> Style:
    """A G1 clip as what a command's `action` names."""
    return author_style("action", [clip], speed=0.0).style


def checked_action(style: Style, seconds: float = MAX_ACTION_SECONDS) -> Style:
    if len(style.clip_starts) > 1:
        raise InputError(f"{style.name!r} is made of several clips, and an action is one.")
    if len(style) > seconds * FPS:
        raise InputError(
            f"An action lasts at most {seconds:g} s; {style.name!r} lasts {len(style) / FPS:.1f}."
        )
    return style


def motion_of(context: np.ndarray) -> tuple[complex, complex, float]:
    """The place and the velocity, as `course` has them, and the heading at the end of `context`."""
    ground = context[:, 0] + 1j * context[:, 1]
    velocity = (ground[-1] - ground[0]) * FPS / (len(context) - 1)
    return complex(ground[-1]), complex(velocity), float(g1.heading(context[-1]))


def _to_stand(context: np.ndarray, idle: Style, x: float, z: float, heading: float) -> Gap:
    """With time for a step more for each 25 cm, and for the turn."""
    place, velocity, facing = motion_of(context)
    way = abs(complex(z, x) - course.rest_point(place, velocity))
    turn = abs(float(wrap_angle(heading - facing)))
    seconds = 1.5 + way + 0.2 * turn + 0.15 * abs(velocity)
    tokens = min(round(seconds * FPS / KEY_FRAMES), 16)
    return Gap(context, [Key((x, z), heading, idle.qpos[-1])] * KEY_FRAMES, tokens)


def _into(action: Style, context: np.ndarray) -> Errand:
    """The clip faces as the robot does, and starts where a smooth change of speed leads."""
    place, velocity, heading = motion_of(context)
    clip = g1.turned(action.qpos, (0.0, 0.0), np.array(heading - action.headings[0]))
    # The greater the change of pose and of speed, the longer it takes.
    starting = motion_of(clip[:KEY_FRAMES])[1]
    change = np.abs(clip[0, 7:] - context[-1, 7:]).max() / 4 + abs(starting - velocity) / 4
    tokens = min(round((1.1 + change) * FPS / KEY_FRAMES), 14)
    seconds = (KEY_FRAMES * tokens - 2 * KEY_FRAMES) / FPS
    start = course.rest_point(place, velocity - starting) + starting * seconds
    clip[:, :2] += start.real, start.imag
    return Errand(
        Command(IDLE), gap=Gap(context, [*map(Key.at, clip[:KEY_FRAMES])], tokens), clip=clip
    )


def _coasting(clip: np.ndarray) -> np.ndarray:
    """With some frames more, in which it slows to a halt."""
    shares = np.cumsum(0.6 ** np.arange(1, _SPARE + 1))[:, None]
    spare = normalized(clip[-1] + shares * difference(clip[-1], clip[-2]))
    return np.concatenate([clip, spare])
