"""`motionserve style`."""

import math
import re
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ...core import InputError, MotionServeError
from ...motion import Clip
from ...motion.edit import trimmed
from ..clip_options import ReadFlags, frame_range, with_clip_flags
from ..model_options import Model, Styles
from ..output import JsonFlag, note, print_json, print_table
from ..retargeting import PairsFile, Target
from ..style_report import read_any_style, style_summary, style_table

if TYPE_CHECKING:
    from ...styles import Style


def register(app: typer.Typer) -> None:
    """Add this module's commands to `app`."""
    group = typer.Typer(
        help="Make styles from your own clips, and list them.", no_args_is_help=True
    )
    group.command()(add)
    group.command("list")(list_styles)
    app.add_typer(group, name="style")


@with_clip_flags
def add(
    sources: Annotated[
        list[Path],
        typer.Argument(metavar="CLIP...", help="Humanoid clips, .style or .mbstyle files."),
    ],
    reading: ReadFlags,
    name: Annotated[
        str | None,
        typer.Option(help="Lower-case letters, digits, _ and -. A style file brings its own."),
    ] = None,
    frames: Annotated[
        list[str] | None,
        typer.Option(
            metavar="START:END",
            help="Use only these frames, from 0 and without END. Once for all, or for each clip.",
        ),
    ] = None,
    speed: Annotated[
        float | None, typer.Option(metavar="M/S", help="The pace. By default it is measured.")
    ] = None,
    durations: Annotated[
        str | None,
        typer.Option(
            metavar="6-11", help="Allowed plan lengths, from 6 to 16 tokens of four frames."
        ),
    ] = None,
    heading_correction: Annotated[
        str,
        typer.Option(
            metavar="DEGREES",
            help="How far left of the pelvis's forward the style's forward is, or `travel`.",
        ),
    ] = "0",
    key: Annotated[
        str | None, typer.Option(help="A letter or digit that selects it in the viewer.")
    ] = None,
    description: Annotated[str | None, typer.Option(help="A line for lists of styles.")] = None,
    posture: Annotated[
        bool,
        typer.Option("--posture", help="Leave the steps to the networks, even if it has a stride."),
    ] = False,
    pairs: PairsFile = None,
    styles: Styles = None,
    model: Model = "starter",
    force: Annotated[bool, typer.Option("--force", help="Replace a style of this name.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Make a style from humanoid clips and store it where `plan` and `serve` find it.

    Clips with a stride that travels make a gait, and any others a posture.
    """
    from ...inference import open_model
    from ...styles import checked_name, file, write_style
    from ...styles.authoring import author_style, source_hash
    from ...styles.library import user_styles_folder

    ranges = [frame_range(text) for text in frames or [":"]]
    if len(ranges) not in (1, len(sources)):
        raise InputError(f"Give --frames once, or once for each of the {len(sources)} clips.")
    lengths = None if durations is None else _durations(durations)
    correction = _correction(heading_correction)
    if name is None and (stored := read_any_style(sources[0])):
        name = stored.name
    if name is None:
        raise InputError("Give the style a name with --name.")
    folder = styles or user_styles_folder()
    path = folder / f"{checked_name(name)}{file.SUFFIX}"
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, not a folder of styles.")
    if path.exists() and not force:
        raise InputError(
            f"{path} already exists. Choose another --name, or replace it with --force."
        )
    model_styles = open_model(model).styles

    notes: list[str] = []
    robot = Target.open("g1", pairs)
    parts = [
        _source(source, ranges[number % len(ranges)], reading, robot, notes)
        for number, source in enumerate(sources)
    ]
    authored = author_style(
        name,
        parts,
        speed=speed,
        durations=lengths,
        heading_correction=correction,
        key=None if key is None else key.lower(),
        description=description,
        source_sha256=[source_hash(source) for source in sources],
        posture=posture,
    )
    style = authored.style
    folder.mkdir(parents=True, exist_ok=True)
    write_style(style, path)
    notes += [*authored.notes, authored.outcome, *_clashes(style, model_styles, folder)]

    for line in notes:
        note(line)
    if as_json:
        print_json(style_summary(style) | {"path": str(path), "notes": notes})
    else:
        print_table(style_table([style_summary(style)]))
        flags = ["--style", name, *(["--styles", str(styles)] if styles else [])]
        flags += [] if model == "starter" else ["--model", model]
        note(f"Wrote {path}. Try it with: motionserve plan {shlex.join(flags)} -o {name}.glb")


def list_styles(model: Model = "starter", styles: Styles = None, as_json: JsonFlag = False) -> None:
    """List a model's styles and your own."""
    from ...inference import open_model
    from ...styles import user_styles

    found = {}
    for origin, group in (("model", open_model(model).styles), ("user", user_styles(styles))):
        for style in group:
            found[style.name] = style_summary(style) | {"from": origin}
    if as_json:
        print_json(list(found.values()))
    else:
        print_table(style_table(list(found.values()), "from"))


def _source(
    path: Path,
    frames: tuple[int | None, int | None],
    reading: ReadFlags,
    robot: Target,
    notes: list[str],
) -> "Clip | Style":
    from ...styles.authoring import trim_style

    if style := read_any_style(path):
        return trim_style(style, *frames)
    file = reading.read_file(path)
    notes += [f"{path.name}: {each}" for each in file.notes]
    return robot.retarget(trimmed(file.clip, *frames))


def _clashes(style: "Style", model_styles: "list[Style]", folder: Path) -> list[str]:
    from ...styles import StyleLibrary, user_styles

    notes = []
    if any(other.name == style.name for other in model_styles):
        notes.append(f"it takes the place of the model's own {style.name!r}")
    try:
        own = user_styles(folder)
    except MotionServeError as error:
        own = []
        notes.append(f"`plan` and `serve` will refuse this folder: {error}")
    library = StyleLibrary([*model_styles, *own])
    rivals = [name for name in library if name != style.name and library[name].key == style.key]
    if style.key and rivals:
        notes.append(f"the key {style.key!r} is already taken by {', '.join(rivals)}")
    return notes


def _durations(text: str) -> list[int]:
    lengths = []
    for part in text.replace(" ", "").split(","):
        match = re.fullmatch(r"(\d\d?)(?:-(\d\d?))?", part)
        span = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
        if not span:
            raise InputError(f"--durations takes lengths such as 6-11 or 6,8,10, not {text!r:.40}.")
        lengths += span
    return lengths


def _correction(text: str) -> float | Literal["travel"]:
    if text == "travel":
        return text
    try:
        return math.radians(float(text))
    except ValueError:
        raise InputError(
            f"--heading-correction takes degrees or `travel`, not {text!r:.40}."
        ) from None
