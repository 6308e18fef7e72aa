"""The G1's qpos as Kimodo's exporter writes it, for comparison with its files.

Use `Clip.qpos` or `g1.qpos_from_local` for anything else. Kimodo projects each joint's angles on
an axis that it has turned by the joint's mount once too often, so hip roll and shoulder pitch come
out 1.5% and 3.9% short and take up some of the other axes.
"""

import numpy as np

from . import g1
from .geometry import rotations

_MOUNTS = rotations.xyzw_to_matrix(g1.HINGE_MOUNTS_XYZW)
_AXES = np.einsum("hji,hj->hi", _MOUNTS, g1.HINGE_AXES)


def kimodo_qpos(
    root_translation: np.ndarray, local_rotations: np.ndarray, *, rest_zero: bool = False
) -> np.ndarray:
    """qpos [..., 36] from the root's position and local matrices [..., 34, 3, 3].

    With `rest_zero`, angles count from the pose in which no joint is rotated rather than from the
    robot's own zero. MuJoCo shows such rows as a different pose.
    """
    g1.SKELETON.check_shape(local_rotations, (3, 3), "rotations")
    qpos = g1.qpos_from_local(root_translation, local_rotations)
    qpos[..., 7:] = _angles(_MOUNTS.mT @ local_rotations[..., g1.HINGE_JOINTS, :, :])
    if rest_zero:
        qpos[..., 7:] -= _angles(_MOUNTS.mT)
    return qpos


def _angles(turns: np.ndarray) -> np.ndarray:
    about_xyz = np.arctan2(turns[..., [2, 0, 1], [1, 2, 0]], turns[..., [2, 0, 1], [2, 0, 1]])
    return (about_xyz * _AXES).sum(-1)
