"""How alike two moments of motion are, wherever they happen and whichever way they face.

This is the measure of Kovar, Gleicher and Pighin's *Motion Graphs* (2002): a few frames of joint
positions make a cloud of points, one cloud is turned and shifted over the ground to fit the other,
and the distance is the weighted RMS of what is left. Here the cloud holds velocities too.

With ground vectors as complex numbers and both clouds centred, the best turn is the direction of
Σ a·conj(b), and the squared distance is |a|² + |b|² - 2|Σ a·conj(b)| plus that of the heights.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..clip import Clip
from ..geometry.ground import on_ground, unit

VELOCITY_SECONDS = 0.1
"""A difference in velocity counts as the distance that it makes in this time."""
_COMPONENTS = 16

_BLOCK = 1024  # clouds made at a time


def joint_positions(clip: Clip) -> np.ndarray:
    """World positions [F, J, 3] in float32, which is precise enough here and twice as fast."""
    local = clip.local_rotation_xyzw.astype(np.float32)
    return clip.skeleton.forward_kinematics_xyzw(
        clip.root_translation, local, clip.local_translation
    )[0]


class PointClouds:
    """The point cloud of each frame: the points of that frame and of the `steps` after it."""

    def __init__(self, points: np.ndarray, weights: np.ndarray, steps: int, fps: float) -> None:
        """`points` are [F, P, 3], and their `weights` [P] add up to 1."""
        self.steps = steps
        self._scale = np.sqrt(weights).astype(np.float32)
        self._ground = np.ascontiguousarray(on_ground(points) * self._scale, np.complex64)
        self._heights = np.ascontiguousarray(points[..., 1] * self._scale, np.float32)
        self._middles = self._ground @ self._scale
        self._pace = VELOCITY_SECONDS * fps

    def __len__(self) -> int:
        return max(len(self._ground) - self.steps, 0)

    def at(self, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Centred and weighted ground vectors [n, D], heights [n, D], and the centres [n]."""
        rows = frames[:, None] + np.arange(self.steps + 1)
        centres = self._middles[rows].mean(1)
        ground = self._ground[rows]
        ground -= (centres[:, None] * self._scale)[:, None]
        return self._flat(ground), self._flat(self._heights[rows]), centres

    def fit(self, a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Align the clouds of frames `b` [n] to those of `a` [n].

        Returns the remaining distance in metres, and the turn and then the shift that align them.
        """
        distance, (turn, shift) = np.empty(len(a)), np.empty((2, len(a)), complex)
        for start in range(0, len(a), _BLOCK // 8):
            block = slice(start, start + _BLOCK // 8)
            ground_a, heights_a, centre_a = self.at(a[block])
            ground_b, heights_b, centre_b = self.at(b[block])
            turn[block] = best = unit(np.vecdot(ground_b, ground_a))
            shift[block] = centre_a - best * centre_b
            ground_a -= best[:, None] * ground_b
            heights_a -= heights_b
            distance[block] = np.vecdot(ground_a, ground_a).real + np.vecdot(heights_a, heights_a)
        return np.sqrt(distance), turn, shift

    def _flat(self, positions: np.ndarray) -> np.ndarray:
        velocities = (positions[:, 1:] - positions[:, :-1]) * (self._pace / self.steps**0.5)
        parts = positions * (self.steps + 1) ** -0.5, velocities
        return np.concatenate(parts, axis=1).reshape(len(positions), -1)


@dataclass(frozen=True, eq=False)
class ProjectedClouds:
    """Point clouds projected on their principal components, to compare all pairs by matrix
    products.

    The distance between two projections is slightly under that between their clouds, never over.
    """

    ground: np.ndarray
    """[n, 2 · width] float32: complex numbers."""
    rest: np.ndarray
    """[n, width + 2]: the heights, the squared length of the whole projection, and 1."""
    axes: tuple[np.ndarray, np.ndarray, np.ndarray]
    """The principal axes of the ground vectors and of the heights, and the mean heights."""

    @classmethod
    def of(
        cls,
        clouds: PointClouds,
        *,
        usable: np.ndarray | None = None,
        like: "ProjectedClouds | None" = None,
    ) -> Self:
        """Project the clouds. Frames that are not `usable` [F] come out far from all others.

        `like` reuses another projection's axes; only projections with the same axes can be
        compared.
        """
        frames = np.arange(len(clouds))
        usable = np.ones(len(frames), bool) if usable is None else usable[: len(frames)]
        if like is None:
            ground, heights, _ = clouds.at(frames[usable][:: -(-usable.sum() // _BLOCK)])
            mean = heights.mean(0)
            axes = _principal_axes(ground), _principal_axes(heights - mean), mean
        else:
            axes = like.axes
        ground = np.empty((len(frames), axes[0].shape[1]), np.complex64)
        rest = np.ones((len(frames), axes[1].shape[1] + 2), np.float32)
        for start in range(0, len(frames), _BLOCK):
            block = slice(start, start + _BLOCK)
            flat, heights, _ = clouds.at(frames[block])
            ground[block], rest[block, :-2] = flat @ axes[0], (heights - axes[2]) @ axes[1]
        rest[:, -2] = np.vecdot(ground, ground).real + np.vecdot(rest[:, :-2], rest[:, :-2])
        ground[~usable], rest[~usable, :-2], rest[~usable, -2] = 0, 0, 1e9
        return cls(ground.view(np.float32), rest, axes)

    def __len__(self) -> int:
        return len(self.ground)

    def __getitem__(self, frames: slice | np.ndarray) -> Self:
        return type(self)(self.ground[frames], self.rest[frames], self.axes)

    def squared_distances(self, others: "ProjectedClouds") -> np.ndarray:
        """Squared distances [n, m] to `others`, in m². Quickest when `self` is the smaller."""
        twice = 2 * self.ground
        turned = (1j * twice.view(np.complex64)).view(np.float32)
        along, across = twice @ others.ground.T, turned @ others.ground.T
        along *= along
        across *= across
        along += across
        rest = np.concatenate([-2 * self.rest[:, :-2], self.rest[:, :-3:-1]], axis=1)
        squared = np.matmul(rest, others.rest.T, out=across)
        squared -= np.sqrt(along, out=along)
        return squared


def _principal_axes(rows: np.ndarray) -> np.ndarray:
    """Orthonormal columns [D, width] that span most of `rows` [n, D], by subspace iteration."""
    shape = rows.shape[1], min(_COMPONENTS, rows.shape[1])
    axes = np.random.default_rng(0).normal(size=shape).astype(rows.dtype)
    adjoint = rows.conj().T
    for _ in range(4):
        axes = np.linalg.qr(adjoint @ (rows @ axes))[0]
    return axes
