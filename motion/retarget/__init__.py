"""Moving motion from any humanoid onto any other: `retarget(read_clip("walk.bvh"), "g1")`."""

from ..humanoid import PARTS, NotHumanoidError
from .pairs import Pairs, read_pairs
from .transfer import (
    Retargeted,
    as_g1,
    lock_feet_with_report,
    retarget,
    retarget_with_report,
    travel_scale,
)

__all__ = [
    "PARTS",
    "NotHumanoidError",
    "Pairs",
    "Retargeted",
    "as_g1",
    "lock_feet_with_report",
    "read_pairs",
    "retarget",
    "retarget_with_report",
    "travel_scale",
]
