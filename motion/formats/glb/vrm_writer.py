"""Writing a VRM Animation (VRMA), or a plain VRM 1.0 avatar, from a clip with VRM's bone map."""

from typing import BinaryIO

import numpy as np

from ... import vrm
from ...clip import Clip
from ...edit import rebased
from ...geometry import rotations
from ...geometry.directions import world_to_local_xyzw
from ...skeleton import Skeleton
from .. import rig
from ..options import WriteContext
from .writer import add_body, add_skeleton, new_file

_LICENCE = "https://vrm.dev/licenses/1.0/"
"""The only one that VRM 1.0 allows."""
_MAX_SOLE = 0.12
"""How far the lowest joint of a planted foot may be above the floor, in heights of the hips."""


def write(clip: Clip, file: BinaryIO, writing: WriteContext) -> None:
    """Write the humanoid bones' rotations and the hips' position, which any avatar can play.

    A `.vrm` is itself an avatar, with a body of capsules.
    """
    clip, name = _humanoid_bones(clip), writing.path.name.partition(".")[0] or "motion"
    builder, height = new_file(), _hips_height(clip)
    add_skeleton(builder, clip, name, height)
    bones = {bone: {"node": node} for node, bone in enumerate(clip.skeleton.joint_names)}
    extension = "VRMC_vrm_animation"
    content = {"specVersion": "1.0", "humanoid": {"humanBones": bones}}
    if writing.path.suffix.lower() == ".vrm":
        extension = "VRMC_vrm"
        content["meta"] = {"name": name, "authors": ["motionserve"], "licenseUrl": _LICENCE}
        add_body(builder, clip, height)
    builder.gltf |= {"extensionsUsed": [extension], "extensions": {extension: content}}
    builder.save(file)


def _humanoid_bones(clip: Clip) -> Clip:
    """The motion of the mapped bones alone, on a rest pose that faces +Z."""
    mapped = clip.skeleton.labels.bones
    names = [name for name in vrm.SKELETON.joint_names if name in mapped]
    joints = clip.skeleton.indices(mapped[name] for name in names)
    rest = dict(zip(names, clip.skeleton.rest_positions()[joints], strict=True))
    if rest["leftUpperLeg"][0] < rest["rightUpperLeg"][0]:  # VRM 0.x faces -Z
        half_turn = rotations.heading_to_xyzw(np.pi)
        clip = rebased(clip, np.tile(half_turn, (len(clip.skeleton), 1)))

    def parent(name: str) -> int:
        path = [vrm.SKELETON.joint_names[j] for j in vrm.SKELETON.path_to(vrm.SKELETON.index(name))]
        return next((names.index(above) for above in path[-2::-1] if above in names), -1)

    parents = np.array([parent(name) for name in names])
    positions, world = (values[:, joints] for values in clip.forward_kinematics_xyzw())
    local = world_to_local_xyzw(world, parents)
    at_rest = clip.skeleton.rest_positions()[joints]
    skeleton = Skeleton("vrm", tuple(names), parents, at_rest - at_rest[parents.clip(0)])
    return Clip(skeleton, positions[:, 0], local, clip.fps)


def _hips_height(clip: Clip) -> float:
    """Of the T-pose, by which players scale the hips' track. The motion shows the soles' depth."""
    height = rig.standing_height(clip)
    feet = [
        j for j, name in enumerate(clip.skeleton.joint_names) if name.endswith(("Foot", "Toes"))
    ]
    lowest = clip[:: -(-len(clip) // 256)].positions()[:, feet, 1].min(axis=1)
    planted = lowest[lowest < _MAX_SOLE * height]
    return height + (max(float(np.quantile(planted, 0.25)), 0) if planted.size else 0)
