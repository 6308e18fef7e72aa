"""Interpolating and differentiating G1 qpos in time.

Neighbouring rotations are close, so a quaternion is treated as four numbers and then normalised.
"""

import numpy as np

from . import rotations

_QUATERNION = slice(3, 7)


def continuous(qpos: np.ndarray) -> np.ndarray:
    """A copy of `qpos` [F, 36] whose quaternion never flips its sign."""
    steady = qpos.astype(np.float64)
    steady[:, _QUATERNION] = rotations.continuous(steady[:, _QUATERNION])
    return steady


def normalized(qpos: np.ndarray) -> np.ndarray:
    """A copy of `qpos` [..., 36] with a unit quaternion."""
    unit = qpos.copy()
    unit[..., _QUATERNION] = rotations.normalize(qpos[..., _QUATERNION])
    return unit


def difference(to: np.ndarray, start: np.ndarray) -> np.ndarray:
    """`to - start` [..., 36], with the sign of `to`'s quaternion chosen to be near `start`'s."""
    ours, theirs = to[..., _QUATERNION], start[..., _QUATERNION]
    apart = to - start
    apart[..., _QUATERNION] = np.where((ours * theirs).sum(-1)[..., None] < 0, -ours, ours) - theirs
    return apart


def hermite(
    start: np.ndarray, leaving: np.ndarray, end: np.ndarray, arriving: np.ndarray, at: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The cubic Hermite curve between two poses [..., 36], and its slope, `at` [...] 0 to 1.

    `leaving` and `arriving` are the slopes at its ends.
    """
    time, way = np.asarray(at)[..., None], difference(end, start)
    square, cube = 3 * way - 2 * leaving - arriving, leaving + arriving - 2 * way
    pose = start + time * (leaving + time * (square + time * cube))
    return normalized(pose), leaving + time * (2 * square + 3 * time * cube)


def sampled(qpos: np.ndarray, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Poses [N, 36] and their derivatives per frame, at fractional `frames` [N].

    The curve is a Catmull-Rom spline: it passes through every frame, and its slope is continuous.
    """
    qpos = continuous(qpos)
    slopes, before = np.gradient(qpos, axis=0), np.clip(frames.astype(np.intp), 0, len(qpos) - 2)
    ends = qpos[before], slopes[before], qpos[before + 1], slopes[before + 1]
    return hermite(*ends, frames - before)


def qvel(qpos: np.ndarray, rates: np.ndarray) -> np.ndarray:
    """MuJoCo's qvel [..., 35] from poses [..., 36] and their derivatives per second.

    It holds the root's velocity in the world, its angular velocity in its own axes, and the hinges'
    speeds.
    """
    to_xyzw = [4, 5, 6, 3]
    turning = rotations.multiply_xyzw(
        rotations.invert_xyzw(qpos[..., to_xyzw]), rates[..., to_xyzw]
    )
    return np.concatenate([rates[..., :3], 2 * turning[..., :3], rates[..., 7:]], axis=-1)
