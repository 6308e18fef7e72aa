"""`motionserve convert`."""

from pathlib import Path
from typing import Annotated

import typer

from ...core import InputError
from ...motion.edit import find_loop, resampled, resampled_length, trimmed
from ...motion.formats import check_size, warn_about
from ...motion.retarget import lock_feet_with_report
from ..clip_options import ReadFlags, WriteFlags, frame_range, with_clip_flags
from ..output import note
from ..retargeting import PairsFile, Target, To


def register(app: typer.Typer) -> None:
    """Add this module's commands to `app`."""
    app.command()(convert)


@with_clip_flags
def convert(
    source: Annotated[
        Path,
        typer.Argument(
            metavar="IN", help="BVH, HTR, GLB, NPZ, keypoints, a G1 table or a SONIC folder."
        ),
    ],
    output: Annotated[
        Path,
        typer.Argument(
            metavar="OUT", help="Ends in .bvh, .htr, .csv (or these + .gz), .glb, .npz."
        ),
    ],
    reading: ReadFlags,
    writing: WriteFlags,
    frames: Annotated[
        str | None,
        typer.Option(metavar="START:END", help="Keep these frames, from 0 and without END."),
    ] = None,
    seconds: Annotated[
        str | None, typer.Option(metavar="START:END", help="Keep this stretch of time.")
    ] = None,
    to: To = None,
    pairs: PairsFile = None,
    foot_lock: Annotated[
        bool | None, typer.Option(help="Keep planted feet still. By default, only with --to.")
    ] = None,
    loop: Annotated[
        bool, typer.Option("--loop", help="Keep the best cycle, closed without a seam.")
    ] = False,
) -> None:
    """Convert a motion file to the format that OUT's extension names."""
    if frames is not None and seconds is not None:
        raise InputError("Give --frames or --seconds, not both.")
    writing.check(output, inputs=[source, Path(to or source)])
    target = Target.optional(to, pairs)
    bounds = frame_range(frames or ":")
    clip = reading.read(source)
    clip = trimmed(clip, *(bounds if seconds is None else frame_range(seconds, clip.fps)))
    clip = target.own(clip, source) if target else clip
    if target is not None and not clip.skeleton.matches(target.figure.skeleton):
        clip = target.take(clip, foot_lock=foot_lock is not False)
    elif foot_lock:
        locked = lock_feet_with_report(clip)
        warn_about(source, locked.notes)
        clip = locked.clip
    if loop:
        if fps := writing.output_fps(output):
            check_size(resampled_length(clip, fps), len(clip.skeleton))
            clip = resampled(clip, fps)  # first, so that the cycle is a whole number of frames
        cycle = find_loop(clip)
        note(f"{source.name}: {cycle}")
        clip = cycle.clip
    writing.write(clip, output, target)
    note(f"Wrote {output}: {clip.seconds:.2f} s of {len(clip.skeleton)} joints.")
