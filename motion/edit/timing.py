"""Changing a clip's frame rate and length."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...core import InputError
from ..clip import Clip, check_fps
from ..geometry import rotations


def frame_blocks(frames: int, joints: int) -> Iterator[slice]:
    """Ranges of frames small enough for their temporary arrays to stay in the cache."""
    step = max(1, 8192 // joints)
    return (slice(start, min(start + step, frames)) for start in range(0, frames, step))


def resampled_length(clip: Clip, fps: float) -> int:
    """The number of frames that `resampled` gives."""
    return math.floor((len(clip) - 1) * fps / clip.fps + 1e-6) + 1


def resampled(clip: Clip, fps: float) -> Clip:
    """The same motion at another rate, from the first frame to no later than the last.

    Rotations are slerped. Raises `InputError` unless `fps` is positive.
    """
    check_fps(fps)
    if fps == clip.fps:
        return clip
    at = np.minimum(np.arange(resampled_length(clip, fps)) * (clip.fps / fps), len(clip) - 1)
    before = at.astype(np.intp)
    after, fraction = np.minimum(before + 1, len(clip) - 1), (at - before)[:, None]

    def blend(values: np.ndarray, weight: np.ndarray) -> np.ndarray:
        return values[before] * (1 - weight) + values[after] * weight

    source, moved = clip.local_rotation_xyzw, clip.local_translation
    local = np.empty((len(at), *source.shape[1:]))
    for block in frame_blocks(len(at), len(clip.skeleton)):
        ends = source[before[block]], source[after[block]]
        local[block] = rotations.slerp_xyzw(*ends, fraction[block])
    return replace(
        clip,
        root_translation=blend(clip.root_translation, fraction),
        local_rotation_xyzw=local,
        fps=fps,
        contacts=None if clip.contacts is None else clip.contacts[np.rint(at).astype(np.intp)],
        local_translation=None if moved is None else blend(moved, fraction[..., None]),
    )


def trimmed(clip: Clip, start: int | None = None, end: int | None = None) -> Clip:
    """Frames `start` up to but not including `end`.

    Unlike a slice, it raises `InputError` if the range is empty or leaves the clip.
    """
    frames = len(clip)
    outside = any(abs(bound) > frames for bound in (start or 0, end or 0))
    if outside or not range(frames)[start:end]:
        raise InputError(
            f"The range of frames {start or 0}:{frames if end is None else end} is empty or "
            f"outside the clip, which has {frames} frames ({clip.seconds:.2f} s)."
        )
    return clip[start:end]
