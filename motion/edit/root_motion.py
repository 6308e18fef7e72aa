"""Reading and replacing one joint's track, and moving travel onto a root joint."""

from dataclasses import replace

import numpy as np

from ..clip import Clip
from ..geometry import rotations
from ..geometry.directions import relative_xyzw, unrotate
from ..humanoid import find_anatomy
from ..skeleton import Skeleton


def with_root_track(clip: Clip) -> Clip:
    """The same world positions, with all travel and heading on a root joint on the floor.

    Without that joint's track, the figure moves on the spot. A skeleton whose root is already on
    the floor beneath the hips keeps its joints; any other gains one, named `root`.
    """
    body = find_anatomy(clip)
    hips = 0 if body is None else body.hips
    position, rotation = world_track(clip, hips)
    height = np.abs(position[:, 1]).max()
    if hips == 0 or np.abs(clip.root_translation[:, 1]).max() > 0.05 * height:
        clip = _under_new_root(clip, position[0, 1] if hips == 0 else clip.root_translation[0, 1])
    return with_track(clip, 0, position * [1, 0, 1], rotations.heading_to_xyzw(_twist(rotation)))


def with_track(clip: Clip, joint: int, translation: np.ndarray, xyzw: np.ndarray) -> Clip:
    """Replace one joint's local translation [F, 3] and rotation [F, 4], moving no other joint."""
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
    """The twist [F] about +Y, which suits a crawl too. It is interpolated where upside down."""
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
            f"{old.name}+root",
            (name, *old.joint_names),
            np.append(-1, old.parents + 1),
            offsets,
            old.labels,
        ),
        root_translation=np.zeros((len(clip), 3)),
        local_rotation_xyzw=np.insert(clip.local_rotation_xyzw, 0, rotations.IDENTITY_XYZW, 1),
        local_translation=np.insert(clip.translations(), 0, 0, 1),
        bone_ends=None if ends is None else np.insert(ends, 0, 0, 0),
    )
