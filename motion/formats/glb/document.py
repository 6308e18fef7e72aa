"""A validated glTF 2.0 file and its accessors.

The models mirror the specification's objects, with the fields that animation and drawing use.
"""

import base64
import binascii
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar
from urllib.parse import unquote

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from ....core import FormatError, describe_validation_error, load_bytes
from .. import limits

MAGIC, JSON_CHUNK, BINARY_CHUNK = b"glTF", b"JSON", b"BIN\0"
COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
PATHS = {"translation": "VEC3", "rotation": "VEC4", "scale": "VEC3"}
DEFAULT_ANIMATION = {"motionserve": "default"}
"""The `extras` of an animation that we add to others, which is read if none is chosen."""
MAX_JSON_BYTES = 64 * 2**20

Index = Annotated[int, Field(ge=0, le=2**40)]
Number = Annotated[float, Field(ge=-limits.MAX_MAGNITUDE, le=limits.MAX_MAGNITUDE)]
T = TypeVar("T")


class _Part(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, defer_build=True, allow_inf_nan=False)


class Node(_Part):
    name: str | None = None
    children: list[Index] = []
    translation: tuple[Number, Number, Number] = (0, 0, 0)
    rotation: tuple[Number, Number, Number, Number] = (0, 0, 0, 1)
    scale: tuple[Number, Number, Number] = (1, 1, 1)
    matrix: Annotated[list[Number], Field(min_length=16, max_length=16)] | None = None
    mesh: Index | None = None
    skin: Index | None = None
    camera: Index | None = None


class Skin(_Part):
    joints: list[Index]
    inverse_bind_matrices: Index | None = None


class Primitive(_Part):
    attributes: dict[str, Index] = {}
    indices: Index | None = None
    material: Index | None = None
    mode: int = 4
    extensions: dict[str, Any] = {}


class Mesh(_Part):
    primitives: list[Primitive] = []


class TextureInfo(_Part):
    index: Index
    tex_coord: int = 0


class Surface(_Part):
    base_color_factor: tuple[Number, Number, Number, Number] = (1, 1, 1, 1)
    base_color_texture: TextureInfo | None = None


class Material(_Part):
    pbr_metallic_roughness: Surface = Field(default_factory=Surface)
    alpha_mode: str = "OPAQUE"


class Texture(_Part):
    source: Index | None = None


class Image(_Part):
    uri: str | None = None
    buffer_view: Index | None = None


class Target(_Part):
    node: Index | None = None
    path: str


class Channel(_Part):
    sampler: Index
    target: Target


class Sampler(_Part):
    input: Index
    output: Index
    interpolation: Literal["LINEAR", "STEP", "CUBICSPLINE"] = "LINEAR"


class Animation(_Part):
    name: str | None = None
    channels: list[Channel]
    samplers: list[Sampler]
    extras: Any = None

    def targets(self) -> dict[int, dict[str, Sampler]]:
        """The samplers that move each node, by path. Raises `FormatError` for a missing one."""
        found: dict[int, dict[str, Sampler]] = {}
        for channel in self.channels:
            node, path = channel.target.node, channel.target.path
            if node is not None and path in PATHS:
                found.setdefault(node, {})[path] = item(self.samplers, channel.sampler, "sampler")
        return found


class Slice(_Part):
    """The fields that an accessor shares with its sparse indices and values."""

    buffer_view: Index | None = None
    byte_offset: Index = 0
    component_type: int = 0


class Sparse(_Part):
    count: Index
    indices: Slice
    values: Slice


class Accessor(Slice):
    count: Index
    type: str
    normalized: bool = False
    sparse: Sparse | None = None


class BufferView(_Part):
    buffer: Index
    byte_offset: Index = 0
    byte_length: Index
    byte_stride: Index | None = None
    extensions: dict[str, Any] = {}


class Buffer(_Part):
    uri: str | None = None


class Asset(_Part):
    version: str
    generator: str = ""


class HumanBone(_Part):
    bone: str = ""
    """Its name in VRM 0.x, which lists the bones."""
    node: int = -1


class Humanoid(_Part):
    human_bones: dict[str, HumanBone | None] = {}


class Humanoid0(_Part):
    human_bones: list[HumanBone] = []


class Vrm(_Part):
    humanoid: Humanoid = Field(default_factory=Humanoid)


class Vrm0(_Part):
    humanoid: Humanoid0 = Field(default_factory=Humanoid0)


class Extensions(_Part):
    vrm0: Vrm0 | None = Field(None, alias="VRM")
    vrm: Vrm | None = Field(None, alias="VRMC_vrm")
    vrma: Vrm | None = Field(None, alias="VRMC_vrm_animation")


class Gltf(_Part):
    """The top-level JSON object."""

    asset: Asset
    nodes: list[Node] = []
    skins: list[Skin] = []
    meshes: list[Mesh] = []
    materials: list[Material] = []
    textures: list[Texture] = []
    images: list[Image] = []
    animations: list[Animation] = []
    accessors: list[Accessor] = []
    buffer_views: list[BufferView] = []
    buffers: list[Buffer] = []
    extensions: Extensions = Field(default_factory=lambda: Extensions.model_validate({}))
    extras: Any = None


def item(items: Sequence[T], index: int, kind: str) -> T:
    """`items[index]`. Raises `FormatError`, naming the `kind`, if there is none."""
    if index >= len(items):
        raise FormatError(f"it refers to {kind} {index}, and has only {len(items)}.")
    return items[index]


