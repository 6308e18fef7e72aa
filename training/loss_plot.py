"""A picture of a run's losses: the total, and each of its terms."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter

from ..core import StrPath
from ..motion.plots import check_plot_path, save_plot

_POINTS = 200
_COLUMNS = 4


class _PlainNumbers(LogFormatter):
    """Labels the ticks that Matplotlib would, as 0.058 and not as typeset powers of ten."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return f"{x:g}" if super().__call__(x, pos) else ""


def plot_losses(losses: Mapping[str, np.ndarray], path: StrPath) -> None:
    """Plot each weighted term of `losses` [steps], averaged into at most 200 points, to `path`."""
    check_plot_path(path)
    curves = {"total": np.sum(list(losses.values()), axis=0), **losses}
    steps = len(curves["total"])
    starts = np.arange(0, steps, -(-steps // _POINTS))
    ends = np.append(starts[1:], steps)
    rows = -(-len(curves) // _COLUMNS)
    figure = Figure(figsize=(3 * _COLUMNS, 2.1 * rows))
    # Solving for the layout would take as long as drawing.
    figure.subplots_adjust(left=0.07, right=0.98, bottom=0.05, top=0.97, wspace=0.35, hspace=0.45)
    figure.supxlabel("step")
    for number, (name, values) in enumerate(curves.items(), 1):
        panel = figure.add_subplot(rows, _COLUMNS, number, title=name.replace("_", " "))
        means = np.add.reduceat(values, starts) / (ends - starts)
        panel.semilogy(ends, np.maximum(means, 1e-8), marker="." if steps < 20 else "", linewidth=1)
        panel.yaxis.set_major_formatter(_PlainNumbers())
        panel.yaxis.set_minor_formatter(_PlainNumbers())
        panel.spines[["top", "right"]].set_visible(False)
    save_plot(figure, path)
