"""`motionserve render`."""

import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...core import FormatError, InputError
from ...motion import Clip
from ...motion.edit import trimmed
from ...motion.formats import PlanAnnotations, read_meshes
from .. import model_options
from ..clip_options import ReadFlags, frame_range, with_clip_flags
from ..output import check_output, note, progress_bar
from .scene import play

if TYPE_CHECKING:
    from ...motion.render import RenderOptions


def register(app: typer.Typer) -> None:
    """Add this module's commands to `app`."""
    app.command()(render)


@with_clip_flags
def render(
    source: Annotated[Path, typer.Argument(metavar="CLIP", help="Or a scene's .json.")],
    output: Annotated[
        Path,
        typer.Option("--output", "-o", help="Ends in .mp4, .gif, or .png for a contact sheet."),
    ],
    reading: ReadFlags,
    others: Annotated[
        list[Path] | None,
        typer.Option("--with", metavar="CLIP", help="Another clip to show with it. Repeatable."),
    ] = None,
    side_by_side: Annotated[
        bool | None,
        typer.Option(
            "--side-by-side/--overlay",
            help="A panel for each clip, or all in one. Default: one, if the skeletons match.",
        ),
    ] = None,
    frames: Annotated[
        str | None, typer.Option(metavar="START:END", help="Only these, from 0 and without END.")
    ] = None,
    size: Annotated[str | None, typer.Option(metavar="960x540", help="Of one picture.")] = None,
    azimuth: Annotated[
        float, typer.Option(metavar="DEGREES", help="Where the camera is: 0 at +Z, 90 at +X.")
    ] = 55.0,
    elevation: Annotated[
        float, typer.Option(metavar="DEGREES", help="How high the camera is: 90 for a plan view.")
    ] = 14.0,
    pictures: Annotated[int, typer.Option(help="How many a contact sheet has.")] = 12,
    plans: Annotated[
        bool, typer.Option(help="Target ghosts, style and replan marks, from `plan`'s NPZ.")
    ] = True,
    captions: Annotated[bool, typer.Option(help="The frame's number and the style.")] = True,
    skin: Annotated[
        bool, typer.Option(help="A character's own mesh, in place of capsules.")
    ] = True,
    mujoco: Annotated[
        bool | None, typer.Option(help="Draw the G1 with MuJoCo. Default: if it is installed.")
    ] = None,
    plan_view: Annotated[
        bool | None,
        typer.Option(help="Draw only a floor plan with the paths. Default: a scene has one inset."),
    ] = None,
    meshes: model_options.Meshes = None,
    model: model_options.Model = "starter",
) -> None:
    """Draw clips of any skeleton, or a scene, with no display or GPU."""
    from ...motion import render as rendering
    from ...motion.shapes.meshes import find_meshes

    sides = re.fullmatch(r"(\d{1,6})\s*[x×X]\s*(\d{1,6})", size or "")
    if size is not None and sides is None:
        raise InputError(f"--size takes a width and a height, such as 960x540, not {size!r:.40}.")
    if meshes is not None and mujoco is False:
        raise InputError("--meshes are drawn by MuJoCo. Leave out --no-mujoco.")
    picture = sides and (int(sides[1]), int(sides[2]))
    look = rendering.RenderOptions(
        picture, azimuth, pictures, captions, mujoco, elevation=elevation
    )
    rendering.check_render(output, look)
    paths = [source, *(others or [])]
    check_output(output, output.suffix.lower(), paths)
    bounds, is_scene = frame_range(frames or ":"), source.suffix.lower() == ".json"
    if plan_view:
        look = replace(look, plan_view="only", size=look.size or (800, 800), pictures=1)
    if is_scene:
        if others:
            raise InputError("--with is for clips. Add an agent to the scene in its place.")
        inset = "inset" if plan_view is None else look.plan_view
        _render_scene(source, output, replace(look, plan_view=inset), bounds, model, skin)
        return
    whole = reading.read(source)
    start, end, _ = slice(*bounds).indices(len(whole))
    clips = [trimmed(whole, *bounds)]
    for path in paths[1:]:
        clip = _read_other(path, reading)
        first, last = (round(frame * clip.fps / whole.fps) for frame in (start, end))
        first = min(first, len(clip) - 1)
        clips.append(clip[first : None if bounds[1] is None else max(last, first + 1)])

    figures, names = [], [path.name for path in paths]
    for path, clip in zip(paths, clips, strict=True):
        try:
            surface = read_meshes(path, clip.skeleton) if skin else []
        except FormatError as error:
            surface = []
            note(f"Drew a plain figure. {error}")
        name = str(path) if names.count(path.name) > 1 else path.name
        figures.append(rendering.Figure(clip, name, surface))
    if side_by_side is None:
        side_by_side = not all(clip.skeleton.matches(whole.skeleton) for clip in clips)
    has_robot = mujoco is not False and any(figure.is_robot for figure in figures)
    look = replace(look, meshes=find_meshes(meshes) if has_robot else [], side_by_side=side_by_side)
    with progress_bar() as progress:
        annotations = PlanAnnotations.read(source) if plans else None
        notes = rendering.render(
            figures, output, look, plans=annotations, first_frame=start, progress=progress
        )
    note("\n".join([*notes, f"Wrote {output}."]))


def _render_scene(
    source: Path, output: Path, look: "RenderOptions", bounds: tuple, model: str, skin: bool
) -> None:
    from ...motion.render import render
    from ...planner import Planner
    from ...planner.scenes import scene_figures

    clips = play(source, Planner.load(model))
    figures = [
        replace(each, clip=trimmed(each.clip, *bounds)) if each.footprint is None else each
        for each in scene_figures(clips, skin=skin)
    ]
    if output.suffix.lower() == ".png":
        look = replace(look, size=look.size or (480, 300))
    with progress_bar() as progress:
        first = slice(*bounds).indices(clips.frames)[0]
        notes = render(figures, output, look, first_frame=first, progress=progress)
    note("\n".join([*notes, f"Wrote {output}."]))


def _read_other(path: Path, reading: ReadFlags, taken: ReadFlags | None = None) -> Clip:
    """The flags describe the first clip. Another takes only those that it is refused without."""
    taken = taken or ReadFlags()
    try:
        return taken.read(path)
    except FormatError as error:
        option = error.remedy and error.remedy.option
        if not option or getattr(taken, option) == getattr(reading, option):
            raise
    return _read_other(path, reading, replace(taken, **{option: getattr(reading, option)}))
