"""What a graph holds, and what building it left out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ....motion.features import FPS
from ..features import features_of
from ..motion_graph import MotionGraph
from .pruning import unreachable_labels


@dataclass(frozen=True)
class DroppedClip:
    """A whole clip that is not in the graph."""

    name: str
    label: str
    seconds: float
    reason: str


@dataclass(frozen=True)
class LabelReport:
    """What a graph holds of one label."""

    label: str
    clips: int
    seconds: float
    given_seconds: float | None
    """Before pruning, mirror images included. A graph's file does not tell."""
    transitions: int
    """Those that leave its frames."""
    speed: float
    """Its usual pace, in m/s."""
    cannot_reach: tuple[str, ...]


@dataclass(frozen=True)
class Report:
    """A summary of a graph. `threshold` is in metres, and `window` in frames."""

    skeleton: str
    joints: int
    clips: int
    seconds: float
    transitions: int
    threshold: float
    window: int
    stands_still: bool
    """Whether it has a pose at rest. Without one, a stop freezes in mid-stride."""
    labels: tuple[LabelReport, ...]
    dropped: tuple[DroppedClip, ...]
    minima: int | None
    """How many local minima under the threshold there were to choose from."""


def describe(
    graph: MotionGraph,
    *,
    given: Mapping[str, float] | None = None,
    dropped: Sequence[DroppedClip] = (),
    minima: int | None = None,
) -> Report:
    """Summarise `graph`. `given` has the seconds of each label before pruning."""
    leaves, enters = graph.label[graph.transitions.source], graph.label[graph.transitions.target]
    cut = unreachable_labels(len(graph.labels), leaves, enters).tolist()
    labels = []
    for label in given or graph.labels:
        index = graph.labels.index(label) if label in graph.labels else -1
        labels.append(
            LabelReport(
                label,
                clips=int(np.sum(graph.clip_labels == index)),
                seconds=int(np.sum(graph.label == index)) / FPS,
                given_seconds=given[label] if given else None,
                transitions=int(np.sum(leaves == index)),
                speed=features_of(graph).paces[label] if index >= 0 else 0.0,
                cannot_reach=tuple(graph.labels[to] for start, to in cut if start == index),
            )
        )
    return Report(
        skeleton=graph.skeleton.name,
        joints=len(graph.skeleton),
        clips=len(graph.clip_names),
        seconds=len(graph.frames) / FPS,
        transitions=len(graph.transitions),
        threshold=graph.threshold,
        window=graph.window,
        stands_still=features_of(graph).stands_still,
        labels=tuple(labels),
        dropped=tuple(dropped),
        minima=minima,
    )
