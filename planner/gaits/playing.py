"""Playing a cycle on from any four frames, along the track that a command leads to.

All that has to be remembered is the `Clock`. The track and the planted limbs are read from the
context, so a push, or another engine's plan, needs no special care.
"""

import cmath
import math
from typing import NamedTuple

import numpy as np

from ...motion.features import FPS
from ...motion.geometry import rotations
from ...motion.geometry.qpos_curves import difference, normalized
from ...styles import KEY_FRAMES, pelvis_yaw, turned_on_the_spot
from ..playback import Segment
from .cycle import SAMPLES, Cycle, interpolated
from .inertialization import NOW, decaying, joined_limbs
from .limbs import GROUND, HEIGHT, PITCH, YAW
from .track import Foothold, Track, TrackState, envelope_of, steered_track

_FULL_SIZE = 0.5  # the effort from which a gait has all of its lift and swing
_SMALLEST = 0.4  # of those, while it moves at all
_SIZE_DECAY = 0.88  # for each frame
_BODY_DECAY, _FLOOR_DECAY = 0.76, 0.84  # for each frame, of what the context differs by
_LEAST_SWING = 0.4  # strides in which a limb makes up for having stood in the wrong place
_TWISTS = -0.5, 0.8  # rad by which a foot may be turned in, and out
_BACKWARD_ROLL = -0.25  # of a foot's roll from heel to toe
_XYZW = [4, 5, 6, 3]  # of the root's rotation
_LEANING_HEIGHT = 0.6  # m between the feet and the pelvis, which leans over them
_HEEL_DOWN = 0.05  # rad of pitch
_SINKING = np.hanning(9)[1:-1] / 4  # the pelvis sinks over so many frames


