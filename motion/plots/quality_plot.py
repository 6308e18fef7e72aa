"""A picture of a clip's quality: one panel a measure, with its faults and worst frames marked."""

import numpy as np

from ...core import StrPath
from ..quality import Verdict
from .saving import check_plot_path, save_plot

_LINE, _FAULT = "#2b6cb0", "#c53030"
_MAX_POINTS = 4000


def plot_quality(verdict: Verdict, path: StrPath, *, title: str = "") -> None:
    """Write the plot as PNG, SVG or PDF. Raises `FormatError` for another extension."""
    check_plot_path(path)
    from matplotlib.figure import Figure

    measures = verdict.measures.values()
    figure = Figure(figsize=(11, 1 + 1.6 * len(measures)), layout="constrained")
    figure.suptitle(title, parse_math=False)
    panels = figure.subplots(len(measures), sharex=True, squeeze=False)[:, 0]
    for panel, measure in zip(panels, measures, strict=True):
        # A long clip is drawn by the highest value of each run of frames, so no spike is lost.
        count = len(measure.values)
        frames = np.arange(0, count, -(-count // _MAX_POINTS))
        values, threshold = np.maximum.reduceat(measure.values, frames), measure.threshold
        panel.plot(frames, values, color=_LINE, linewidth=1)
        if threshold is not None:
            panel.axhline(threshold, color=_FAULT, linewidth=0.7, linestyle="--")
            faults = np.maximum(values, threshold)
            panel.fill_between(frames, threshold, faults, color=_FAULT, alpha=0.25, linewidth=0)
        for peak in measure.worst:
            panel.plot(peak.frame, peak.value, "o", color=_FAULT, markersize=4)
            label = f"{peak.frame}: {peak.joint[:60]}" if peak is measure.worst[0] else peak.frame
            panel.annotate(
                str(label),
                (peak.frame, peak.value),
                (0, 4),
                textcoords="offset points",
                ha=("left", "center", "center", "right")[4 * peak.frame // count],
                fontsize=8,
                parse_math=False,
            )
        panel.set_ylabel(f"{measure.name.replace('_', ' ')}\n{measure.unit}")
        top = max(values.max(), threshold or 0)
        panel.set(xlim=(0, max(count - 1, 1)), ylim=(0, 1.25 * top if top > 1e-3 else 1))
        panel.spines[["top", "right"]].set_visible(False)
    panels[-1].set_xlabel(f"frame, at {verdict.fps:g} FPS")
    figure.align_ylabels()
    save_plot(figure, path)
