"""Inverse kinematics on any skeleton. numba is imported by the first solve.

goals = [PositionGoal("left_wrist_yaw_skel", [0.2, 1.0, 0.3]), ...]
solution = solve(preset_rig("g1"), goals, guess=clip)
"""

from .goals import FloorGoal, Goal, OrientationGoal, PositionGoal
from .joint_limits import Fixed, Hinge, Limit, SwingTwist
from .problem import Settings
from .rig import Rig
from .rig_file import find_rig, preset_rig, read_rig
from .solver import Solution, solve

__all__ = [
    "Fixed",
    "FloorGoal",
    "Goal",
    "Hinge",
    "Limit",
    "OrientationGoal",
    "PositionGoal",
    "Rig",
    "Settings",
    "Solution",
    "SwingTwist",
    "find_rig",
    "preset_rig",
    "read_rig",
    "solve",
]
