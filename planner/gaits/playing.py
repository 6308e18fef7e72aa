"""Playing a cycle on from any four frames, along the track that a command leads to.

All that has to be remembered is the `Clock`. The track and the planted limbs are read from the
context, so a push, or another engine's plan, needs no special care.

Any number of agents are posed at once. Arrays have their F frames first, then the B agents, and
then the L limbs.
"""

import cmath
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...motion.features import FPS
from ...motion.geometry import rotations
from ...motion.geometry.qpos_curves import difference, normalized
from ...styles import KEY_FRAMES, pelvis_yaw, turned_on_the_spot
from ..playback import Segment
from .cycle import SAMPLES, Cycle, CycleStack
from .inertialization import NOW, decaying, joined_limbs
from .limbs import GROUND, HEIGHT, PITCH, YAW, Limbs
from .track import Foothold, TrackState, envelope_of, steered_track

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

    def later(self, frames: int) -> "Clock":
        """The clock of the same motion, counted from so many `frames` later."""
        size = self.final_size + (self.size - self.final_size) * _SIZE_DECAY**frames
        return Clock((self.phase + self.rate * frames) % 1, self.rate, size, self.final_size)


class Travel(NamedTuple):
    """What a gait is asked for."""

    velocity: complex
    """m/s in the world, as z + ix."""
    heading: float
    tempo: float = 1.0
    """Multiplies the cadence that suits the velocity."""


class CycleRequest(NamedTuple):
    """A cycle to be played on from a `context` [4, 36], whose `clock` is given."""

    cycle: Cycle
    context: np.ndarray
    clock: Clock
    travel: Travel


def play_cycles(requests: Sequence[CycleRequest], frames: int) -> list[tuple[Segment, Clock]]:
    """For each request, `frames` of its gait, of which the first are its context; and their own
    clock. It takes up the travel as far as it can. No result depends on the other requests."""
    groups, played = defaultdict(list), {}
    for row, request in enumerate(requests):
        groups[request.cycle.limbs.links.tobytes()].append(row)
    for rows in groups.values():
        alike = _play_on_same_limbs([requests[row] for row in rows], frames)
        played.update(zip(rows, alike, strict=True))
    return [played[row] for row in range(len(requests))]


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
    size = min(float(abs(stride / cycle.travel)) / _FULL_SIZE, 1.0)
    phase = int(misses.sum(axis=1).argmin()) / SAMPLES
    return Clock(phase, 1 / cycle.frames, size, size).later(-NOW)


def _play_on_same_limbs(requests: list[CycleRequest], frames: int) -> list[tuple[Segment, Clock]]:
    cycles = CycleStack([each.cycle for each in requests])
    limbs, context = cycles.limbs, np.stack([each.context for each in requests], axis=1)
    starts = _track_states(cycles, context, [each.clock for each in requests])
    clocks, velocities = zip(*map(_taken_up, requests, starts), strict=True)
    rates, times = np.array([[clock.rate] for clock in clocks]), np.arange(frames) - NOW

    phases, sizes = _phases_and_sizes(clocks, np.arange(frames))
    body, poses = cycles.body_at(phases, sizes), cycles.places_at(phases, sizes)
    own_times = times[:, None, None] + cycles.leads_at(phases) / rates
    planted, standing = cycles.planted_at(phases), limbs.poses(context)
    swing_left = cycles.swing_left_at(phases[NOW]) / rates  # frames of the track
    steps = np.array([[start.velocity / FPS] for start in starts])
    landings = standing[NOW, ..., GROUND] @ (1, 1j) + ~planted[NOW] * swing_left * steps

    # The track is read at the pelvis's time, and then at each limb's own.
    all_times, tracks = np.insert(own_times, 0, times[:, None], axis=-1), []
    for row, (cycle, _, _, travel) in enumerate(requests):
        _fit_to_stride(cycle, poses[:, row], velocities[row] / (clocks[row].rate * FPS))
        footholds = _footholds(cycle, planted[:, row], landings[row])
        wanted = velocities[row] * cmath.exp(1j * travel.heading), travel.heading
        length = max(own_times[:, row].max(), frames)
        track = steered_track(starts[row], *wanted, envelope_of(cycle), footholds, length)
        tracks.append((*track.at(all_times[:, row]), track.lean_at(all_times[:, row])))
    place, facing, lean = (np.stack(each, axis=1) for each in zip(*tracks, strict=True))

    body = _laid_body(body, place[..., 0], facing[..., 0], lean[..., 0] * limbs.are_feet)
    untwisted = poses[..., YAW] + facing[..., :1]
    poses = _laid_limbs(poses, (place - _LEANING_HEIGHT * lean)[..., 1:], facing[..., 1:])
    catching_up = np.maximum(swing_left, _LEAST_SWING / rates)
    poses = joined_limbs(poses, standing, planted, own_times / catching_up)
    # A foot that the body turns too far over pivots on its toe.
    twists = limbs.sides * (poses[..., YAW] - untwisted)
    poses[..., YAW] = untwisted + limbs.sides * twists.clip(*_TWISTS)

    qpos = _posed(limbs, body, limbs.targets(poses), context)
    contacts = _contacts(limbs, planted, poses)
    return [((qpos[:, n].copy(), contacts[:, n].copy()), clock) for n, clock in enumerate(clocks)]


