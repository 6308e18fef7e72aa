"""Building a GLB, from scratch or on top of another file's content."""

import json
import struct
from collections.abc import Sequence
from typing import Any, BinaryIO

import numpy as np

from ....core import FormatError
from ...clip import Clip
from ...geometry import rotations
from .document import BINARY_CHUNK, COMPONENTS, DEFAULT_ANIMATION, JSON_CHUNK, MAGIC, WIDTHS

GENERATOR = "motionserve"


class Builder:
    """Collects a GLB's JSON and binary data. Raises `FormatError` if `gltf` has external data."""

    def __init__(self, gltf: dict[str, Any], binary: memoryview | None = None) -> None:
        self.gltf = gltf
        if not gltf.get("buffers"):
            gltf["buffers"] = [{}]
        if "uri" in gltf["buffers"][0]:
            raise FormatError("the character's data is in another file. Export it as one GLB.")
        self._binary = b"" if binary is None else binary
        self._padding = bytes(-len(self._binary) % 4)
        self._size = len(self._binary) + len(self._padding)
        # Arrays are converted one at a time when they are saved, so that a long clip fits.
        self._arrays: list[tuple[np.ndarray, str, bool]] = []

    def add(self, kind: str, part: dict[str, Any]) -> int:
        """Append to a top-level list such as "nodes", and return the index."""
        self.gltf.setdefault(kind, []).append(part)
        return len(self.gltf[kind]) - 1

    def view(
        self, array: np.ndarray, dtype: str, layout: dict[str, int], is_rotation: bool = False
    ) -> int:
        """Store an array as `dtype`, and return its buffer view, which also has `layout`."""
        size = array.size * np.dtype(dtype).itemsize
        view = {"buffer": 0, "byteOffset": self._size, "byteLength": size}
        self._arrays.append((array, dtype, is_rotation))
        self._size += size + -size % 4
        return self.add("bufferViews", view | layout)

    def accessor(
        self,
        values: np.ndarray,
        dtype: str = "<f4",
        *,
        target: int = 0,
        bounds: bool = False,
        is_rotation: bool = False,
    ) -> int:
        """Store values [count, width], whose rows must be a multiple of four bytes long."""
        array = values.reshape(len(values), -1)
        accessor = {
            "bufferView": self.view(
                array, dtype, {"target": target} if target else {}, is_rotation
            ),
            "componentType": next(code for code, name in COMPONENTS.items() if name == dtype),
            "count": len(array),
            "type": next(name for name, width in WIDTHS.items() if width == array.shape[1]),
        }
        if bounds:
            array = array.astype(dtype)
            accessor |= {"min": array.min(0).tolist(), "max": array.max(0).tolist()}
        return self.add("accessors", accessor)

    def animate(self, name: str, clip: Clip, tracks: Sequence[tuple[int, str, np.ndarray]]) -> None:
        """Add the first animation. A track is a node, a path, and a value for each frame."""
        times = self.accessor(np.arange(len(clip)) / clip.fps, bounds=True)
        channels, samplers = [], []
        for node, path, values in tracks:
            channels.append({"sampler": len(samplers), "target": {"node": node, "path": path}})
            output = self.accessor(values, is_rotation=path == "rotation")
            samplers.append({"input": times, "output": output, "interpolation": "LINEAR"})
        animation: dict[str, Any] = {"name": name, "channels": channels, "samplers": samplers}
        if others := self.gltf.setdefault("animations", []):
            animation["extras"] = DEFAULT_ANIMATION
        others.insert(0, animation)
        if isinstance(extras := self.gltf.setdefault("extras", {}), dict):
            extras["fps"] = float(clip.fps)

    def save(self, file: BinaryIO) -> None:
        """Write the GLB."""
        self.gltf["buffers"][0]["byteLength"] = self._size
        text = json.dumps(self.gltf, separators=(",", ":")).encode()
        text += b" " * (-len(text) % 4)
        file.write(struct.pack("<4sII", MAGIC, 2, 28 + len(text) + self._size))
        file.write(struct.pack("<I4s", len(text), JSON_CHUNK) + text)
        file.write(struct.pack("<I4s", self._size, BINARY_CHUNK))
        file.writelines([self._binary, self._padding])
        for array, dtype, is_rotation in self._arrays:
            array = rotations.continuous(rotations.normalize(array)) if is_rotation else array
            data = array.astype(dtype).tobytes()
            file.write(data + bytes(-len(data) % 4))
