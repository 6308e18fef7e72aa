"""Editing clips of any skeleton: trimming, resampling, transforms, seams, loops and mirroring."""

from .hinges import centred_qpos, within_limits
from .loops import find_loop
from .mirror import mirrored
from .rebasing import at_rest, rebased, with_upright_rest, world_xyzw
from .root_motion import with_root_track, with_track, world_track
from .seams import blended, concatenate, inertialize, select_frames, slow_to_stop
from .similarity import PointClouds, ProjectedClouds, joint_positions
from .timing import frame_blocks, resampled, resampled_length, trimmed
from .transforms import reordered, reoriented, rotated, scaled
from .travel import MAX_POINTS, BodyLayout, moved

__all__ = [
    "MAX_POINTS",
    "BodyLayout",
    "PointClouds",
    "ProjectedClouds",
    "at_rest",
    "blended",
    "centred_qpos",
    "concatenate",
    "find_loop",
    "frame_blocks",
    "inertialize",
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
    "select_frames",
    "slow_to_stop",
    "trimmed",
    "with_root_track",
    "with_track",
    "with_upright_rest",
    "within_limits",
    "world_track",
    "world_xyzw",
]
