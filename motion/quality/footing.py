"""How a figure meets the floor: whether its feet slide, and whether it floats.

Both are judged from the motion alone. Stored contacts are never read, so a clip gets the same
figures in every file format.
"""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .. import dynamics, g1
from ..physics.links import FEET, LINKS

SLIDE_SECONDS = 0.5
FLOAT_SECONDS = 1.0
TOUCH = 0.01
"""Metres. A point this near to the lowest one may be what the figure stands on."""

_LANDING_SECONDS = 0.24  # longer than a running foot skims the floor before it stops
_JUMP_GRAVITY = 2.5  # m/s²; well under the real one, as animated jumps hang in the air
_SEAT_SPEED = 0.3  # m/s
_SEAT_BEND = 0.85  # of the pelvis's standing height, as is the next
_SEAT_HEIGHT = 1.1

# Rows of x, y, z and radius, in the foot's frame: the ends of the sole's capsules.
_SOLE = np.array(
    [[*np.roll(c[end : end + 3], -1), c[6]] for c in LINKS[FEET[0]].capsules for end in (0, 3)]
)


def sole_motion(
    positions: np.ndarray, world: np.ndarray, fps: float
) -> tuple[np.ndarray, np.ndarray]:
    """The heights and the ground speeds, each [F, 2, P], of points all over the G1's two soles.

    `positions` [F, 34, 3] and `world` [F, 34, 3, 3] are its joints'.
    """
    ankles, radii = g1.FOOT_POINTS[::2], _SOLE[:, 3]
    points = positions[:, ankles, :, None] + world[:, ankles] @ _SOLE[:, :3].T
    moves = dynamics.velocity(points, fps, axis=0)
    return points[:, :, 1] - radii, np.hypot(moves[:, :, 0], moves[:, :, 2])


def slide(height: np.ndarray, slip: np.ndarray, fps: float, *, within: float) -> np.ndarray:
    """[F] m/s: how fast the feet slide while they are down, over the `SLIDE_SECONDS` around.

    `height` [F] is that of the feet's lowest point, and `slip` [F] the ground speed of the stillest
    of their lowest points. They are down while they are as low as they get in that time, and
    `within` so many metres of the floor. Flight counts as 0, and so does the instant in which a
    foot lands or leaves.
    """
    size = max(round(SLIDE_SECONDS * fps), 1)
    ground = _around(height, size, np.min).clip(0, within)
    is_down = np.maximum(height, np.r_[height[1:], height[-1]]) < ground + TOUCH
    # A morphological opening removes every slip that is briefer than a landing.
    brief = round(_LANDING_SECONDS * fps) | 1
    least = np.where(is_down, _around(np.where(is_down, slip, np.inf), brief, np.min), 0)
    lasting = np.minimum(_around(least, brief, np.max), slip)
    return _around(np.where(is_down, lasting, 0), size, np.mean)


def floating(height: np.ndarray, pelvis: np.ndarray, fps: float, *, standing: float) -> np.ndarray:
    """[F] metres: the least `height` [F] of the lowest point over the `FLOAT_SECONDS` around.

    It is 0 in a jump, where the `pelvis` [F, 3] curves downward, and on a seat, where it rests
    nearer to the feet than its `standing` height.
    """
    speed = np.linalg.norm(dynamics.velocity(pelvis, fps, axis=0), axis=-1)
    is_bent = pelvis[:, 1] - height < _SEAT_BEND * standing
    is_seated = is_bent & (speed < _SEAT_SPEED) & (pelvis[:, 1] < _SEAT_HEIGHT * standing)
    size = max(round(FLOAT_SECONDS * fps), 1)
    # A parabola's mean lies above its chord by a twelfth of its acceleration times the time².
    seconds = (min(size, len(height)) - 1) / fps
    is_jump = _around(pelvis[:, 1], size, _above_chord) > _JUMP_GRAVITY * seconds**2 / 12 + 1e-9
    least = _around(np.where(is_seated, 0, height), size, np.min)
    return np.where(is_jump, 0, least.clip(0))


def _above_chord(windows: np.ndarray, axis: int) -> np.ndarray:
    return windows.mean(axis) - (windows[:, 0] + windows[:, -1]) / 2


def _around(values: np.ndarray, size: int, reduce: Callable[..., np.ndarray]) -> np.ndarray:
    """[F]: `reduce` of the `size` values around each of `values`; at the ends, the nearest ones."""
    reduced = reduce(sliding_window_view(values, min(size, len(values))), axis=1)
    return reduced[(np.arange(len(values)) - size // 2).clip(0, len(reduced) - 1)]
