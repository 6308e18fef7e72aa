"""What commands print. Results go to standard output; notes and progress to standard error."""

import json
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from ..core import AssumptionWarning, InputError, check_folder_of
from ..motion.formats.robot import sonic
from .text import printable

JsonFlag = Annotated[bool, typer.Option("--json", help="Print the report as JSON.")]


def note(message: str) -> None:
    """Print a line to standard error."""
    print(message, file=sys.stderr, flush=True)


@contextmanager
def on_assumption(handle: Callable[[str], None]) -> Iterator[None]:
    """Pass the message of every `AssumptionWarning` in the block to `handle`, and not to Python."""
    with warnings.catch_warnings(action="always", category=AssumptionWarning):
        show_other = warnings.showwarning

        def show(message: Warning | str, *details: Any, **keywords: Any) -> None:
            if isinstance(message, AssumptionWarning):
                handle(printable(str(message)))
            else:
                show_other(message, *details, **keywords)

        warnings.showwarning = show
        yield


def print_json(report: Any) -> None:
    """Print a report as indented JSON."""
    print(json.dumps(report, indent=2))


def table_lines(rows: list[list[str]]) -> list[str]:
    """Rows as aligned columns of plain text."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def print_table(rows: list[list[str]]) -> None:
    """Print rows as aligned columns."""
    print(*table_lines(rows), sep="\n")


def shows_progress() -> bool:
    """Whether standard error is a terminal."""
    from rich.console import Console

    return Console(stderr=True).is_terminal


@contextmanager
def progress_bar() -> Iterator[Callable[[str, float], None]]:
    """Yield a callback that takes a task's name and its progress from 0 to 1, for a terminal."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not shows_progress()) as bar:
        task = bar.add_task("", total=1)
        yield lambda name, done: bar.update(task, description=name, completed=done)


def check_output(path: Path, suffix: str, inputs: Iterable[Path]) -> None:
    """Raise `InputError` or `FormatError` for an output that cannot or should not be written."""
    if path.suffix.lower() != suffix or path.is_dir():
        raise InputError(f"Cannot write {path}: give a file whose name ends in {suffix}.")
    check_folder_of(path)
    check_not_an_input(path, inputs)


def check_not_an_input(path: Path, inputs: Iterable[Path]) -> None:
    """Raise `InputError` if writing `path` would overwrite one of `inputs`."""
    inputs = list(inputs)
    if path.name in sonic.FILES:  # each of them stands for the folder, as the folder does for them
        inputs += [
            (each.parent if each.name in sonic.FILES else each) / path.name for each in inputs
        ]
    if path.exists() and any(each.exists() and path.samefile(each) for each in inputs):
        raise InputError(f"{path} is the input. Give the output another name.")
