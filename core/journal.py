"""A record of finished work that survives a crash: JSON objects, one to a line."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .errors import FormatError, InputError

LOCK_NAME = ".motionserve.lock"


@contextmanager
def locked_folder(folder: Path) -> Iterator[None]:
    """Make `folder` if need be, and keep other batch jobs out of it during the block.

    Raises `InputError` if it is a file, or if another process has it.
    """
    import filelock

    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give a folder for the output.")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = filelock.FileLock(folder / LOCK_NAME).acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"Another process is writing to {folder}.") from None
    with held:
        yield


def read_journal(path: Path, *required: str) -> Iterator[dict[str, Any]]:
    """The rows so far. A last line that a crash cut short is removed from the file.

    Raises `FormatError` for a line that is not an object with the `required` fields.
    """
    if not path.exists():
        return
    with path.open("rb") as file:
        for number, line in enumerate(file, start=1):
            if not line.endswith(b"\n"):
                os.truncate(path, file.tell() - len(line))
                return
            try:
                row = json.loads(line)
            except (ValueError, RecursionError):
                row = None
            if not (isinstance(row, dict) and row.keys() >= set(required)):
                raise FormatError(f"Line {number:,} of {path} is damaged. Remove it and the rest.")
            yield row


def append_to_journal(path: Path, row: dict[str, Any]) -> None:
    """Add a row at the end."""
    with path.open("ab") as file:
        file.write(json.dumps(row).encode() + b"\n")
