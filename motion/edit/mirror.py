"""Swapping left and right in a clip of any skeleton that is symmetric at rest."""

from dataclasses import replace

import numpy as np

from ...core import InputError
from ..clip import Clip
from ..skeleton import Skeleton

_TOLERANCE = 0.05
"""How far a joint may be from its opposite's reflection, as a share of the skeleton's extent."""


def mirrored(clip: Clip) -> Clip:
    """The motion with left and right swapped, on the same skeleton.

    Raises `InputError` if the rest pose is not symmetric.
    """
    opposites, reflection = _symmetry(clip.skeleton)
    contacts, bones, offsets = clip.contacts, clip.local_translation, clip.skeleton.offsets
    return replace(
        clip,
        root_translation=clip.root_translation * reflection,
        local_rotation_xyzw=clip.local_rotation_xyzw[:, opposites] * np.append(-reflection, 1),
        contacts=None if contacts is None else contacts[:, [2, 3, 0, 1]],
        local_translation=(
            None if bones is None else offsets + (bones - offsets)[:, opposites] * reflection
        ),
    )


def _symmetry(skeleton: Skeleton) -> tuple[np.ndarray, np.ndarray]:
    """Each joint's opposite [J], and the signs [3] that reflect the one onto the other."""
    rest = skeleton.rest_positions()
    for reflection in np.array([[-1.0, 1, 1], [1, 1, -1]]):
        opposites = _opposite_joints(skeleton, rest, reflection)
        error = np.linalg.norm(rest[opposites] * reflection - rest, axis=-1).max()
        joints = np.arange(len(skeleton))
        paired = (opposites[opposites] == joints).all() and (opposites != joints).any()
        if paired and error < _TOLERANCE * np.ptp(rest, axis=0).max():
            return opposites, reflection
    raise InputError(
        f"Skeleton {skeleton.name!r:.80} cannot be mirrored: its left and right differ at rest. "
        "Retarget it to a symmetric one with --to, or do without --mirror."
    )


def _opposite_joints(skeleton: Skeleton, rest: np.ndarray, reflection: np.ndarray) -> np.ndarray:
    """From the root down: the child of the parent's opposite that best matches the reflection."""
    parents, counts = skeleton.parents, skeleton.descendants.sum(axis=1)
    middles, opposites = skeleton.descendants @ rest / counts[:, None], np.zeros(len(rest), np.intp)
    for joint in range(1, len(rest)):
        choices = np.flatnonzero((parents == opposites[parents[joint]]) & (counts == counts[joint]))
        misses = np.linalg.norm(middles[choices] * reflection - middles[joint], axis=-1)
        opposites[joint] = choices[misses.argmin()] if choices.size else joint
    return opposites
