"""`motionserve train`: from captures, or a plain gait, to a model's bundle."""

import contextlib
import importlib.util
import os
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ...core import InputError, MotionServeError, describe_validation_error
from ...motion.plots import check_plot_path
from ..clip_options import ReadFlags, summarise_notes, with_clip_flags
from ..output import note, progress_bar, shows_progress
from ..scorecard_report import print_scorecard
from ..text import printable

if TYPE_CHECKING:
    from ...training import Corpus
    from ...training.trainer import Progress

_LOG_SECONDS = 30


def register(app: typer.Typer) -> None:
    """Add this module's commands to `app`."""
    app.command()(train)


@with_clip_flags
def train(
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The new bundle's folder.", show_default=False)
    ],
    reading: ReadFlags,
    data: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR", help="A folder of any humanoid's clips. May be repeated."),
    ] = None,
    start: Annotated[
        str | None,
        typer.Option(
            "--from", metavar="MODEL", help="Go on from its weights: starter, or a bundle."
        ),
    ] = None,
    steps: Annotated[
        int | None, typer.Option(help="Train for this many steps.  [default: 13000]")
    ] = None,
    minutes: Annotated[
        float | None, typer.Option(help="Train for this long, in place of --steps.")
    ] = None,
    device: Annotated[
        Literal["auto", "cpu", "cuda"], typer.Option(help="auto takes a GPU if there is one.")
    ] = "auto",
    threads: Annotated[
        int | None, typer.Option(help="CPU threads.  [default: one a core, up to 4]")
    ] = None,
    seed: Annotated[int, typer.Option(help="Decides the first weights and every example.")] = 0,
    licence: Annotated[str | None, typer.Option(help="To be named in the bundle.")] = None,
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Draw the losses here.  [default: OUTPUT.losses.png]"),
    ] = None,
    evaluate: Annotated[bool, typer.Option(help="Measure the model when it is written.")] = True,
) -> None:
    """Train a model on your captures, or without --data on a plain procedural gait.

    After an interruption, the same command goes on from OUTPUT.checkpoint.
    """
    from pydantic import ValidationError

    from ...training import Recipe

    if steps is not None and minutes is not None:
        raise InputError("Give --steps or --minutes, not both.")
    cores = os.cpu_count() or 1
    if threads is not None and not 1 <= threads <= cores:
        raise InputError(f"--threads must be from 1 to {cores}, this machine's cores.")
    settings = {"steps": steps, "minutes": minutes, "seed": seed}
    try:
        recipe = Recipe.model_validate({k: v for k, v in settings.items() if v is not None})
    except ValidationError as error:
        raise InputError(f"--{describe_validation_error(error)}.") from None
    if plot is not None:
        check_plot_path(plot)
    if importlib.util.find_spec("torch") is None:
        raise MotionServeError(
            "Training needs PyTorch. Install it with: pip install 'motionserve[train]'"
        )

    import torch

    from ...inference import check_new_or_empty, open_model
    from ...training import trainer
    from ...training.checkpoint import checkpoint_path
    from ...training.loss_plot import plot_losses

    check_new_or_empty(output)
    bundle = None if start is None else open_model(start)
    if trainer.select_device(device).type == "cuda":
        note(f"Training on {torch.cuda.get_device_name()}.")
    torch.set_num_threads(threads or min(torch.get_num_threads(), 4))
    try:
        corpus = _corpus(data, reading) if data else None
        with progress_bar() as bar:
            show = _reporter(bar)
            trained = trainer.train(
                output,
                recipe,
                corpus=corpus,
                start=bundle,
                device=device,
                licence=licence,
                on_step=show,
            )
    except KeyboardInterrupt:
        note(f"Interrupted. The same command goes on from {checkpoint_path(output)}.")
        raise typer.Exit(130) from None
    plot = plot or checkpoint_path(output).with_suffix(".losses.png")
    plot_losses(trained.losses, plot)
    note(f"Wrote {output} and {plot.name}.")
    if corpus and not trained.walks_as_captured:
        note("The clips hold too few steady strides to learn a gait from, so it is the plain one.")
    if evaluate:
        _evaluate(output, corpus, threads)
    note(f"Try it with: motionserve serve --model {shlex.quote(str(output))}")


def _corpus(folders: list[Path], reading: ReadFlags) -> "Corpus":
    from ...training import load_corpus

    with summarise_notes(folders), progress_bar() as bar:
        corpus = load_corpus(
            folders, read=reading.read, read_settings=reading.settings, progress=bar
        )
    for line in corpus.skipped:
        note(f"Skipped {printable(line)}")
    held = sorted({take.action for take in corpus.held_out})
    note(f"{corpus.clips:,} clips give {corpus.minutes:.1f} minutes, and their mirror images.")
    names = printable(", ".join(held[:6])) + (f" and {len(held) - 6} more" if held[6:] else "")
    note(f"Held out: {names}." if held else "There are too few actions to hold any out.")
    return corpus


def _reporter(bar: Callable[[str, float], None]) -> Callable[["Progress"], None]:
    """A bar on a terminal, and a line every half minute in a log."""
    loss: float | None = None
    next_line, logging = 0.0, not shows_progress()

    def show(progress: "Progress") -> None:
        nonlocal loss, next_line
        latest = sum(progress.losses.values())
        if loss is None and progress.step > 1:
            note(f"Resuming after step {progress.step - 1}.")
        loss = latest if loss is None else loss + 0.05 * (latest - loss)
        text = f"step {progress.step}, loss {loss:.3f}"
        bar(text, progress.fraction)
        if logging and progress.seconds >= next_line:
            note(f"{progress.fraction:4.0%} after {progress.seconds / 60:.1f} min: {text}")
            next_line = progress.seconds + _LOG_SECONDS

    return show


def _evaluate(model: Path, corpus: "Corpus | None", threads: int | None) -> None:
    """On the held-out clips, where they hold enough to tell."""
    from ...planner import Planner
    from ...planner.evaluation.naturalness import WalkingStatistics
    from ...planner.evaluation.scorecard import score

    clips, walking = [take.qpos for take in corpus.held_out] if corpus else [], None
    with contextlib.suppress(InputError):
        walking = WalkingStatistics.of(clips)
    print_scorecard(
        score(Planner.load(model.resolve(), threads=threads), clips=clips, walking=walking)
    )
    if corpus and not walking:
        note("The held-out clips walk too little, so the distance is to the starter model's.")
