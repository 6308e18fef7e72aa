"""How large a motion file may be. Readers check these before they allocate."""

from ..errors import FormatError

MAX_BYTES = 2**31
"""Of a file, and of what a gzip or NPZ file unpacks to."""
MAX_FRAMES = 1_000_000
MAX_JOINTS = 1024
MAX_JOINT_FRAMES = 40_000_000
"""Frames times joints: an hour of 90 joints at 120 FPS."""
MAX_DEPTH = 128
"""Bones between the root and any joint."""
MAX_RATIO = 200
"""Unpacked size over packed size, once the unpacked size passes `RATIO_FREE_BYTES`."""
RATIO_FREE_BYTES = 32 * 2**20
MIN_FPS, MAX_FPS = 0.01, 10_000.0
MAX_MAGNITUDE = 1e12
"""Of any number in a file. Larger ones are damage, and would overflow when squared."""
MAX_TIME = 1e19
"""In a column of times, which may count nanoseconds from 1970."""


def tighten(joint_frames: int) -> None:
    """For a process that reads strangers' files: lower the limits on what they may grow to."""
    global MAX_JOINT_FRAMES, MAX_BYTES
    MAX_JOINT_FRAMES, MAX_BYTES = joint_frames, RATIO_FREE_BYTES


def check_size(frames: float, joints: int) -> None:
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
    if depth > MAX_DEPTH:
        raise FormatError(f"joints are nested deeper than the limit of {MAX_DEPTH}.")


def check_unpacked(unpacked: int, packed: int) -> None:
    if unpacked > MAX_BYTES:
        raise FormatError(f"it unpacks to more than the limit of {MAX_BYTES >> 20:,} MiB.")
    if unpacked > max(RATIO_FREE_BYTES, MAX_RATIO * packed):
        raise FormatError(
            f"it unpacks to more than {MAX_RATIO} times its size, which is the limit. "
            "If you trust it, unpack it first."
        )
