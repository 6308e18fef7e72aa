"""NVIDIA's official release: a `state_dict` in safetensors for each network."""

import json
from pathlib import Path

import numpy as np
import safetensors

from ..bundle import ModelError, Weights
from .contents import ReleaseTensors, read_state_dicts
from .integrity import check_downloaded
from .locate import ReleaseFiles

_FLOATS = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "BF16": "<u2"}


def read(files: ReleaseFiles) -> ReleaseTensors:
    """Map the release's tensors. Raises `ModelError` for a damaged file or a mixed set."""
    return read_state_dicts(files, map_tensors)


def map_tensors(path: Path) -> Weights:
    """The floating-point tensors, as read-only maps of the file. BF16 is widened to a copy.

    The library checks the header, but would copy each tensor into memory.
    """
    check_downloaded(path)
    data = np.asarray(np.memmap(path, np.uint8, "r"))
    try:
        safetensors.safe_open(path, "numpy")
    except safetensors.SafetensorError as error:
        raise ModelError(
            f"{path} is cut short or damaged ({error!s:.120}). Fetch it again."
        ) from error

    start = 8 + int.from_bytes(data[:8].tobytes(), "little")
    tensors = {}
    for name, entry in json.loads(data[8:start].tobytes()).items():
        if name != "__metadata__" and (dtype := _FLOATS.get(entry["dtype"])):
            values = data[start:][slice(*entry["data_offsets"])].view(dtype)
            if entry["dtype"] == "BF16":
                values = (values.astype(np.uint32) << 16).view(np.float32)
            tensors[name] = values.reshape(entry["shape"])
    return tensors
