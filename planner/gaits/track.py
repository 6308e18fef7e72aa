"""Steering a gait: how fast it can go each way, at what cadence, and the track that follows.

Ground vectors are complex numbers z + ix, so that a heading θ is the direction exp(iθ).
"""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...motion.features import FPS
from .cycle import Cycle
from .limbs import GROUND

_CADENCE_POWER = 0.35  # of the speed; the rest of a change in speed is in the stride's length
_TEMPOS = 0.7, 1.5  # the slowest and the fastest cadence, as shares of the stride's own
_LONGEST_SWEEP = 0.85  # m that a foot can travel against the pelvis
_BACKWARD_STRIDE, _SIDEWAYS_STRIDE = 0.85, 0.5  # m, at most
_BRISK = 0.9  # s; a quicker stride is shorter in those directions
_TWIST = 1.7  # rad that the body may turn over a planted foot
_TURN_RATES = 1.0, 3.5  # rad/s that the slowest and the quickest gaits get
_TURN_GAIN, _TURN_RESPONSE = 5.5, 0.4  # 1/s; and a share for each frame
_SPEED_LAG = 0.22  # s
_ACCELERATION = 2.0  # m/s², along the way
_CORNERING = 2.5  # m/s², across it
_CROSSING = 0.11  # m by which the track may pass a planted foot further out than the gait does
_LEAN, _MAX_LEAN = 0.08, 0.3  # rad for each m/s², and at most
_LEAN_FRAMES = 10  # over which the acceleration is averaged
_REACH = 0.5  # m, for a gait with short steps
_FORESIGHT = 0.2  # s


class TrackState(NamedTuple):
    """Metres, radians, and both for each second."""

    place: complex
    velocity: complex
    heading: float
    turn_rate: float


