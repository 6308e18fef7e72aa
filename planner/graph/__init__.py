"""Motion graphs: a second engine, which steers any pile of clips with no training."""

from .agent import GraphAgent, GraphPlan, GraphPlanner
from .building import Source, build_graph
from .file import read_graph, write_graph
from .graph import MotionGraph
from .report import Report, describe
from .walks import follow_path, random_walk, walk_labels

__all__ = [
    "GraphAgent",
    "GraphPlan",
    "GraphPlanner",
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
