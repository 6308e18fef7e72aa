"""Finding the travel of a walk or a run on the spot, from how its planted feet slide."""

import numpy as np

from ..geometry.curves import smoothstep, weighted_smooth
from ..geometry.ground import on_ground

_MIN_SPEED = 0.3  # leg lengths a second
_MAX_WANDER = 0.4  # leg lengths that the hips of a figure on the spot may move in any case


def treadmill_travel(hips: np.ndarray, feet: np.ndarray, fps: float) -> np.ndarray:
    """The travel [F, 3] that would plant the feet, or zero unless they slide steadily one way.

    `hips` is [F, 3], and `feet` [F, 2, 2, 3] has each foot's ankle and toe, all in leg lengths.
    Only feet on the floor count, since a run spends up to four fifths of its time in the air.
    """
    travel = np.zeros_like(hips)
    if len(hips) < 8:
        return travel
    heights = feet[..., 1] - np.quantile(feet[..., 1].min(axis=1), 0.05, axis=0)
    down = smoothstep(np.maximum(heights[1:], heights[:-1]).reshape(-1, 4), 0.06, 0.01) + 1e-6
    slips = np.diff(on_ground(feet), axis=0).reshape(-1, 4) * fps
    lowest, weights = slips[np.arange(len(slips)), down.argmax(axis=1)], down.max(axis=1)
    belt = complex(_median(lowest.real, weights), _median(lowest.imag, weights))
    wander = np.ptp(hips[:, ::2], axis=0).max()
    if abs(belt) < _MIN_SPEED or wander > max(_MAX_WANDER, 0.25 * abs(belt) * len(hips) / fps):
        return travel
    if np.average((lowest / belt).real > 0.3, weights=weights) < 0.7:
        return travel

    # A foot rolls forward over its pivot, so the end that goes back fastest is the planted one.
    paces = np.where(down > 0.2 * weights[:, None], (slips / belt).real, -np.inf).max(axis=1)
    usual = _median(paces, weights)
    weights = weights * smoothstep(paces / usual, 0.6, 0.9) * smoothstep(paces / usual, 1.6, 1.3)
    paces = usual + weighted_smooth(paces - usual, weights, 0.04 * fps, leak=0.02)
    path = -belt * paces.cumsum() / fps
    travel[1:, 0], travel[1:, 2] = path.imag, path.real
    return travel


def _median(values: np.ndarray, weights: np.ndarray) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))
