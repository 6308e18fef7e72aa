"""Reading a whole file within limits of size, with errors that name it."""

import copy
import gzip
import io
import stat
import tomllib
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from .errors import FormatError, InputError
from .files import StrPath, describe_placeholder
from .text import decode_text

MAX_BYTES = 2**31
"""Of a file, and of what a gzip or zip file unpacks to."""
MAX_RATIO = 200
"""Unpacked size over packed size, once the unpacked size passes `RATIO_FREE_BYTES`."""
RATIO_FREE_BYTES = 32 * 2**20


@contextmanager
def file_errors(path: StrPath, verb: str = "read") -> Iterator[None]:
    """Turn the errors of reading or writing a file into a `FormatError` that names it."""
    try:
        # Damaged numbers may overflow on their way to the check that refuses them.
        with np.errstate(all="ignore"):
            yield
    except OSError as error:
        raise FormatError(f"Cannot {verb} {path}: {error.strerror or error}.") from error
    except (FormatError, InputError) as error:
        named = copy.copy(error) if isinstance(error, FormatError) else FormatError()
        named.args, named.remedy = (f"Cannot {verb} {path}: {error.reason}",), error.remedy
        raise named from None


def load_bytes(
    path: Path, *, unpack: bool = True, on_truncated: Callable[[str], None] | None = None
) -> bytes:
    """A file's content, with gzip undone if `unpack` is set.

    If a gzip file is cut off, `on_truncated` gets the reason, and the whole lines are returned.
    Raises `FormatError` for a file that is too large, damaged, or only a placeholder.
    """
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise FormatError("it is not an ordinary file.")
    if status.st_size > MAX_BYTES:
        raise FormatError(f"it is larger than the limit of {MAX_BYTES >> 20:,} MiB.")
    data = path.read_bytes()
    if unpack and data.startswith(b"\x1f\x8b"):
        data = _gunzip(data, on_truncated)
    if problem := describe_placeholder(data):
        raise FormatError(f"it {problem}")
    return data


def read_small_text(path: Path, max_bytes: int = 2**20) -> str:
    """The text of a file that a person wrote, which may be a pipe. Raises `FormatError`."""
    with path.open("rb") as file:
        data = file.read(max_bytes + 1)
    if len(data) > max_bytes:
        raise FormatError(f"it is too large: it may be at most {max_bytes >> 20} MiB.")
    if problem := describe_placeholder(data):
        raise FormatError(f"it {problem}")
    return decode_text(data)


def read_toml(path: Path) -> dict[str, Any]:
    """The tables of a TOML file of up to 1 MiB. Raises `FormatError`."""
    try:
        return tomllib.loads(read_small_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise FormatError(f"it is not TOML: {error!s:.120}.") from None


def check_unpacked(unpacked: int, packed: int) -> None:
    """Raise `FormatError` if `packed` bytes may not grow to `unpacked` bytes."""
    if unpacked > MAX_BYTES:
        raise FormatError(f"it unpacks to more than the limit of {MAX_BYTES >> 20:,} MiB.")
    if unpacked > max(RATIO_FREE_BYTES, MAX_RATIO * packed):
        raise FormatError(
            f"it unpacks to more than {MAX_RATIO} times its size, which is the limit. "
            "If you trust it, unpack it first."
        )


def _gunzip(data: bytes, on_truncated: Callable[[str], None] | None) -> bytes:
    # The size in the trailer is not trusted: a file that is cut off has none.
    packed, unpacked = io.BytesIO(data), io.BytesIO()
    try:
        with gzip.GzipFile(fileobj=packed) as file:
            while block := file.read1(2**20):
                check_unpacked(unpacked.tell() + len(block), packed.tell())
                unpacked.write(block)
    except (OSError, EOFError, zlib.error) as error:
        if on_truncated is None or not isinstance(error, EOFError):
            raise FormatError(f"its gzip data is damaged or cut short ({error}).") from None
        on_truncated("its gzip data is cut short")
        unpacked.truncate(unpacked.getvalue().rfind(b"\n") + 1)
    return unpacked.getvalue()
