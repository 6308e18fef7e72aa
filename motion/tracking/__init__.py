"""Full-body motion from six trackers: head, pelvis, wrists and ankles.

tracked = track(read_trackers("take.csv").trackers, preset_rig("somaskel30"))
"""

from .auto_rig import humanoid_rig, rigged
from .body import trackers_of
from .calibration import Calibration
from .posture_graph import PostureGraph, build_graph, read_graph, shipped_graph, write_graph
from .tracker import BodyTracker, Options, Tracked, track
from .tracker_file import TrackerFile, read_trackers
from .trackers import NAMES, Trackers

__all__ = [
    "NAMES",
    "BodyTracker",
    "Calibration",
    "Options",
    "PostureGraph",
    "Tracked",
    "TrackerFile",
    "Trackers",
    "build_graph",
    "humanoid_rig",
    "read_graph",
    "read_trackers",
    "rigged",
    "shipped_graph",
    "track",
    "trackers_of",
    "write_graph",
]
