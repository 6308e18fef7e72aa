"""Writing a clip as GLB: with a skinned body, or as the bare G1 skeleton that Kimodo exports."""

from typing import Any, BinaryIO

import numpy as np

from ....core import FormatError
from ...clip import Clip
from ...shapes.body_mesh import build_body_mesh
from .. import rig
from ..options import WriteContext
from .builder import GENERATOR, Builder

_VERTICES, _INDICES = 34962, 34963
_KIMODO_FRAMES = range(4, 18_001)


def new_file(generator: str = GENERATOR) -> Builder:
    """An empty GLB."""
    return Builder({"asset": {"version": "2.0", "generator": generator}})


def write(clip: Clip, file: BinaryIO, writing: WriteContext) -> None:
    """Write the skeleton, its animation and a skinned body of capsules."""
    builder = new_file()
    height = rig.standing_height(clip)
    add_skeleton(builder, clip, writing.path.name.partition(".")[0], height)
    add_body(builder, clip, height)
    builder.save(file)


def write_kimodo(clip: Clip, file: BinaryIO, writing: WriteContext) -> None:
    """Write the bare G1 that motion-bricks.cpp accepts. It looks for "kimodo" in the generator."""
    if clip.local_translation is not None:
        raise FormatError("Kimodo's GLB has no moving offsets. Leave out --dialect.")
    if len(clip) not in _KIMODO_FRAMES:
        raise FormatError(f"Kimodo's GLB holds 4 to 18,000 frames, not {len(clip):,}.")
    builder = new_file("motionserve, in Kimodo's layout")
    add_skeleton(builder, clip, "KimodoMotion", 0)
    builder.gltf["extras"] = {"skeleton": "g1skel34", "fps": 30, "rotation_order": "xyzw"}
    builder.save(file)


def add_skeleton(builder: Builder, clip: Clip, name: str, height: float) -> None:
    """Add a node for each joint, with the root `height` metres up, and the animation `name`."""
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
    moves = [(j, "translation", rig.translation_track(clip, j)) for j in rig.moving_joints(clip)]
    turns = [(j, "rotation", clip.local_rotation_xyzw[:, j]) for j in range(len(skeleton))]
    builder.animate(name, clip, moves + turns)


def add_body(builder: Builder, clip: Clip, height: float) -> None:
    """Add a mesh of capsules, skinned to the nodes of `add_skeleton`."""
    body, lift = build_body_mesh(clip), np.array([0, height, 0])
    first = np.array([1, 0, 0, 0])
    weights = {
        "JOINTS_0": builder.accessor(np.outer(body.joints, first), "<u2", target=_VERTICES),
        "WEIGHTS_0": builder.accessor(np.tile(first, (len(body.joints), 1)), target=_VERTICES),
    }
    surface = body.positions + lift, body.normals, body.triangles
    unbind = np.tile(np.eye(4), (len(clip.skeleton), 1, 1))
    unbind[:, 3, :3] = -(clip.skeleton.rest_positions() + lift)  # glTF lists columns first
    skin = {
        "joints": list(range(len(clip.skeleton))),
        "skeleton": 0,
        "inverseBindMatrices": builder.accessor(unbind),
    }
    node = {
        "name": rig.unique_names([*clip.skeleton.joint_names, "body"])[-1],
        "mesh": add_mesh(builder, "body", *surface, [0.55, 0.6, 0.68, 1], **weights),
        "skin": builder.add("skins", skin),
    }
    builder.gltf["scenes"][0]["nodes"].append(builder.add("nodes", node))


def add_mesh(
    builder: Builder,
    name: str,
    positions: np.ndarray,
    normals: np.ndarray,
    triangles: np.ndarray,
    colour: list[float],
    **attributes: int,
) -> int:
    """Add a mesh of one RGBA `colour`, with any further `attributes`, and return its index."""
    surface = {"baseColorFactor": colour, "metallicFactor": 0, "roughnessFactor": 0.6}
    attributes["POSITION"] = builder.accessor(positions, target=_VERTICES, bounds=True)
    attributes["NORMAL"] = builder.accessor(normals, target=_VERTICES)
    primitive = {
        "attributes": attributes,
        "indices": builder.accessor(triangles.ravel(), "<u4", target=_INDICES),
        "material": builder.add("materials", {"name": name, "pbrMetallicRoughness": surface}),
    }
    return builder.add("meshes", {"name": name, "primitives": [primitive]})
