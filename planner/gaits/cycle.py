"""A stride as tables over its phase, ready to be laid along any path.

The pelvis sways about a *track*, which runs straight at an even speed. Each limb that bears weight
rides on that track too, but at a time of its own: it waits while it is planted, and overtakes the
pelvis while it swings. So however the track is bent or stretched, a planted limb stays where it is.

Axes are MuJoCo's. Ground points are complex numbers, forward + i·left.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import ArrayLike

from ...motion import metrics
from ...motion.features import FPS
from ...motion.geometry import smoothstep
from ...motion.geometry.qpos_curves import sampled
from ...styles import Stride, pelvis_yaw
from .limbs import GROUND, HEIGHT, PITCH, ROLL, YAW, Limbs

SAMPLES = 128
PHASES = np.arange(SAMPLES) / SAMPLES

_NEAR_FLOOR = 0.035  # m above the lowest that a limb gets
_OFF_THE_FLOOR = 0.08  # m; a limb that never gets lower bears no weight, as in a hop on one leg
_PLANTED_SPEED = 0.55  # of the track's speed, at most
_SHORTEST_STANCE, _SHORTEST_SWING = 1.5, 3.0  # frames
_RELEASE = 1.5  # frames in which a limb comes to rest, and gets going
_SWING_CLEARANCE = 0.015  # m under a foot that moves


@dataclass(frozen=True, eq=False)
class Cycle:
    """Tables of `SAMPLES` rows, for L limbs. Phase 0 is where the left leg's main stance begins."""

    frames: float
    """Its own duration."""
    travel: complex
    """Its own length and direction, in metres."""
    body: np.ndarray
    """[S, 36] qpos, as the track sees it."""
    limbs: Limbs
    places: np.ndarray
    """[S, L, 6] each limb's pose, as the track sees it at the limb's own time."""
    leads: np.ndarray
    """[S, L] by how many strides that time is ahead of the pelvis's."""
    planted: np.ndarray
    """[S, L] bool."""

    @property
    def speed(self) -> float:
        """Its own, in m/s."""
        return abs(self.travel) * FPS / self.frames

    @cached_property
    def stances(self) -> np.ndarray:
        """[L, 2] the phase at which each limb's longest stance begins, and its length."""
        return np.array([_longest_run(planted) for planted in self.planted.T]) / SAMPLES

    @cached_property
    def swing_left(self) -> np.ndarray:
        """[S, L] the strides that each limb covers until it next lands."""
        own_time = np.tile(self.leads, (2, 1)) + np.r_[PHASES, PHASES + 1][:, None]
        lands = np.tile(self.planted & ~np.roll(self.planted, 1, axis=0), (2, 1))
        landing = np.where(lands, own_time, own_time[-1])[1:]
        return np.minimum.accumulate(landing[::-1])[::-1][:SAMPLES] - own_time[:SAMPLES]

    @cached_property
    def top_tempo(self) -> float:
        """How much faster it can be played before a motor is at its top speed."""
        speeds = np.abs(np.diff(self.body[:, 7:], axis=0)).max(axis=0) * SAMPLES * FPS / self.frames
        return float(1 / (speeds / metrics.HINGE_TOP_SPEEDS).max())

    @cached_property
    def rest_body(self) -> np.ndarray:
        """[36] the pose about which `body` swings."""
        return self.body.mean(axis=0)

    @cached_property
    def yaw(self) -> float:
        """By how much that pose is turned from the track."""
        return float(pelvis_yaw(self.rest_body))

    @cached_property
    def rest_places(self) -> np.ndarray:
        """[L, 6] the limbs' `places` while they are planted, with the feet flat."""
        weights = self.planted[..., None] + 1e-9
        places = (weights * self.places).sum(axis=0) / weights.sum(axis=0)
        places[:, HEIGHT] = self.places[..., HEIGHT].min(axis=0)
        if self.limbs.are_feet:
            places[:, [ROLL, PITCH]] = 0
        return places


