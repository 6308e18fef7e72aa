"""Finding the body in a skeleton.

`find_humanoid` names the joint of every part of a figure with two arms and two legs.
`find_anatomy` and `find_feet` answer less, for anything with legs, and the first needs neither
motion nor known axes. All three read names through `JointNames`.
"""

from .anatomy import LEG_SHARE, Anatomy, body_joints, find_anatomy, sampled_positions
from .calibration_pose import calibration_frames
from .feet import find_feet
from .finder import find_humanoid
from .parts import ARM, LEG, PARTS, SIDES, Humanoid, NotHumanoidError, with_ends

__all__ = [
    "ARM",
    "LEG",
    "LEG_SHARE",
    "PARTS",
    "SIDES",
    "Anatomy",
    "Humanoid",
    "NotHumanoidError",
    "body_joints",
    "calibration_frames",
    "find_anatomy",
    "find_feet",
    "find_humanoid",
    "sampled_positions",
    "with_ends",
]
