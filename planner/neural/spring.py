"""The critically damped spring that leads the root from where it is toward its goal."""

import numpy as np

from ...motion.features import FPS
from ...styles import KEY_FRAMES

HALFLIVES = np.array([0.8, 0.8, 0.17])
"""Seconds, for x, z and heading."""
TIMES = np.concatenate([np.arange(KEY_FRAMES) / FPS, 1 + np.arange(KEY_FRAMES) / FPS])
"""When the spring is sampled: for the context frames now, for the targets a second later."""


def sample_spring(
    now: np.ndarray, velocity: np.ndarray, goal: np.ndarray, halflife: np.ndarray, times: np.ndarray
) -> np.ndarray:
    """The values [..., S, N] at `times` [S] of springs [..., N] with `halflife` [N] seconds."""
    damping = 2 * np.log(2) / (halflife + 1e-5)
    x = damping * times[:, None]
    decay = 1 / (1 + x * (1 + x * (0.48 + 0.235 * x)))  # MotionBricks' stand-in for exp(-x)
    offset = now - goal
    rate = velocity + offset * damping
    return goal[..., None, :] + (offset[..., None, :] + rate[..., None, :] * times[:, None]) * decay
