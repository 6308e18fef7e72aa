"""Inertialization: going on from a context, while what it differs by from a motion fades out."""

import numpy as np

from ...motion.geometry import rotations
from ...styles import KEY_FRAMES
from .limbs import HEIGHT, ROLL, YAW

NOW = KEY_FRAMES - 1
"""The context's last frame."""

_LIMB_DECAY = 0.62  # for each frame


def decaying(offsets: np.ndarray, decay: float, frames: int) -> np.ndarray:
    """The context's `offsets` [4, ...], continued to [frames, ...] by a critically damped spring
    that keeps the share `decay` each frame. A later plan continues the same curve."""
    ticks = np.arange(1, frames - NOW).reshape(-1, *[1] * (offsets.ndim - 1))
    slope = offsets[NOW] - decay * offsets[NOW - 1]
    return np.concatenate([offsets, (offsets[NOW] + ticks * slope) * decay**ticks])


def limb_offsets(context: np.ndarray, poses: np.ndarray) -> np.ndarray:
    """What the limbs' poses in a `context` [4, ..., 6] differ by from the first of `poses`."""
    offsets = context - poses[:KEY_FRAMES]
    offsets[..., ROLL:] = rotations.wrap_angle(offsets[..., ROLL:])
    return offsets


def joined_limbs(
    poses: np.ndarray, context: np.ndarray, planted: np.ndarray, progress: np.ndarray
) -> np.ndarray:
    """The limbs' `poses` [F, B, L, 6], made to go on from their `context` [4, B, L, 6].

    A limb that is `planted` [F, B, L] stays where it is. It gets into its place in the air, while
    its `progress` [F, B, L] grows by 1.
    """
    offsets = limb_offsets(context, poses)
    kept = np.maximum(1 - progress + progress[NOW], 0)[..., None]
    drift = offsets[NOW] * kept[NOW - 1] - offsets[NOW - 1]
    moving = _LIMB_DECAY ** np.arange(1, len(poses) - NOW)[:, None, None] * ~planted[NOW:-1]
    held = np.zeros(poses.shape)
    held[KEY_FRAMES:] = moving.cumsum(axis=0)[..., None] * drift
    held = (held + offsets[NOW]) * kept
    held[..., HEIGHT:YAW] = decaying(offsets[..., HEIGHT:YAW], _LIMB_DECAY, len(poses))
    return poses + held
