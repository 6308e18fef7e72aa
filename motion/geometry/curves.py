"""Easing and smoothing of signals, which have their frames first.

The filters are continuous in their input and local in time, so a small change in a clip, or a cut
some seconds away, makes a small change in the result. SciPy is imported on first use.
"""

import numpy as np
from numpy.typing import ArrayLike

from . import rotations

_FADE_SECONDS = 0.12
"""The time constant with which a correction fades out."""
_MEMORY_SECONDS = 0.2


def smoothstep(values: ArrayLike, zero: ArrayLike = 0.0, one: ArrayLike = 1.0) -> np.ndarray:
    """The cubic ease from 0 at `zero` to 1 at `one`, clamped beyond. `one` may be the lower."""
    fraction = np.clip(np.subtract(values, zero) / np.subtract(one, zero), 0, 1)
    return fraction * fraction * (3 - 2 * fraction)


def gaussian_smooth(values: np.ndarray, frames: float) -> np.ndarray:
    """A Gaussian filter with a standard deviation of `frames`. It keeps the slope at the ends."""
    from scipy import ndimage

    reach = int(4 * frames + 0.5)
    if reach == 0 or len(values) < 2:
        return values
    widths = [(reach, reach)] + [(0, 0)] * (values.ndim - 1)
    padded = np.pad(values, widths, "reflect", reflect_type="odd")
    return ndimage.gaussian_filter1d(padded, frames, axis=0)[reach:-reach]


def gaussian_smooth_xyzw(xyzw: np.ndarray, frames: float) -> np.ndarray:
    """`gaussian_smooth` for quaternions [F, ..., 4]."""
    return rotations.normalize(gaussian_smooth(rotations.continuous(xyzw), frames))


def upper_envelope(values: np.ndarray, frames: float) -> np.ndarray:
    """A curve that is smooth over about `frames` and nowhere below `values`."""
    from scipy import ndimage

    reach = max(round(2 * frames), 1)
    widened = ndimage.maximum_filter1d(values, 2 * reach + 1, axis=0, mode="nearest")
    return ndimage.gaussian_filter1d(widened, frames, axis=0, mode="nearest", radius=reach)


def speeds(points: np.ndarray, fps: float) -> np.ndarray:
    """Speeds [F, ...] a second of points [F, ..., 3], smoothed over 15 ms against sensor noise."""
    if len(points) < 2:
        return np.zeros(points.shape[:-1])
    return np.linalg.norm(np.gradient(gaussian_smooth(points, 0.015 * fps), axis=0), axis=-1) * fps


def weighted_smooth(
    values: np.ndarray, weights: np.ndarray, frames: float, leak: float
) -> np.ndarray:
    """The smooth curve [F] that follows `values` [F] where `weights` [F] are high.

    It interpolates elsewhere, and `leak` pulls it to zero there: at 1, within about `frames`.
    """
    from scipy.linalg import solveh_banded

    if len(values) == 1:
        return weights * values / (weights + leak)
    links = np.full(len(values) - 1, frames**2)
    before, after = np.pad(links, (1, 0)), np.pad(links, (0, 1))
    return solveh_banded(np.stack([-before, weights + leak + before + after]), weights * values)


def window_sum(values: np.ndarray, frames: float) -> np.ndarray:
    """The sum of `values` [F, ...] under a Hann window that reaches `frames` to either side.

    The window's area is 1, and beyond the ends the values are 0.
    """
    from scipy import ndimage

    window = np.hanning(2 * round(frames) + 3)[1:-1]
    return ndimage.convolve1d(values, window / window.sum(), axis=0, mode="constant")


def cancel_steps(steps: np.ndarray, grip: np.ndarray, fps: float) -> np.ndarray:
    """The smallest correction [F, D] that cancels `steps` [F - 1, D] where `grip` [F - 1] is 1.

    Where `grip` is 0, the correction fades out. Within one long grip, later frames count for more,
    so the result does not depend on when that began.
    """
    from scipy.linalg import solve_banded

    stiffness = (_FADE_SECONDS * fps) ** 2
    holds = stiffness * (3000.0**grip - 1)
    memory = np.exp(-grip / (_MEMORY_SECONDS * fps))
    before, after = np.pad(memory * (holds + stiffness), (1, 0)), np.pad(holds + stiffness, (0, 1))
    pulls = holds[:, None] * steps
    forces = np.pad(pulls, ((0, 1), (0, 0))) - np.pad(memory[:, None] * pulls, ((1, 0), (0, 0)))
    bands = np.stack([-np.roll(after, 1), 1 + before + after, -np.roll(before, -1)])
    return solve_banded((1, 1), bands, forces)
