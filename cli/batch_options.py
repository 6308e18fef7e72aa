"""The options and the progress report that `dataset` and `convert` share."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Annotated

import typer

from ..core import InputError, Workers, local_workers
from ..inference import available_cpus
from .output import note, progress_bar, shows_progress

_LOG_SECONDS = 10.0

Format = Annotated[
    str | None,
    typer.Option(
        "--format",
        metavar="EXT",
        help="Of the files in a folder, such as bvh. Default: the dialect's, or npz.",
    ),
]
WorkerCount = Annotated[
    int | None,
    typer.Option("--workers", metavar="N", help="Processes. Default: one for each core."),
]
Address = Annotated[
    str | None,
    typer.Option("--address", metavar="HOST:PORT", help="Work on this Ray cluster, or on auto."),
]


def open_workers(
    count: int | None, address: str | None, most: int
) -> AbstractContextManager[Workers]:
    """The workers that the flags ask for. By default there are no more than `most`."""
    if address is None:
        return local_workers(max(min(available_cpus(), most), 1) if count is None else count)
    if count is not None:
        raise InputError("Give --workers or --address, not both.")
    from ..deployments.launch.workers import ray_workers

    return ray_workers(address)


@contextmanager
def counting_clips() -> Iterator[Callable[[int, int], None]]:
    """Yield a callback for the clips done and their total: a bar, or in a log a line at times."""
    is_terminal, logged = shows_progress(), time.monotonic()

    def show(done: int, total: int) -> None:
        nonlocal logged
        bar(text := f"{done:,} of {total:,} clips", done / total)
        if not is_terminal and time.monotonic() > logged + _LOG_SECONDS:
            logged = time.monotonic()
            note(text)

    with progress_bar() as bar:
        yield show
