"""Telling the user, on standard error, how a download is going."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import progress
from rich.console import Console
from rich.filesize import decimal


def print_status(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@contextmanager
def byte_progress(label: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yield a function to call with the bytes done: a bar on a terminal, a few lines in a log."""
    if not sys.stderr.isatty():
        tenths = 0

        def log(done: int) -> None:
            nonlocal tenths
            if 10 * done // total > tenths:
                tenths = 10 * done // total
                print_status(f"  {label}: {100 * done // total}% of {decimal(total)}")

        yield log
        return
    columns = (
        progress.TextColumn("  {task.description}"),
        progress.BarColumn(),
        progress.DownloadColumn(),
        progress.TransferSpeedColumn(),
        progress.TimeRemainingColumn(),
    )
    with progress.Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bar:
        task = bar.add_task(label, total=total)
        yield lambda done: bar.update(task, completed=done)
