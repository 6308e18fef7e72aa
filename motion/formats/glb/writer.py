"""Writing a clip as GLB: with a skinned body, or as the bare G1 skeleton that Kimodo exports."""

import json
import struct
from typing import Any, BinaryIO

import numpy as np

from ... import g1, rotations
from ...clip import Clip
from ...errors import FormatError
from .. import rig
from ..options import Writing
from .body import build_body
from .document import BINARY_CHUNK, COMPONENTS, JSON_CHUNK, MAGIC, WIDTHS

_VERTICES, _INDICES = 34962, 34963
_KIMODO_FRAMES = range(4, 18_001)


class _Builder:
    def __init__(self, generator: str) -> None:
        self.gltf: dict[str, Any] = {"asset": {"version": "2.0", "generator": generator}}
        self._arrays: list[np.ndarray] = []
        self._size = 0

    def add(self, kind: str, part: dict[str, Any]) -> int:
        self.gltf.setdefault(kind, []).append(part)
        return len(self.gltf[kind]) - 1

    def accessor(
        self, values: np.ndarray, dtype: str = "<f4", *, target: int = 0, bounds: bool = False
    ) -> int:
        """Store values [count, width], whose rows must be a multiple of four bytes long."""
        array = np.ascontiguousarray(values.reshape(len(values), -1), dtype)
        view = {"buffer": 0, "byteOffset": self._size, "byteLength": array.nbytes}
        self._arrays.append(array)
        self._size += array.nbytes
        accessor = {
            "bufferView": self.add("bufferViews", view | ({"target": target} if target else {})),
            "componentType": next(code for code, name in COMPONENTS.items() if name == dtype),
            "count": len(array),
            "type": next(name for name, width in WIDTHS.items() if width == array.shape[1]),
        }
        if bounds:
            accessor |= {"min": array.min(0).tolist(), "max": array.max(0).tolist()}
        return self.add("accessors", accessor)

    def save(self, file: BinaryIO) -> None:
        self.add("buffers", {"byteLength": self._size})
        text = json.dumps(self.gltf, separators=(",", ":")).encode()
        text += b" " * (-len(text) % 4)
        file.write(struct.pack("<4sII", MAGIC, 2, 28 + len(text) + self._size))
        file.write(struct.pack("<I4s", len(text), JSON_CHUNK) + text)
        file.write(struct.pack("<I4s", self._size, BINARY_CHUNK))
        for array in self._arrays:
            file.write(array.data)


def write(clip: Clip, file: BinaryIO, writing: Writing) -> None:
    builder = _Builder("motionserve")
    height = rig.standing_height(clip)
    _add_skeleton(builder, clip, writing.path.name.partition(".")[0], height)
    _add_body(builder, clip, height)
    builder.save(file)


def write_kimodo(clip: Clip, file: BinaryIO, writing: Writing) -> None:
    """What motion-bricks.cpp accepts as a style. It looks for "kimodo" in the generator."""
    if not clip.skeleton.matches(g1.SKELETON) or clip.local_translation is not None:
        raise FormatError("Kimodo's GLB holds only the G1. Leave out --dialect.")
    if len(clip) not in _KIMODO_FRAMES:
        raise FormatError(f"Kimodo's GLB holds 4 to 18,000 frames, not {len(clip):,}.")
    builder = _Builder("motionserve, in Kimodo's layout")
    _add_skeleton(builder, clip, "KimodoMotion", 0)
    builder.gltf["extras"] = {"skeleton": "g1skel34", "fps": 30, "rotation_order": "xyzw"}
    builder.save(file)


def _add_skeleton(builder: _Builder, clip: Clip, name: str, height: float) -> None:
    skeleton = clip.skeleton
    for joint, joint_name in enumerate(rig.unique_names(skeleton.joint_names)):
        translation = skeleton.offsets[joint].tolist() if joint else [0, height, 0]
        node: dict[str, Any] = {"name": joint_name}
        if any(translation):
            node["translation"] = translation
        if children := np.flatnonzero(skeleton.parents == joint).tolist():
            node["children"] = children
        builder.add("nodes", node)
    builder.gltf["scene"] = builder.add("scenes", {"nodes": [0]})
    builder.gltf["extras"] = {"fps": float(clip.fps)}

    times = builder.accessor(np.arange(len(clip)) / clip.fps, bounds=True)
    channels, samplers = [], []

    def animate(joint: int, path: str, values: np.ndarray) -> None:
        channels.append({"sampler": len(samplers), "target": {"node": joint, "path": path}})
        output = builder.accessor(values)
        samplers.append({"input": times, "output": output, "interpolation": "LINEAR"})

    for joint in rig.moving_joints(clip):
        animate(joint, "translation", rig.translation_track(clip, joint))
    for joint in range(len(skeleton)):
        xyzw = rotations.normalize(clip.local_rotation_xyzw[:, joint])
        animate(joint, "rotation", rotations.continuous(xyzw))
    builder.add("animations", {"name": name, "channels": channels, "samplers": samplers})


def _add_body(builder: _Builder, clip: Clip, height: float) -> None:
    body, lift = build_body(clip), np.array([0, height, 0])
    first = np.array([1, 0, 0, 0])
    attributes = {
        "POSITION": builder.accessor(body.positions + lift, target=_VERTICES, bounds=True),
        "NORMAL": builder.accessor(body.normals, target=_VERTICES),
        "JOINTS_0": builder.accessor(np.outer(body.joints, first), "<u2", target=_VERTICES),
        "WEIGHTS_0": builder.accessor(np.tile(first, (len(body.joints), 1)), target=_VERTICES),
    }
    surface = {"baseColorFactor": [0.55, 0.6, 0.68, 1], "metallicFactor": 0, "roughnessFactor": 0.6}
    primitive = {
        "attributes": attributes,
        "indices": builder.accessor(body.triangles.ravel(), "<u4", target=_INDICES),
        "material": builder.add("materials", {"name": "body", "pbrMetallicRoughness": surface}),
    }
    unbind = np.tile(np.eye(4), (len(clip.skeleton), 1, 1))
    unbind[:, 3, :3] = -(clip.skeleton.rest_positions() + lift)  # glTF lists columns first
    skin = {
        "joints": list(range(len(clip.skeleton))),
        "skeleton": 0,
        "inverseBindMatrices": builder.accessor(unbind),
    }
    node = {
        "name": rig.unique_names([*clip.skeleton.joint_names, "body"])[-1],
        "mesh": builder.add("meshes", {"name": "body", "primitives": [primitive]}),
        "skin": builder.add("skins", skin),
    }
    builder.gltf["scenes"][0]["nodes"].append(builder.add("nodes", node))
