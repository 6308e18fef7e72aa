"""Joint hierarchies, names and translations, as the skeletal formats need them."""

import re
from collections.abc import Sequence

import numpy as np

from ...core import FormatError
from ..clip import Clip
from ..geometry import rotations
from ..skeleton import Skeleton
from . import limits
from .options import ReadContext, WriteContext


def unique_names(names: Sequence[str]) -> tuple[str, ...]:
    """A repeated name gets a number, and a missing one is made from the joint's index."""
    taken, seen, unique = set(names), set(), []
    for joint, name in enumerate(names):
        if not name or name in seen:
            stem, count = name or "joint", 2 if name else joint
            while (name := f"{stem}_{count}") in taken:
                count += 1
        taken.add(name)
        seen.add(name)
        unique.append(name)
    return tuple(unique)


def depth_first(parents: Sequence[int]) -> list[int]:
    """Joint indices in depth-first order. Raises `FormatError` beyond the limit of depth."""
    children: dict[int, list[int]] = {}
    for joint, parent in enumerate(parents):
        children.setdefault(parent, []).append(joint)
    order, stack = [], [(root, 0) for root in reversed(children.get(-1, []))]
    while stack:
        joint, depth = stack.pop()
        limits.check_depth(depth)
        order.append(joint)
        stack += [(child, depth + 1) for child in reversed(children.get(joint, []))]
    return order


def parents_first(parents: Sequence[int]) -> list[int]:
    """The joints' own order if it puts parents before children, or else the depth-first one."""
    order = depth_first(parents)
    if len(order) < len(parents):
        raise FormatError("its hierarchy has a loop: a joint is its own ancestor.")
    return sorted(order) if all(parent < j for j, parent in enumerate(parents)) else order


def assemble(
    reading: ReadContext,
    names: Sequence[str],
    parents: Sequence[int],
    offsets: np.ndarray,
    local_xyzw: np.ndarray,
    tracks: dict[int, np.ndarray],
    fps: float,
    bone_ends: np.ndarray | None = None,
    *,
    keep_offsets: bool = False,
) -> Clip:
    """A clip from a file's joints, where `tracks` [F, 3] take the place of some joints' offsets.

    A track that stands still becomes an offset, unless `keep_offsets` is set. Several roots get a
    common one.
    """
    frames, offsets = len(local_xyzw), np.array(offsets, np.float64)
    if (roots := list(parents).count(-1)) > 1:
        reading.note(f"it has {roots} roots, which are now children of a new joint, 'root'")
        names, parents = ["root", *names], [-1, *(parent + 1 for parent in parents)]
        offsets, tracks = np.insert(offsets, 0, 0, 0), {j + 1: t for j, t in tracks.items()}
        local_xyzw = np.insert(local_xyzw, 0, rotations.IDENTITY_XYZW, 1)
        bone_ends = None if bone_ends is None else np.insert(bone_ends, 0, 0, 0)
    unique = unique_names(names)
    if renamed := [new for old, new in zip(names, unique, strict=True) if old and old != new]:
        reading.note(f"joints share names; the repeats are numbered, such as {renamed[0][:40]!r}")

    root = np.empty((frames, 3))
    root[:] = tracks.get(0, offsets[0])
    offsets[0] = 0
    tolerance = 5e-5 * np.abs(offsets).max()
    moving = {}
    for joint, track in tracks.items():
        if (
            joint
            and np.abs(track - (offsets[joint] if keep_offsets else track[0])).max() > tolerance
        ):
            moving[joint] = track
            if not (keep_offsets or offsets[joint].any()) and parents[joint]:
                offsets[joint] = np.median(track, axis=0)
        elif joint and not keep_offsets:
            offsets[joint] = track[0]
    moved = None
    if moving:
        moved = np.tile(offsets, (frames, 1, 1))
        for joint, track in moving.items():
            moved[:, joint] = track
    name = reading.path.name.partition(".")[0]
    skeleton = Skeleton(name, unique, np.array(parents), offsets)
    return Clip(skeleton, root, local_xyzw, fps, None, moved, bone_ends)


def moving_joints(clip: Clip) -> list[int]:
    """The root, and every joint that leaves its offset."""
    if clip.local_translation is None:
        return [0]
    low, high = clip.local_translation.min(0), clip.local_translation.max(0)
    away = np.maximum(high - clip.skeleton.offsets, clip.skeleton.offsets - low).max(-1)
    return [0, *(np.flatnonzero(away[1:] > 1e-7) + 1).tolist()]


def translation_track(clip: Clip, joint: int) -> np.ndarray:
    """A joint's position [F, 3] in its parent, in metres; the root's is in the world."""
    if joint == 0:
        return clip.root_translation
    if clip.local_translation is None:
        return np.broadcast_to(clip.skeleton.offsets[joint], (len(clip), 3))
    return clip.local_translation[:, joint]


def leaf_ends(clip: Clip) -> dict[int, np.ndarray]:
    """Where each childless joint's bone ends [3], in its own frame.

    Editors drop bones that have no length, so such a bone continues its parent's by a quarter.
    """
    skeleton, ends = clip.skeleton, {}
    for joint in np.setdiff1d(np.arange(len(skeleton)), skeleton.parents).tolist():
        known = np.zeros(3) if clip.bone_ends is None else clip.bone_ends[joint]
        choices = [known, skeleton.offsets[joint] / 4, np.array([0, 0.01, 0])]
        ends[joint] = next(end for end in choices if np.abs(end).max() > 1e-6)
    return ends


def standing_height(clip: Clip) -> float:
    """The root's height that puts the rest pose's lowest joint on the floor."""
    return float(-clip.skeleton.rest_positions()[:, 1].min())


def text_names(clip: Clip, forbidden: str, writing: WriteContext) -> tuple[str, ...]:
    """The joints' names with an underscore for whatever matches `forbidden` or would end a line."""
    pattern = re.compile(rf"{forbidden}|[^\S ]|[\x00-\x1f\ud800-\udfff]|^ | $|(?<= ) ")
    names = unique_names([pattern.sub("_", name) for name in clip.skeleton.joint_names])
    if changed := [n for n, old in zip(names, clip.skeleton.joint_names, strict=True) if n != old]:
        writing.note(f"some joints are renamed to suit the format, as {changed[0][:40]!r} is")
    if any(" " in name for name in names):
        writing.note("joint names keep their spaces, at which some programs cut them short")
    return names
