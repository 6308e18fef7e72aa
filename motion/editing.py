"""Changing a clip's rate, length, scale, rest pose and root."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from . import g1, rotations
from .aiming import frame_xyzw, relative_xyzw, unrotate
from .anatomy import find_anatomy, sampled_positions
from .clip import Clip
from .errors import InputError
from .skeleton import Skeleton

_UPRIGHT = 0.8
"""The cosine of the largest lean that still counts as standing straight."""


def frame_blocks(frames: int, joints: int) -> Iterator[slice]:
    """Ranges of frames small enough for their temporary arrays to stay in the cache."""
    step = max(1, 8192 // joints)
    return (slice(start, min(start + step, frames)) for start in range(0, frames, step))


def resampled_length(clip: Clip, fps: float) -> int:
    return math.floor((len(clip) - 1) * fps / clip.fps + 1e-6) + 1


def resampled(clip: Clip, fps: float) -> Clip:
    """The same motion at another rate, from the first frame to no later than the last."""
    if not 0 < fps < math.inf:
        raise InputError(f"fps must be a positive number, not {fps}.")
    if fps == clip.fps:
        return clip
    at = np.minimum(np.arange(resampled_length(clip, fps)) * (clip.fps / fps), len(clip) - 1)
    before = at.astype(np.intp)
    after, fraction = np.minimum(before + 1, len(clip) - 1), (at - before)[:, None]

    def blend(values: np.ndarray, weight: np.ndarray) -> np.ndarray:
        return values[before] * (1 - weight) + values[after] * weight

    source, moved = clip.local_rotation_xyzw, clip.local_translation
    local = np.empty((len(at), *source.shape[1:]))
    for block in frame_blocks(len(at), len(clip.skeleton)):
        ends = source[before[block]], source[after[block]]
        local[block] = rotations.slerp_xyzw(*ends, fraction[block])
    return replace(
        clip,
        root_translation=blend(clip.root_translation, fraction),
        local_rotation_xyzw=local,
        fps=fps,
        contacts=None if clip.contacts is None else clip.contacts[np.rint(at).astype(np.intp)],
        local_translation=None if moved is None else blend(moved, fraction[..., None]),
    )


def trimmed(clip: Clip, start: int | None = None, end: int | None = None) -> Clip:
    """Frames `start` up to but not including `end`. Unlike a slice, it refuses a missing frame."""
    frames = len(clip)
    outside = any(abs(bound) > frames for bound in (start or 0, end or 0))
    if outside or not range(frames)[start:end]:
        raise InputError(
            f"The range of frames {start or 0}:{frames if end is None else end} is empty or "
            f"outside the clip, which has {frames} frames ({clip.seconds:.2f} s)."
        )
    return clip[start:end]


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
    """The whole motion turned about the world's origin."""
    local = clip.local_rotation_xyzw.copy()
    local[:, 0] = rotations.multiply_xyzw(xyzw, local[:, 0])
    root = rotations.rotate(xyzw, clip.root_translation)
    return replace(clip, root_translation=root, local_rotation_xyzw=local)


def reoriented(clip: Clip, xyzw: np.ndarray) -> Clip:
    """The whole motion and its rest pose in other axes."""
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
        skeleton=Skeleton(skeleton.name, names, parents, skeleton.offsets[order]),
        local_rotation_xyzw=clip.local_rotation_xyzw.take(order, 1),
        local_translation=None if moved is None else moved.take(order, 1),
        bone_ends=None if ends is None else ends[order],
    )


def world_xyzw(skeleton: Skeleton, local_xyzw: np.ndarray) -> np.ndarray:
    """World rotations from parent-relative ones, both [..., J, 4]."""
    return skeleton.forward_kinematics_xyzw(np.zeros(3), local_xyzw)[1]


