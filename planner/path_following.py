"""Path following: from a command's `path` and `go_to` to the way to steer now, for any engine.

Ground points are complex numbers z + ix, so that a heading θ is the direction exp(iθ).
"""

import cmath
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar, cast

import numpy as np

from ..motion.geometry import heading_to_xz
from ..motion.geometry.rotations import wrap_angle
from ..styles import IDLE
from .command import Command

Ground = TypeVar("Ground", complex, np.ndarray)

LAST_STEPS = 0.5
"""Metres from where it would stop to the goal, within which the last steps are planned at once."""

_ARRIVING_SPEED = 1.1  # m/s at most, when those steps begin
_ARRIVING_TURN = 1.0  # rad at most; more of a turn is steered first
_ON_THE_SPOT = 0.12  # m; so near, it only stops and turns
_NEAR = 0.9  # m; from here a slow walker steps aside or back rather than turn twice
_CUT = 0.15  # m by which a corner may be cut
_SOON = 0.3  # s; the way is judged from where the walker will be by then
_SLOWEST = 0.001  # m/s; keeps the time to go finite
_SPACING = 0.05  # m between the places at which a path is examined


@dataclass(frozen=True)
class SteeringTarget:
    """What to do now to follow a command."""

    command: Command
    """Without a path: the way to go now, or to stop."""
    progress: float = 0.0
    """Metres of the path that are behind."""
    seconds_left: float = 0.0
    """How long the rest takes at the command's pace."""
    goal: tuple[float, float, float] | None = None
    """The x, z and heading to stand at, once that is only a few steps away."""


class RootMotion(NamedTuple):
    """A walker's root over the ground, in metres, m/s and radians."""

    place: complex
    velocity: complex
    heading: float

    @property
    def rest_point(self) -> complex:
        return rest_point(self.place, self.velocity)


def rest_point(place: Ground, velocity: Ground) -> Ground:
    """About where a walker comes to stand if it stops now."""
    return cast(Ground, place + velocity * (0.22 + 0.1 * abs(velocity)))


def follow(
    command: Command, pace: float, root: RootMotion, progress: float, *, nimble: bool = True
) -> SteeringTarget:
    """How to go on along the waypoints of `command`, of which `progress` metres are behind, at
    `pace` m/s unless it has a speed.

    A walker that is not `nimble` cannot turn or step aside on the spot, and stops once it is near.
    """
    if command.speed == 0:
        return SteeringTarget(replace(command, go_to=None, path=None), progress)
    place, velocity, heading = root
    points = np.array([complex(z, x) for x, z, *_ in command.waypoints])
    lengths = np.r_[0, np.abs(np.diff(points)).cumsum()]
    pace, speed, end = command.speed or pace or 1.0, abs(velocity), complex(points[-1])
    reach, soon = 0.35 + 0.45 * min(pace, speed + 0.5), place + _SOON * velocity
    # Until the first of several places is behind, the way to it is a part of the path, below 0 m.
    first = points[0] - soon
    nearing = speed > 0.1 and (first * velocity.conjugate()).real > 0
    if len(points) > 1 and not progress and (abs(first) > reach or nearing):
        progress = -abs(points[0] - place)
        points, lengths = np.r_[place, points], np.r_[progress, lengths]

    def along(metres: np.ndarray | float) -> np.ndarray:
        return np.asarray(np.interp(metres, lengths, points))

    ahead = np.minimum(progress + np.arange(0, 1.5 + 3 * reach, _SPACING), lengths[-1])
    progress, aim = ahead[[*_passed_and_aim(along(ahead) - soon, reach)]].tolist()
    progress, way = max(progress, 0.0), complex(along(aim)) - place
    left = abs(way) + lengths[-1] - aim
    stop = SteeringTarget(Command(IDLE), progress, float(left) / max(pace, _SLOWEST))

    travel = cmath.phase(way) if abs(way) > 0.3 or speed > 0.3 else heading
    final = _final_heading(command, travel)
    on_last_stretch, turn = lengths[-1] - aim < _SPACING, abs(wrap_angle(final - heading))
    short = abs(end - root.rest_point) if on_last_stretch else np.inf
    stop = replace(stop, command=Command(IDLE, face=heading_to_xz(final)))
    ready = short < LAST_STEPS and speed < _ARRIVING_SPEED and turn < _ARRIVING_TURN
    if ready or (short < LAST_STEPS and not nimble):
        return replace(stop, goal=(end.imag, end.real, final))
    if short < _ON_THE_SPOT:
        return stop

    side_steps = short < LAST_STEPS or (nimble and short < _NEAR and speed < 0.4)
    top = min(0.1 + 0.7 * short, 0.45) if side_steps else 0.3 + 0.55 * left
    speed = min(pace, top, _cornering_speed(along, aim, way))
    face = command.face or heading_to_xz(final if side_steps else cmath.phase(way))
    steer = replace(
        command, go_to=None, path=None, move=heading_to_xz(cmath.phase(way)), face=face, speed=speed
    )
    return replace(stop, command=steer)


def _passed_and_aim(points: np.ndarray, reach: float) -> tuple[int, int]:
    """Of a path's next `points`, seen from the walker: the one beside it, and the farthest within
    `reach` that it can head for without cutting a corner."""
    distances = np.abs(points)
    # The first place that is nearest, even if the path comes nearer again after a turn.
    leaving = distances > np.minimum.accumulate(distances) + _CUT
    passed = int(distances[: int(np.argmax(np.r_[leaving, True]))].argmin())
    aims, between = points[passed:, None], points[None, passed:]
    share = (np.real(between * aims.conj()) / (np.abs(aims) ** 2 + 1e-12)).clip(0, 1)
    cuts = np.tril(np.abs(between - share * aims)).max(-1) > max(_CUT, distances[passed] + 0.02)
    beyond = cuts | (distances[passed:] > max(reach, distances[passed]))
    return passed, passed + int(np.argmax(np.r_[beyond, True])) - 1


def _cornering_speed(along: Callable[[float], np.ndarray], aim: float, way: complex) -> float:
    """The speed at which to approach the bend ahead."""
    onward = complex(along(aim + 0.6) - along(aim))
    bend = abs(cmath.phase(onward / way)) if abs(onward) > 0.1 and way else 0.0
    return 2.6 / (1 + 2.2 * bend) + 0.6 * max(abs(way) - 0.4, 0.0)


def _final_heading(command: Command, travel: float) -> float:
    if command.go_to is not None and len(command.go_to) == 3:
        return command.go_to[2]
    return (
        cmath.phase(complex(*command.face[::-1])) if command.face and any(command.face) else travel
    )
