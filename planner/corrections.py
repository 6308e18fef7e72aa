"""What is done to every engine's G1 motion before it is played, unless `foot_lock` is off."""

import numpy as np

from ..motion import g1
from .foot_lock import lock_feet

_MARGIN = 1e-6  # rad, so that an angle is still within its range as float32 or in a text file
_LOWEST, _HIGHEST = (g1.HINGE_LIMITS + np.array([_MARGIN, -_MARGIN])).T


def correct(qpos: np.ndarray, contacts: np.ndarray, context: np.ndarray) -> np.ndarray:
    """Plans [B, F, 36] with planted feet held still and every hinge within its range.

    `contacts` is [B, F, 4], and `context` [B, 4, 36] is what the plans continue.
    """
    return within_limits(lock_feet(within_limits(qpos), contacts, context[:, 0]))


def within_limits(qpos: np.ndarray, keys: np.ndarray | None = None) -> np.ndarray:
    """A copy of `qpos` [..., 36] with each hinge clamped to its range, which is widened where the
    poses `keys` [K, 36] lie outside it."""
    lowest, highest = _LOWEST, _HIGHEST
    if keys is not None:
        lowest, highest = np.vstack([lowest, keys[:, 7:]]), np.vstack([highest, keys[:, 7:]])
        lowest, highest = lowest.min(axis=0), highest.max(axis=0)
    return np.concatenate([qpos[..., :7], qpos[..., 7:].clip(lowest, highest)], axis=-1)
