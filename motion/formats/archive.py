"""NumPy's NPY and NPZ containers, read without pickle and with sizes checked first."""

import io
import math
import tokenize
import warnings
import zipfile
import zlib
from collections.abc import Callable
from typing import IO

import numpy as np

from ...core import FormatError
from ...core.file_reader import check_unpacked
from . import limits

_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, OverflowError)


def read_npy(
    file: IO[bytes], size: int, what: str, on_truncated: Callable[[str], None] | None = None
) -> np.ndarray:
    """Read an array of numbers or text from a stream of `size` bytes. Errors call it `what`.

    If the array is cut off, `on_truncated` gets the reason, and the whole rows are returned.
    Raises `FormatError` for damage, and for Python objects.
    """
    npy = np.lib.format
    try:
        with warnings.catch_warnings(action="ignore"):  # about headers that Python 2 wrote
            is_short = npy.read_magic(file)[0] == 1
            read_header = npy.read_array_header_1_0 if is_short else npy.read_array_header_2_0
            shape, fortran_order, dtype = read_header(file)
    except (ValueError, TypeError, SyntaxError, IndexError, tokenize.TokenError):
        raise FormatError(f"{what} is damaged, or is not a NumPy array.") from None
    if dtype.kind not in "biufUS" or not dtype.itemsize:
        raise FormatError(
            f"{what} is neither numbers nor text. Python objects are never unpickled: "
            "save it as a plain array, or a dictionary's arrays with `np.savez`."
        )
    if len(shape) > 8 or min(shape, default=0) < 0 or math.prod(filter(None, shape)) > 2**40:
        raise FormatError(f"{what} is damaged: its shape is impossible.")
    wanted, held = math.prod(shape) * dtype.itemsize, size - file.tell()
    rows = held * shape[0] // wanted if shape and wanted > held and not fortran_order else 0
    if shape and rows and on_truncated:
        on_truncated(f"it declares {shape[0]} frames and holds {rows}")
        shape, wanted = (rows, *shape[1:]), wanted // shape[0] * rows
    if wanted > held or len(data := file.read(wanted)) < wanted:
        raise FormatError(f"{what} is cut short of its shape, {list(shape)}.")
    return np.frombuffer(data, dtype).reshape(shape, order="F" if fortran_order else "C")


def checked_numbers(array: np.ndarray, what: str, *shape: int | None) -> np.ndarray:
    """The array as float64. In `shape`, None is any size.

    Raises `FormatError`, calling it `what`, for another shape or a value that is not finite.
    """
    fits = array.ndim == len(shape) and all(
        wanted in (None, side) for wanted, side in zip(shape, array.shape, strict=True)
    )
    if array.dtype.kind not in "biuf" or not fits or array.size == 0:
        sides = ", ".join("N" if side is None else str(side) for side in shape)
        raise FormatError(
            f"{what} must be numbers of shape [{sides}], "
            f"not {array.dtype.name} of shape {list(array.shape)}."
        )
    if array.ndim > 1:
        limits.check_size(len(array), array.shape[1] if array.ndim > 2 else 1)
    array = array.astype(np.float64)
    if not -limits.MAX_MAGNITUDE <= array.min() <= array.max() <= limits.MAX_MAGNITUDE:
        row = np.argwhere(~(np.abs(np.atleast_1d(array)) <= limits.MAX_MAGNITUDE))[0, 0]
        raise FormatError(f"{what} has NaN, infinity or an enormous number in row {row}.")
    return array


def without_batch_axis(array: np.ndarray, what: str, ndim: int) -> np.ndarray:
    """Drop a leading axis of size 1 beyond `ndim`. Raises `FormatError` for a larger batch."""
    if array.ndim == ndim + 1 and len(array) != 1:
        raise FormatError(f"{what} holds {len(array)} motions. Save each to its own file.")
    return array[0] if array.ndim == ndim + 1 else array


class Archive:
    """An NPZ file. Only the arrays that are asked for are unpacked.

    Opening it and every method raise `FormatError` for damage or a missing array.
    """

    def __init__(self, data: bytes) -> None:
        try:
            self._zip = zipfile.ZipFile(io.BytesIO(data))
        except _ZIP_FAULTS as error:
            raise FormatError(f"its zip container is damaged or cut short ({error}).") from None
        self._members = {m.filename.removesuffix(".npy"): m for m in self._zip.infolist()}
        check_unpacked(sum(member.file_size for member in self._members.values()), len(data))

    def __contains__(self, key: str) -> bool:
        return key in self._members

    def keys(self) -> list[str]:
        """The names of its arrays."""
        return list(self._members)

    def array(self, key: str) -> np.ndarray:
        """An array as it is stored."""
        if key not in self:
            raise FormatError(f"it has no array {key!r}.")
        member = self._members[key]
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise FormatError(f"{key} is packed in a way that NumPy does not use.")
        try:
            with self._zip.open(member) as file:
                return read_npy(file, member.file_size, key)
        except _ZIP_FAULTS as error:
            raise FormatError(f"{key} is damaged ({str(error)[:80]}).") from None

    def numbers(self, key: str, *shape: int | None) -> np.ndarray:
        """An array as `checked_numbers` returns it."""
        return checked_numbers(self.array(key), key, *shape)

    def scalar(self, key: str) -> float:
        """An array of one number."""
        return float(checked_numbers(self.array(key).reshape(-1), key, 1)[0])

    def names(self, key: str) -> list[str]:
        """An array of text, flattened."""
        array = self.array(key).reshape(-1)
        limits.check_size(0, len(array))
        if array.dtype.kind not in "US":
            raise FormatError(f"{key} must be text, not {array.dtype.name}.")
        wide = "utf-32-be" if array.dtype.byteorder == ">" else "utf-32-le"
        encoding = wide if array.dtype.kind == "U" else "utf-8"
        items = (array[n : n + 1].tobytes() for n in range(len(array)))
        return [item.decode(encoding, "replace").rstrip("\0") for item in items]
