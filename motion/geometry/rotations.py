"""Rotations as XYZW quaternions, matrices and 6D vectors, over any leading axes.

Matrices act on column vectors. A heading is an angle about +Y: 0 faces +Z, π/2 faces +X.
"""

import numpy as np
from numpy.typing import ArrayLike

IDENTITY_XYZW = np.array([0.0, 0.0, 0.0, 1.0])

_NEXT, _LAST = np.array([1, 2, 0]), np.array([2, 0, 1])
_BLOCK = 4200  # rotations whose products fit the cache


def cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The cross product of [..., 3] vectors, without `np.cross`'s overhead on small arrays."""
    return a[..., _NEXT] * b[..., _LAST] - a[..., _LAST] * b[..., _NEXT]


def normalize(vectors: np.ndarray) -> np.ndarray:
    """Scale the last axis to unit length. A zero vector stays zero."""
    length = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))
    return vectors / np.maximum(length, 1e-12)[..., None]


def wrap_angle(radians: ArrayLike) -> np.ndarray:
    """The same angle in [-π, π)."""
    return (np.asarray(radians) + np.pi) % (2 * np.pi) - np.pi


def multiply_xyzw(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The rotation `b` followed by `a`."""
    av, aw, bv, bw = a[..., :3], a[..., 3:], b[..., :3], b[..., 3:]
    w = aw * bw - (av * bv).sum(-1, keepdims=True)
    return np.concatenate([aw * bv + bw * av + cross(av, bv), w], axis=-1)


def invert_xyzw(xyzw: np.ndarray) -> np.ndarray:
    """The inverse [..., 4] of unit quaternions."""
    return xyzw * np.array([-1, -1, -1, 1], dtype=xyzw.dtype)


def rotate(xyzw: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Rotate vectors [..., 3] by unit quaternions [..., 4]."""
    twice = 2 * cross(xyzw[..., :3], vectors)
    return vectors + xyzw[..., 3:] * twice + cross(xyzw[..., :3], twice)


def angle_between(a_xyzw: np.ndarray, b_xyzw: np.ndarray) -> np.ndarray:
    """The angle in [0, π] that takes one rotation to the other; `q` and `-q` are equal."""
    difference = multiply_xyzw(invert_xyzw(a_xyzw), b_xyzw)
    return 2 * np.arctan2(np.linalg.norm(difference[..., :3], axis=-1), np.abs(difference[..., 3]))


def continuous(quaternions: np.ndarray) -> np.ndarray:
    """The same rotations [F, ..., 4], with signs chosen so that no frame flips from the last."""
    flips = (quaternions[1:] * quaternions[:-1]).sum(-1, keepdims=True) < 0
    signs = np.cumprod(np.where(flips, -1, 1), axis=0)
    return np.concatenate([quaternions[:1], quaternions[1:] * signs])


def slerp_xyzw(a: np.ndarray, b: np.ndarray, fraction: ArrayLike) -> np.ndarray:
    """Spherical interpolation from `a` to `b` [..., 4] by `fraction` [...], the shorter way."""
    turn = xyzw_to_axis_angle(multiply_xyzw(invert_xyzw(a), b))
    return multiply_xyzw(a, axis_angle_to_xyzw(turn * np.asarray(fraction)[..., None]))


def axis_angle_to_xyzw(axis_angle: np.ndarray) -> np.ndarray:
    """Quaternions [..., 4] from rotation vectors [..., 3], whose length is the angle in radians."""
    half = np.linalg.norm(axis_angle, axis=-1, keepdims=True) / 2
    return np.concatenate([axis_angle * np.sinc(half / np.pi) / 2, np.cos(half)], axis=-1)


def xyzw_to_axis_angle(xyzw: np.ndarray) -> np.ndarray:
    """Rotation vectors [..., 3], at most π long, from unit quaternions [..., 4]."""
    xyzw = np.where(xyzw[..., 3:] < 0, -xyzw, xyzw)
    half = np.arctan2(np.linalg.norm(xyzw[..., :3], axis=-1, keepdims=True), xyzw[..., 3:])
    return 2 * xyzw[..., :3] / np.sinc(half / np.pi)


def _quadratic_form() -> np.ndarray:
    """The table T [16, 9] for which a rotation matrix is outer(q, q) @ T, both flattened."""
    table = np.zeros((4, 4, 3, 3))
    table[3, 3] = np.eye(3)
    for i, j, k in zip(range(3), _NEXT, _LAST, strict=True):
        table[i, i] = -np.eye(3)
        table[i, i, i, i] = 1
        table[i, j, i, j] = table[i, j, j, i] = table[j, i, i, j] = table[j, i, j, i] = 1
        table[i, 3, k, j] = table[3, i, k, j] = 1
        table[i, 3, j, k] = table[3, i, j, k] = -1
    return table.reshape(16, 9)


QUADRATIC_FORM = _quadratic_form()


def xyzw_to_matrix(xyzw: np.ndarray) -> np.ndarray:
    """Unit quaternions [..., 4] as matrices [..., 3, 3]."""
    flat = xyzw.reshape(-1, 4)
    matrices = np.empty((len(flat), 9))
    for start in range(0, len(flat), _BLOCK):
        rows = flat[start : start + _BLOCK].T.astype(np.float64, order="C")  # for long inner loops
        products = (rows[:, None] * rows).reshape(16, -1)
        np.matmul(products.T, QUADRATIC_FORM, out=matrices[start : start + _BLOCK])
    return matrices.reshape(*xyzw.shape[:-1], 3, 3)


def matrix_to_xyzw(matrix: np.ndarray) -> np.ndarray:
    """Matrices [..., 3, 3] as unit quaternions [..., 4] with w ≥ 0."""
    # This is 4·outer(q, q). Its row with the largest diagonal entry is the best conditioned.
    outer = (matrix.reshape(-1, 9) @ QUADRATIC_FORM.T).reshape(-1, 4, 4) + np.eye(4)
    best = outer[np.arange(len(outer)), np.einsum("nii->ni", outer).argmax(-1)]
    return normalize(np.where(best[:, 3:] < 0, -best, best)).reshape(*matrix.shape[:-2], 4)


def matrix_to_6d(matrix: np.ndarray) -> np.ndarray:
    """The first column followed by the second, [..., 6]."""
    return np.concatenate([matrix[..., 0], matrix[..., 1]], axis=-1)


def matrix_from_6d(sixd: np.ndarray) -> np.ndarray:
    """Matrices [..., 3, 3] from 6D rotations [..., 6], orthonormalised by Gram-Schmidt."""
    x = normalize(sixd[..., :3])
    z = normalize(cross(x, sixd[..., 3:]))
    return np.stack([x, cross(z, x), z], axis=-1)


def heading_to_matrix(heading: ArrayLike) -> np.ndarray:
    """The rotation [..., 3, 3] about +Y by `heading` [...]."""
    cos, sin = np.cos(heading), np.sin(heading)
    matrix = np.zeros((*cos.shape, 3, 3))
    matrix[..., 0, 0] = matrix[..., 2, 2] = cos
    matrix[..., 0, 2], matrix[..., 2, 0], matrix[..., 1, 1] = sin, -sin, 1
    return matrix


def heading_to_xyzw(heading: ArrayLike) -> np.ndarray:
    """The rotation [..., 4] about +Y by `heading` [...]."""
    return axis_angle_to_xyzw(np.multiply.outer(heading, [0.0, 1.0, 0.0]))


def matrix_to_heading(matrix: np.ndarray) -> np.ndarray:
    """The heading [...] of the +Z axis of rotations [..., 3, 3]."""
    return np.arctan2(matrix[..., 0, 2], matrix[..., 2, 2])


def turn_ground(xz: np.ndarray, heading: ArrayLike) -> np.ndarray:
    """Rotate ground vectors (x, z) [..., 2] about +Y by `heading` [...]."""
    cos, sin = np.cos(heading), np.sin(heading)
    x, z = xz[..., 0], xz[..., 1]
    return np.stack([cos * x + sin * z, cos * z - sin * x], axis=-1)
