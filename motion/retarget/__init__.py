"""Moving motion from any humanoid onto any other: `retarget(read_clip("walk.bvh"), "g1")`."""

from .finding import find_humanoid
from .humanoid import PARTS, Humanoid, NotHumanoidError
from .pairs import Pairs, read_pairs
from .transfer import (
    Retargeted,
    lock_feet_with_report,
    retarget,
    retarget_with_report,
    travel_scale,
    with_locked_feet,
)

__all__ = [
    "PARTS",
    "Humanoid",
    "NotHumanoidError",
    "Pairs",
    "Retargeted",
    "find_humanoid",
    "lock_feet_with_report",
    "read_pairs",
    "retarget",
    "retarget_with_report",
    "travel_scale",
    "with_locked_feet",
]
