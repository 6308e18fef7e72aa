"""Rotations from directions, and swing-twist decomposition.

Vectors are [..., 3], quaternions are XYZW [..., 4], and angles are radians [...].
"""

import numpy as np
from numpy.typing import ArrayLike

from .rotations import (
    axis_angle_to_xyzw,
    cross,
    invert_xyzw,
    matrix_to_xyzw,
    multiply_xyzw,
    normalize,
    rotate,
)

LEFT, UP, FORWARD = np.eye(3)
GROUND = LEFT + FORWARD
"""A vector times this is its projection on the floor."""


def swing_xyzw(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """The shortest-arc rotation from one direction to another; the identity if either is zero."""
    start, end = np.broadcast_arrays(normalize(start), normalize(end))
    w = 1 + np.vecdot(start, end)[..., None]
    aside = cross(start, np.eye(3)[np.abs(start).argmin(-1)])
    return normalize(np.concatenate([np.where(w < 1e-12, aside, cross(start, end)), w], axis=-1))


def twist_angle(xyzw: np.ndarray, axis: np.ndarray) -> np.ndarray:
    """The twist in [-π, π] of a rotation about a unit `axis`, without its swing."""
    sign = np.where(xyzw[..., 3] < 0, -1, 1)
    return 2 * np.arctan2(sign * np.vecdot(xyzw[..., :3], axis), sign * xyzw[..., 3])


def about_xyzw(axis: np.ndarray, radians: ArrayLike) -> np.ndarray:
    """The rotation about a unit `axis` by an angle."""
    return axis_angle_to_xyzw(axis * np.asarray(radians)[..., None])


def angle_about(axis: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """The signed angle about a unit `axis` that takes `start` nearest to `end`."""
    return np.arctan2(
        np.vecdot(cross(start, end), axis), np.vecdot(perpendicular(start, axis), end)
    )


def vector_angle(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The angle in [0, π] between two vectors."""
    return np.arctan2(np.linalg.norm(cross(a, b), axis=-1), np.vecdot(a, b))


def perpendicular(vectors: np.ndarray, axis: np.ndarray) -> np.ndarray:
    """The component of `vectors` that is perpendicular to a unit `axis`."""
    return vectors - axis * np.vecdot(vectors, axis)[..., None]


def frame_xyzw(left: np.ndarray, up: np.ndarray) -> np.ndarray:
    """The rotation that puts +Y on `up`, and +X as near to `left` as it can."""
    upright = swing_xyzw(UP, up)
    return multiply_xyzw(upright, about_xyzw(UP, angle_about(UP, LEFT, unrotate(upright, left))))


def unrotate(xyzw: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """World vectors in the frame `xyzw`."""
    return rotate(invert_xyzw(xyzw), vectors)


def relative_xyzw(frame: np.ndarray, xyzw: np.ndarray) -> np.ndarray:
    """A world rotation expressed in `frame`: the inverse of `frame` times `xyzw`."""
    return multiply_xyzw(invert_xyzw(frame), xyzw)


def world_to_local_xyzw(world: np.ndarray, parents: np.ndarray) -> np.ndarray:
    """World rotations [F, J, 4], each in the frame of its one of `parents` [J]. Joint 0 is the
    root, and stays as it is."""
    local = relative_xyzw(world[:, parents], world)
    local[:, 0] = world[:, 0]
    return local


def mean_xyzw(xyzw: np.ndarray) -> np.ndarray:
    """The mean [..., 4] of rotations [N, ..., 4], whatever their signs."""
    return np.linalg.eigh(np.einsum("n...i,n...j->...ij", xyzw, xyzw))[1][..., -1]


def kabsch_xyzw(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """The rotation [..., 4] that takes vectors [..., N, 3] nearest to others (Kabsch's method)."""
    u, _, vt = np.linalg.svd(end.mT @ start)
    u[..., 2] *= np.linalg.det(u @ vt)[..., None]
    return matrix_to_xyzw(u @ vt)


def heading_xyzw(xyzw: np.ndarray) -> np.ndarray:
    """The twist [..., 4] of rotations about +Y; the identity where they are upside down."""
    return normalize(xyzw * [0, 1, 0, 1] + [0, 0, 0, 1e-9])
