"""`motionserve scene`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...core import InputError, check_folder_of
from ...motion.features import FPS
from ...motion.formats import batch_suffix
from ...planner import Planner
from .. import batch_options, model_options
from ..clip_options import WriteFlags, with_clip_flags
from ..output import check_not_an_input, note, progress_bar

if TYPE_CHECKING:
    from ...planner.scenes import SceneClips


def register(app: typer.Typer) -> None:
    """Add this module's commands to `app`."""
    app.command()(scene)


@with_clip_flags
def scene(
    file: Annotated[
        Path, typer.Argument(metavar="SCENE", help="JSON: obstacles, seats and agents.")
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="A folder, or a .glb that holds everyone.")
    ],
    writing: WriteFlags,
    extension: batch_options.Format = None,
    seed: int = 0,
    model: model_options.Model = "starter",
    styles: model_options.Styles = None,
    device: model_options.Device = "cpu",
    precision: model_options.Precision = "float32",
    threads: model_options.Threads = None,
) -> None:
    """Play a scene: agents who walk round obstacles and each other, sit, and act."""
    from ...planner.scenes import read_scene, write_scene

    read = read_scene(file)
    inputs = [file, *(read.folder / each.character for each in read.agents if each.character)]
    if is_one_file := output.suffix.lower() == ".glb" and not output.is_dir():
        if extension or writing.dialect:
            raise InputError("--format and --dialect are for a folder. A .glb holds everyone.")
        writing.check(output, inputs)
    elif output.suffix and not output.is_dir():
        raise InputError(
            f"Cannot write {output}: give a folder, or a name that ends in .glb. "
            f"--format {output.suffix[1:]} chooses the format of a folder's files."
        )
    suffix = batch_suffix(extension, **asdict(writing))
    check_folder_of(output)
    inputs += [read.folder / name for name in read.action_names]
    for agent in () if is_one_file else read.agents:
        check_not_an_input(output / f"{agent.name}{suffix}", inputs)

    planner = Planner.load(
        model, precision=precision, device=device, threads=threads, styles=styles
    )
    clips = play(file, planner, seed)
    write_scene(clips, output, suffix=suffix, **asdict(writing))
    agents = "1 agent" if len(clips) == 1 else f"{len(clips):,} agents"
    note(f"Wrote {output}: {agents} for {clips.frames / FPS:.1f} s.")


def play(file: Path, planner: Planner, seed: int = 0) -> "SceneClips":
    """Play the scene in `file` under a progress bar. An error names the file."""
    from ...planner.scenes import play_scene, read_scene

    with progress_bar() as progress:
        try:
            return play_scene(planner, read_scene(file), seed=seed, progress=progress)
        except InputError as error:
            raise InputError(f"{file}: {error}") from None
