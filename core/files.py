"""Checking and hashing files, and writing them so that a failure leaves nothing half-written."""

import hashlib
import os
import shutil
import signal
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import FormatError

StrPath = str | os.PathLike[str]


def describe_placeholder(start: bytes) -> str | None:
    """Describe the placeholder that a failed download or clone left, from its first 64 bytes.

    The words follow the file's name in a message. Returns None if it may be the real file.
    """
    if not start:
        return "is empty. Fetch or save it again."
    if start.startswith(b"version https://git-lfs"):
        return "is a Git LFS pointer, not the file itself. Run `git lfs pull` in its clone."
    if start[:64].lstrip().lower().startswith((b"<!doctype html", b"<html")):
        return "is a web page, not the file itself. Download the raw file."
    return None


def sha256_of(path: StrPath) -> str:
    """The SHA-256 of a file, in hex."""
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def check_folder_of(path: StrPath) -> None:
    """Raise `FormatError` if the folder that `path` would be written in does not exist."""
    if not Path(path).parent.is_dir():
        raise FormatError(f"Cannot write {path}: there is no folder {Path(path).parent}.")


@contextmanager
def clean_up_on_termination() -> Iterator[None]:
    """Let `finally` blocks run before SIGTERM or SIGHUP ends the process.

    Inside the block the signal raises `KeyboardInterrupt`; at its end, the signal takes its course.
    A signal that the program handles or ignores is left alone, as are other threads.
    """
    received: list[int] = []

    def interrupt(number: int, _: object) -> None:
        received.append(number)
        if len(received) == 1:  # a second one must not cut the clean-up short
            raise KeyboardInterrupt

    is_main = threading.current_thread() is threading.main_thread()
    numbers = [each for each in signal.Signals if is_main and each.name in ("SIGTERM", "SIGHUP")]
    try:
        for number in numbers:
            if signal.getsignal(number) == signal.SIG_DFL:
                signal.signal(number, interrupt)
        yield
    finally:
        for number in numbers:
            if signal.getsignal(number) is interrupt:
                signal.signal(number, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])


@contextmanager
def atomic_path(path: StrPath) -> Iterator[Path]:
    """Yield a path to write a file or folder at; it is renamed to `path` if the block succeeds.

    Otherwise, also on SIGTERM, it is removed. A file replaces an existing file, and a folder only
    an empty folder. Raises `FormatError` for an `OSError`.
    """
    path = Path(path)
    check_folder_of(path)
    partial = path.with_name(f".{uuid.uuid4().hex[:8]}.{path.name[-100:]}")
    with clean_up_on_termination():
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
