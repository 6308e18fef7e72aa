"""Bringing clips of one figure onto one skeleton.

Files of the same capture often differ in the order of their joints, in capitals, in helper joints
or in their rest pose. That can be put right exactly. Different bones are for retargeting.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ....core import InputError
from ....motion import Clip, Skeleton
from ....motion.edit import world_xyzw
from ....motion.geometry import rotations

_TOLERANCE = 0.015
"""How far a joint may end up from where its own skeleton had it, as a share of the extent."""


def unify_skeletons(clips: Sequence[Clip], names: Sequence[str]) -> list[Clip]:
    """Put the clips on their skeleton with the fewest joints, and then the most frames.

    Raises `InputError`, using `names`, if a clip lacks a joint or has other bone lengths.
    """
    kinds: list[int] = []
    frames: Counter[int] = Counter()
    for index, clip in enumerate(clips):
        same = (kind for kind in frames if clips[kind].skeleton.matches(clip.skeleton))
        kinds.append(next(same, index))
        frames[kinds[-1]] += len(clip)
    chosen = min(frames, key=lambda kind: (len(clips[kind].skeleton), -frames[kind]))
    reference, conformed = clips[chosen], []
    for clip, name, kind in zip(clips, names, kinds, strict=True):
        try:
            clip = clip if kind == chosen else _conform(clip, reference)
        except InputError as error:
            raise InputError(
                f"The clips have mixed skeletons: unlike {names[chosen]}, {name} {error}. "
                "Build from clips of one figure, or retarget them all with --to."
            ) from None
        conformed.append(replace(clip, skeleton=reference.skeleton, bone_ends=reference.bone_ends))
    return conformed


def _conform(clip: Clip, reference: Clip) -> Clip:
    ours, theirs = reference.skeleton, clip.skeleton
    known = {_normalized_name(name): joint for joint, name in enumerate(theirs.joint_names)}
    if missing := [name for name in ours.joint_names if _normalized_name(name) not in known]:
        raise InputError(f"has no joint {missing[0]!r:.80}")
    joints = np.array([known[_normalized_name(name)] for name in ours.joint_names])

    world = world_xyzw(theirs, clip.local_rotation_xyzw)[:, joints]
    world = rotations.multiply_xyzw(world, _align_rest(ours, theirs.rest_positions()[joints]))
    local = rotations.multiply_xyzw(rotations.invert_xyzw(world[:, ours.parents]), world)
    local[:, 0] = world[:, 0]
    positions, bones = clip.positions()[:, joints], None
    if clip.local_translation is not None:
        undo = rotations.invert_xyzw(world[:, ours.parents])
        bones = rotations.rotate(undo, positions - positions[:, ours.parents])
    result = Clip(ours, positions[:, 0], local, clip.fps, clip.contacts, bones)

    sample = slice(None, None, -(-len(clip) // 64))
    errors = np.linalg.norm(result[sample].positions() - positions[sample], axis=-1).max(0)
    if bones is not None:
        usual = np.linalg.norm(reference[:1].translations()[0], axis=-1)
        stiff = np.ptp(bones[sample], axis=0).max(-1) < 1e-3
        errors = np.abs(np.linalg.norm(bones[0], axis=-1) - usual) * stiff * (ours.parents >= 0)
    if errors.max() > _TOLERANCE * np.ptp(positions[0], axis=0).max():
        name = ours.joint_names[errors.argmax()]
        raise InputError(f"has other bones, which put {name!r:.80} {100 * errors.max():.0f} cm off")
    return result


def _normalized_name(joint_name: str) -> str:
    return joint_name.rpartition(":")[2].lower()


def _align_rest(skeleton: Skeleton, rest: np.ndarray) -> np.ndarray:
    """[J, 4] for each joint, the least turn that points its bones as they lie in `rest` [J, 3]."""
    bones = rest - rest[skeleton.parents]
    # The identity keeps a joint with one bone, or none, from twisting.
    moments = np.tile(1e-7 * np.eye(3), (len(skeleton), 1, 1))
    np.add.at(moments, skeleton.parents[1:], bones[1:, :, None] * skeleton.offsets[1:, None, :])
    left, _, right = np.linalg.svd(moments)
    left[..., 2] *= np.sign(np.linalg.det(left @ right))[:, None]
    return rotations.matrix_to_xyzw(left @ right)
