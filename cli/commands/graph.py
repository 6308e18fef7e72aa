"""`motionserve graph`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...core import InputError
from ...motion.edit import trimmed
from ...motion.formats import clip_files, warn_about
from ...motion.plots import check_plot_path
from ...motion.retarget import retarget_with_report
from ..clip_options import ReadFlags, WriteFlags, summarise_notes, with_clip_flags
from ..graph_report import graph_lines
from ..output import JsonFlag, check_output, note, print_json, progress_bar
from ..retargeting import PairsFile, Target, To

if TYPE_CHECKING:
    from ...planner.graph import LabelRow

DEFAULT_SECONDS = 30.0


def register(app: typer.Typer) -> None:
    """Add this module's commands to `app`."""
    group = typer.Typer(help="Build a motion graph from clips, and walk it.", no_args_is_help=True)
    group.command()(build)
    group.command()(walk)
    app.add_typer(group, name="graph")


@with_clip_flags
def build(
    sources: Annotated[
        list[Path],
        typer.Argument(metavar="CLIPS...", help="Clips, or folders. A subfolder is a label."),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="A .graph file.")],
    reading: ReadFlags,
    labels: Annotated[
        Path | None,
        typer.Option(metavar="TABLE", help="A CSV of file and label; perhaps start and end too."),
    ] = None,
    threshold: Annotated[
        float | None,
        typer.Option(metavar="METRES", help="How unlike joined frames may be. Default: by size."),
    ] = None,
    window: Annotated[int, typer.Option(help="The frames of a blend, at 30 FPS.")] = 10,
    choices: Annotated[int, typer.Option(help="Transitions to keep for every five frames.")] = 4,
    mirror: Annotated[bool, typer.Option("--mirror", help="Add each clip's mirror image.")] = False,
    to: To = None,
    pairs: PairsFile = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the distances and the graph.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Join clips wherever they look alike."""
    from ...planner.graph import Source, build_graph, file, write_graph
    from ...planner.graph.build import builder
    from ...planner.graph.build.plot import plot_graph

    builder.check_options(threshold, window, choices)
    check_output(output, file.SUFFIX, sources)
    if plot is not None:
        check_plot_path(plot)
    target, chosen = Target.optional(to, pairs), _labelled(sources, labels)
    clips, budget = [], builder.FrameBudget(copies=1 + mirror)
    with summarise_notes(sources), progress_bar() as progress:
        for number, (path, row) in enumerate(chosen):
            progress("Reading clips", number / len(chosen))
            try:
                clip = trimmed(reading.read(path), row.start, row.end)
                if target and not clip.skeleton.matches(target.figure.skeleton):
                    retargeted = retarget_with_report(clip, target.figure, pairs=target.pairs)
                    warn_about(path, retargeted.notes)
                    clip = retargeted.clip
            except InputError as error:
                raise InputError(f"{path}: {error}") from None
            budget.spend(clip)
            clips.append(Source(clip, path.name, row.label))
        graph, report = build_graph(
            clips,
            threshold=threshold,
            window=window,
            choices=choices,
            mirror=mirror,
            progress=progress,
        )
    write_graph(graph, output)
    if plot is not None:
        plot_graph(graph, plot)
    if as_json:
        print_json(asdict(report))
    else:
        print("\n".join(graph_lines(report)))
    note(f"Wrote {output}.")


def _labelled(sources: list[Path], table: Path | None) -> "list[tuple[Path, LabelRow]]":
    from ...planner.graph import WALK, LabelRow
    from ...planner.graph.tables import as_label, read_labels

    found = [(source, path) for source in sources for path in clip_files(source)]
    if table is None:
        several = sum(source != path for source, path in dict(found).items()) > 1

        def label(source: Path, path: Path) -> str:
            folders = path.relative_to(source).parts[:-1] if source != path else ()
            named = folders or ([source.absolute().name] if several and source != path else [WALK])
            return as_label(named[0])

        return [(path, LabelRow(path.name, label(source, path))) for source, path in found]
    rows = read_labels(table)
    chosen = [(path, row) for row in rows for _, path in found if row.matches(path)]
    if missing := set(rows).difference(row for _, row in chosen):
        if not chosen:
            raise InputError(f"{table} names none of the clips; its first is {rows[0].file!r:.80}.")
        note(f"{table.name}: {len(missing):,} of its rows name no clip that was given")
    if unnamed := len({path for _, path in found}.difference(path for path, _ in chosen)):
        note(f"{table.name}: it does not name {unnamed:,} of the clips, which are left out")
    return chosen


@with_clip_flags
def walk(
    output: Annotated[Path, typer.Option("--output", "-o", help="Its extension picks the format.")],
    writing: WriteFlags,
    source: Annotated[
        Path | None, typer.Argument(metavar="[GRAPH]", help="Default: the G1's own.")
    ] = None,
    seconds: Annotated[float | None, typer.Option(help="How long in all. Default: 30.")] = None,
    labels: Annotated[
        str | None,
        typer.Option(metavar="walk:4,sneak:6", help="Go through these, for so many seconds each."),
    ] = None,
    path: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="Follow these ground points, x and z.")
    ] = None,
    speed: Annotated[float | None, typer.Option(help="Along a path, in m/s.")] = None,
    seed: int = 0,
    to: To = None,
    pairs: PairsFile = None,
) -> None:
    """Write a walk through a graph: at random, through labels, or along a path."""
    from ...planner.graph import WALK, follow_path, read_graph, walk_labels
    from ...planner.graph.steering import standing
    from ...planner.graph.tables import read_path

    writing.check(output, inputs=[Path(each) for each in (path, to) if each])
    durations = _label_durations(labels or "", DEFAULT_SECONDS if seconds is None else seconds)
    if path is not None and (seconds is not None or len(durations) > 1 or ":" in (labels or "")):
        raise InputError("A path takes as long as it takes, in one label. Give only that.")
    if path is None and speed is not None:
        raise InputError("--speed is for --path.")
    target, graph = Target.optional(to, pairs), read_graph(source)
    if path is None:
        clip = walk_labels(graph, durations, seed=seed)
    else:
        scale = target.scale_from(standing(graph)) if target else 1.0
        points, label = read_path(path) / scale, durations[0][0] or WALK
        clip = follow_path(graph, points, label=label, speed=speed and speed / scale)
    writing.write(target.retarget(clip) if target else clip, output, target)
    note(f"Wrote {output}: {clip.seconds:.2f} s.")


def _label_durations(text: str, seconds: float) -> list[tuple[str, float]]:
    """A label without seconds of its own gets an equal share of `seconds`."""
    parts = [part.strip().partition(":") for part in text.split(",")]
    try:
        return [(label, float(own) if own else seconds / len(parts)) for label, _, own in parts]
    except ValueError:
        raise InputError(
            f"--labels takes labels such as walk:4,sneak:6, not {text!r:.60}."
        ) from None
