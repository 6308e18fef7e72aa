"""Download progress on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.filesize import decimal
from rich.progress import DownloadColumn, Progress, TransferSpeedColumn


def announce(message: str) -> None:
    """Print one line on standard error at once."""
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
                announce(f"  {label}: {100 * done // total}% of {decimal(total)}")

        yield log
        return
    columns = *Progress.get_default_columns(), DownloadColumn(), TransferSpeedColumn()
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bar:
        task = bar.add_task(label, total=total)
        yield lambda done: bar.update(task, completed=done)
