"""Keeping a G1 clip's hinge angles within their ranges."""

import numpy as np

from .. import g1
from ..clip import Clip
from ..geometry import rotations
from .timing import frame_blocks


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
    """A G1 clip with every rotation projected onto its hinge and clamped to its range."""
    qpos = centred_qpos(clip)
    qpos[:, 7:] = np.clip(qpos[:, 7:], *g1.HINGE_LIMITS.T)
    return Clip.from_qpos(qpos, fps=clip.fps, contacts=clip.contacts)
