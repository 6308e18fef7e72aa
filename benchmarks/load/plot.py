"""Plotting a load report: against time on the left, and against users on the right."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...core import StrPath
from ...motion.plots import save_plot
from .latency import LATE_SECONDS
from .report import MAX_LATE_SHARE, MAX_MEDIAN_DELAY_MS, Figures

_BLUE, _ORANGE, _RED, _GREEN, _GREY = "#2b6cb0", "#dd6b20", "#c53030", "#2f855a", "#718096"
_RANKS = {"p50": _BLUE, "p95": _ORANGE, "p99": _RED}


def plot_report(report: Figures, path: StrPath) -> None:
    """Write the plot in the format of `path`'s extension."""
    rows = 4 + any(len(sample) > 1 for sample in report["samples"])
    figure = Figure(figsize=(13, 0.6 + 2 * rows), layout="constrained")
    figure.suptitle(
        f"{report['url']}, model {ascii(report['model'])[1:-1]:.60}. "
        f"Most users held: {report['users_held']}",
        parse_math=False,
    )
    panels = figure.subplots(rows, 2, width_ratios=(2, 1))
    timeline, stages = report["timeline"], report["stages"]
    times = [(point["start"] + point["end"]) / 2 for point in timeline]
    users = [stage["users"] for stage in stages]
    _plot_latency(panels[:4, 0], times, timeline, linewidth=1.2, marker=".", markersize=3)
    rising = users == sorted(set(users))
    _plot_latency(panels[:4, 1], users, stages, marker="o", linestyle="-" if rising else "")
    panels[0, 0].plot(times, _column(timeline, "users"), color=_GREEN, label="users")
    lag = _column(timeline, "generator_lag_ms")
    panels[1, 0].plot(times, lag, color=_GREY, linewidth=0.7, label="generator's lag")
    for panel in panels[:4, 1]:
        panel.set(xlim=(0, 1.08 * max([1, *users])), ylabel="")
        panel.locator_params(axis="x", integer=True)
    panels[3, 1].set_xlabel("users")
    if rows == 5:
        _plot_gauges(panels[4, 0], panels[4, 1], report)
    for panel in panels[:, 0]:
        panel.set_xlim(0, max(report["seconds"], 1))
    panels[-1, 0].set_xlabel("seconds")
    for panel in [*panels[:, 0], *panels[4:, 1]]:
        if panel.get_legend_handles_labels()[1]:
            options = {"ncols": 6, "frameon": False, "fontsize": 8, "borderaxespad": 0}
            panel.legend(loc="lower left", bbox_to_anchor=(0, 1), **options)
    for panel in panels.flat:
        panel.set_ylim(0, 1.1 * max(panel.dataLim.y1, 1))
        panel.spines[["top", "right"]].set_visible(False)
    figure.align_ylabels()
    save_plot(figure, path)


def _column(rows: list[Figures], key: str) -> np.ndarray:
    """Missing values are NaN, which plots as a gap."""
    return np.array([row.get(key) for row in rows], float)


def _plot_latency(panels: Any, x: list[float], rows: list[Figures], **style: Any) -> None:
    rate, wait, delay, late = panels
    rate.plot(x, _column(rows, "plans_per_second"), color=_BLUE, label="plans a second", **style)
    rate.set_ylabel("load")
    for panel, key, label, limit, meaning in (
        (wait, "plan_ms", "plan, from due (ms)", 1000 * LATE_SECONDS, "late"),
        (delay, "command_to_motion_ms", "command to motion (ms)", MAX_MEDIAN_DELAY_MS, "p50 limit"),
    ):
        for rank, colour in reversed(_RANKS.items()):
            values = _column([row[key] for row in rows], rank)
            panel.plot(x, values, color=colour, label=rank, **style)
        _plot_limit(panel, limit, meaning)
        panel.set_ylabel(label)
    late.plot(x, 100 * _column(rows, "late_share"), color=_RED, **style)
    _plot_limit(late, 100 * MAX_LATE_SHARE, "limit")
    late.set_ylabel("plans late (%)")


def _plot_limit(panel: Axes, value: float, label: str) -> None:
    panel.axhline(value, color=_GREY, linewidth=0.8, linestyle="--", label=label)
    panel.update_datalim([(0, value)])


def _plot_gauges(counts: Axes, memory: Axes, report: Figures) -> None:
    samples = report["samples"]
    times = _column(samples, "at")
    for name, colour, dashes in (
        ("stored_sessions", _BLUE, "-"),
        ("active_sessions", _GREEN, "-"),
        ("actors", _ORANGE, "-"),
        ("redis_keys", _RED, ":"),
    ):
        if np.isfinite(values := _column(samples, name)).any():
            counts.plot(times, values, dashes, color=colour, label=name.replace("_", " "))
    counts.set_ylabel("server")
    memory.plot(times, _column(samples, "memory_mb"), color=_BLUE, label="server's memory (MB)")
    memory.set(xlim=(0, max(report["seconds"], 1)), xlabel="seconds")
    memory.set_visible(report["server"] is not None)
    for panel in (counts, memory):
        panel.axvspan(0, report["trends"]["warm_up_seconds"], color=_GREY, alpha=0.1, lw=0)
