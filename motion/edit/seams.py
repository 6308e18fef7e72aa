"""Joining, blending and inertializing clips of any skeleton."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..clip import Clip
from ..geometry import rotations
from .timing import frame_blocks

FADE_SECONDS = 0.1
"""The time constant of inertialization."""


def select_frames(clip: Clip, frames: np.ndarray) -> Clip:
    """A copy of the frames at the indices `frames` [N], in that order."""
    contacts, bones = clip.contacts, clip.local_translation
    return replace(
        clip,
        root_translation=clip.root_translation[frames],
        local_rotation_xyzw=clip.local_rotation_xyzw[frames],
        contacts=None if contacts is None else contacts[frames],
        local_translation=None if bones is None else bones[frames],
    )


def concatenate(clips: Sequence[Clip]) -> Clip:
    """Clips of one skeleton joined end to end, without blending."""
    contacts = [clip.contacts for clip in clips if clip.contacts is not None]
    animated = any(clip.local_translation is not None for clip in clips)
    return replace(
        clips[0],
        root_translation=np.concatenate([clip.root_translation for clip in clips]),
        local_rotation_xyzw=np.concatenate([clip.local_rotation_xyzw for clip in clips]),
        contacts=np.concatenate(contacts) if len(contacts) == len(clips) else None,
        local_translation=np.concatenate([c.translations() for c in clips]) if animated else None,
    )


def blended(a: Clip, b: Clip, share: np.ndarray) -> Clip:
    """Each frame interpolated from `a` to `b` by `share` [F], with the contacts of the nearer."""
    local, part = np.empty(a.local_rotation_xyzw.shape), share[:, None]
    for block in frame_blocks(len(a), len(a.skeleton)):
        ends = a.local_rotation_xyzw[block], b.local_rotation_xyzw[block]
        local[block] = rotations.slerp_xyzw(*ends, part[block])
    contacts = bones = None
    if a.contacts is not None and b.contacts is not None:
        contacts = np.where(part < 0.5, a.contacts, b.contacts)
    if a.local_translation is not None or b.local_translation is not None:
        bones = a.translations() + part[..., None] * (b.translations() - a.translations())
    root = a.root_translation + part * (b.root_translation - a.root_translation)
    return Clip(a.skeleton, root, local, a.fps, contacts, bones, a.bone_ends)


def pose_difference(a: Clip, b: Clip) -> np.ndarray:
    """The offsets [F, J, 6] that turn `b` into `a`: translations, then rotation vectors."""
    undo = rotations.invert_xyzw(b.local_rotation_xyzw)
    turns = rotations.xyzw_to_axis_angle(rotations.multiply_xyzw(a.local_rotation_xyzw, undo))
    return np.concatenate([a.translations() - b.translations(), turns], axis=-1)


def add_offsets(clip: Clip, offsets: np.ndarray) -> Clip:
    """The clip with `offsets` [n, J, 6] added to its first n frames."""
    first = slice(len(offsets))
    root, local = clip.root_translation.copy(), clip.local_rotation_xyzw.copy()
    root[first] += offsets[:, 0, :3]
    turns = rotations.axis_angle_to_xyzw(offsets[..., 3:])
    local[first] = rotations.multiply_xyzw(turns, local[first])
    if (bones := clip.local_translation) is not None:
        bones = bones.copy()
        bones[first] += offsets[..., :3]
    return replace(clip, root_translation=root, local_rotation_xyzw=local, local_translation=bones)


def inertialize(clip: Clip, context: Clip) -> Clip:
    """The clip, starting from the first two frames of `context` and decaying to its own motion.

    This is inertialization with a critically damped spring. Those two frames are the spring's whole
    state, so a transition that is cut short can be continued.
    """
    first, second = pose_difference(context[:2], clip[:2])
    if max(np.abs(first).max(), np.abs(second).max()) < 1e-9:
        return clip
    decay = np.exp(-1 / (FADE_SECONDS * clip.fps))
    time = np.arange(min(round(10 * FADE_SECONDS * clip.fps), len(clip)))[:, None, None]
    return add_offsets(clip, (first + (second / decay - first) * time) * decay**time)


def slow_to_stop(clip: Clip, frames: int) -> Clip:
    """The clip slowing to a standstill: its last `frames` steps take twice as long."""
    kept = len(clip) - 1 - frames
    time = np.arange(1, 2 * frames + 1)
    at = kept + time - time**2 / (4 * frames)
    before = np.minimum(at.astype(np.intp), len(clip) - 2)
    slowing = blended(select_frames(clip, before), select_frames(clip, before + 1), at - before)
    return concatenate([clip[: kept + 1], slowing])
