"""Recognising a named skeleton in a file, so that a G1 that was exported comes back as a G1."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .. import soma
from ..clip import Clip
from ..edit import rebased, world_track
from ..geometry import rotations
from ..skeleton import Skeleton
from ..skeletons import SKELETONS
from .options import ReadContext

_TOLERANCE = 1e-4
"""Metres, for each bone."""


def known_scale(skeleton: Skeleton) -> tuple[str, float] | None:
    """The named skeleton that has these joints, and its size over this one's."""
    for known, joints in _candidates(skeleton):
        if size := np.hypot.reduce(skeleton.offsets[joints[1:]], -1).sum():
            return known.name, float(np.hypot.reduce(known.offsets[1:], -1).sum() / size)
    return None


def match_known_skeleton(clip: Clip, reading: ReadContext) -> Clip:
    """The clip on the named skeleton whose bones it has, in any order and beneath any roots."""
    if SKELETONS.get(clip.skeleton.name) is clip.skeleton:
        return clip
    for known, joints in _candidates(clip.skeleton):
        moved = clip.local_translation
        bones = (clip.skeleton.offsets[None] if moved is None else moved)[:, joints[1:]]
        native = known is soma.FULL and np.abs(bones - soma.NATIVE.offsets[1:]).max() < _TOLERANCE
        if not native and np.abs(bones - known.offsets[1:]).max() > _TOLERANCE:
            continue
        if not native and joints == list(range(len(known))):
            return replace(clip, skeleton=known, local_translation=None, bone_ends=None)
        if joints[0]:
            root = clip.skeleton.joint_names[0][:40]
            reading.note(f"it is {known.name} beneath {root!r}, which is merged into the hips")
        local = clip.local_rotation_xyzw.take(joints, 1)
        position, local[:, 0] = world_track(clip, joints[0])
        found = Clip(known, position, local, clip.fps, clip.contacts)
        if native:
            reading.note("SOMA's native joint frames are changed to those of its standard T-pose")
            frames = rotations.matrix_to_xyzw(soma.NATIVE_FRAMES)
            found = replace(rebased(found, frames), skeleton=known)
        return found
    return clip


def _candidates(skeleton: Skeleton) -> Iterator[tuple[Skeleton, list[int]]]:
    """Each named skeleton with this hierarchy, and where its joints are in this one."""
    index = {name: joint for joint, name in enumerate(skeleton.joint_names)}
    for known in SKELETONS.values():
        if all(name in index for name in known.joint_names):
            joints = [index[name] for name in known.joint_names]
            above = len(skeleton) - len(known)
            chain = np.array_equal(skeleton.parents[: above + 1], np.arange(-1, above))
            parents = np.array(joints)[known.parents[1:]]
            if joints[0] == above and chain and (skeleton.parents[joints[1:]] == parents).all():
                yield known, joints
