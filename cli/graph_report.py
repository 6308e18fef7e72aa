"""A motion graph's report as text."""

from typing import TYPE_CHECKING

from .output import table_lines
from .text import printable

if TYPE_CHECKING:
    from ..planner.graph import Report

_MAX_LISTED = 10


def graph_lines(report: "Report") -> list[str]:
    """A heading, a table of the labels, and the clips that were dropped."""
    lines = [
        f"{printable(report.skeleton)}, {report.joints} joints: {report.clips:,} clips, "
        f"{report.seconds:,.1f} s, {report.transitions:,} transitions within "
        f"{100 * report.threshold:.1f} cm",
        "",
    ]
    rows = [["label", "clips", "seconds", "pruned", "transitions", "m/s", "cannot reach"]]
    for it in report.labels:
        pruned = "-" if it.given_seconds is None else f"{it.given_seconds - it.seconds:z.1f}"
        figures = it.clips, f"{it.seconds:.1f}", pruned, it.transitions, f"{it.speed:.2f}"
        cut = ", ".join(it.cannot_reach) if it.clips else "nothing is left of it"
        rows.append([it.label, *map(str, figures), cut])
    lines += table_lines(rows)
    if report.dropped:
        lines += ["", f"Dropped {len(report.dropped):,} of the clips:"]
        lines += [f"  {printable(it.name)}: {it.reason}" for it in report.dropped[:_MAX_LISTED]]
        lines += ["  ... (--json lists them all)"] * (len(report.dropped) > _MAX_LISTED)
    if not report.stands_still:
        lines += ["", "The figure never stands still, so a stop will freeze in mid-stride."]
    return lines