class CycleStack:
    """B cycles on the same limbs, each of which is read at its own column of `phases` [F, B]."""

    def __init__(self, cycles: Sequence[Cycle]) -> None:
        self.limbs, self._cycles, self._columns = cycles[0].limbs, cycles, np.arange(len(cycles))

    def body_at(self, phases: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """`body` [F, B, 36], swinging by the shares `sizes` [F, B]; not normalised."""
        rest = np.array([cycle.rest_body for cycle in self._cycles])
        body = interpolated([cycle.body for cycle in self._cycles], phases)
        return rest + sizes[..., None] * (body - rest)

    def places_at(self, phases: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """`places` [F, B, L, 6] likewise."""
        rest = np.array([cycle.rest_places for cycle in self._cycles])
        places = interpolated([cycle.places for cycle in self._cycles], phases)
        return rest + sizes[..., None, None] * (places - rest)

    def leads_at(self, phases: np.ndarray) -> np.ndarray:
        """`leads` [F, B, L]."""
        return interpolated([cycle.leads for cycle in self._cycles], phases)

    def planted_at(self, phases: np.ndarray) -> np.ndarray:
        """`planted` [F, B, L]."""
        return self._rows([cycle.planted for cycle in self._cycles], phases)

    def swing_left_at(self, phases: np.ndarray) -> np.ndarray:
        """`swing_left` [B, L], at `phases` [B]."""
        return self._rows([cycle.swing_left for cycle in self._cycles], phases)

    def _rows(self, tables: list[np.ndarray], phases: np.ndarray) -> np.ndarray:
        return np.array(tables)[self._columns, (phases * SAMPLES).astype(int) % SAMPLES]


def interpolated(tables: ArrayLike, phases: np.ndarray) -> np.ndarray:
    """The rows [F, B, ...] of periodic `tables` [B, S, ...], each at its own `phases` [F, B]."""
    rows, share = np.divmod(phases * SAMPLES, 1)
    pairs = np.add.outer((0, 1), rows.astype(int)) % SAMPLES
    before, after = np.asarray(tables)[np.arange(phases.shape[1]), pairs]
    return before + share.reshape(*share.shape, *[1] * (before.ndim - 2)) * (after - before)


@lru_cache(maxsize=256)
def cycle_of(stride: Stride) -> Cycle:
    """The stride's tables, with the slip of its planted limbs taken out."""
    frames, travel = len(stride), stride.travel
    step = stride.qpos[-1] - stride.qpos[0]
    padded = np.vstack([stride.qpos[-2] - step, stride.qpos, stride.qpos[1] + step])
    body = sampled(padded, 1 + frames * PHASES)[0]
    body[:, :2] -= np.outer(PHASES, (travel.real, travel.imag))
    body[:, :2] -= body[:, :2].mean(axis=0)

    limbs = Limbs.bearing(body)
    places = limbs.poses(body)
    places[..., ROLL:] = np.unwrap(places[..., ROLL:], axis=0)
    leads, planted = np.zeros(places.shape[:2]), np.zeros(places.shape[:2], bool)
    gaps = places[..., HEIGHT].copy() if limbs.are_feet else limbs.gaps(body)
    for limb, (place, gap) in enumerate(zip(places.swapaxes(0, 1), gaps.T, strict=True)):
        ground = place[:, GROUND] @ (1, 1j)
        steps = np.roll(ground, -1) - ground + travel / SAMPLES
        stance = _stance(gap, np.abs(steps / travel) * SAMPLES, frames)
        if gap.min() < _OFF_THE_FLOOR and stance.any() and not stance.all():
            leads[:, limb] = _plant(place, steps, stance, frames, None if limbs.are_feet else gap)
            planted[:, limb] = stance
    first = _longest_run(planted[:, 0])[0]
    body, places, leads, planted = (np.roll(t, -first, 0) for t in (body, places, leads, planted))
    return Cycle(frames, travel, body, limbs, places, leads, planted)


def _stance(heights: np.ndarray, speeds: np.ndarray, frames: int) -> np.ndarray:
    """Where [S] a limb is low and slow for long enough. `speeds` are shares of the track's."""
    stance = (heights < heights.min() + _NEAR_FLOOR) & (speeds < _PLANTED_SPEED)
    for value, shortest in ((False, _SHORTEST_SWING), (True, _SHORTEST_STANCE)):
        for start, length in _runs(stance == value):
            if length * frames < shortest * SAMPLES:
                stance[(start + np.arange(length)) % SAMPLES] = not value
    return stance


def _plant(
    place: np.ndarray, steps: np.ndarray, stance: np.ndarray, frames: int, gaps: np.ndarray | None
) -> np.ndarray:
    """Hold a limb still in its `stance` [S], and return its leads [S]. Its `place` [S, 6] becomes
    that at its own time. `steps` [S] are its moves over the ground from each sample to the next.
    A knee or a hand is pressed down by its `gaps` [S] to the floor; a foot has None."""
    apart = np.abs((PHASES[:, None] - PHASES + 0.5) % 1 - 0.5) * frames
    free = smoothstep(apart[:, stance].min(axis=1), 0, _RELEASE)
    progress = free * np.abs(steps) / (free @ np.abs(steps))
    leads = _before(progress) - PHASES
    leads -= leads[stance].mean()

    # What slipped is made up in the swing, and the limb stands where it did on average.
    travel, moves = steps.sum(), free * steps
    ground = _before(moves - progress * moves.sum())
    ground += (place[:, GROUND] @ (1, 1j) - ground - leads * travel)[stance].mean()
    place[:, GROUND] = np.c_[ground.real, ground.imag]
    if gaps is not None:
        place[:, HEIGHT] -= gaps * smoothstep(apart[:, stance].min(axis=1), 3 * _RELEASE, 0)
    else:
        turns = free * (np.roll(place[:, YAW], -1) - place[:, YAW])
        yaw = _before(turns - progress * turns.sum())
        place[:, YAW] = yaw + (place[:, YAW] - yaw)[stance].mean()
        heights = np.maximum(place[:, HEIGHT] - np.median(place[stance, HEIGHT]), 0)
        heights *= smoothstep(apart[:, ~stance].min(axis=1), _RELEASE, 0)
        place[:, HEIGHT] = np.hypot(heights, _SWING_CLEARANCE * smoothstep(progress * SAMPLES))
    return leads


def _before(steps: np.ndarray) -> np.ndarray:
    """The sum of the steps before each one."""
    return steps.cumsum() - steps


def _runs(flags: np.ndarray) -> list[tuple[int, int]]:
    """The start and the length of each run of true in periodic `flags` [S] that has an end."""
    starts = np.flatnonzero(flags & ~np.roll(flags, 1)).tolist()
    return [(start, int(np.roll(flags, -start).argmin())) for start in starts]


def _longest_run(flags: np.ndarray) -> tuple[int, int]:
    return max(_runs(flags), key=lambda run: run[1], default=(0, SAMPLES // 2))
