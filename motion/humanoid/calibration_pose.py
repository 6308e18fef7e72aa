"""Detecting the T- or A-pose that capture systems put before a recording."""

import numpy as np

from ..clip import Clip
from ..geometry.directions import vector_angle
from .anatomy import ARM, LEG, SIDES, Anatomy

_MAX_FRAMES = 3


def calibration_frames(clip: Clip, body: Anatomy) -> int:
    """The number of leading frames that are a calibration pose, or 0.

    Such a pose has straight limbs, may be held for any time, and ends in a jump. `clip` is on
    `body.skeleton`.
    """
    xyzw = clip.local_rotation_xyzw
    held = next((n for n, each in enumerate(xyzw[1:]) if np.abs(each - xyzw[0]).max() > 1e-4), 0)
    frames = _frames_before_a_jump(clip[held:], body)
    return frames and held + frames


def _frames_before_a_jump(clip: Clip, body: Anatomy) -> int:
    limbs = clip[:16].positions()[:, [body.limb(s, limb) for limb in (LEG, ARM) for s in SIDES]]
    if len(limbs) < _MAX_FRAMES + 4:
        return 0
    bones = np.diff(limbs, axis=2)
    leg = np.linalg.norm(bones[-1, 0], axis=-1).sum()
    jumps = np.linalg.norm(np.diff(limbs, n=2, axis=0), axis=-1).max(axis=(1, 2))
    usual = np.median(jumps[_MAX_FRAMES:])
    sudden = np.flatnonzero(jumps[:_MAX_FRAMES] > max(0.15 * leg, 4 * usual))
    posed = vector_angle(bones[..., 0, :], bones[..., 1, :]).max(axis=1) < np.radians(25)
    posed |= np.abs(clip.local_rotation_xyzw[:16, 1:, 3]).min(axis=1) > 1 - 1e-6
    return max((int(last) + 1 for last in sudden if posed[: last + 1].all()), default=0)
