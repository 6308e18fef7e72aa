"""From an agent's state and a command to its next frames in a gait, and what it remembers.

In a gait, the memory is `{"start": frame, "gait": [style, blend], "crawls": bool, "clock": Clock}`.
On the way down to the floor or up from it, it is `{"start": frame, "depth": depth, "step": step}`.
"""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ...core import FormatError
from ...motion.features import FPS
from ...motion.geometry import heading_to_xz
from ...styles import IDLE, KEY_FRAMES, StyleLibrary, pelvis_yaw
from ..command import Command
from ..manner import manner_of
from ..plan import REPLAN_FRAMES, Plan, contacts_of
from ..state import AgentState
from .blending import cycle_for, style_of
from .cycle import Cycle
from .lying_down import DOWN, UP, depth_of, depth_to_rise_from, play_lying_down
from .playing import Clock, CycleRequest, Travel, matching_clock, play_cycles
from .track import envelope_of

PLAN_FRAMES = 36

_OBLIQUE = math.radians(30)  # a gait that travels further from its forward keeps doing so
_APPROACH = 1.0  # m/s for each metre to a `target`
_STANDING = 0.05  # m/s
_SPEED_MARGIN = 0.5  # m/s beyond its top speed, from which a gait is not taken up at once
_STOPPING = 30  # frames that a robot gets to stop and turn in, before it lies down
_LOW = 0.45  # m; a pelvis below this is on its way to the floor already


@dataclass(frozen=True, eq=False)
class Strides:
    """A gait's next strides, which `play_strides` turns into a plan."""

    request: CycleRequest
    carriage: np.ndarray | float
    """Of the agent's manner. It has been taken out of the request's context."""
    memory: dict[str, Any]
    """All but the clock."""


@dataclass(frozen=True, eq=False)
class GaitStep:
    """What a gait does next: its `strides`, a `plan` that is ready, or first a `stop`, in which the
    networks halt the robot or slow it down."""

    memory: Any
    plan: Plan | None = None
    stop: Command | None = None
    strides: Strides | None = None


class _Memory(NamedTuple):
    """The memory, as it is at the frame that is due next."""

    clock: Clock | None = None
    """Only if it is in the command's gait."""
    depth: float | None = None
    """Only on the way down or up. It is negative while the robot stops to lie down."""
    is_rising: bool = False
    is_crawling: bool = False


def next_gait_step(
    state: AgentState, command: Command, steering: Command, styles: StyleLibrary
) -> GaitStep | None:
    """The next step of `command`, which for now comes down to `steering`; or None if it is for the
    networks: in a posture, or to stand. Raises `InputError` for styles that cannot be played."""
    context, memory = state.playhead.context(), _recalled(state, command)
    cycle, depth = cycle_for(steering, styles), memory.depth
    if cycle is None or cycle.limbs.are_feet:
        depth = depth_to_rise_from(context[-1]) if memory.is_crawling else depth
        if depth is not None and depth >= 1:
            return _lying_down(state, depth, 0.0)
    if cycle is None:
        return None

    travel = _travel(steering, style_of(steering, styles).speed, cycle, context, command.face)
    if cycle.limbs.are_feet and not travel.velocity:
        return None
    if cycle.limbs.are_feet and memory.clock is None and _is_too_fast(context, cycle):
        top = abs(envelope_of(cycle).limited(travel.velocity * cmath.exp(-1j * travel.heading)))
        return GaitStep(None, stop=replace(steering, speed=top))
    if not (cycle.limbs.are_feet or memory.is_crawling):
        depth = _first_depth(context, travel.heading) if depth is None else depth
        if depth < 0:
            remembered = {"start": state.playhead.frame, "depth": depth, "step": DOWN}
            return GaitStep(remembered, stop=Command(IDLE, face=heading_to_xz(travel.heading)))
        if depth < (bottom := depth_of(cycle.rest_body)) - 1:
            return _lying_down(state, depth, bottom)
    return _strides(state, command, cycle, memory.clock, travel)


def play_strides(wanted: Sequence[Strides]) -> list[GaitStep]:
    """The steps that have the plans of these strides, made in one batch."""
    played, steps = play_cycles([each.request for each in wanted], PLAN_FRAMES), []
    for strides, ((qpos, contacts), clock) in zip(wanted, played, strict=True):
        qpos = qpos + strides.carriage
        plan = Plan(qpos, contacts, qpos[-KEY_FRAMES:], source="stride")
        steps.append(GaitStep(strides.memory | {"clock": list(clock)}, plan))
    return steps


