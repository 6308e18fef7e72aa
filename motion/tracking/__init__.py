"""Full-body motion from six trackers: head, pelvis, wrists and ankles.

tracked = track(read_trackers("take.csv").trackers, preset_rig("somaskel30"))
"""

from .auto_rig import humanoid_rig, rigged
from .body_tracker import BodyTracker, Options, Tracked, track
from .calibration import Calibration
from .posture_graph import (
    PostureGraph,
    build_posture_graph,
    builtin_posture_graph,
    read_posture_graph,
    write_posture_graph,
)
from .posture_rig import trackers_of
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
    "build_posture_graph",
    "builtin_posture_graph",
    "humanoid_rig",
    "read_posture_graph",
    "read_trackers",
    "rigged",
    "track",
    "trackers_of",
    "write_posture_graph",
]
