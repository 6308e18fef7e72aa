"""glTF's animation curves, and the frame rate that their keys imply."""

import math
from dataclasses import dataclass

import numpy as np

from ....core import FormatError
from ...geometry import rotations
from .document import Document, Sampler

_USUAL_RATES = (30.0, 24.0, 25.0, 60.0, 50.0, 120.0, 100.0, 30000 / 1001, 24000 / 1001)
_SLOWEST = 10
"""Keys further apart than this many a second are poses to go between, not frames."""


def key_times(document: Document, index: int) -> np.ndarray:
    """The times [K] in seconds of an accessor. Raises `FormatError` if they decrease."""
    times = document.floats(index, "SCALAR")[:, 0]
    if (back := np.flatnonzero(np.diff(times) < 0)).size:
        raise FormatError(f"accessor {index}: time runs backwards at key {back[0] + 1}.")
    return times


@dataclass(frozen=True)
class Grid:
    """Evenly spaced frames from an animation's first key."""

    start: float
    fps: float

    def frames_at(self, times: np.ndarray) -> np.ndarray:
        """Times in frames. Those that only rounding keeps from a frame are put on it."""
        frames = (times - self.start) * self.fps
        slack = np.minimum(6e-5 * self.fps + 2.4e-7 * np.abs(times) * self.fps, 0.25)
        return np.where(np.abs(frames - np.rint(frames)) <= slack, np.rint(frames), frames)

    def holds(self, times: np.ndarray) -> bool:
        """Whether all of `times` fall on frames."""
        return bool((self.frames_at(times) % 1 == 0).all())

    def count(self, times: np.ndarray) -> int:
        """How many frames reach the last key."""
        return math.ceil(self.frames_at(times[-1:])[0]) + 1


def implied_fps(times: np.ndarray) -> float | None:
    """The rate at which all of these sorted, distinct times are frames, if there is one."""
    if len(times) < 2:
        return None
    steps = np.diff(times)
    steps = steps[steps > 1e-4]
    if len(steps) == 0:
        return None
    fps = 1 / steps[steps < 1.5 * steps.min()].mean()
    own = [float(round(fps)), fps] if fps > _SLOWEST - 0.01 else []
    usual = [rate for rate in _USUAL_RATES if rate > fps * 0.999]
    near = [rate for rate in usual if rate < fps * 1.001]
    rates = [*own[:1], *near, *own[1:], *usual]
    return next((rate for rate in rates if Grid(times[0], rate).holds(times)), None)


def sample(document: Document, sampler: Sampler, kind: str, grid: Grid, count: int) -> np.ndarray:
    """A curve's value in each frame, [count, 3 or 4]; or [1, 3 or 4] if it never changes."""
    times = key_times(document, sampler.input)
    values = document.floats(sampler.output, kind)
    cubic = sampler.interpolation == "CUBICSPLINE"
    if len(values) != len(times) * (3 if cubic else 1):
        raise FormatError(
            f"accessor {sampler.output} has {len(values)} values for the {len(times)} "
            f"{sampler.interpolation} keys of accessor {sampler.input}."
        )
    keys = values[1::3] if cubic else values
    if kind == "VEC4":
        if (bad := np.flatnonzero(np.vecdot(keys, keys) < 0.25)).size:
            raise FormatError(f"accessor {sampler.output}: key {bad[0]} is not a rotation.")
        keys = keys if cubic else rotations.normalize(keys)
    if not cubic and (keys == keys[0]).all():
        return keys[:1]

    at, frames = grid.frames_at(times), np.arange(count)
    before = np.maximum(np.searchsorted(at, frames, "right") - 1, 0)
    after = np.minimum(before + 1, len(at) - 1)
    span = at[after] - at[before]
    t = np.clip((frames - at[before]) / np.where(span > 0, span, np.inf), 0, 1)[:, None]
    if cubic:
        seconds = (times[after] - times[before])[:, None]
        leaving, arriving = values[2::3][before] * seconds, values[::3][after] * seconds
        result = (1 - t) ** 2 * ((1 + 2 * t) * keys[before] + t * leaving)
        result += t**2 * ((3 - 2 * t) * keys[after] + (t - 1) * arriving)
        if kind == "VEC4" and np.vecdot(result, result).min() < 1e-12:
            raise FormatError(
                f"accessor {sampler.output}: a rotation's spline passes through zero."
            )
        return rotations.normalize(result) if kind == "VEC4" else result
    if sampler.interpolation == "STEP" or not t.any():
        return keys[before]
    if kind == "VEC4":
        return rotations.slerp_xyzw(keys[before], keys[after], t[:, 0])
    return keys[before] * (1 - t) + keys[after] * t
