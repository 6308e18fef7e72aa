"""Motion graphs: a second engine, which steers any pile of clips with no training."""

from .build.builder import Source, build_graph
from .build.report import Report, describe
from .engine import GraphEngine, GraphPlanner
from .file import read_graph, write_graph
from .motion_graph import WALK, MotionGraph
from .tables import LabelRow
from .walks import follow_path, random_walk, walk_labels

__all__ = [
    "WALK",
    "GraphEngine",
    "GraphPlanner",
    "LabelRow",
    "MotionGraph",
    "Report",
    "Source",
    "build_graph",
    "describe",
    "follow_path",
    "random_walk",
    "read_graph",
    "walk_labels",
    "write_graph",
]
