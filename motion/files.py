"""Hashing files, and writing them so that a failure leaves nothing half-written."""

import hashlib
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import FormatError

StrPath = str | os.PathLike[str]


def sha256_of(path: StrPath) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def atomic_path(path: StrPath) -> Iterator[Path]:
    """Yield a path to write a file or folder at; it is renamed to `path` if the block succeeds.

    A file replaces an existing file. A folder replaces only an empty folder.
    """
    path = Path(path)
    if not path.parent.is_dir():
        raise FormatError(f"Cannot write {path}: there is no folder {path.parent}.")
    partial = path.with_name(f".{uuid.uuid4().hex[:8]}.{path.name[-100:]}")
    try:
        yield partial
        partial.replace(path)
    except OSError as error:
        raise FormatError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        if partial.is_dir():
            shutil.rmtree(partial, ignore_errors=True)
        elif partial.exists():
            partial.unlink()
