"""Sampling windows, postures and key frames from motion capture."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d, uniform_filter1d

from ...motion import g1, metrics
from ...motion.features import FPS
from ...motion.geometry import rotations
from ...styles import KEY_FRAMES
from ..gait.parameters import Gait
from ..gait.strides import BODY, HARMONICS
from ..gait.whole_body import POSTURE, clip_to_limits, posture_of

_STRIDE = 35  # frames, about
_JUMP_HEIGHT = 0.1  # m under the lowest joint
_CROUCH_HEIGHT = 0.6  # m of the pelvis, also on a seat


class CaptureSampler:
    """Samples from clips of qpos [F, 36], favouring frames that move, jump, crouch or hold unusual
    postures."""

    def __init__(self, takes: Sequence[np.ndarray], gait: Gait) -> None:
        self._qpos = clip_to_limits(np.concatenate(takes).astype(np.float32))
        self._frames_left = np.concatenate([np.arange(len(qpos), 0, -1) for qpos in takes])
        travel = [metrics.travel(qpos, FPS) for qpos in takes]
        self._postures = np.concatenate(
            [_postures(*each, gait) for each in zip(takes, travel, strict=True)]
        )
        # Most captured frames stand or walk with hanging arms; the others have more to teach.
        novelty = np.abs(self._postures - np.median(self._postures, 0))[:, 1:].mean(-1)
        moving = np.hypot(*np.concatenate(travel).T) > 0.15
        # A pelvis that lies or hangs has no heading for a request to be turned by.
        upright = rotations.xyzw_to_matrix(self._qpos[:, g1.ROOT_XYZW])[:, 1, 1] > 0.4
        usable = upright & (self._frames_left >= KEY_FRAMES)
        self._by_posture = np.cumsum(usable * (0.01 + novelty.clip(0, 0.5) ** 2))
        lowest = np.concatenate([g1.forward_kinematics(q)[0][..., 1].min(-1) for q in takes])
        jumping = maximum_filter1d(lowest > _JUMP_HEIGHT, FPS // 2)
        crouching = self._qpos[:, 2] < _CROUCH_HEIGHT
        weights = 0.15 + moving + novelty.clip(0, 0.5) + 3 * jumping + 2 * crouching
        self._frame_weights = weights * np.where(minimum_filter1d(upright, FPS), 1.0, 0.02)
        self._by_length: dict[int, np.ndarray] = {}

    @property
    def longest(self) -> int:
        """The frames of the longest clip."""
        return int(self._frames_left.max())

    def windows(self, rng: np.random.Generator, count: int, frames: int) -> np.ndarray:
        """Sample qpos [count, frames, 36]. `frames` must not exceed `longest`."""
        if frames not in self._by_length:
            middle = np.roll(self._frame_weights, -frames // 2)
            self._by_length[frames] = np.cumsum(middle * (self._frames_left >= frames))
        return self._frames(_draw(rng, self._by_length[frames], count), frames)

    def styles(self, rng: np.random.Generator, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Sample key frames [count, 4, 36], and the `POSTURE` [count, 19] of each."""
        starts = _draw(rng, self._by_posture, count)
        return self._frames(starts, KEY_FRAMES), self._postures[starts + 1].astype(np.float64)

    def _frames(self, starts: np.ndarray, frames: int) -> np.ndarray:
        return self._qpos[starts[:, None] + np.arange(frames)].astype(np.float64)


def _draw(rng: np.random.Generator, summed_weights: np.ndarray, count: int) -> np.ndarray:
    return np.searchsorted(summed_weights, rng.random(count) * summed_weights[-1], "right")


def _postures(qpos: np.ndarray, travel: np.ndarray, gait: Gait) -> np.ndarray:
    """Return each frame's `POSTURE`, less the stride's swing, dip and lean, which the gait adds."""
    postures = posture_of(clip_to_limits(qpos))
    striding = np.clip(np.hypot(*travel.T)[:, None] / 0.5, 0, 1)
    postures += striding * (uniform_filter1d(postures, _STRIDE, axis=0) - postures)
    added = gait.body(travel[:, 1], np.zeros((len(qpos), len(HARMONICS))))
    for name, bounds in (("height", (0.58, 0.79)), ("lean", (-0.25, 0.5))):
        part = POSTURE.view(postures, name)
        part[:] = np.clip(part - BODY.view(added, name), *bounds)
    return postures.astype(np.float32)
