"""The GGUF containers of motion-bricks.cpp: its networks, its statistics and its styles."""

import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .errors import FormatError
from .file_reader import file_errors
from .files import StrPath, describe_placeholder

VERSION = 1
MAX_HEADER_VALUES = 50_000
"""The largest released file, the pose network, has about 1,600 values in its header."""


@dataclass(frozen=True, eq=False)
class GgufFile:
    """The content of a GGUF file."""

    metadata: dict[str, Any]
    """By full key, such as `motionbricks.component`."""
    tensors: dict[str, np.ndarray]
    """By stored name, in PyTorch's order of axes. They are read-only maps of the file, except
    that BF16 is widened to a float32 copy."""


def read_gguf(path: StrPath, component: str) -> GgufFile:
    """Open a G1 file of one `component`: pose, root, vq-decoder, support or style.

    Raises `FormatError` for damage, quantised tensors, or any other content.
    """
    _check_start(path)
    try:
        file = _parse(path)
    except EOFError:
        raise FormatError(
            f"{path} is cut short or damaged: its header describes more than its "
            f"{Path(path).stat().st_size:,} bytes. Fetch it again."
        ) from None
    except (ValueError, LookupError, ArithmeticError, RecursionError) as error:
        raise FormatError(f"{path} is a damaged GGUF file ({error!s:.120}).") from error

    architecture = file.metadata.get("general.architecture")
    if architecture != "motionbricks":
        raise FormatError(f"{path} is a GGUF file of {architecture!r:.40}, not of MotionBricks.")
    version = file.metadata.get("motionbricks.format_version", VERSION)
    if version != VERSION:
        raise FormatError(
            f"{path} has MotionBricks format {version!r:.40}, and this motionserve reads format "
            f"{VERSION}. Upgrade motionserve."
        )
    for key, wanted in (("component", component), ("skeleton", "g1skel34")):
        if (found := file.metadata.get(f"motionbricks.{key}")) != wanted:
            raise FormatError(f"{path} holds the {key} {found!r:.40}, not {wanted!r}.")
    return file


def _check_start(path: StrPath) -> None:
    with file_errors(path), Path(path).open("rb") as file:
        start = file.read(64)
    if problem := describe_placeholder(start):
        raise FormatError(f"{path} {problem}")
    if not start.startswith(b"GGUF"):
        raise FormatError(f"{path} is not a GGUF file: it does not start with 'GGUF'.")
    if len(start) >= 8 and struct.unpack_from("<I", start, 4)[0] not in (2, 3):
        raise FormatError(f"{path} is not little-endian GGUF of version 2 or 3.")


def _parse(path: StrPath) -> GgufFile:
    import gguf

    class BoundedReader(gguf.GGUFReader):
        """The library reads past the end as empty, so a damaged count would loop for ever."""

        reads = 0

        def _get(
            self, offset: int, dtype: Any, count: int = 1, override_order: Any = None
        ) -> np.ndarray:
            self.reads += 1
            if self.reads > MAX_HEADER_VALUES:
                raise ValueError(f"its header has over {MAX_HEADER_VALUES:,} values")
            if int(offset) + np.dtype(dtype).itemsize * int(count) > len(self.data):
                raise EOFError
            return super()._get(offset, dtype, count, override_order)

    with np.errstate(over="raise"):
        reader = BoundedReader(path)
    tensors = {}
    for tensor in reader.tensors:
        values = np.asarray(tensor.data)
        if tensor.tensor_type == gguf.GGMLQuantizationType.BF16:
            values = (values.view("<u2").astype(np.uint32) << 16).view(np.float32)
        elif values.dtype == np.uint8:
            raise FormatError(
                f"{path}: the tensor {tensor.name!r:.80} is quantised "
                f"({tensor.tensor_type.name}). Use the F32 files."
            )
        tensors[tensor.name] = values
    return GgufFile({key: field.contents() for key, field in reader.fields.items()}, tensors)
