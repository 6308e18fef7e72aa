"""Going somewhere: from a command's `path` and `go_to` to the way to steer now, for any engine.

Ground points are complex numbers z + ix, so that a heading θ is the direction exp(iθ).
"""

import cmath
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..styles import IDLE
from .command import Command

LAST_STEPS = 0.5
"""Metres from where it would stop to the goal, within which the last steps are planned at once."""

_ARRIVING_SPEED = 1.1  # m/s at most, when those steps begin
_NEAR = 0.9  # m; from here a slow walker steps aside or back rather than turn twice
_SPACING = 0.05  # m between the places at which a path is examined


@dataclass(frozen=True)
class Bearing:
    steer: Command
    """A plain command: the way to go now, or to stop."""
    progress: float
    """Metres of the path that are behind."""
    goal: tuple[float, float, float] | None = None
    """The x, z and heading to stand at, once that is only a few steps away."""


def rest_point(place: complex, velocity: complex) -> complex:
    """About where a walker comes to stand if it stops now."""
    return place + velocity * (0.22 + 0.1 * abs(velocity))


def bearing(
    command: Command,
    pace: float,
    place: complex,
    velocity: complex,
    heading: float,
    progress: float,
) -> Bearing:
    """How to go on along the course of `command`, at `pace` m/s unless it has a speed."""
    points = np.array([complex(z, x) for x, z, *_ in command.waypoints])
    lengths = np.r_[0, np.abs(np.diff(points)).cumsum()]
    pace, speed, end = command.speed or pace or 1.0, abs(velocity), complex(points[-1])

    def along(metres: np.ndarray | float) -> np.ndarray:
        return np.interp(metres, lengths, points)

    # It aims at the last place of the path that is within reach without leaving its reach before.
    reach = 0.35 + 0.45 * min(pace, speed + 0.5)
    ahead = np.minimum(progress + np.arange(0, 4 * reach, _SPACING), lengths[-1])
    near = np.abs(along(ahead) - place) < reach
    if near.any():
        first = int(near.argmax())
        progress = float(ahead[first + int(np.argmin(np.r_[near[first:], False])) - 1])
    way = complex(along(progress)) - place
    left = abs(way) + lengths[-1] - progress

    travel = cmath.phase(way) if abs(way) > 0.3 or speed > 0.3 else heading
    final = _final_heading(command, travel)
    on_last_stretch = lengths[-1] - progress < _SPACING
    if (
        on_last_stretch
        and speed < _ARRIVING_SPEED
        and abs(end - rest_point(place, velocity)) < LAST_STEPS
    ):
        return Bearing(Command(IDLE, face=_unit(final)), progress, (end.imag, end.real, final))

    sidles = on_last_stretch and left < _NEAR and speed < 0.4
    speed = min(pace, 0.45 if sidles else 0.3 + 0.55 * left, _cornering(along, progress, way))
    face = command.face or _unit(final if sidles else cmath.phase(way))
    steer = replace(
        command, go_to=None, path=None, move=_unit(cmath.phase(way)), face=face, speed=speed
    )
    return Bearing(steer, progress)


def _cornering(along: Callable[[float], np.ndarray], progress: float, way: complex) -> float:
    """The speed at which the bend ahead can be taken."""
    onward = complex(along(progress + 0.6) - along(progress))
    bend = abs(cmath.phase(onward / way)) if abs(onward) > 0.1 and way else 0.0
    return 2.6 / (1 + 2.2 * bend)


def _final_heading(command: Command, travel: float) -> float:
    if command.go_to is not None and len(command.go_to) == 3:
        return command.go_to[2]
    return (
        cmath.phase(complex(*command.face[::-1])) if command.face and any(command.face) else travel
    )


def _unit(heading: float) -> tuple[float, float]:
    direction = cmath.exp(1j * heading)
    return direction.imag, direction.real
