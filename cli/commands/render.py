"""`motionserve render`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from ...core import InputError
from ...motion import g1
from ...motion.edit import trimmed
from .. import model_options
from ..clip_options import ReadFlags, frame_range, with_clip_flags
from ..output import check_output, note, progress_bar


def register(app: typer.Typer) -> None:
    """Add this module's commands to `app`."""
    app.command()(render)


@with_clip_flags
def render(
    source: Annotated[Path, typer.Argument(metavar="CLIP")],
    output: Annotated[
        Path,
        typer.Option("--output", "-o", help="Ends in .mp4, .gif, or .png for a contact sheet."),
    ],
    reading: ReadFlags,
    frames: Annotated[
        str | None, typer.Option(metavar="START:END", help="Only these, from 0 and without END.")
    ] = None,
    size: Annotated[str | None, typer.Option(metavar="960x540", help="Of one picture.")] = None,
    azimuth: Annotated[
        float, typer.Option(metavar="DEGREES", help="Where the camera is: 0 at +Z, 90 at +X.")
    ] = 55.0,
    pictures: Annotated[int, typer.Option(help="How many a contact sheet has.")] = 12,
    plans: Annotated[
        bool, typer.Option(help="Target ghosts, style and replan marks, from `plan`'s NPZ.")
    ] = True,
    captions: Annotated[bool, typer.Option(help="The frame's number and the style.")] = True,
    mujoco: Annotated[
        bool | None, typer.Option(help="Draw the G1 with MuJoCo. Default: if it is installed.")
    ] = None,
    meshes: model_options.Meshes = None,
) -> None:
    """Draw a clip of any skeleton, with no display or GPU."""
    from ...motion import render as rendering
    from ...motion.formats import PlanAnnotations
    from ...motion.shapes.meshes import find_meshes

    sides = re.fullmatch(r"(\d{1,6})\s*[x×X]\s*(\d{1,6})", size or "")
    if size is not None and sides is None:
        raise InputError(f"--size takes a width and a height, such as 960x540, not {size!r:.40}.")
    if meshes is not None and mujoco is False:
        raise InputError("--meshes are drawn by MuJoCo. Leave out --no-mujoco.")
    options = sides and (int(sides[1]), int(sides[2])), azimuth, pictures, captions, mujoco
    rendering.check_render(output, rendering.RenderOptions(*options))
    check_output(output, output.suffix.lower(), [source])
    bounds, whole = frame_range(frames or ":"), reading.read(source)
    clip = trimmed(whole, *bounds)
    body = find_meshes(meshes) if clip.skeleton.matches(g1.SKELETON) and mujoco is not False else []
    with progress_bar() as progress:
        notes = rendering.render(
            clip,
            output,
            rendering.RenderOptions(*options, body),
            plans=PlanAnnotations.read(source) if plans else None,
            first_frame=slice(*bounds).indices(len(whole))[0],
            progress=progress,
        )
    note("\n".join([*notes, f"Wrote {output}."]))
