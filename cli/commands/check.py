"""`motionserve check`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
import typer

from ...motion.formats import warn_about
from ..clip_options import ReadFlags, with_clip_flags
from ..output import JsonFlag, note, print_json, print_table
from ..text import printable

if TYPE_CHECKING:
    from ...motion.quality import Measure

OFF_THE_FLOOR = 0.1  # m


def register(app: typer.Typer) -> None:
    """Add this module's commands to `app`."""
    app.command()(check)


@with_clip_flags
def check(
    source: Annotated[Path, typer.Argument(metavar="CLIP")],
    reading: ReadFlags,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the measures: .png, .svg or .pdf.")
    ] = None,
    feet: Annotated[
        str | None,
        typer.Option(metavar="A,B,...", help="The ankles and toes, if they are not found."),
    ] = None,
    floor: Annotated[float, typer.Option(metavar="METRES", help="The floor's height.")] = 0.0,
    worst: Annotated[
        int, typer.Option(metavar="N", help="How many of the worst frames to list.")
    ] = 3,
    as_json: JsonFlag = False,
) -> None:
    """Measure slide, floor penetration and jerk, and for the G1 joint limits and speeds."""
    from ...motion.plots import check_plot_path
    from ...motion.plots.quality_plot import plot_quality
    from ...motion.quality import check_clip

    if plot:
        check_plot_path(plot)
    file = reading.read_file(source)
    clip = file.clip
    names = None if feet is None else [name.strip() for name in feet.split(",")]
    quality = check_clip(clip, feet=names, floor=floor, worst=worst)
    if plot:
        plot_quality(quality, plot, title=printable(source.name))
    warn_about(source, file.notes)
    if abs(quality.foot_height) > OFF_THE_FLOOR:
        note(
            f"{source.name}: the lowest foot joint is usually at {quality.foot_height + floor:.2f} "
            f"m, but the floor is taken to be at {floor:g} m (--floor overrides)"
        )
    report = {
        "skeleton": clip.skeleton.name,
        "frames": len(clip),
        "fps": clip.fps,
        "feet": quality.feet,
        "foot_height": quality.foot_height,
        "measures": {name: _summary(measure) for name, measure in quality.measures.items()},
    }
    (print_json if as_json else _print)(report)


def _summary(measure: "Measure") -> dict[str, Any]:
    return {
        "unit": measure.unit,
        "mean": float(measure.values.mean()),
        "p95": float(np.percentile(measure.values, 95)),
        "max": float(measure.values.max()),
        "threshold": measure.threshold,
        "frames_over": measure.frames_over,
        "worst": [asdict(peak) for peak in measure.worst],
    }


def _print(report: dict[str, Any]) -> None:
    heading = f"{report['skeleton']}, {report['frames']} frames at {report['fps']:g} FPS"
    print(printable(f"{heading}; feet: {', '.join(report['feet'])}"), end="\n\n")
    summary = [["measure", "unit", "mean", "95%", "max", "threshold", "frames over"]]
    peaks = [["worst", "frame", "seconds", "value", "joint"]]
    for name, measure in report["measures"].items():
        label = name.replace("_", " ")
        figures = (_figure(measure[key]) for key in ("mean", "p95", "max", "threshold"))
        over = "-" if measure["frames_over"] is None else str(measure["frames_over"])
        summary.append([label, measure["unit"], *figures, over])
        for peak in measure["worst"]:
            when = [str(peak["frame"]), f"{peak['seconds']:.2f}"]
            peaks.append([label, *when, _figure(peak["value"]), printable(peak["joint"])])
    print_table(summary)
    if peaks[1:]:
        print()
        print_table(peaks)
    if "joint_limits" not in report["measures"]:
        print("\nJoint limits and speeds are known only for the G1.")


def _figure(value: float | None) -> str:
    if value is None:
        return "-"
    return np.format_float_positional(round(value, 4), 3, fractional=False, trim="-")
