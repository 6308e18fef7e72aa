"""Editing clips of any skeleton: trimming, resampling, transforms, seams, loops and mirroring."""

from ..loops import find_loop
from ..mirror import mirrored
from ..seams import blended, chained, eased_in, eased_out, taken
from ..similarity import Clouds, Sketches, joint_positions
from ..travel import MAX_POINTS, Body, moved
from .hinges import centred_qpos, within_limits
from .rebasing import at_rest, rebased, with_upright_rest, world_xyzw
from .root_motion import with_root_track, with_track, world_track
from .timing import frame_blocks, resampled, resampled_length, trimmed
from .transforms import reordered, reoriented, rotated, scaled

__all__ = [
    "MAX_POINTS",
    "Body",
    "Clouds",
    "Sketches",
    "at_rest",
    "blended",
    "centred_qpos",
    "chained",
    "eased_in",
    "eased_out",
    "find_loop",
    "frame_blocks",
    "joint_positions",
    "mirrored",
    "moved",
    "rebased",
    "reordered",
    "reoriented",
    "resampled",
    "resampled_length",
    "rotated",
    "scaled",
    "taken",
    "trimmed",
    "with_root_track",
    "with_track",
    "with_upright_rest",
    "within_limits",
    "world_track",
    "world_xyzw",
]
