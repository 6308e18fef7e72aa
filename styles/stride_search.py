"""Finding the stride of a clip: the mean of its typical cycles that travel.

The cycle that closes best is often a slow or an odd one. So every cycle is found, as YIN finds a
pitch, and those are averaged that are near the median in duration, speed, lift and timing.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..motion import g1
from ..motion.features import FPS
from ..motion.geometry.qpos_curves import continuous, difference, normalized, sampled
from .stride import MIN_STRIDE_LENGTH, STRIDE_FRAMES, Stride, pelvis_yaw, turned_on_the_spot

STANDING_SPEED = 0.1
"""m/s. Slower than this, a stretch of a clip counts as standing."""

_WEIGHTS = {"knee_skel": 1, "ankle_roll_skel": 1, "toe_base": 0.7, "hand_roll_skel": 0.3}
_SIDES = ("left", "right")
_JOINTS = g1.SKELETON.indices([f"{side}_{name}" for name in _WEIGHTS for side in _SIDES])
_VELOCITY_FRAMES = 2.0  # a velocity counts as the way that it covers in this time
_MAX_MISMATCH = 0.5  # between a cycle's ends, of the mean difference within it
_LOOP_MISMATCH = 0.2  # the same, for a clip that was made as a loop
_MAX_TURN = 1.0  # rad in a cycle
_MAX_RISE = 0.08  # m in a cycle; more is a stair
_MAX_HOVER = 0.1  # m between the floor and the lowest that a joint gets
_MIN_SWEEP = 0.12  # of the travel, by which a limb moves against the pelvis; less is a glide
_MAX_TILT = 2.0  # rad of the pelvis; more is a roll or a cartwheel
_MAX_CANDIDATES, _MAX_AVERAGED = 500, 32
_SHIFTS = 512  # tried, when cycles are fitted to each other
_TYPICAL = 2.5  # tolerances beyond the most typical cycle, within which the others count
# The differences that count alike: in the logarithms of duration and of speed, in each ankle's
# lift (m), in the pelvis's height (m), and in two unit vectors: the way of travel, and the phase of
# the right foot against the left.
_TOLERANCES = np.array([0.05, 0.12, 0.012, 0.012, 0.03, 0.3, 0.3, 0.15, 0.15])


def find_stride(clips: Sequence[np.ndarray]) -> Stride | None:
    """The typical stride of runs of qpos [F, 36] at 30 FPS, closed, straightened and turned so
    that the pelvis faces +Z on average. None if no cycle travels on a level floor."""
    motions = [_Motion(qpos) for qpos in clips]
    cycles = [(n, *cycle) for n, motion in enumerate(motions) for cycle in motion.cycles()]
    cycles = cycles[:: len(cycles) // _MAX_CANDIDATES + 1]
    cycles = [cycle for cycle in cycles if motions[cycle[0]].is_stride(*cycle[1:3])]
    if not cycles:
        return None
    cycles = [cycle for cycle in cycles if not any(_outdoes(other, cycle) for other in cycles)]
    traits = np.array([motions[n].traits(start, frames) for n, start, frames, _ in cycles])
    speeds = np.exp(traits[:, 1])  # as weights, so that each metre counts alike
    median = np.quantile(traits, 0.5, axis=0, weights=speeds, method="inverted_cdf")
    oddness = np.linalg.norm((traits - median) / _TOLERANCES, axis=-1)
    flaws = [8 * gap + 4 * abs(motions[n].turn(start, frames)) for n, start, frames, gap in cycles]
    scores = oddness + flaws
    typical = [cycles[index] for index in np.flatnonzero(scores < scores.min() + _TYPICAL)]
    typical = [cycles[scores.argmin()], *typical[:: len(typical) // _MAX_AVERAGED + 1]]
    frames = round(np.mean([frames for _, _, frames, _ in typical]))
    return _averaged([motions[n].closed(start, own, frames) for n, start, own, _ in typical])


def _averaged(cycles: list[np.ndarray]) -> Stride | None:
    """The mean of closed cycles [N + 1, 36], each shifted in time to fit the first."""
    qpos, frames = np.array(cycles), len(cycles[0]) - 1
    travel = np.linspace(0, qpos[:, -1, :2] - qpos[:, 0, :2], frames + 1, axis=1)
    qpos[..., :2] -= travel
    spectra = np.fft.rfft(qpos[:, :-1], axis=1)
    legs = spectra[..., 7:19]
    fits = np.fft.irfft((legs * legs[0].conj()).sum(axis=-1), _SHIFTS)
    turns = np.outer(fits.argmax(axis=1) / _SHIFTS, np.arange(spectra.shape[1]))
    mean = np.fft.irfft((spectra * np.exp(2j * np.pi * turns)[..., None]).mean(axis=0), frames, 0)
    mean = np.vstack([mean, mean[0]])
    mean[:, :2] += travel.mean(axis=0) - mean[0, :2]
    return Stride(normalized(mean)) if np.hypot(*mean[-1, :2]) > 1.01 * MIN_STRIDE_LENGTH else None


def _outdoes(cycle: tuple, other: tuple) -> bool:
    """Whether `cycle` starts within the reach of `other`, and closes much better."""
    (clip, start, _, gap), (other_clip, other_start, frames, other_gap) = cycle, other
    return 2 * gap + 0.15 < other_gap and clip == other_clip and abs(start - other_start) < frames


class _Motion:
    """A clip, with its limbs as the pelvis sees them."""

    def __init__(self, qpos: np.ndarray) -> None:
        # A game's loop stops one frame short of its first pose.
        qpos = continuous(qpos)
        self.qpos = np.vstack([qpos, normalized(2 * qpos[-1] - qpos[-2])])
        self.ground = self.qpos[:, :2] @ (1, 1j)
        self.yaw = np.unwrap(pelvis_yaw(self.qpos))
        self.joints = g1.forward_kinematics(
            turned_on_the_spot(self.qpos, 0 * self.ground, -self.yaw)
        )[0]
        weights = np.repeat([*_WEIGHTS.values()], len(_SIDES))[:, None]
        points = (weights * self.joints[:, _JOINTS]).reshape(len(self.qpos), -1)
        self.poses = np.c_[points, self.qpos[:, 2]]
        self.features = np.c_[self.poses, _VELOCITY_FRAMES * np.gradient(self.poses, axis=0)]

    def cycles(self) -> list[tuple[int, int, float]]:
        """The start, length and mismatch of each frame's shortest good cycle, if it moves."""
        if (whole := self._as_one_cycle()) is not None:
            return [whole]
        features, count = self.features.astype(np.float32), len(self.features)
        lags = np.arange(1, STRIDE_FRAMES[-1] + 2)
        apart = np.full((count, len(lags)), np.nan, np.float32)
        for lag in lags[lags < count]:
            apart[:-lag, lag - 1] = np.linalg.norm(features[lag:] - features[:-lag], axis=-1)
        mismatch = apart / (apart.cumsum(axis=1) / lags + 0.02)
        before, after = np.roll(apart, 1, axis=1), np.roll(apart, -1, axis=1)
        after[0] = np.nan_to_num(after[0], nan=np.inf)  # the whole clip may be one cycle
        is_dip = (apart < before) & (apart <= after) & np.isin(lags, STRIDE_FRAMES)
        mismatch = np.where(is_dip, mismatch, np.inf)
        # Two strides close as well as one, so a longer cycle has to be much the better.
        good = np.minimum(2 * mismatch.min(axis=1, keepdims=True) + 0.15, _MAX_MISMATCH)
        starts = np.flatnonzero((mismatch < good).any(axis=1))
        frames = lags[(mismatch < good).argmax(axis=1)][starts]
        moves = self._moves(starts, frames)
        found = starts, frames, mismatch[starts, frames - 1]
        return list(zip(*(each[moves].tolist() for each in found), strict=True))

    def _as_one_cycle(self) -> tuple[int, int, float] | None:
        """The whole clip, if it is a loop of one stride, as a game's often is."""
        apart = np.linalg.norm(self.poses - self.poses[0], axis=-1)
        frames = len(apart) - 2 + int(apart[-1] < 0.5 * apart[-2])
        mismatch = float(apart[frames] / (apart.mean() + 0.02))
        is_loop = frames in STRIDE_FRAMES and mismatch < _LOOP_MISMATCH and self._moves(0, frames)
        return (0, frames, mismatch) if is_loop and self.is_stride(0, frames) else None

    def _moves(self, start: Any, frames: Any) -> Any:
        way = np.abs(self.ground[start + frames] - self.ground[start])
        return way > np.maximum(1.2 * MIN_STRIDE_LENGTH, STANDING_SPEED * frames / FPS)

    def turn(self, start: int, frames: int) -> float:
        return float(self.yaw[start + frames] - self.yaw[start])

    def is_stride(self, start: int, frames: int) -> bool:
        """Whether the cycle is one stride, in which limbs carry the body over a level floor."""
        qpos, joints = (each[start : start + frames + 1] for each in (self.qpos, self.joints))
        sweep = np.hypot(*np.ptp(joints[:, g1.FOOT_POINTS, ::2], axis=0).T).max()
        harmonics = np.abs(np.fft.rfft(joints[:-1, _JOINTS[:6]], axis=0)[1:]) ** 2
        return (
            harmonics.sum(axis=(1, 2)).argmax() == 0
            and abs(self.turn(start, frames)) < _MAX_TURN
            and abs(qpos[-1, 2] - qpos[0, 2]) < _MAX_RISE
            and abs(joints[..., 1].min()) < _MAX_HOVER
            and sweep > _MIN_SWEEP * abs(self.ground[start + frames] - self.ground[start])
            and np.hypot(qpos[:, 4], qpos[:, 5]).max() < np.sin(_MAX_TILT / 2)
        )

    def traits(self, start: int, frames: int) -> list[float]:
        """What tells one gait from another, in the order of `_TOLERANCES`."""
        rows = slice(start, start + frames)
        travel = self.ground[start + frames] - self.ground[start]
        way = travel / abs(travel) * np.exp(-1j * self.yaw[rows].mean())
        ankles = self.joints[rows, g1.FOOT_POINTS[::2], 1]
        left, right = np.exp(2j * np.pi * np.arange(frames) / frames) @ ankles
        timing = np.exp(1j * np.angle(right * left.conjugate()))
        sizes = *np.log([frames, abs(travel) / frames]), *ankles.max(axis=0)
        return [*sizes, self.qpos[rows, 2].mean(), way.real, way.imag, timing.real, timing.imag]

    def closed(self, start: int, frames: int, count: int) -> np.ndarray:
        """The cycle as qpos [count + 1, 36], straightened, facing +Z on average, and with what its
        ends differ by spread over the whole of it."""
        end = start + frames
        slope = self.features[end] - self.features[end - 1]
        late = (self.features[start] - self.features[end]) @ slope / (slope @ slope + 1e-9)
        share = np.linspace(0, 1, count + 1)
        times = np.minimum(start + share * (frames + np.clip(late, -0.5, 0.5)), len(self.qpos) - 1)
        qpos = sampled(self.qpos, times)[0]

        yaw = np.unwrap(pelvis_yaw(qpos))
        turns = -(yaw[-1] - yaw[0]) * share
        turns -= (yaw + turns)[:-1].mean()
        steps = np.diff(qpos[:, :2] @ (1, 1j)) * np.exp(0.5j * (turns[1:] + turns[:-1]))
        qpos = continuous(turned_on_the_spot(qpos, np.r_[0, steps.cumsum()], turns))
        qpos[:, 3:7] *= np.copysign(1, qpos[0, 3])
        gap = difference(qpos[0], qpos[-1])
        gap[:2] = 0
        return normalized(qpos + share[:, None] * gap)
