"""The container of stored state and of binary messages: a JSON header, then raw arrays.

    "MSRV" | header length (uint32) | header | array | array | ...

All is little-endian, and every array starts at a multiple of 8 bytes. The header's `arrays` lists
each as [name, type, shape].
"""

import json
import math
import struct
from collections.abc import Mapping
from typing import Any

import numpy as np

from .errors import FormatError

MAX_HEADER_BYTES = 2**16

_MAGIC = b"MSRV"
_PREFIX = struct.Struct("<4sI")
_TYPES = {"f64": np.dtype("<f8"), "f32": np.dtype("<f4"), "u8": np.dtype("u1")}
_TYPE_NAMES = {dtype: name for name, dtype in _TYPES.items()}


def pack(header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> bytes:
    """A JSON `header` and `arrays` of float64, float32 or uint8 as one string of bytes."""
    listing = [[name, _TYPE_NAMES[array.dtype], array.shape] for name, array in arrays.items()]
    text = json.dumps({**header, "arrays": listing}, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    parts = [_PREFIX.pack(_MAGIC, len(text)), text]
    for array in arrays.values():
        parts += [array.tobytes(), bytes(-array.nbytes % 8)]
    return b"".join(parts)


def unpack(data: bytes) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The header and read-only views of the arrays. Raises `FormatError` for any other bytes,
    before it allocates anything."""
    if len(data) < _PREFIX.size or not data.startswith(_MAGIC):
        raise FormatError("These bytes are not from motionserve: they do not start with MSRV.")
    offset = _PREFIX.size + _PREFIX.unpack_from(data)[1]
    try:
        if offset > min(len(data), MAX_HEADER_BYTES):
            raise ValueError("its header is cut off or too long")
        header, arrays = json.loads(data[_PREFIX.size : offset]), {}
        for name, kind, shape in header.pop("arrays"):
            count = math.prod(shape) if all(type(n) is int and n >= 0 for n in shape) else -1
            end = offset + count * _TYPES[kind].itemsize
            if not offset <= end <= len(data):
                raise ValueError(f"{name!r:.40} does not fit")
            arrays[name] = np.frombuffer(data, _TYPES[kind], count, offset).reshape(shape)
            offset = end + -end % 8
        if offset != len(data):
            raise ValueError("its length does not match its header")
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError) as error:
        raise FormatError(f"The message is damaged: {error!s:.120}.") from error
    return header, arrays
