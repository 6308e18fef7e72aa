"""A skeleton's rest pose as a clip, and changing the rest pose under a motion."""

from dataclasses import replace

import numpy as np

from .. import g1
from ..clip import Clip
from ..geometry import rotations
from ..geometry.directions import frame_xyzw, relative_xyzw
from ..humanoid import find_anatomy, sampled_positions
from ..skeleton import Skeleton

_UPRIGHT = 0.8
"""The cosine of the largest lean that still counts as standing straight."""


def at_rest(skeleton: Skeleton) -> Clip:
    """One frame of the rest pose, with the lowest joint on the floor."""
    local = np.tile(rotations.IDENTITY_XYZW, (1, len(skeleton), 1))
    if skeleton.matches(g1.SKELETON):
        local[0, g1.HINGE_JOINTS] = g1.HINGE_MOUNTS_XYZW
    lowest = skeleton.forward_kinematics_xyzw(np.zeros(3), local)[0][..., 1].min()
    return Clip(skeleton, np.array([[0, -lowest, 0]]), local)


def world_xyzw(skeleton: Skeleton, local_xyzw: np.ndarray) -> np.ndarray:
    """World rotations from parent-relative ones, both [..., J, 4]."""
    return skeleton.forward_kinematics_xyzw(np.zeros(3), local_xyzw)[1]


def rebased(clip: Clip, rest_xyzw: np.ndarray) -> Clip:
    """The same world positions on a new rest pose, given as world rotations [J, 4] of the old."""
    skeleton = clip.skeleton
    above = rest_xyzw[skeleton.parents]
    above[0] = rotations.IDENTITY_XYZW
    # above · q · rest⁻¹ is linear in q, so it is one matrix a joint.
    basis = rotations.multiply_xyzw(above[:, None], np.eye(4)[None])
    basis = rotations.multiply_xyzw(basis, rotations.invert_xyzw(rest_xyzw)[:, None])
    turn = rotations.xyzw_to_matrix(above).mT

    def each_joint(values: np.ndarray, matrices: np.ndarray) -> np.ndarray:
        result = np.empty(values.shape)
        np.matmul(values.swapaxes(0, 1), matrices, out=result.swapaxes(0, 1))
        return result

    moved, ends = clip.local_translation, clip.bone_ends
    return replace(
        clip,
        skeleton=replace(skeleton, offsets=rotations.rotate(above, skeleton.offsets)),
        local_rotation_xyzw=each_joint(clip.local_rotation_xyzw, basis),
        local_translation=None if moved is None else each_joint(moved, turn),
        bone_ends=None if ends is None else rotations.rotate(rest_xyzw, ends),
    )


def with_upright_rest(clip: Clip) -> Clip:
    """The same world positions, on a skeleton that stands upright when no joint is rotated.

    A rest pose that lies down is stood up. A degenerate one, such as every bone along X, is
    replaced by the clip's straightest frame. If neither helps, the result is `clip` itself.
    """
    body = find_anatomy(clip)
    if body is None or not body.upright:
        return clip
    rest, frames = sampled_positions(clip, 256)
    legs, trunk = body.directions(rest)
    lengths = np.hypot.reduce(body.long_axis(frames), -1)
    degenerate = np.linalg.norm(body.long_axis(rest)) < 0.85 * np.median(lengths)
    if min(legs[1], trunk[1]) > _UPRIGHT and not degenerate:
        return clip
    pose = np.tile(rotations.IDENTITY_XYZW, (len(clip.skeleton), 1))
    if legs @ trunk < _UPRIGHT or degenerate:
        straight = np.vecdot(*body.directions(frames)) > _UPRIGHT
        if not straight.any():
            return clip
        best = np.argmax(straight * lengths)
        local = clip.local_rotation_xyzw[best * -(-len(clip) // 256)]
        rest, pose = frames[best], world_xyzw(clip.skeleton, local)
    stance = frame_xyzw(body.leftward(rest), body.long_axis(rest))
    return rebased(clip, relative_xyzw(stance, pose))
