"""`motionserve convert`."""

import math
from pathlib import Path
from typing import Annotated

import typer

from ...motion import Clip, InputError
from ...motion.editing import trimmed
from ..clip_options import ReadFlags, WriteFlags, frame_range, with_clip_flags
from ..output import note


def register(app: typer.Typer) -> None:
    app.command()(convert)


@with_clip_flags
def convert(
    source: Annotated[
        Path,
        typer.Argument(metavar="IN", help="BVH, HTR, GLB, NPZ, a G1 table or a SONIC folder."),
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
) -> None:
    """Convert a motion file to the format that OUT's extension names."""
    if frames is not None and seconds is not None:
        raise InputError("Give --frames or --seconds, not both.")
    writing.check(output)
    if output.exists() and source.exists() and output.samefile(source):
        raise InputError(f"{output} is the input. Give the output another name.")
    bounds = frame_range(frames or ":")
    clip = reading.read(source)
    clip = trimmed(clip, *(bounds if seconds is None else _frames_of(seconds, clip)))
    writing.write(clip, output)
    note(f"Wrote {output}: {clip.seconds:.2f} s of {len(clip.skeleton)} joints.")


def _frames_of(seconds: str, clip: Clip) -> tuple[int | None, int | None]:
    """The first frame at or after each end of the range."""
    try:
        start, end = (
            math.ceil(float(part) * clip.fps - 1e-6) if part.strip() else None
            for part in seconds.split(":")
        )
    except (ValueError, OverflowError):
        raise InputError(
            f"--seconds takes START:END, such as 1.5:4 or 2:, not {seconds!r:.40}."
        ) from None
    return start, end
