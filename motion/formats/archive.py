"""NumPy's NPY and NPZ containers, read without pickle and with sizes checked first."""

import io
import math
import re
import zipfile
import zlib
from typing import IO

import numpy as np

from ..errors import FormatError
from . import limits

NPY_MAGIC = b"\x93NUMPY"
_HEADER = re.compile(
    rb"\{'descr': *'(?P<type>[<>|=]?(?:b1|[iu][1248]|f[248]|[US][1-9]\d{0,3}))', *"
    rb"'fortran_order': *(?P<fortran>True|False), *'shape': *\((?P<shape>[\d, L]{0,100})\)"
)
_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, OverflowError)


def read_npy(file: IO[bytes], size: int, what: str) -> np.ndarray:
    """An array of numbers or text from a stream of `size` bytes."""
    start = file.read(8)
    if len(start) < 8 or not start.startswith(NPY_MAGIC):
        raise FormatError(f"{what} is not a NumPy array.")
    length = int.from_bytes(file.read(2 if start[6] == 1 else 4), "little")
    header = _HEADER.match(file.read(min(length, 2**16)))
    if header is None:
        raise FormatError(
            f"{what} is damaged, or holds Python objects, which are never unpickled. "
            "Save it as a plain array."
        )
    dtype = np.dtype(header["type"].decode())
    shape = [int(side) for side in re.findall(rb"\d+", header["shape"])]
    wanted = math.prod(shape) * dtype.itemsize
    if len(shape) > 8 or max(shape, default=0) > limits.MAX_BYTES or wanted > size:
        raise FormatError(f"{what} is cut short of its shape, {shape}.")
    if len(data := file.read(wanted)) < wanted:
        raise FormatError(f"{what} is cut short of its shape, {shape}.")
    if wanted == 0:
        shape = [min(side, limits.MAX_FRAMES) for side in shape[:2]] if 0 in shape[:2] else [0]
    order = "F" if header["fortran"] == b"True" else "C"
    return np.frombuffer(data, dtype).reshape(shape, order=order)


def checked_numbers(array: np.ndarray, what: str, *shape: int | None) -> np.ndarray:
    """As float64, if it has this shape (where None is any size) and sane values."""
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


class Archive:
    """An NPZ file. Only the arrays that are asked for are unpacked."""

    def __init__(self, data: bytes) -> None:
        try:
            self._zip = zipfile.ZipFile(io.BytesIO(data))
        except _ZIP_FAULTS as error:
            raise FormatError(f"its zip container is damaged or cut short ({error}).") from None
        self._members = {m.filename.removesuffix(".npy"): m for m in self._zip.infolist()}
        limits.check_unpacked(sum(member.file_size for member in self._members.values()), len(data))

    def __contains__(self, key: str) -> bool:
        return key in self._members

    def keys(self) -> list[str]:
        return list(self._members)

    def array(self, key: str) -> np.ndarray:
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
        return checked_numbers(self.array(key), key, *shape)

    def scalar(self, key: str) -> float:
        return float(checked_numbers(self.array(key).reshape(-1), key, 1)[0])

    def names(self, key: str) -> list[str]:
        array = self.array(key).reshape(-1)
        limits.check_size(0, len(array))
        if array.dtype.kind not in "US":
            raise FormatError(f"{key} must be text, not {array.dtype.name}.")
        wide = "utf-32-be" if array.dtype.byteorder == ">" else "utf-32-le"
        encoding = wide if array.dtype.kind == "U" else "utf-8"
        items = (array[n : n + 1].tobytes() for n in range(len(array)))
        return [item.decode(encoding, "replace").rstrip("\0") for item in items]
