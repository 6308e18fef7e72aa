"""The G1 as a solid body: collision queries, clearance, and simulation under a tracking policy.

Importing this costs little. numba, MuJoCo and ONNX Runtime are each imported at their first use.
"""

from .clearance import LiveClearance, clear_clip, clear_plan, clear_qpos, resampled_clear, warm_up
from .collision import LowestPoint, SelfOverlap, is_clear, link_heights, lowest_point, self_overlap
from .links import LINK_NAMES, LINKS
from .policy import Controller, Policy, Reference
from .reach import link_frames, reach
from .report import SimulationReport
from .simulation import Shove, Simulation, simulate
from .wbc import WbcPolicy, pulled_policy_path

__all__ = [
    "LINKS",
    "LINK_NAMES",
    "Controller",
    "LiveClearance",
    "LowestPoint",
    "Policy",
    "Reference",
    "SelfOverlap",
    "Shove",
    "Simulation",
    "SimulationReport",
    "WbcPolicy",
    "clear_clip",
    "clear_plan",
    "clear_qpos",
    "is_clear",
    "link_frames",
    "link_heights",
    "lowest_point",
    "pulled_policy_path",
    "reach",
    "resampled_clear",
    "self_overlap",
    "simulate",
    "warm_up",
]
