"""NVIDIA's official release: a `state_dict` in safetensors for each network."""

import json
from pathlib import Path

import numpy as np
import safetensors

from ..bundle import ModelError, Weights
from .contents import Contents, read_state_dicts
from .finding import ReleaseFiles
from .integrity import check_fetched, cut_short

_FLOATS = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "BF16": "<u2"}


def read(files: ReleaseFiles) -> Contents:
    return read_state_dicts(files, map_tensors)


def map_tensors(path: Path) -> Weights:
    """The floating-point tensors, as read-only maps of the file. BF16 is widened to a copy.

    The library checks the header, but would copy each tensor into memory.
    """
    check_fetched(path)
    data = np.asarray(np.memmap(path, np.uint8, "r"))
    try:
        safetensors.safe_open(path, "numpy")
    except safetensors.SafetensorError as error:
        if _is_cut_short(data):
            raise cut_short(path) from error
        raise ModelError(f"{path} is damaged or is not safetensors ({error!s:.120}).") from error

    start = _data_start(data)
    tensors = {}
    for name, entry in json.loads(data[8:start].tobytes()).items():
        if name != "__metadata__" and (dtype := _FLOATS.get(entry["dtype"])):
            values = data[start:][slice(*entry["data_offsets"])].view(dtype)
            if entry["dtype"] == "BF16":
                values = (values.astype(np.uint32) << 16).view(np.float32)
            tensors[name] = values.reshape(entry["shape"])
    return tensors


def _data_start(data: np.ndarray) -> int:
    return 8 + int.from_bytes(data[:8].tobytes(), "little")


def _is_cut_short(data: np.ndarray) -> bool:
    start = _data_start(data)
    if data[8:9].tobytes() != b"{" or start > 2**27:  # the library's limit is 100 MB
        return False
    try:
        entries = json.loads(data[8:start].tobytes()).values()
        end = max(entry["data_offsets"][1] for entry in entries if "data_offsets" in entry)
        return start + end > len(data)
    except (ValueError, TypeError, LookupError, RecursionError):
        return start > len(data)