def rebased(clip: Clip, rest_xyzw: np.ndarray) -> Clip:
    """The same world positions, with the pose that has these world rotations [J, 4] at rest."""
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

    A rest pose that lies down is stood up. One that is no figure at all, such as every bone along
    X, gives way to the clip's straightest frame. If neither helps, the result is `clip` itself.
    """
    body = find_anatomy(clip.skeleton)
    if body is None:
        return clip
    rest, frames = sampled_positions(clip, 256)
    legs, trunk = body.directions(rest)
    lengths = np.hypot.reduce(body.long_axis(frames), -1)
    crumpled = np.linalg.norm(body.long_axis(rest)) < 0.85 * np.median(lengths)
    if min(legs[1], trunk[1]) > _UPRIGHT and not crumpled:
        return clip
    pose = np.tile(rotations.IDENTITY_XYZW, (len(clip.skeleton), 1))
    if legs @ trunk < _UPRIGHT or crumpled:
        straight = np.vecdot(*body.directions(frames)) > _UPRIGHT
        if not straight.any():
            return clip
        best = np.argmax(straight * lengths)
        local = clip.local_rotation_xyzw[best * -(-len(clip) // 256)]
        rest, pose = frames[best], world_xyzw(clip.skeleton, local)
    stance = frame_xyzw(body.leftward(clip.skeleton, rest), body.long_axis(rest))
    return rebased(clip, relative_xyzw(stance, pose))


def with_root_track(clip: Clip) -> Clip:
    """The same world positions, with all travel and heading on a root joint on the floor.

    Without that joint's track, the figure moves on the spot. A skeleton whose root is already on
    the floor beneath the hips keeps its joints; any other gains one, named `root`.
    """
    body = find_anatomy(clip.skeleton)
    hips = 0 if body is None else body.hips
    position, rotation = world_track(clip, hips)
    height = np.abs(position[:, 1]).max()
    if hips == 0 or np.abs(clip.root_translation[:, 1]).max() > 0.05 * height:
        clip = _under_new_root(clip, position[0, 1] if hips == 0 else clip.root_translation[0, 1])
    return with_track(clip, 0, position * [1, 0, 1], rotations.heading_to_xyzw(_twist(rotation)))


def with_track(clip: Clip, joint: int, translation: np.ndarray, xyzw: np.ndarray) -> Clip:
    """With another local translation [F, 3] and rotation [F, 4] for one joint. No other moves."""
    children = np.flatnonzero(clip.skeleton.parents == joint)
    local, moved = clip.local_rotation_xyzw.copy(), clip.translations()
    old, new = local[:, joint, None], xyzw[:, None]
    placed = rotations.rotate(old, moved[:, children]) + (moved[:, joint] - translation)[:, None]
    moved[:, children] = unrotate(new, placed)
    local[:, children] = rotations.multiply_xyzw(relative_xyzw(new, old), local[:, children])
    local[:, joint], moved[:, joint] = xyzw, translation
    return replace(
        clip,
        root_translation=moved[:, 0].copy(),
        local_rotation_xyzw=local,
        local_translation=moved,
    )


def world_track(clip: Clip, joint: int) -> tuple[np.ndarray, np.ndarray]:
    """One joint's world positions [F, 3] and rotations [F, 4]."""
    position, rotation = np.zeros((len(clip), 3)), clip.local_rotation_xyzw[:, joint]
    while joint:
        moved, parent = clip.local_translation, int(clip.skeleton.parents[joint])
        position = position + (clip.skeleton.offsets[joint] if moved is None else moved[:, joint])
        position = rotations.rotate(clip.local_rotation_xyzw[:, parent], position)
        rotation = rotations.multiply_xyzw(clip.local_rotation_xyzw[:, parent], rotation)
        joint = parent
    return position + clip.root_translation, rotation


def _twist(xyzw: np.ndarray) -> np.ndarray:
    """The turn about +Y [F] that is left when the lean is taken out, which suits a crawl too.

    Upside down there is no such turn, so those frames take it from the frames around them.
    """
    known = np.flatnonzero(np.hypot(xyzw[:, 1], xyzw[:, 3]) > 0.5)
    if known.size == 0:
        return np.zeros(len(xyzw))
    twist = np.unwrap(2 * np.arctan2(xyzw[known, 1], xyzw[known, 3]))
    return np.interp(np.arange(len(xyzw)), known, twist)


def _under_new_root(clip: Clip, height: float) -> Clip:
    old, name = clip.skeleton, "root"
    while name in (each.lower() for each in old.joint_names):
        name += "_motion"
    offsets = np.concatenate([[[0, 0, 0], [0, height, 0]], old.offsets[1:]])
    ends = clip.bone_ends
    return replace(
        clip,
        skeleton=Skeleton(
            f"{old.name}+root", (name, *old.joint_names), np.append(-1, old.parents + 1), offsets
        ),
        root_translation=np.zeros((len(clip), 3)),
        local_rotation_xyzw=np.insert(clip.local_rotation_xyzw, 0, rotations.IDENTITY_XYZW, 1),
        local_translation=np.insert(clip.translations(), 0, 0, 1),
        bone_ends=None if ends is None else np.insert(ends, 0, 0, 0),
    )


def centred_qpos(clip: Clip) -> np.ndarray:
    """`clip.qpos()` with each angle within half a turn of its range's middle.

    A shoulder just past its lower limit, which is near -π, otherwise jumps to +π.
    """
    blocks = frame_blocks(len(clip), len(clip.skeleton))
    qpos = np.concatenate([clip[block].qpos() for block in blocks])
    qpos[:, 3:7] = rotations.continuous(qpos[:, 3:7])
    qpos[:, 7:] -= 2 * np.pi * np.rint((qpos[:, 7:] - g1.HINGE_LIMITS.mean(1)) / (2 * np.pi))
    return qpos


def within_limits(clip: Clip) -> Clip:
    """A G1 clip with every joint on its hinge and inside its range."""
    qpos = centred_qpos(clip)
    qpos[:, 7:] = np.clip(qpos[:, 7:], *g1.HINGE_LIMITS.T)
    return Clip.from_qpos(qpos, fps=clip.fps, contacts=clip.contacts)