def _phases_and_sizes(clocks: Sequence[Clock], frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Both [F, B], so many `frames` [F] after each clock."""
    phase, rate, size, final_size = np.array(clocks).T
    sizes = final_size + (size - final_size) * _SIZE_DECAY ** frames[:, None]
    return phase + rate * frames[:, None], sizes


def _track_states(cycles: CycleStack, context: np.ndarray, clocks: list[Clock]) -> list[TrackState]:
    """The tracks at the end of the `context` [4, B, 36]: the pelvis, less the cycle's sway."""
    body = cycles.body_at(*_phases_and_sizes(clocks, np.arange(NOW - 1, KEY_FRAMES)))
    headings = pelvis_yaw(context[-2:]) - pelvis_yaw(body)
    sway = np.exp(1j * headings) * (body[..., :2] @ (1, 1j))
    before, place = context[-2:, :, :2] @ (1, 1j) - sway
    turn = rotations.wrap_angle(headings[1] - headings[0])
    columns = place, (place - before) * FPS, headings[1], turn * FPS
    return [*map(TrackState, *(column.tolist() for column in columns))]


def _taken_up(request: CycleRequest, start: TrackState) -> tuple[Clock, complex]:
    """The clock that suits the request's travel, and the velocity that it gets, as the body will
    see it."""
    cycle, _, clock, travel = request
    envelope = envelope_of(cycle)
    wanted = envelope.limited(travel.velocity / cmath.exp(1j * travel.heading))
    effort, turn = envelope.effort(wanted), math.remainder(travel.heading - start.heading, math.tau)
    size = min(max(effort / _FULL_SIZE, _SMALLEST * (effort > 0 or abs(turn) > 0.05)), 1.0)
    tempo = travel.tempo * envelope.tempo(max(effort, abs(start.velocity) / cycle.speed))
    return clock.later(NOW)._replace(rate=tempo / cycle.frames, final_size=size).later(-NOW), wanted


def _footholds(cycle: Cycle, planted: np.ndarray, places: np.ndarray) -> list[Foothold]:
    """The feet that are planted now or in a moment, given `planted` [F, L] and where, [L]."""
    footholds = []
    for limb, side in enumerate(cycle.limbs.sides.tolist() if cycle.limbs.are_feet else ()):
        down = [*planted[NOW:, limb].tolist(), True, False]
        if (lands := down.index(True)) < KEY_FRAMES:
            place, width = complex(places[limb]), side * float(cycle.rest_places[limb, 1])
            footholds.append(Foothold(place, side, width, down.index(False, lands)))
    return footholds


def _fit_to_stride(cycle: Cycle, poses: np.ndarray, stride: complex) -> None:
    """Change the limbs' `poses` [F, L, 6] for a `stride` in another direction than their own.

    They stand wider, so that a step to the side does not cross them, and feet roll from heel to
    toe only as far as the gait goes its own way.
    """
    scale = stride / cycle.travel
    sideways = (stride - cycle.travel * max(scale.real, 0)).imag
    closing = (cycle.leads[:, 1] - cycle.leads[:, 0]) * sideways
    poses[..., 1] += max(closing.max(), 0) / 2 * cycle.limbs.sides
    poses[..., PITCH] *= max(math.cos(cmath.phase(scale)), _BACKWARD_ROLL)


def _laid_body(
    body: np.ndarray, place: np.ndarray, facing: np.ndarray, lean: np.ndarray
) -> np.ndarray:
    """The cycles' `body` [F, B, 36] in the world, on tracks that are given for each frame."""
    ground = place + np.exp(1j * facing) * (body[..., :2] @ (1, 1j))
    body = turned_on_the_spot(normalized(body), ground, facing)
    tilt = np.stack([-np.imag(lean), np.real(lean), np.zeros(lean.shape)], axis=-1)
    body[..., _XYZW] = rotations.multiply_xyzw(rotations.axis_angle_to_xyzw(tilt), body[..., _XYZW])
    return body


def _laid_limbs(poses: np.ndarray, place: np.ndarray, facing: np.ndarray) -> np.ndarray:
    """The limbs' `poses` [F, B, L, 6] in the world, each from its own `place` and `facing`."""
    ground = place + np.exp(1j * facing) * (poses[..., GROUND] @ (1, 1j))
    poses[..., 0], poses[..., 1] = ground.real, ground.imag
    poses[..., YAW] += facing
    return poses


def _posed(limbs: Limbs, body: np.ndarray, targets: np.ndarray, context: np.ndarray) -> np.ndarray:
    """qpos [F, B, 36] that goes on from `context`, with the limbs on `targets` [F, B, L, 7]."""
    if limbs.are_feet:
        body[..., 2] -= _smooth_above(limbs.overreach(body, targets))
    decay = _BODY_DECAY if limbs.are_feet else _FLOOR_DECAY
    body = normalized(body + decaying(difference(context, body[:KEY_FRAMES]), decay, len(body)))
    return np.concatenate([context, limbs.reached(body[KEY_FRAMES:], targets[KEY_FRAMES:])])


def _smooth_above(values: np.ndarray) -> np.ndarray:
    """Smooth curves [F, B] that are nowhere below `values`."""
    taps = np.arange(len(_SINKING)) - len(_SINKING) // 2
    around = (taps[:, None] + np.arange(len(values))).clip(0, len(values) - 1)
    return (values[around].max(axis=0)[around] * _SINKING[:, None, None]).sum(axis=0)


def _contacts(limbs: Limbs, planted: np.ndarray, poses: np.ndarray) -> np.ndarray:
    """[F, B, 4] of the ankles and the toes. A frame's contact speaks for the step to the next."""
    toes = (planted & np.concatenate([planted[1:], planted[-1:]]))[..., :2] & limbs.are_feet
    ankles = toes & (poses[..., :2, PITCH] < _HEEL_DOWN)
    return np.stack([ankles, toes], axis=-1).reshape(len(toes), -1, 4)
