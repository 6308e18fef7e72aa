"""`motionserve check`."""

import filecmp
import shutil
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import unquote

import numpy as np
import typer

from ...core import InputError, MotionServeError, atomic_path, read_json
from ...motion.formats import warn_about
from ...motion.formats.folder import clip_files
from ..clip_options import ReadFlags, summarise_notes, with_clip_flags
from ..output import JsonFlag, note, print_json, print_table, progress_bar
from ..text import printable

OFF_THE_FLOOR = 0.1  # m

Report = dict[str, Any]


def register(app: typer.Typer) -> None:
    """Add this module's commands to `app`."""
    app.command()(check)


@with_clip_flags
def check(
    sources: Annotated[list[Path], typer.Argument(metavar="CLIP...", help="Files or folders.")],
    reading: ReadFlags,
    copy_to: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Copy the clips that pass to this folder.")
    ] = None,
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Draw one clip's measures: .png, .svg or .pdf."),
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
    """Judge clips, and exit with 1 if one fails.

    A clip fails if it slides, floats, jumps or is in the floor; the G1 also if it passes through
    itself, or a hinge is beyond its range or top speed.
    """
    from ...motion.plots import check_plot_path
    from ...motion.plots.quality_plot import plot_quality
    from ...motion.quality import check_options, judge

    names = None if feet is None else [name.strip() for name in feet.split(",")]
    check_options(feet=names, floor=floor, worst=worst)
    files = _clips(sources, copy_to)
    is_single = len(sources) == 1 and [*files] == sources
    if plot and not is_single:
        raise InputError("--plot draws one clip. Name a single file.")
    if plot:
        check_plot_path(plot)

    def judged(path: Path) -> Report:
        file = reading.read_file(path)
        verdict = judge(file.clip, feet=names, floor=floor, worst=worst)
        warn_about(path, file.notes)
        if plot:
            plot_quality(verdict, plot, title=printable(path.name))
        if copy_to and verdict.passed:
            _copy(path, copy_to / files[path])
        return {"file": str(path)} | verdict.to_json()

    if is_single:
        report = judged(sources[0])
        if not report["passed"] and abs(height := report["foot_height"]) > OFF_THE_FLOOR:
            note(
                f"{sources[0].name}: the lowest foot joint is usually at {height + floor:.2f} m, "
                f"but the floor is taken to be at {floor:g} m (--floor overrides)"
            )
    else:
        clips = []
        with summarise_notes(sources), progress_bar() as progress:
            for done, path in enumerate(files):
                progress("Checking", done / len(files))
                try:
                    clips.append(judged(path))
                except (MotionServeError, OSError) as error:
                    clips.append({"file": str(path), "passed": False, "error": str(error)})
        report = {"passed": all(clip["passed"] for clip in clips), "clips": clips}
    (print_json if as_json else _print_clip if is_single else _print_clips)(report)
    if not report["passed"]:
        raise typer.Exit(1)


def _clips(sources: list[Path], copy_to: Path | None) -> dict[Path, Path]:
    """Each clip but earlier copies, with its path from the folder that it was found in."""
    found = {}
    for source in sources:
        holds_copies = copy_to and source.resolve() in copy_to.resolve().parents
        for path in clip_files(source, without=copy_to if holds_copies else None):
            found[path] = Path(path.resolve().name) if path == source else path.relative_to(source)
    return found


def _copy(source: Path, target: Path) -> None:
    """Copy a file, or a clip that is a folder. A different file of that name is not replaced."""
    if source.is_dir():
        for file in source.iterdir():
            _copy(file, target / file.name)
        return
    if source.suffix.lower() == ".gltf":
        for name in _linked_files(source):
            _copy(source.parent / name, target.parent / name)
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        with atomic_path(target) as partial:
            shutil.copyfile(source, partial)
    elif not filecmp.cmp(source, target, shallow=False):
        raise InputError(f"{source} passes, but was not copied: {target} is another file.")


def _linked_files(gltf: Path) -> list[Path]:
    """The buffers and images that lie in a glTF's folder, as paths from there."""
    fields, folder = read_json(gltf, gltf.stat().st_size), gltf.parent.resolve()
    uris = [each.get("uri") or "" for key in ("buffers", "images") for each in fields.get(key, ())]
    paths = [(folder / unquote(uri)).resolve() for uri in uris if not uri.startswith("data:")]
    inside = [path for path in paths if folder in path.parents and path.suffix.lower() != ".gltf"]
    return [path.relative_to(folder) for path in inside if path.is_file()]


def _print_clips(report: Report) -> None:
    rows = [["verdict", "seconds", "clip", "faults"]]
    for clip in report["clips"]:
        if "error" in clip:
            row = ["error", "-", clip["file"], clip["error"]]
        else:
            verdict, seconds = "pass" if clip["passed"] else "fail", clip["frames"] / clip["fps"]
            row = [verdict, f"{seconds:.1f}", clip["file"], "; ".join(clip["reasons"])]
        rows.append([*map(printable, row)])
    print_table(rows)
    print(f"\n{sum(clip['passed'] for clip in report['clips']):,} of {len(rows) - 1:,} passed.")


def _print_clip(report: Report) -> None:
    heading = f"{report['skeleton']}, {report['frames']} frames at {report['fps']:g} FPS"
    print(printable(f"{heading}; feet: {', '.join(report['feet'])}"), end="\n\n")
    summary = [["measure", "unit", "mean", "95%", "max", "limit", "frames over"]]
    peaks = [["worst", "frame", "seconds", "value", "where"]]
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
        print("\nSelf-collision, joint limits and joint speeds are known only for the G1.")
    print("\nPassed." if report["passed"] else f"\nFailed: {'; '.join(report['reasons'])}.")


def _figure(value: float | None) -> str:
    if value is None:
        return "-"
    return np.format_float_positional(round(value, 4), 3, fractional=False, trim="-")
