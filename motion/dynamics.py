"""Velocities, headings and foot contacts from positions over time."""

import numpy as np

from .geometry.rotations import wrap_angle

CONTACT_SPEED = 0.15  # m/s
CONTACT_HEIGHT = 0.10  # m


def velocity(values: np.ndarray, fps: float, *, axis: int, angles: bool = False) -> np.ndarray:
    """Forward differences per second along `axis`; the last frame repeats the one before.

    With `angles`, each difference is wrapped to [-π, π).
    """
    frames = values.shape[axis]
    if frames < 2:
        return np.zeros_like(values)
    before = np.minimum(np.arange(frames), frames - 2)
    steps = values.take(before + 1, axis) - values.take(before, axis)
    return (wrap_angle(steps) if angles else steps) * fps


def hip_heading(left_hip: np.ndarray, right_hip: np.ndarray) -> np.ndarray:
    """The heading [...] in radians that is perpendicular to the line between the hips [..., 3]."""
    across = right_hip - left_hip
    return np.arctan2(across[..., 2], -across[..., 0])


def foot_contacts(
    positions: np.ndarray,
    velocities: np.ndarray,
    *,
    speed: float = CONTACT_SPEED,
    height: float = CONTACT_HEIGHT,
) -> np.ndarray:
    """Whether [...] each point [..., 3] is slower than `speed` (m/s) and below `height` (m)."""
    return (np.linalg.norm(velocities, axis=-1) < speed) & (positions[..., 1] < height)