class Document:
    """A `.glb`, or a `.gltf` whose buffers are embedded or in its folder."""

    def __init__(self, data: bytes, folder: Path) -> None:
        self._folder = folder
        text, self._binary = chunks(data) if data.startswith(MAGIC) else (data, None)
        if len(text) > MAX_JSON_BYTES:
            raise FormatError(f"its JSON is larger than the limit of {MAX_JSON_BYTES >> 20} MiB.")
        try:
            self.gltf = Gltf.model_validate_json(text.rstrip(b"\0"))
        except ValidationError as error:
            raise FormatError(
                f"it is not valid glTF 2.0: {describe_validation_error(error)}."
            ) from None
        if not self.gltf.asset.version.startswith("2."):
            raise FormatError(f"it is glTF {self.gltf.asset.version[:10]!r}. Export it as 2.0.")
        self._buffers: dict[int, memoryview] = {}

    def floats(self, index: int, kind: str) -> np.ndarray:
        """An accessor's values [count, width]."""
        accessor = item(self.gltf.accessors, index, "accessor")
        try:
            if accessor.type != kind:
                raise FormatError(f"it holds {accessor.type[:10]!r} where {kind} belongs.")
            if not 0 < accessor.count <= 3 * limits.MAX_FRAMES:
                raise FormatError(f"it must hold 1 to {limits.MAX_FRAMES:,} keys.")
            values = self._dense(accessor, WIDTHS[kind])
        except FormatError as error:
            raise FormatError(f"accessor {index}: {error}") from None
        if not (sane := np.abs(values) <= limits.MAX_MAGNITUDE).all():
            key = np.argwhere(~sane)[0, 0]
            raise FormatError(f"accessor {index} has NaN, infinity or a huge number at key {key}.")
        return values

    def image(self, index: int) -> bytes:
        """The content of an image's file."""
        image = item(self.gltf.images, index, "image")
        if image.buffer_view is None:
            return self._load(image.uri or "")
        view = item(self.gltf.buffer_views, image.buffer_view, "buffer view")
        return bytes(self._buffer(view.buffer)[view.byte_offset :][: view.byte_length])

    def _dense(self, accessor: Accessor, width: int) -> np.ndarray:
        component = accessor.component_type
        if accessor.buffer_view is None:
            values = np.zeros((accessor.count, width))
        else:
            values = self._view(accessor, component, accessor.count, width).astype(np.float64)
        if (sparse := accessor.sparse) is not None:
            rows = self._view(sparse.indices, sparse.indices.component_type, sparse.count, 1)[:, 0]
            if rows.dtype.kind != "u" or (rows >= accessor.count).any():
                raise FormatError("its sparse indices are out of range.")
            values[rows] = self._view(sparse.values, component, sparse.count, width)
        if accessor.normalized and component in COMPONENTS and component != 5126:
            values = np.maximum(values / np.iinfo(COMPONENTS[component]).max, -1)
        return values

    def _view(self, part: Slice, component: int, count: int, width: int) -> np.ndarray:
        if component not in COMPONENTS or part.buffer_view is None or count == 0:
            raise FormatError("it lacks a count, a buffer view or a known component type.")
        view = item(self.gltf.buffer_views, part.buffer_view, "buffer view")
        if any("meshopt" in name for name in view.extensions):
            raise FormatError("it is packed with meshopt. Export the file without compression.")
        dtype = np.dtype(COMPONENTS[component])
        size = width * dtype.itemsize
        stride = view.byte_stride or size
        data = self._buffer(view.buffer)[view.byte_offset :][: view.byte_length][part.byte_offset :]
        if stride < size or stride * (count - 1) + size > len(data):
            raise FormatError(f"its {count} keys do not fit in buffer view {part.buffer_view}.")
        return np.ndarray((count, width), dtype, data, strides=(stride, dtype.itemsize))

    def _buffer(self, index: int) -> memoryview:
        if index not in self._buffers:
            uri = item(self.gltf.buffers, index, "buffer").uri
            if uri is not None:
                self._buffers[index] = memoryview(self._load(uri))
            elif self._binary is not None and index == 0:
                self._buffers[index] = self._binary
            else:
                raise FormatError(f"buffer {index} has no data.")
        return self._buffers[index]

    def _load(self, uri: str) -> bytes:
        if uri.startswith("data:"):
            try:
                return base64.b64decode(uri.partition(",")[2].encode())
            except binascii.Error:
                raise FormatError("its embedded buffer is not base64.") from None
        try:
            path = (self._folder / unquote(uri)).resolve()
            found = path.is_relative_to(self._folder.resolve()) and path.is_file()
        except (OSError, ValueError):
            found = False
        if not found:
            raise FormatError(f"its buffer {uri[:60]!r} is not a file in the same folder.")
        return load_bytes(self._folder / unquote(uri), unpack=False)


def chunks(data: bytes) -> tuple[bytes, memoryview | None]:
    """A GLB's JSON chunk, and its binary chunk if any. Raises `FormatError` if it is cut off."""
    if len(data) < 20 or (length := struct.unpack_from("<I", data, 8)[0]) > len(data):
        raise FormatError("it is cut short of the length in its header.")
    if (version := struct.unpack_from("<I", data, 4)[0]) != 2:
        raise FormatError(f"it is GLB version {version}. Export it as glTF 2.0.")
    found, at = {}, 12
    for _ in range(2):
        if at + 8 > length:
            break
        size, kind = struct.unpack_from("<I4s", data, at)
        if at + 8 + size > length:
            raise FormatError(f"its chunk at byte {at} runs past the end of the file.")
        found[kind] = memoryview(data)[at + 8 : at + 8 + size]
        at += 8 + size
    if JSON_CHUNK not in found:
        raise FormatError("it has no JSON chunk.")
    return bytes(found[JSON_CHUNK]), found.get(BINARY_CHUNK)