@dataclass(frozen=True, eq=False)
class Track:
    """A place and a heading for each frame from `start` on."""

    start: TrackState
    places: np.ndarray
    headings: np.ndarray

    def at(self, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The places and headings so many frames after the start. The past is a straight line."""
        known, past = np.arange(len(self.places)), np.minimum(times, 0) / FPS
        turned = np.maximum(past, -1 / FPS) * self.start.turn_rate
        return (
            np.interp(times, known, self.places) + past * self.start.velocity,
            np.interp(times, known, self.headings) + turned,
        )

    def lean_at(self, times: np.ndarray) -> np.ndarray:
        """The ground vectors, in radians, by which a body leans into the track's acceleration."""
        steps = np.diff(self.places)
        leans = _LEAN * (steps[_LEAN_FRAMES:] - steps[:-_LEAN_FRAMES]) * FPS**2 / _LEAN_FRAMES
        leans /= np.maximum(np.abs(leans) / _MAX_LEAN, 1)
        return np.interp(times, np.arange(len(leans)), leans)


class Foothold(NamedTuple):
    """A foot that is planted, or about to be."""

    place: complex
    side: int
    """1 for the left foot, and -1 for the right."""
    width: float
    """Metres by which the gait itself has it outside the track."""
    frames: float
    """Until it lifts."""


@dataclass(frozen=True)
class Envelope:
    """What one gait can do. Velocities here are as the body sees them."""

    axis: complex
    """The direction of its own travel."""
    forward: float
    backward: float
    sideways: float
    """The speeds along, against and across `axis` that take its own cadence."""
    stretch: float
    """By what factor its strides can be lengthened."""
    top_tempo: float
    turn_rate: float
    """rad/s."""
    cornering: float
    """m/s² across its way."""
    reach: float
    """The metres from the track to a planted toe, at most."""

    def effort(self, velocity: complex) -> float:
        """The velocity as a share of the gait's own pace in that direction."""
        own = velocity / self.axis
        along = self.forward if own.real > 0 else self.backward
        return math.hypot(own.real / along, own.imag / self.sideways)

    def limited(self, velocity: complex) -> complex:
        """The velocity, or the top speed in its direction."""
        return velocity / max(self.effort(velocity) / (self.stretch * self.top_tempo), 1)

    def tempo(self, effort: float) -> float:
        """The cadence for an effort, as a share of the gait's own."""
        return min(max(effort**_CADENCE_POWER, effort / self.stretch, _TEMPOS[0]), self.top_tempo)


@lru_cache(maxsize=256)
def envelope_of(cycle: Cycle) -> Envelope:
    """The limits that follow from the cycle's length, duration and longest stance."""
    length, seconds, upright = abs(cycle.travel), cycle.frames / FPS, cycle.limbs.are_feet
    sweep = length * np.ptp(cycle.leads, axis=0).max()
    stretch = float(np.clip(_LONGEST_SWEEP / (sweep + 1e-9), 1.2, 2.0)) if upright else 1.15
    agility = (1.0 if upright else 0.4) / stretch
    toes = cycle.places[..., GROUND] @ (1, 1j) + stretch * cycle.leads * cycle.travel
    stance = seconds * float(cycle.stances[:, 1].max())
    return Envelope(
        axis=cycle.travel / length,
        forward=cycle.speed,
        backward=min(length, agility * _BACKWARD_STRIDE) / max(seconds, _BRISK),
        sideways=min(length, agility * _SIDEWAYS_STRIDE) / max(seconds, _BRISK),
        stretch=stretch,
        top_tempo=min(max(0.9 * cycle.top_tempo, 1.0), _TEMPOS[1]),
        turn_rate=float(np.clip(_TWIST / stance, *_TURN_RATES)) if upright else 0.7,
        reach=max(1.1 * float(np.abs(toes[cycle.planted]).max(initial=0)), _REACH),
        cornering=min(8 * _CROSSING / stance**2, _CORNERING),
    )


def steered_track(
    start: TrackState,
    velocity: complex,
    heading: float,
    envelope: Envelope,
    footholds: Sequence[Foothold],
    frames: float,
) -> Track:
    """The track for `frames` from `start`, as it takes up `velocity` and `heading`.

    Until it faces the right way, it goes slowly across and backward. It gives way to `footholds`
    that it would leave on the wrong side, or too far behind.
    """
    place, moving, facing, turning = start
    top = envelope.stretch * envelope.top_tempo
    across, back = top * envelope.sideways, top * envelope.backward
    error = math.remainder(heading - facing, math.tau)
    if abs(error) > 2.8 and error * turning < -0.3:  # a half turn goes on the way that it began
        error -= math.copysign(math.tau, error)
    heading, track = facing + error, [(place, facing)]
    for frame in range(math.ceil(frames)):
        error = heading - facing
        pull, state = 0j, (place, moving, facing, turning)
        for foot in footholds:
            if frame < foot.frames:
                pull += _pull(foot, TrackState(*state), foot.frames - frame, envelope)
        fastest = min(envelope.turn_rate, envelope.cornering / (abs(moving) + 0.1))
        fastest *= max(1 - abs(pull.imag) / _CROSSING, 0)
        turning += _TURN_RESPONSE * (_clamped(_TURN_GAIN * error, fastest) - turning)
        facing += turning / FPS
        axis = envelope.axis * cmath.exp(1j * facing)
        wanted, own = velocity / axis, moving / axis
        aimed = max(math.cos(error), 0.0)
        wanted = complex(max(wanted.real, -back * aimed), _clamped(wanted.imag, across * aimed))
        change = (wanted + pull / _FORESIGHT / envelope.axis - own) / _SPEED_LAG
        own += complex(_clamped(change.real, _ACCELERATION), change.imag) / FPS
        moving = own * axis
        place += moving / FPS
        track.append((place, facing))
    return Track(start, *map(np.array, zip(*track, strict=True)))


def _pull(foot: Foothold, track: TrackState, frames: float, envelope: Envelope) -> complex:
    """The metres, as the body sees them, by which the track will soon have to move for a foot that
    stays planted for `frames`: to keep it on its own side, and within reach."""
    soon = min(_FORESIGHT, frames / FPS)
    seen = foot.place - track.place - soon * track.velocity
    seen *= cmath.exp(-1j * (track.heading + soon * track.turn_rate))
    crossed = max(foot.width - _CROSSING - foot.side * seen.imag, 0)
    return 3 * seen * max(1 - envelope.reach / (abs(seen) + 1e-9), 0) - 1j * foot.side * crossed


def _clamped(value: float, limit: float) -> float:
    return limit if value > limit else -limit if value < -limit else value
