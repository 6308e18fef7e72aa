"""Finding the body in a skeleton.

`find_anatomy` names the limbs, sides and feet of anything with a pair of legs, in any unit and with
any axis up. `find_humanoid` is the same search, but refuses other creatures and doubtful answers.
"""

from .anatomy import (
    ARM,
    LEG,
    LEG_SHARE,
    PARTS,
    SIDES,
    Anatomy,
    NotHumanoidError,
    body_joints,
    sampled_positions,
    with_ends,
)
from .calibration_pose import calibration_frames
from .finder import find_anatomy, find_feet, find_humanoid
from .fingers import find_fingers

__all__ = [
    "ARM",
    "LEG",
    "LEG_SHARE",
    "PARTS",
    "SIDES",
    "Anatomy",
    "NotHumanoidError",
    "body_joints",
    "calibration_frames",
    "find_anatomy",
    "find_feet",
    "find_fingers",
    "find_humanoid",
    "sampled_positions",
    "with_ends",
]
