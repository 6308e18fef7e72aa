"""How large a motion file may be. Readers check these before they allocate."""

from ...core import FormatError, file_reader
from ...core.text import MAX_NUMBER

MAX_FRAMES = 1_000_000
MAX_JOINTS = 1024
MAX_JOINT_FRAMES = 40_000_000
"""Frames times joints: an hour of 90 joints at 120 FPS."""
MAX_ANIMATIONS = 10_000
MAX_DEPTH = 128
"""Bones between the root and any joint."""
MIN_FPS, MAX_FPS = 0.01, 10_000.0
MAX_MAGNITUDE = MAX_NUMBER
"""Of any number in a file."""


def lower_limits(joint_frames: int) -> None:
    """Lower this process's limits on frames times joints and on bytes, to read untrusted files."""
    global MAX_JOINT_FRAMES
    MAX_JOINT_FRAMES, file_reader.MAX_BYTES = joint_frames, file_reader.RATIO_FREE_BYTES


def max_frames(joints: int) -> int:
    """The most frames that a clip of so many joints may have."""
    return min(MAX_FRAMES, MAX_JOINT_FRAMES // joints)


def check_size(frames: float, joints: int) -> None:
    """Raise `FormatError` if a clip of this size would pass a limit."""
    if joints > MAX_JOINTS:
        raise FormatError(f"there are more than {MAX_JOINTS:,} joints, which is the limit.")
    if frames > MAX_FRAMES:
        raise FormatError(f"{frames:,.0f} frames are over the limit of {MAX_FRAMES:,}.")
    if frames * joints > MAX_JOINT_FRAMES:
        raise FormatError(
            f"{frames:,.0f} frames of {joints} joints are over the limit of "
            f"{MAX_JOINT_FRAMES:,} frames times joints."
        )


def check_depth(depth: int) -> None:
    """Raise `FormatError` if a joint is nested too deep."""
    if depth > MAX_DEPTH:
        raise FormatError(f"joints are nested deeper than the limit of {MAX_DEPTH}.")
