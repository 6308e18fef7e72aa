"""Estimating trackers while they are lost.

Frames are [12, 4]: six positions, then six rotations. Each of the twelve can be lost by itself, and
`seen` [12] marks those that are not.
"""

from collections.abc import Callable

import numpy as np

from ..geometry import rotations
from ..geometry.curves import smoothstep
from ..geometry.directions import heading_xyzw
from .trackers import HEAD, PELVIS, pack_frames

COAST_HALFLIFE = 0.1
"""Seconds in which a lost tracker's own speed halves."""
TRAVEL_HALFLIFE = 0.5
"""The same for the whole body's speed over the ground, when no tracker shows it."""
SETTLE_HALFLIFE = 0.15
"""Seconds in which it goes half of the way to where the posture graph expects it."""
RETURN_SECONDS = 0.25
"""Seconds that it takes to glide to its true place when it is found again."""


def difference(frames: np.ndarray, origin: np.ndarray) -> np.ndarray:
    """World shifts and turns [..., 12, 3] from `origin` to `frames`."""
    turns = rotations.multiply_xyzw(frames[..., 6:, :], rotations.invert_xyzw(origin[..., 6:, :]))
    shifts = frames[..., :6, :3] - origin[..., :6, :3]
    return np.concatenate([shifts, rotations.xyzw_to_axis_angle(turns)], -2)


def moved(frames: np.ndarray, by: np.ndarray) -> np.ndarray:
    """The frames after world shifts and rotation vectors `by` [..., 12, 3]."""
    turns = rotations.axis_angle_to_xyzw(by[..., 6:, :])
    xyzw = rotations.multiply_xyzw(turns, frames[..., 6:, :])
    return pack_frames(frames[..., :6, :3] + by[..., :6, :], xyzw)


def moved_with_pelvis(frames: np.ndarray, position: np.ndarray, xyzw: np.ndarray) -> np.ndarray:
    """The same frames, moved as one so that the pelvis has this place and rotation."""
    turn = rotations.multiply_xyzw(xyzw, rotations.invert_xyzw(frames[6 + PELVIS]))
    positions = position + rotations.rotate(turn, frames[:6, :3] - frames[PELVIS, :3])
    return pack_frames(positions, rotations.multiply_xyzw(turn, frames[6:]))


def first_estimate(measured: np.ndarray, seen: np.ndarray, standing: np.ndarray) -> np.ndarray:
    """The estimate with no frame before: the `standing` frames, moved to the seen trackers."""
    facing = next((row for row in (7, 6, 10, 11) if seen[row]), None)
    xyzw = standing[7]
    if facing is not None:
        turn = rotations.multiply_xyzw(measured[facing], rotations.invert_xyzw(standing[facing]))
        xyzw = rotations.multiply_xyzw(heading_xyzw(turn), xyzw)
    estimate = moved_with_pelvis(standing, standing[PELVIS, :3], xyzw)
    if (anchor := next((row for row in (PELVIS, HEAD, 4, 5, 2, 3) if seen[row]), None)) is not None:
        estimate[:6] += measured[anchor] - estimate[anchor]
    return np.where(seen[:, None], measured, estimate)


def next_estimate(
    measured: np.ndarray, seen: np.ndarray, last: np.ndarray, before: np.ndarray, seconds: float
) -> np.ndarray:
    """Extrapolate the lost trackers from the two frames before, which are `seconds` apart.

    A lost pelvis moves with the other trackers, and those move with the pelvis.
    """
    coasting = 0.5 ** (seconds / COAST_HALFLIFE)
    drift = difference(last, before) * coasting
    if seen[HEAD]:
        drift[PELVIS] = measured[HEAD, :3] - last[HEAD, :3]
    elif seen[:6].any():
        drift[PELVIS, ::2] = (measured - last)[:6][seen[:6]].mean(0)[:3:2]
    else:
        drift[PELVIS, ::2] = (last - before)[PELVIS, :3:2] * 0.5 ** (seconds / TRAVEL_HALFLIFE)
    pelvis = np.where(seen[:, None], measured, moved(last, drift))
    last, before = (
        moved_with_pelvis(f, pelvis[PELVIS, :3], pelvis[6 + PELVIS]) for f in (last, before)
    )
    return np.where(seen[:, None], measured, moved(last, difference(last, before) * coasting))


def settle_toward(
    frames: np.ndarray, seen: np.ndarray, expected: np.ndarray, seconds: float
) -> np.ndarray:
    """Move the lost trackers toward `expected`, relative to the pelvis, for `seconds`."""
    expected = moved_with_pelvis(expected, frames[PELVIS, :3], frames[6 + PELVIS])
    share = ~seen[:, None] * (1 - 0.5 ** (seconds / SETTLE_HALFLIFE))
    return moved(frames, difference(expected, frames) * share)


def fill_gaps(
    frames: np.ndarray, fps: float, follow: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """A whole recording [F, 12, 4] with its gaps filled, so that each ends on the true pose.

    `follow` gives the frames that live tracking reaches. It runs one frame past each gap, and its
    error there is spread back over the end of the gap.
    """
    lost = np.isnan(frames[..., 0])
    hidden = lost.copy()
    hidden[1:] |= lost[:-1]
    reached = follow(np.where(hidden[..., None], np.nan, frames))
    off = difference(np.where(lost[..., None], reached, frames), reached)
    index = np.arange(len(frames))[:, None]
    previous = np.maximum.accumulate(np.where(lost, -np.inf, index))
    following = np.minimum.accumulate(np.where(lost, np.inf, index)[::-1])[::-1]
    span = np.clip(following - previous, 1, max(2 * RETURN_SECONDS * fps, 1))
    corrections = np.zeros_like(off)
    for end in (previous, following):
        at = np.clip(end, 0, len(frames) - 1).astype(np.intp)
        share = smoothstep(1 - np.abs(end - index) / span)
        corrections += off[at, np.arange(12)] * share[..., None]
    return np.where(lost[..., None], moved(reached, corrections), frames)
