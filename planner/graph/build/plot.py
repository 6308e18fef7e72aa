"""A picture of a graph: the distances between its frames, and its transitions."""

from typing import Any

import numpy as np

from ....core import StrPath
from ....motion.features import FPS
from ....motion.plots import check_plot_path, save_plot
from ..features import features_of
from ..motion_graph import MotionGraph

_PIXELS = 700
_MAX_ARCS = 1500
_COLUMNS = 8192


def plot_graph(graph: MotionGraph, path: StrPath) -> None:
    """Save a picture of the distance matrix and the transitions to `path`."""
    check_plot_path(path)
    from matplotlib.figure import Figure

    figure = Figure(figsize=(14, 6.6), layout="constrained")
    left, right = figure.subplots(1, 2)
    seconds = len(graph.frames) / FPS
    image = left.imshow(
        100 * _nearest_distances(graph),
        cmap="magma",
        vmin=0,
        vmax=500 * graph.threshold,
        extent=(0, seconds, seconds, 0),
    )
    figure.colorbar(image, label="cm", shrink=0.7)
    left.set(title="Distance between poses", xlabel="seconds", ylabel="seconds")
    _draw_ring(right, graph)
    save_plot(figure, path)


def _nearest_distances(graph: MotionGraph) -> np.ndarray:
    """The matrix, in which a pixel shows the least of the frames that it covers."""
    sketches = features_of(graph).sketches
    step = -(-len(sketches) // _PIXELS)
    firsts, block = np.arange(0, len(sketches), step), _COLUMNS // step * step or step
    image = np.empty((len(firsts), len(firsts)), np.float32)
    for row, first in enumerate(firsts):
        some = sketches[first : first + step : -(-step // 4)]
        for left in range(0, len(sketches), block):
            squares = some.squared_distances(sketches[left : left + block]).min(axis=0)
            pixels = np.minimum.reduceat(squares, np.arange(0, len(squares), step))
            image[row, left // step :][: len(pixels)] = pixels
    return np.sqrt(np.where(image < 1e8, np.abs(image), np.nan))


def _draw_ring(panel: Any, graph: MotionGraph) -> None:
    """The frames around a circle, label by label, and the transitions as arcs across it."""
    from matplotlib import colormaps
    from matplotlib.collections import LineCollection

    order = np.argsort(np.argsort(graph.label, kind="stable"))
    places = np.exp(2j * np.pi * order / len(order))
    colours = colormaps["tab10" if len(graph.labels) <= 10 else "tab20"]
    for index, label in enumerate(graph.labels):
        ring = 1.04 * places[graph.label == index]
        ring = ring[:: len(ring) // 500 + 1]
        panel.plot(ring.real, ring.imag, color=colours(index % colours.N), linewidth=6, label=label)
    shown = slice(None, None, len(graph.transitions) // _MAX_ARCS + 1)
    source, target = graph.transitions.source[shown], graph.transitions.target[shown]
    a, b, t = places[source, None], places[target, None], np.linspace(0, 1, 16)
    arcs = (1 - t) ** 2 * a + 0.6 * t * (1 - t) * (a + b) + t**2 * b
    tints = colours(graph.label[source] % colours.N, alpha=min(max(40 / len(a), 0.12), 0.8))
    lines = list(np.stack([arcs.real, arcs.imag], axis=-1))
    panel.add_collection(LineCollection(lines, colors=tints, linewidths=0.6))
    panel.set(aspect="equal", title=f"{len(a):,} of {len(graph.transitions):,} transitions")
    panel.axis("off")
    panel.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, fontsize=9)
