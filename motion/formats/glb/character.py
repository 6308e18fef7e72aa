"""A user's character: its skeleton as a target, and a copy of its file with a new animation."""

import json
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np

from ....core import FormatError
from ...clip import Clip
from ...edit import world_xyzw
from ...geometry import rotations
from ...geometry.directions import relative_xyzw, unrotate
from ...shapes.skinned_mesh import SkinnedMesh
from ...skeleton import Skeleton
from .. import rig
from ..options import ReadContext, WriteContext
from .builder import GENERATOR, Builder
from .document import Document, chunks
from .reader import figure_scene, posed_clip
from .scene import Scene, own_transform
from .skin import skinned_meshes


@dataclass(frozen=True, eq=False)
class Character:
    """A user's rigged glTF file, onto which motion can be retargeted."""

    figure: Clip
    """One frame of the pose that its nodes have without an animation."""
    data: bytes
    scene: Scene
    rest_xyzw: np.ndarray
    """[J, 4] the world rotations of the scene's joints in that pose."""
    is_avatar: bool
    """Whether it is a VRM."""

    def write(self, clip: Clip, file: BinaryIO, writing: WriteContext) -> None:
        """The character's whole file, with `clip` as its first animation."""
        if not clip.skeleton.matches(self.figure.skeleton):
            raise FormatError(
                "the motion is not of the character's skeleton. With --in-place, the character "
                "needs a root joint on the floor."
            )
        text, binary = chunks(self.data)
        builder = Builder(json.loads(text.rstrip(b"\0")), binary)
        tracks = _tracks(clip, self, builder.gltf["nodes"])
        builder.animate(writing.path.name.partition(".")[0], clip, tracks)
        builder.save(file)


def read(data: bytes, reading: ReadContext) -> Character:
    """Read a character's skeleton. Raises `FormatError` if it has no skin and no animation."""
    document = Document(data, reading.path.parent)
    scene = figure_scene(document.gltf, reading)
    figure, rest = posed_clip(document, scene, lambda _: {}, 1, 30.0, reading)
    extensions = document.gltf.extensions
    return Character(figure, data, scene, rest, bool(extensions.vrm or extensions.vrm0))


def read_meshes(data: bytes, skeleton: Skeleton, reading: ReadContext) -> list[SkinnedMesh]:
    """A character's meshes, if it has this skeleton. Our own body of capsules does not count."""
    document = Document(data, reading.path.parent)
    if not document.gltf.meshes or document.gltf.asset.generator == GENERATOR:
        return []
    scene = figure_scene(document.gltf, reading)
    figure, _ = posed_clip(document, scene, lambda _: {}, 1, 30.0, reading)
    return skinned_meshes(document, scene) if figure.skeleton.matches(skeleton) else []


def _tracks(
    clip: Clip, character: Character, nodes: list[dict[str, Any]]
) -> list[tuple[int, str, np.ndarray]]:
    """Each joint's curves in its own node's terms, which have rest rotations and scales."""
    scene, tracks = character.scene, []
    added = len(clip.skeleton) - len(scene.joints)  # a root that is no node
    positions = clip.positions()[:, added:]
    turns = world_xyzw(clip.skeleton, clip.local_rotation_xyzw)[:, added:]
    world = rotations.multiply_xyzw(turns, character.rest_xyzw[added:])
    moving = {joint - added for joint in rig.moving_joints(clip)}
    for joint, (node, parent) in enumerate(zip(scene.joints, scene.parents, strict=True)):
        origin, above, stretch = scene.rest_above(node)
        if parent >= 0:
            origin, above = positions[:, parent], world[:, parent]
        if nodes[node].pop("matrix", None) is not None:  # an animated node may not have one
            own = own_transform(scene.nodes[node], node)
            nodes[node] |= {path: values[0].tolist() for path, values in own.items()}
        if parent < 0 or joint in moving:
            step = unrotate(above, positions[:, joint] - origin)
            tracks.append((node, "translation", step @ np.linalg.pinv(stretch).T))
        tracks.append((node, "rotation", relative_xyzw(above, world[:, joint])))
    return tracks
