"""`motionserve train`: train a small model on the CPU and write its bundle."""

import importlib.util
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...motion import InputError, MotionServeError
from ...motion.errors import first_problem
from ..output import note

if TYPE_CHECKING:
    from ...training.trainer import Progress

_LOG_SECONDS = 30


def register(app: typer.Typer) -> None:
    app.command()(train)


def train(
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The new bundle's folder.", show_default=False)
    ],
    steps: Annotated[
        int | None, typer.Option(help="Train for this many steps.  [default: the starter model's]")
    ] = None,
    minutes: Annotated[
        float | None, typer.Option(help="Train for this long, in place of --steps.")
    ] = None,
    threads: Annotated[
        int | None, typer.Option(help="CPU threads.  [default: one a core, up to 4]")
    ] = None,
    seed: Annotated[int, typer.Option(help="Decides the first weights and every example.")] = 0,
) -> None:
    """Train a model on a procedural gait, as the starter model was.

    After an interruption, the same command goes on from OUTPUT.checkpoint.
    """
    from pydantic import ValidationError

    from ...training.recipe import Recipe

    if steps is not None and minutes is not None:
        raise InputError("Give --steps or --minutes, not both.")
    cores = os.cpu_count() or 1
    if threads is not None and not 1 <= threads <= cores:
        raise InputError(f"--threads must be from 1 to {cores}, this machine's cores.")
    settings = {"steps": steps, "minutes": minutes, "seed": seed}
    try:
        recipe = Recipe.model_validate({k: v for k, v in settings.items() if v is not None})
    except ValidationError as error:
        raise InputError(f"--{first_problem(error)}.") from None
    if importlib.util.find_spec("torch") is None:
        raise MotionServeError(
            "Training needs PyTorch. Install it with: pip install 'motionserve[train]'"
        )

    import torch

    from ...training import trainer
    from ...training.checkpoint import checkpoint_path

    torch.set_num_threads(threads or min(torch.get_num_threads(), 4))
    try:
        with _progress_display() as show:
            trainer.train(output, recipe, on_step=show)
    except KeyboardInterrupt:
        note(f"Interrupted. The same command goes on from {checkpoint_path(output)}.")
        raise typer.Exit(130) from None
    note(f"Wrote {output}. Try it with: motionserve serve --model {output}")


@contextmanager
def _progress_display() -> Iterator[Callable[["Progress"], None]]:
    """A bar on a terminal, and a line every half minute in a log."""
    from rich import progress as rich
    from rich.console import Console

    console = Console(stderr=True)
    bar = rich.Progress(console=console, transient=True, disable=not console.is_terminal)
    task = bar.add_task("Preparing", total=1.0)
    loss: float | None = None
    next_line = 0.0

    def show(progress: "Progress") -> None:
        nonlocal loss, next_line
        latest = sum(progress.losses.values())
        if loss is None and progress.step > 1:
            note(f"Resuming after step {progress.step - 1}.")
        loss = latest if loss is None else loss + 0.05 * (latest - loss)
        text = f"step {progress.step}, loss {loss:.3f}"
        bar.update(task, completed=progress.fraction, description=text)
        if bar.disable and progress.seconds >= next_line:
            note(f"{progress.fraction:4.0%} after {progress.seconds / 60:.1f} min: {text}")
            next_line = progress.seconds + _LOG_SECONDS

    if bar.disable:
        yield show
    else:
        with bar:
            yield show