def is_on_the_floor(state: AgentState, command: Command) -> bool:
    """Whether the agent crawls, or is on its way down to."""
    memory = _recalled(state, command)
    return memory.is_crawling or (memory.depth is not None and not memory.is_rising)


def is_at_rest(context: np.ndarray) -> bool:
    """Whether the root of `context` [4, 36] stays in one place."""
    return math.dist(context[0, :2], context[-1, :2]) * FPS / (KEY_FRAMES - 1) < _STANDING


def _recalled(state: AgentState, command: Command) -> _Memory:
    memory = state.memory
    if not isinstance(memory, dict):  # none, or another engine's
        return _Memory()
    try:
        frames = state.playhead.frame - memory["start"]
        if "depth" in memory:
            depth = memory["depth"] + memory["step"] * frames
            has_risen = memory["step"] == UP and depth < 1
            return _Memory() if has_risen else _Memory(None, depth, memory["step"] == UP)
        goes_on = state.engine is not None and memory["gait"] == [command.style, command.blend]
        clock = Clock(*memory["clock"]).later(frames) if goes_on else None
        return _Memory(clock, is_crawling=memory["crawls"])
    except (KeyError, TypeError):
        raise FormatError("The agent's state has a damaged place in its gait.") from None


def _travel(
    steering: Command, pace: float, cycle: Cycle, context: np.ndarray, face: tuple | None
) -> Travel:
    """Unless it is told which way to `face`, a gait that goes backward or sideways does so."""
    speed, way = steering.speed_or(pace), complex(*steering.stick[::-1])
    if steering.target is not None:
        way = complex(*steering.target[1::-1]) - complex(*context[-1, :2])
        way /= max(abs(way), speed / _APPROACH, 1e-9)
    velocity = speed * way if abs(speed * way) >= _STANDING else 0j
    if not any(steering.facing):
        return Travel(velocity, float(pelvis_yaw(context[-1])) - cycle.yaw)
    own = cmath.phase(cycle.travel)
    keeps_own = face is None and steering.facing == steering.move and abs(own) > _OBLIQUE
    return Travel(velocity, math.atan2(*steering.facing) - own * keeps_own)


def _strides(
    state: AgentState, command: Command, cycle: Cycle, clock: Clock | None, travel: Travel
) -> GaitStep:
    context, crawls = state.playhead.context(), not cycle.limbs.are_feet
    manner = manner_of(state, starts=clock is None and is_at_rest(context))
    carriage = manner.carriage if manner and not crawls else 0.0
    travel = travel._replace(tempo=manner.tempo) if manner else travel
    request = CycleRequest(
        cycle, context - carriage, clock or matching_clock(cycle, context), travel
    )
    memory = {
        "start": state.playhead.frame,
        "gait": [command.style, command.blend],
        "crawls": crawls,
    }
    return GaitStep(None, strides=Strides(request, carriage, memory))


def _is_too_fast(context: np.ndarray, cycle: Cycle) -> bool:
    velocity = complex(*(context[-1, :2] - context[0, :2])) * FPS / (KEY_FRAMES - 1)
    velocity *= cmath.exp(-1j * (pelvis_yaw(context[-1]) - cycle.yaw))
    return abs(velocity - envelope_of(cycle).limited(velocity)) > _SPEED_MARGIN


def _first_depth(context: np.ndarray, heading: float) -> float:
    if context[-1, 2] < _LOW:
        return depth_of(context[-1])
    has_to_turn = abs(math.remainder(heading - pelvis_yaw(context[-1]), math.tau)) > 0.5
    return 0.0 if is_at_rest(context) and not has_to_turn else -DOWN * _STOPPING


def _lying_down(state: AgentState, depth: float, goal: float) -> GaitStep:
    qpos, lasts = play_lying_down(state.playhead.context(), depth, goal)
    lasts = min(lasts, REPLAN_FRAMES)
    plan = Plan(qpos, contacts_of(qpos), qpos[-KEY_FRAMES:], lasts=lasts, source="transition")
    step = DOWN if goal > depth else UP
    return GaitStep({"start": state.playhead.frame, "depth": depth, "step": step}, plan)
