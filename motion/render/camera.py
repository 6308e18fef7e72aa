"""A camera that follows the figure from one side, far enough away to see all of it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ..geometry import rotations

FIELD_OF_VIEW = 30.0  # degrees, from top to bottom
ELEVATION = 14.0  # degrees

_SMOOTHING_SECONDS = 0.35  # s over which its path is smoothed


@dataclass(frozen=True, eq=False)
class Camera:
    """A path of look-at points, seen from a fixed direction and distance."""

    targets: np.ndarray
    """[F, 3] what it looks at."""
    distance: float
    azimuth: float
    """Degrees: the heading from the target to the camera. With 0 it sees a figure's front."""

    @classmethod
    def following(cls, positions: np.ndarray, fps: float, azimuth: float, aspect: float) -> Self:
        """A camera that keeps joints [F, J, 3] in view. `aspect` is width over height."""
        middles = (positions.min(1) + positions.max(1)) / 2
        size = max(float(np.ptp(positions, axis=1).max()), 1e-3)
        targets = gaussian_filter1d(
            positions.mean(1), _SMOOTHING_SECONDS * fps, axis=0, mode="nearest"
        )
        targets[:, 1] = gaussian_filter1d(middles[:, 1], 3 * _SMOOTHING_SECONDS * fps) + 0.08 * size
        distance = 0.82 * size / np.tan(np.radians(FIELD_OF_VIEW / 2)) / min(1.3 * aspect, 1)
        return cls(targets, float(distance), azimuth)

    def to_camera(self, points: np.ndarray, frame: int) -> np.ndarray:
        """World points [..., 3] in camera space: right, up and depth."""
        turn, tilt = np.radians([self.azimuth, ELEVATION])
        x, y, z = np.moveaxis(
            (points - self.targets[frame]) @ rotations.heading_to_matrix(turn), -1, 0
        )
        up, toward = y * np.cos(tilt) - z * np.sin(tilt), z * np.cos(tilt) + y * np.sin(tilt)
        return np.stack([x, up, self.distance - toward], -1)
