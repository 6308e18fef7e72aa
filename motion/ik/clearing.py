"""Keeping the solver's poses of the G1 out of its own body and out of the floor."""

from collections.abc import Callable

import numpy as np

from .. import g1
from ..clip import Clip
from ..edit import centred_qpos
from .problem import clip_of, poses_of
from .rig import Rig
from .rig_file import preset_rig


def is_solid(rig: Rig) -> bool:
    """Whether it is the G1 with its own hinges, which clearance may move within their ranges."""
    return rig.skeleton.matches(g1.SKELETON) and np.array_equal(
        rig.table[1:], preset_rig("g1").table[1:]
    )


def cleared_poses(poses: np.ndarray, clear: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Solver poses [F, 35, 4] after `clear`, a function of qpos [F, 36].

    Returns `poses` itself if nothing changes.
    """
    qpos = centred_qpos(clip_of(g1.SKELETON, poses))
    cleared = clear(qpos)
    return poses if np.array_equal(cleared, qpos) else poses_of(Clip.from_qpos(cleared))
