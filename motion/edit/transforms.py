"""Changing a clip's scale, axes and order of joints."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..clip import Clip
from ..geometry import rotations


def scaled(clip: Clip, factor: float) -> Clip:
    """The figure and its travel, `factor` times as large."""
    if factor == 1:
        return clip
    moved, ends = clip.local_translation, clip.bone_ends
    return replace(
        clip,
        skeleton=replace(clip.skeleton, offsets=clip.skeleton.offsets * factor),
        root_translation=clip.root_translation * factor,
        local_translation=None if moved is None else moved * factor,
        bone_ends=None if ends is None else ends * factor,
    )


def rotated(clip: Clip, xyzw: np.ndarray) -> Clip:
    """The motion rotated about the world's origin by `xyzw` [4]. The rest pose stays."""
    local = clip.local_rotation_xyzw.copy()
    local[:, 0] = rotations.multiply_xyzw(xyzw, local[:, 0])
    root = rotations.rotate(xyzw, clip.root_translation)
    return replace(clip, root_translation=root, local_rotation_xyzw=local)


def reoriented(clip: Clip, xyzw: np.ndarray) -> Clip:
    """The motion and its rest pose, both rotated by `xyzw` [4]: a change of axes."""
    turn = np.eye(4)
    turn[:3, :3] = matrix = rotations.xyzw_to_matrix(xyzw).T
    moved, ends, local = clip.local_translation, clip.bone_ends, clip.local_rotation_xyzw
    return replace(
        clip,
        skeleton=replace(clip.skeleton, offsets=clip.skeleton.offsets @ matrix),
        root_translation=clip.root_translation @ matrix,
        local_rotation_xyzw=(local.reshape(-1, 4) @ turn).reshape(local.shape),
        local_translation=None if moved is None else moved @ matrix,
        bone_ends=None if ends is None else ends @ matrix,
    )


def reordered(clip: Clip, order: Sequence[int]) -> Clip:
    """The same joints in another order, which must also put parents before children."""
    skeleton, order = clip.skeleton, list(order)
    if order == list(range(len(skeleton))):
        return clip
    parents = np.append(np.argsort(order), -1)[skeleton.parents[order]]
    names = tuple(skeleton.joint_names[joint] for joint in order)
    moved, ends = clip.local_translation, clip.bone_ends
    return replace(
        clip,
        skeleton=replace(
            skeleton, joint_names=names, parents=parents, offsets=skeleton.offsets[order]
        ),
        local_rotation_xyzw=clip.local_rotation_xyzw.take(order, 1),
        local_translation=None if moved is None else moved.take(order, 1),
        bone_ends=None if ends is None else ends[order],
    )
