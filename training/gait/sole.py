"""The G1's foot as a sole that rocks on its heel and its toe."""

import numpy as np

from ...motion import g1

_TOE = g1.SKELETON.offsets[g1.FOOT_POINTS[1]].tolist()
_HEEL = -0.05  # m ahead of the ankle

FLAT_HEIGHTS = np.tile([-_TOE[1], 0.0], 2)
"""Of `g1.FOOT_POINTS`, when both feet stand flat."""


def ankle_offset(pitch: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return how far (m) the ankle is ahead of its flat-footed place, and its height, when the foot
    has rolled by `pitch` (rad) onto its toe (> 0) or heel.
    """
    pivot = _HEEL + (_TOE[2] - _HEEL) * (pitch > 0).astype(pitch.dtype)
    cos, sin = np.cos(pitch), np.sin(pitch)
    return pivot * (1 - cos) - _TOE[1] * sin, pivot * sin - _TOE[1] * cos
