"""A camera that follows some figures from one side, far enough away to see all of them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ..geometry import rotations

FIELD_OF_VIEW = 30.0  # degrees, from top to bottom

_SMOOTHING_SECONDS = 0.35  # s over which its path is smoothed
_MARGIN = 1.15


@dataclass(frozen=True, eq=False)
class Camera:
    """A path of look-at points, seen from a fixed direction and distance."""

    targets: np.ndarray
    """[N, 3] what it looks at in each picture."""
    distance: float
    azimuth: float
    """Degrees: the heading from the target to the camera. With 0 it sees a figure's front."""
    elevation: float
    """Degrees above the horizon. With 90 it gives a plan view."""

    @classmethod
    def following(
        cls, points: np.ndarray, rate: float, azimuth: float, elevation: float, aspect: float
    ) -> Self:
        """A camera that keeps points [N, P, 3] in view, in `rate` pictures a second.

        `aspect` is width over height.
        """
        middles, sigma = (points.min(1) + points.max(1)) / 2, _SMOOTHING_SECONDS * rate
        targets = gaussian_filter1d(middles, sigma, axis=0, mode="nearest")
        targets[:, 1] = gaussian_filter1d(middles[:, 1], 3 * sigma)
        right, up, toward = ((points - targets[:, None]) @ _axes(azimuth, elevation)).T
        slope = np.tan(np.radians(FIELD_OF_VIEW / 2)) / _MARGIN
        needed = toward + np.maximum(np.abs(right) / aspect, np.abs(up)) / slope
        return cls(targets, max(float(needed.max()), 1e-3), azimuth, elevation)

    def to_camera(self, points: np.ndarray, picture: int) -> np.ndarray:
        """World points [..., 3] in camera space: right, up and depth."""
        seen = (points - self.targets[picture]) @ _axes(self.azimuth, self.elevation)
        return seen * [1, 1, -1] + [0, 0, self.distance]


def _axes(azimuth: float, elevation: float) -> np.ndarray:
    """The camera's right, up and backward, as columns."""
    tilt = rotations.axis_angle_to_xyzw(np.radians([-elevation, 0, 0]))
    return rotations.heading_to_matrix(np.radians(azimuth)) @ rotations.xyzw_to_matrix(tilt)
