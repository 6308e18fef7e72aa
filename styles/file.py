"""The `.style` file: safetensors, with the style's settings as JSON in the metadata."""

import json
from pathlib import Path

import safetensors
import safetensors.numpy

from ..core import FormatError, InputError, StrPath, atomic_path
from .stride import Stride
from .style import FRAME_FIELDS, Style

SUFFIX = ".style"
VERSION = 2
"""Version 1 has no stride. A posture is still written as that, so that older releases read it."""
MAX_BYTES = 256 * 2**20

_METADATA_KEY = "motionserve.style"
_SETTINGS = ("name", "speed", "durations", "clip_starts", "key", "description", "source_sha256")


def write_style(style: Style, path: StrPath) -> None:
    """Write a `.style` file atomically. Raises `FormatError` if it cannot be written."""
    settings = {"version": 1} | {field: getattr(style, field) for field in _SETTINGS}
    arrays = {field: getattr(style, field) for field in FRAME_FIELDS}
    if style.stride is not None:
        settings["version"], arrays["stride"] = VERSION, style.stride.qpos.astype("float32")
    with atomic_path(path) as partial:
        partial.write_bytes(safetensors.numpy.save(arrays, {_METADATA_KEY: json.dumps(settings)}))


def read_style(path: StrPath) -> Style:
    """Read a `.style` file. Raises `FormatError` if it is missing, damaged, too large or newer."""
    try:
        if Path(path).stat().st_size > MAX_BYTES:
            raise FormatError(f"{path} is too large for a style: over {MAX_BYTES >> 20} MiB.")
        with safetensors.safe_open(path, "numpy") as file:
            settings = json.loads((file.metadata() or {})[_METADATA_KEY])
            if settings["version"] not in (1, VERSION):
                raise FormatError(
                    f"{path} has style format {settings['version']}, and this motionserve reads "
                    f"formats 1 and {VERSION}. Upgrade motionserve."
                )
            fields = {field: file.get_tensor(field) for field in FRAME_FIELDS}
            if settings["version"] == VERSION:
                fields["stride"] = Stride(file.get_tensor("stride"))
        for field in _SETTINGS:
            value = settings[field]
            fields[field] = tuple(value) if isinstance(value, list) else value
        return Style(**fields)
    except OSError as error:
        raise FormatError(f"Cannot read {path}: {error.strerror or error}.") from error
    except InputError as error:
        raise FormatError(f"{path} is damaged. {error}") from error
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise FormatError(f"{path} is damaged or is not a style file ({error}).") from error
