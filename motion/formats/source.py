"""A file's bytes, unpacked if it is gzipped, and text in one encoding with one line end."""

import codecs
import gzip
import io
import stat
import tomllib
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import FormatError, InputError
from ..files import StrPath, stand_in
from . import limits

MAX_TYPED_BYTES = 2**20

_WIDE_ENCODINGS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_TYPOGRAPHY = {"\ufeff": "", "\u200b": "", "\xa0": " ", "\u202f": " ", "\u2212": "-"}


@contextmanager
def naming(path: StrPath) -> Iterator[None]:
    """Whatever goes wrong in reading a file becomes a `FormatError` that names it."""
    try:
        # Damaged numbers may overflow on their way to the check that refuses them.
        with np.errstate(all="ignore"):
            yield
    except OSError as error:
        raise FormatError(f"Cannot read {path}: {error.strerror or error}.") from error
    except (FormatError, InputError) as error:
        raise FormatError(f"Cannot read {path}: {error}") from None


def load_bytes(path: Path, *, unpack: bool = True) -> bytes:
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise FormatError("it is not an ordinary file.")
    if status.st_size > limits.MAX_BYTES:
        raise FormatError(f"it is larger than the limit of {limits.MAX_BYTES >> 20:,} MiB.")
    data = path.read_bytes()
    if unpack and data.startswith(b"\x1f\x8b"):
        data = _gunzip(data)
    if problem := stand_in(data):
        raise FormatError(f"it {problem}")
    return data


def read_small_text(path: Path) -> str:
    """The text of a file that a person wrote."""
    if path.stat().st_size > MAX_TYPED_BYTES:
        raise FormatError(f"it is larger than the limit of {MAX_TYPED_BYTES >> 20} MiB.")
    return plain_text(load_bytes(path, unpack=False)).decode()


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_small_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise FormatError(f"it is not TOML: {error!s:.120}.") from None


def _gunzip(data: bytes) -> bytes:
    # The size in the trailer is not trusted: a file that is cut short has none.
    packed, unpacked = io.BytesIO(data), io.BytesIO()
    try:
        with gzip.GzipFile(fileobj=packed) as file:
            while block := file.read(2**20):
                limits.check_unpacked(unpacked.tell() + len(block), packed.tell())
                unpacked.write(block)
    except (OSError, EOFError, zlib.error) as error:
        raise FormatError(f"its gzip data is damaged or cut short ({error}).") from None
    return unpacked.getvalue()


def plain_text(data: bytes) -> bytes:
    """The text as UTF-8 without a byte-order mark, with every line ending in LF or CRLF."""
    encoding = next((name for mark, name in _WIDE_ENCODINGS.items() if data.startswith(mark)), None)
    if encoding is None and len(data) >= 8 and data[:8].count(0) == 4:
        encoding = "utf-16-le" if data[0] else "utf-16-be"
    if encoding or not data.isascii():
        try:
            text = data.decode(encoding or "utf-8")
        except UnicodeDecodeError:
            text = data.decode(encoding or "cp1252", "replace")
        for fancy, plain in _TYPOGRAPHY.items():
            text = text.replace(fancy, plain)
        data = text.encode()
    # Counting is slow, so the ends of the file stand for all of it. Elsewhere, a CR is a space.
    ends = data[:8192] + b"\n" + data[-8192:]
    if b"\r" in ends.replace(b"\r\n", b""):
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return data.rstrip(b"\0\x1a")
