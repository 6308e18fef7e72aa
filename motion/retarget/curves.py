"""Smoothing. Signals have their frames first.

Nothing here switches or remembers far, so a small change in a clip, or a cut some seconds away,
makes a small change in the result.
"""

import numpy as np
from scipy import ndimage
from scipy.linalg import solveh_banded

from .. import rotations

FADE_SECONDS = 0.12
"""How long a correction takes to fall to a third, once nothing holds it."""


def blurred(values: np.ndarray, frames: float) -> np.ndarray:
    """A Gaussian average that keeps a steady slope, at the ends too."""
    reach = int(4 * frames + 0.5)
    if reach == 0 or len(values) < 2:
        return values
    widths = [(reach, reach)] + [(0, 0)] * (values.ndim - 1)
    padded = np.pad(values, widths, "reflect", reflect_type="odd")
    return ndimage.gaussian_filter1d(padded, frames, axis=0)[reach:-reach]


def blurred_xyzw(xyzw: np.ndarray, frames: float) -> np.ndarray:
    return rotations.normalize(blurred(rotations.continuous(xyzw), frames))


def envelope(values: np.ndarray, frames: float) -> np.ndarray:
    """A smooth curve that is nowhere below `values`."""
    reach = max(round(2 * frames), 1)
    widened = ndimage.maximum_filter1d(values, 2 * reach + 1, axis=0, mode="nearest")
    return ndimage.gaussian_filter1d(widened, frames, axis=0, mode="nearest", radius=reach)


def speeds(points: np.ndarray, fps: float) -> np.ndarray:
    """[F, ...] from positions [F, ..., 3], without the noise of a high frame rate."""
    if len(points) < 2:
        return np.zeros(points.shape[:-1])
    return np.linalg.norm(np.gradient(blurred(points, 0.015 * fps), axis=0), axis=-1) * fps


def drawn_to(values: np.ndarray, weights: np.ndarray, frames: float, leak: float) -> np.ndarray:
    """The smooth curve [F] that is near `values` where `weights` are high.

    Elsewhere it bridges the gap, and `leak` draws it to zero: at 1, within about `frames`.
    """
    return _least_squares(weights + leak, weights * values, np.full(len(values) - 1, frames**2))


def cancelling(steps: np.ndarray, grip: np.ndarray, fps: float) -> np.ndarray:
    """The least correction [F, D] that undoes `steps` [F - 1, D] where `grip` [F - 1] is 1."""
    stiffness = (FADE_SECONDS * fps) ** 2
    holds = stiffness * (3000.0**grip - 1)
    forces = np.diff(np.pad(holds[:, None] * steps, ((1, 1), (0, 0))), axis=0)
    return _least_squares(np.ones(len(forces)), forces, holds + stiffness)


def _least_squares(anchors: np.ndarray, forces: np.ndarray, links: np.ndarray) -> np.ndarray:
    """Where a chain of springs comes to rest: `anchors` [F] to zero, `links` [F - 1] in a row."""
    if len(links) == 0:
        return forces / anchors
    before, after = np.pad(links, (1, 0)), np.pad(links, (0, 1))
    return solveh_banded(np.stack([-before, anchors + before + after]), forces)
