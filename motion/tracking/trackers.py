"""Six trackers' poses over time."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ...core import InputError

NAMES = ("head", "pelvis", "left_wrist", "right_wrist", "left_ankle", "right_ankle")
HEAD, PELVIS, LEFT_WRIST, RIGHT_WRIST, LEFT_ANKLE, RIGHT_ANKLE = range(6)
MAX_DISTANCE = 1e6
"""Metres from the origin."""
FPS_RANGE = (1.0, 10_000.0)


@dataclass(frozen=True, eq=False)
class Trackers:
    """World poses in the order of `NAMES`. A lost position or rotation is NaN.

    Raises `InputError` for wrong shapes, or for a pose or a rate out of range.
    """

    positions: np.ndarray
    """[F, 6, 3] metres, +Y up."""
    rotations_xyzw: np.ndarray
    """[F, 6, 4]"""
    fps: float

    def __post_init__(self) -> None:
        positions, xyzw = checked_poses(self.positions, self.rotations_xyzw, ndim=3)
        object.__setattr__(self, "positions", positions)
        object.__setattr__(self, "rotations_xyzw", xyzw)
        check_tracker_fps(self.fps)

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, frames: slice) -> "Trackers":
        fps = self.fps / abs(frames.step or 1)
        return Trackers(self.positions[frames], self.rotations_xyzw[frames], fps)


def pack_frames(positions: np.ndarray, rotations_xyzw: np.ndarray) -> np.ndarray:
    """Tracker frames [..., 12, 4]: six positions, padded with a zero, and then six rotations."""
    frames = np.zeros((*positions.shape[:-2], 12, 4))
    frames[..., :6, :3], frames[..., 6:, :] = positions, rotations_xyzw
    return frames


def check_tracker_fps(fps: float) -> None:
    """Raise `InputError` for a rate outside `FPS_RANGE`."""
    if not FPS_RANGE[0] <= fps <= FPS_RANGE[1]:
        raise InputError(f"fps must be from {FPS_RANGE[0]:g} to {FPS_RANGE[1]:g}, not {fps:g}.")


def checked_poses(
    positions: ArrayLike, rotations_xyzw: ArrayLike, *, ndim: int
) -> tuple[np.ndarray, np.ndarray]:
    """Copies with unit quaternions, in which a position or rotation is all NaN or not at all."""
    places = _array(positions, "positions", ndim, 3)
    xyzw = _array(rotations_xyzw, "rotations_xyzw", ndim, 4)
    if len(places) != len(xyzw):
        raise InputError(f"There are {len(places)} frames of positions, {len(xyzw)} of rotations.")
    distances, lengths = np.hypot.reduce(places, -1), np.hypot.reduce(xyzw, -1)
    if (bad := distances > MAX_DISTANCE).any():
        raise InputError(
            f"{_first(bad)} is over {MAX_DISTANCE:,.0f} m away. A lost tracker is NaN."
        )
    if (bad := np.abs(lengths - 1) > 0.1).any():
        raise InputError(
            f"{_first(bad)} has a quaternion of length {lengths[bad][0]:.3g}, not 1. "
            "A lost tracker is NaN."
        )
    return places + 0 * distances[..., None], xyzw / lengths[..., None]


def _array(values: ArrayLike, name: str, ndim: int, width: int) -> np.ndarray:
    shape = f"[{'frames, ' * (ndim - 2)}6, {width}]"
    try:
        array = np.asarray(values, np.float64)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{name} must be numbers of shape {shape}.") from None
    if array.ndim != ndim or array.shape[-2:] != (6, width) or not array.size:
        raise InputError(f"{name} must have shape {shape}, not {list(array.shape)}.")
    return array


def _first(bad: np.ndarray) -> str:
    *frame, tracker = np.argwhere(bad)[0]
    return f"The {NAMES[tracker]} tracker" + (f" in frame {frame[0]}" if frame else "")
