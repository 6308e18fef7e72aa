"""Moving motion from any humanoid onto any other: `retarget(read_clip("walk.bvh"), "g1")`."""

from .finding import find_humanoid
from .humanoid import PARTS, Humanoid, NotHumanoidError
from .pairs import Pairs, read_pairs
from .transfer import Retargeted, retarget, retarget_with_report, with_locked_feet

__all__ = [
    "PARTS",
    "Humanoid",
    "NotHumanoidError",
    "Pairs",
    "Retargeted",
    "find_humanoid",
    "read_pairs",
    "retarget",
    "retarget_with_report",
    "with_locked_feet",
]
