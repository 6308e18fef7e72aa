"""The G1's kinematics in PyTorch, so that losses can follow the planner's own way to the feet.

A vector is [3, N] and a rotation is a list of its three columns. With the coordinates first, every
step is arithmetic on long rows, which a CPU does many times faster than tiny matrix products.
"""

import numpy as np
import torch
from torch import Tensor

from ...motion import g1
from ...motion.geometry import rotations

JOINTS = np.r_[0, g1.HINGE_JOINTS]
"""The joints whose rotations matter: the pelvis, then one for each hinge."""

Rotation = list[Tensor]

_PARENTS = np.searchsorted(JOINTS, g1.SKELETON.parents[g1.HINGE_JOINTS]).tolist()
_AXES = g1.HINGE_AXES.argmax(-1).tolist()
_MOUNTS = rotations.xyzw_to_matrix(g1.HINGE_MOUNTS_XYZW).mT.round(12).tolist()
_LEG_OFFSETS = g1.SKELETON.offsets[1:15].reshape(2, 7, 3).tolist()


def rotations_from_6d(sixd: Tensor) -> list[Rotation]:
    """Orthonormalise 6D rotations [J, 6, N] into J rotations."""
    first, second = sixd.split(3, 1)
    x = _unit(first)
    y = _unit(second - x * (x * second).sum(1, keepdim=True))
    (x0, x1, x2), (y0, y1, y2) = x.unbind(1), y.unbind(1)
    z = torch.stack([x1 * y2 - x2 * y1, x2 * y0 - x0 * y2, x0 * y1 - x1 * y0], 1)
    return [list(columns) for columns in zip(x, y, z, strict=True)]


def read_hinges(world: list[Rotation]) -> Tensor:
    """Extract the first J - 1 hinge angles [J - 1, N] from the first J `JOINTS`, as `g1` does."""
    sines, cosines = [], []
    for hinge, child in enumerate(world[1:]):
        axis = _AXES[hinge]
        row = _apply(world[_PARENTS[hinge]], _MOUNTS[hinge][(axis + 2) % 3])
        sines.append((row * child[(axis + 1) % 3]).sum(0))
        cosines.append((row * child[(axis + 2) % 3]).sum(0))
    return torch.atan2(torch.stack(sines), torch.stack(cosines))


def world_rotations(pelvis: Rotation, angles: Tensor) -> list[Rotation]:
    """Compute the first H + 1 `JOINTS`' world rotations from the pelvis and angles [H, N]."""
    world = [pelvis]
    for hinge, (cos, sin) in enumerate(zip(angles.cos(), angles.sin(), strict=True)):
        columns = [_apply(world[_PARENTS[hinge]], column) for column in _MOUNTS[hinge]]
        a, b = (_AXES[hinge] + 1) % 3, (_AXES[hinge] + 2) % 3
        columns[a], columns[b] = (
            cos * columns[a] + sin * columns[b],
            cos * columns[b] - sin * columns[a],
        )
        world.append(columns)
    return world


def foot_points(world: list[Rotation]) -> Tensor:
    """Compute `g1.FOOT_POINTS` [4, 3, N], in metres from the pelvis, from its and the legs'
    rotations.
    """
    points = []
    for leg, offsets in enumerate(_LEG_OFFSETS):
        chain = [world[0], *world[1 + 6 * leg : 7 + 6 * leg]]
        first, *bones, toe = map(_apply, chain, offsets)
        ankle = sum(bones, first)
        points += [ankle, ankle + toe]
    return torch.stack(points)


def _apply(rotation: Rotation, vector: list[float]) -> Tensor:
    """Rotate a constant vector, most of whose coordinates are 0 or 1."""
    (column, weight), *rest = ((c, w) for c, w in zip(rotation, vector, strict=True) if w)
    total = column if weight == 1 else column * weight
    for column, weight in rest:
        total = total.add(column, alpha=weight)
    return total


def _unit(vectors: Tensor) -> Tensor:
    return vectors * ((vectors * vectors).sum(1, keepdim=True) + 1e-12).rsqrt()
