"""`motionserve ik` and `motionserve postures`."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
import typer

from ...core import InputError
from ...motion import Clip
from ...motion.edit import rebased, with_upright_rest, world_xyzw
from ...motion.formats import clip_files
from ...motion.geometry.directions import relative_xyzw
from ..clip_options import ReadFlags, WriteFlags, summarise_notes, with_clip_flags
from ..output import JsonFlag, check_output, note, print_json, print_table, progress_bar
from ..retargeting import SKELETON_HELP, Target

if TYPE_CHECKING:
    from ...motion.ik import Rig
    from ...motion.tracking import Tracked, Trackers


def register(app: typer.Typer) -> None:
    """Add this module's commands to `app`."""
    app.command()(ik)
    app.command()(postures)


@with_clip_flags
def ik(
    source: Annotated[
        Path, typer.Argument(metavar="TRACKERS", help="A CSV or NPZ of the six trackers' poses.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="Its extension picks the format.")],
    writing: WriteFlags,
    skeleton: Annotated[str, typer.Option(metavar="NAME", help=SKELETON_HELP)] = "g1",
    rig: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Groups and limits as TOML.")
    ] = None,
    height: Annotated[float | None, typer.Option(help="The person's, in metres.")] = None,
    reach: Annotated[float | None, typer.Option(help="Metres from wrist to wrist.")] = None,
    t_pose: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Trackers in a T-pose: height, reach and straps."),
    ] = None,
    postures: Annotated[
        str | None, typer.Option(metavar="FILE", help="A posture graph of your own, or none.")
    ] = None,
    method: Annotated[
        Literal["dls", "sdls"], typer.Option(help="Damped or selectively damped least squares.")
    ] = "dls",
    sequential: Annotated[bool, typer.Option(help="Solve the rig's groups first.")] = False,
    restarts: Annotated[bool, typer.Option(help="Restart a solve that sticks.")] = True,
    clear: Annotated[
        bool, typer.Option(help="Keep the G1 out of its body and the floor, at its motors' speeds.")
    ] = True,
    floor: Annotated[float, typer.Option(help="The height that the feet stay above.")] = 0.0,
    unit: Annotated[str | None, typer.Option(help="Of the positions; m by default.")] = None,
    up: Annotated[
        Literal["y", "z"] | None,
        typer.Option(help="z takes the axes of MuJoCo and ROS: +X forward. Default: inferred."),
    ] = None,
    source_fps: Annotated[
        float | None, typer.Option(metavar="FPS", help="The trackers' rate, if missing or wrong.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Make full-body motion from six trackers: head, pelvis, wrists and ankles."""
    from ...motion import tracking
    from ...motion.ik import read_rig

    def read(path: Path) -> "Trackers":
        return tracking.read_trackers(path, unit=unit, up=up, source_fps=source_fps).trackers

    writing.check(
        output, inputs=[Path(each) for each in (source, skeleton, t_pose, postures) if each]
    )
    target, trackers = Target.open(skeleton), read(source)
    figure = with_upright_rest(target.figure)
    body = read_rig(rig, figure.skeleton) if rig else tracking.humanoid_rig(figure)
    options = tracking.Options(restarts=restarts, floor=floor, clear=clear)
    options = replace(options, solver=replace(options.solver, method=method, sequential=sequential))
    if (height, reach, t_pose) != (None, None, None):
        pose = read(t_pose) if t_pose else None
        calibration = tracking.Calibration(height=height, reach=reach, t_pose=pose)
        options = replace(options, calibration=calibration)
    if postures is not None:
        options = replace(
            options, graph=None if postures == "none" else tracking.read_posture_graph(postures)
        )

    tracked = tracking.track(trackers, body, options)
    clip = replace(tracked.clip, bone_ends=figure.bone_ends)
    if figure is not target.figure:
        clip = _with_rest_pose_of(target.figure, clip, figure)
    writing.write(clip, output, target)
    report = _report(tracked)
    if as_json:
        print_json(report)
    else:
        _print(report)
    if report["missed_share"] > 0.5:
        advice = "" if t_pose else " For a person of another size or build, give --t-pose."
        note(f"Most frames miss. The trackers must have +Y up, or +Z with --up z.{advice}")
    note(f"Wrote {output}: {clip.seconds:.2f} s of {len(clip.skeleton)} joints.")


def _with_rest_pose_of(original: Clip, clip: Clip, upright: Clip) -> Clip:
    """Move `clip` from the skeleton of `upright` back to that of `original`, the same motion."""
    before, after = (
        world_xyzw(it.skeleton, it.local_rotation_xyzw[0]) for it in (original, upright)
    )
    return replace(rebased(clip, relative_xyzw(before, after)), skeleton=original.skeleton)


def _report(tracked: "Tracked") -> dict[str, Any]:
    from ...motion.tracking import NAMES

    trackers = {}
    lost = (np.isnan(tracked.position_errors) | np.isnan(tracked.rotation_errors)).sum(0).tolist()
    for name, errors, lost_frames in zip(NAMES, tracked.position_errors.T, lost, strict=True):
        seen = np.nan_to_num(errors)
        trackers[name] = {
            "mean_error": float(seen.sum() / max(np.isfinite(errors).sum(), 1)),
            "worst_error": float(seen.max()),
            "worst_frame": int(seen.argmax()),
            "lost_frames": lost_frames,
        }
    return {
        "frames": len(tracked.clip),
        "missed_share": float(tracked.missed.mean()),
        "gave_way": float(tracked.gave_way.max()),
        "restarted_frames": int(tracked.restarted.sum()),
        "trackers": trackers,
    }


def _print(report: dict[str, Any]) -> None:
    rows = [["tracker", "mean (mm)", "worst (mm)", "in frame", "frames lost"]]
    for name, it in report["trackers"].items():
        errors = (f"{1000 * it[key]:.1f}" for key in ("mean_error", "worst_error"))
        rows.append([name, *errors, str(it["worst_frame"]), str(it["lost_frames"])])
    print_table(rows)
    print(f"{report['missed_share']:.1%} of {report['frames']:,} frames miss one by over 1 cm")
    if report["gave_way"] > 0.01:
        print(
            f"Besides, limbs gave way to the body or the floor by up to {report['gave_way']:.2f} m"
        )


@with_clip_flags
def postures(
    sources: Annotated[
        list[Path], typer.Argument(metavar="CLIPS...", help="Humanoid clips, or folders of them.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="An .npz for `ik --postures`.")],
    reading: ReadFlags,
    merge: Annotated[
        float, typer.Option(metavar="DEGREES", help="Postures that differ by less are one.")
    ] = 13.0,
    credit: Annotated[str, typer.Option(help="Whose motion it is, to keep in the file.")] = "",
) -> None:
    """Build a posture graph for `ik` from captured clips."""
    from ...motion import tracking

    paths = [path for source in sources for path in clip_files(source)]
    check_output(output, ".npz", paths)

    def clips() -> "Iterator[tuple[Clip, Rig]]":
        with progress_bar() as progress:
            for number, path in enumerate(paths):
                progress("Merging postures", number / len(paths))
                try:
                    yield tracking.rigged(reading.read(path))
                except InputError as error:
                    raise InputError(f"{path}: {error}") from None

    with summarise_notes(sources):
        graph = tracking.build_posture_graph(clips(), merge_degrees=merge, credit=credit)
    tracking.write_posture_graph(graph, output)
    note(f"Wrote {output}: {len(graph.postures):,} postures and {len(graph.edges):,} edges.")