class Clock(NamedTuple):
    """Where a motion is in its cycle."""

    phase: float
    """In strides, at its frame 0."""
    rate: float
    """Strides for each frame."""
    size: float
    """The share of the cycle's lift and swing that it has then."""
    final_size: float
    """The share that it grows or shrinks to."""

    def at(self, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The phases and the sizes so many `frames` later."""
        sizes = self.final_size + (self.size - self.final_size) * _SIZE_DECAY**frames
        return self.phase + self.rate * frames, sizes

    def later(self, frames: int) -> "Clock":
        """The clock of the same motion, counted from so many `frames` later."""
        phase, size = self.at(np.array(frames))
        return self._replace(phase=float(phase % 1), size=float(size))


class Travel(NamedTuple):
    """What a gait is asked for."""

    velocity: complex
    """m/s in the world, as z + ix."""
    heading: float
    tempo: float = 1.0
    """Multiplies the cadence that suits the velocity."""


def play_cycle(
    cycle: Cycle, context: np.ndarray, clock: Clock, travel: Travel, frames: int
) -> tuple[Segment, Clock]:
    """`frames` of a gait, of which the first are `context` [4, 36], whose `clock` is given; and
    their own clock. It takes up the `travel` as far as it can."""
    envelope, start = envelope_of(cycle), _track_state(cycle, context, clock)
    forward = cmath.exp(1j * travel.heading)
    wanted = envelope.limited(travel.velocity / forward)
    effort, turn = envelope.effort(wanted), math.remainder(travel.heading - start.heading, math.tau)
    size = min(max(effort / _FULL_SIZE, _SMALLEST * (effort > 0 or abs(turn) > 0.05)), 1.0)
    tempo = travel.tempo * envelope.tempo(max(effort, abs(start.velocity) / cycle.speed))
    clock = clock.later(NOW)._replace(rate=tempo / cycle.frames, final_size=size).later(-NOW)

    phases, sizes = clock.at(np.arange(frames))
    rows, times = (phases * SAMPLES).astype(int) % SAMPLES, np.arange(frames) - NOW
    own_times = times[:, None] + interpolated(cycle.leads, phases) / clock.rate
    planted, standing = cycle.planted[rows], cycle.limbs.poses(context)
    swing_left = cycle.swing_left[rows[NOW]] / clock.rate  # frames of the track
    landings = (
        standing[NOW, :, GROUND] @ (1, 1j) + ~planted[NOW] * swing_left * start.velocity / FPS
    )
    footholds, length = _footholds(cycle, planted, landings), max(own_times.max(), frames)
    track = steered_track(start, wanted * forward, travel.heading, envelope, footholds, length)

    body, (place, facing) = cycle.body_at(phases, sizes), track.at(times)
    ground = place + np.exp(1j * facing) * (body[:, :2] @ (1, 1j))
    body = turned_on_the_spot(normalized(body), ground, facing)
    if cycle.limbs.are_feet:
        lean = track.lean_at(times)
        tilt = rotations.axis_angle_to_xyzw(np.c_[-np.imag(lean), np.real(lean), 0 * times])
        body[:, _XYZW] = rotations.multiply_xyzw(tilt, body[:, _XYZW])

    poses = _for_stride(cycle, cycle.places_at(phases, sizes), wanted / (clock.rate * FPS))
    untwisted = poses[..., YAW] + facing[:, None]
    catching_up = np.maximum(swing_left, _LEAST_SWING / clock.rate)
    poses = joined_limbs(_laid(poses, track, own_times), standing, planted, own_times / catching_up)
    # A foot that the body turns too far over pivots on its toe.
    twists = cycle.limbs.sides * (poses[..., YAW] - untwisted)
    poses[..., YAW] = untwisted + cycle.limbs.sides * twists.clip(*_TWISTS)

    qpos = _posed(cycle, body, cycle.limbs.targets(poses), context)
    return (qpos, _contacts(cycle, planted, poses)), clock


def matching_clock(cycle: Cycle, context: np.ndarray) -> Clock:
    """The clock with which the cycle's limbs are most like those of `context` [4, 36]."""
    root, limbs = context[:, :2] @ (1, 1j), cycle.limbs.poses(context[-2:])
    toward = np.exp(-1j * (pelvis_yaw(context[NOW]) - cycle.yaw))
    stride = toward * (root[NOW] - root[0]) / NOW * cycle.frames
    before, ground = toward * (limbs[..., GROUND] @ (1, 1j) - root[NOW])

    places = cycle.places[..., GROUND] @ (1, 1j) + cycle.leads * stride
    moves = (np.roll(cycle.leads, -1, axis=0) - cycle.leads) * SAMPLES + 1
    moves = moves * (stride + cycle.travel) / 2 / cycle.frames
    misses = np.abs(places - ground) ** 2 + np.abs(4 * (moves - (ground - before))) ** 2
    misses += (3 * (cycle.places[..., HEIGHT] - limbs[1, :, HEIGHT])) ** 2
    size = min(abs(stride / cycle.travel) / _FULL_SIZE, 1.0)
    return Clock(misses.sum(axis=1).argmin() / SAMPLES, 1 / cycle.frames, size, size).later(-NOW)


def _track_state(cycle: Cycle, context: np.ndarray, clock: Clock) -> TrackState:
    """The track at the end of the context: the pelvis, less the cycle's sway."""
    body = cycle.body_at(*clock.at(np.arange(NOW - 1, KEY_FRAMES)))
    headings = pelvis_yaw(context[-2:]) - pelvis_yaw(body)
    before, place = context[-2:, :2] @ (1, 1j) - np.exp(1j * headings) * (body[:, :2] @ (1, 1j))
    turn = float(rotations.wrap_angle(headings[1] - headings[0]))
    return TrackState(complex(place), complex(place - before) * FPS, float(headings[1]), turn * FPS)


def _footholds(cycle: Cycle, planted: np.ndarray, places: np.ndarray) -> list[Foothold]:
    """The feet that are planted now or in a moment, given `planted` [F, L] and where, [L]."""
    footholds = []
    for limb, side in enumerate(cycle.limbs.sides.tolist() if cycle.limbs.are_feet else ()):
        down = [*planted[NOW:, limb].tolist(), True, False]
        if (lands := down.index(True)) < KEY_FRAMES:
            place, width = complex(places[limb]), side * float(cycle.rest_places[limb, 1])
            footholds.append(Foothold(place, side, width, down.index(False, lands)))
    return footholds


def _for_stride(cycle: Cycle, poses: np.ndarray, stride: complex) -> np.ndarray:
    """The limbs' `poses` [F, L, 6], changed for a `stride` in another direction than their own.

    They stand wider, so that a step to the side does not cross them, and feet roll from heel to
    toe only as far as the gait goes its own way.
    """
    scale = stride / cycle.travel
    sideways = (stride - cycle.travel * max(scale.real, 0)).imag
    closing = (cycle.leads[:, 1] - cycle.leads[:, 0]) * sideways
    poses[..., 1] += max(closing.max(), 0) / 2 * cycle.limbs.sides
    poses[..., PITCH] *= max(math.cos(cmath.phase(scale)), _BACKWARD_ROLL)
    return poses


def _laid(poses: np.ndarray, track: Track, times: np.ndarray) -> np.ndarray:
    """The limbs' `poses` [F, L, 6] in the world, each from the track at its own `times` [F, L]."""
    place, facing = track.at(times)
    place = place - _LEANING_HEIGHT * track.lean_at(times)
    ground = place + np.exp(1j * facing) * (poses[..., GROUND] @ (1, 1j))
    poses[..., 0], poses[..., 1] = ground.real, ground.imag
    poses[..., YAW] += facing
    return poses


def _posed(cycle: Cycle, body: np.ndarray, targets: np.ndarray, context: np.ndarray) -> np.ndarray:
    """qpos [F, 36] that goes on from `context`, with the limbs on their `targets` [F, L, 7]."""
    if cycle.limbs.are_feet:
        body[:, 2] -= _smooth_above(cycle.limbs.overreach(body, targets))
    decay = _BODY_DECAY if cycle.limbs.are_feet else _FLOOR_DECAY
    body = normalized(body + decaying(difference(context, body[:KEY_FRAMES]), decay, len(body)))
    return np.concatenate([context, cycle.limbs.reached(body[KEY_FRAMES:], targets[KEY_FRAMES:])])


def _smooth_above(values: np.ndarray) -> np.ndarray:
    """A smooth curve [F] that is nowhere below `values`."""
    taps = np.arange(len(_SINKING)) - len(_SINKING) // 2
    around = (np.arange(len(values))[:, None] + taps).clip(0, len(values) - 1)
    return values[around].max(axis=1)[around] @ _SINKING


def _contacts(cycle: Cycle, planted: np.ndarray, poses: np.ndarray) -> np.ndarray:
    """[F, 4] of the ankles and the toes. A frame's contact speaks for the step to the next."""
    toes = (planted & np.concatenate([planted[1:], planted[-1:]]))[:, :2] & cycle.limbs.are_feet
    return np.stack([toes & (poses[:, :2, PITCH] < _HEEL_DOWN), toes], axis=-1).reshape(-1, 4)
