"""The loops behind `Skeleton`'s forward kinematics, on a flat batch of poses [N, J, ...].

NumPy has an overhead for every call and every short inner loop. A few poses therefore take one call
a joint. Many poses go in blocks that fit the cache, transposed so that the poses are the last axis
and every inner loop is long.

`offsets` is [J, 3], or [N, J, 3] where bones are animated.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from . import rotations

FEW_POSES = 128
"""Up to this many, `chain_transforms` is quicker than `chain_matrices`."""

_BLOCK = 4096  # poses
_CACHE_LINE = 64  # bytes

# Linear maps of outer(a, b), flattened: to the product ab, and for b = a to a's matrix.
_PRODUCT = rotations.multiply_xyzw(np.eye(4)[:, None], np.eye(4)[None]).reshape(16, 4).T
_MATRIX = rotations.QUADRATIC_FORM.T.reshape(3, 3, 16)


def chain_transforms(
    parents: list[int], root: np.ndarray, local: np.ndarray, offsets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Positions and world matrices of a few poses, by products of 4 × 4 transforms."""
    poses, joints = local.shape[:2]
    bones, world = np.zeros((2, joints, poses, 4, 4))
    bones[..., :3, :3] = local.swapaxes(0, 1)
    bones[..., :3, 3] = offsets.reshape(-1, joints, 3).swapaxes(0, 1)
    bones[0, :, :3, 3] = root
    bones[..., 3, 3] = 1
    world[0] = bones[0]
    for joint in range(1, joints):
        np.matmul(world[parents[joint]], bones[joint], out=world[joint])
    rows = world[:, :, :3].swapaxes(0, 1)
    return rows[..., 3].copy(), rows[..., :3].astype(local.dtype, order="C")


def chain_matrices(
    parents: list[int], root: np.ndarray, local: np.ndarray, offsets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Positions and world matrices of many poses."""
    poses, joints = local.shape[:2]
    positions, world = np.empty((poses, joints, 3)), np.empty(local.shape, local.dtype)
    offsets, size = offsets.astype(local.dtype, copy=False), min(poses, _BLOCK // 2)
    buffers = [
        _rows(shape, size, local.dtype) for shape in ((joints, 3, 3), (joints, 3), (3, 3, 3))
    ]
    with _unbuffered():
        for start in range(0, poses, size):
            block = slice(start, start + size)
            turns, places, terms = (work[..., : poses - start] for work in buffers)
            _transpose(local[block], turns)
            places[0] = 0
            for joint in range(1, joints):
                above, here = turns[parents[joint]], turns[joint]
                if offsets.ndim == 2:
                    np.matmul(offsets[joint], above, out=places[joint])
                else:
                    np.einsum("ijn,nj->in", above, offsets[block, joint], out=places[joint])
                places[joint] += places[parents[joint]]
                np.multiply(above.swapaxes(0, 1)[:, :, None], here[:, None], out=terms)
                np.add(terms[0], terms[1], out=here)
                here += terms[2]
            world[block] = np.moveaxis(turns, -1, 0)
            positions[block] = np.moveaxis(places + root[block].T.copy(), -1, 0)
    return positions, world


def chain_xyzw(
    parents: list[int], root: np.ndarray, local: np.ndarray, offsets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Positions and world quaternions, in the precision of `local` and left transposed in memory.

    A product and a rotated offset are both linear in an outer product, so BLAS does their sums.
    """
    (poses, joints), dtype = local.shape[:2], local.dtype
    positions, world = _rows((joints, 3), poses, dtype), _rows((joints, 4), poses, dtype)
    work = _rows((16,), min(poses, _BLOCK), dtype)
    product, matrix = _PRODUCT.astype(dtype), _MATRIX.astype(dtype)
    bones = np.tensordot(offsets, _MATRIX, (1, 1)).astype(dtype) if offsets.ndim == 2 else None
    with _unbuffered():
        for start in range(0, poses, _BLOCK):
            block = slice(start, start + _BLOCK)
            turns, places, terms = (
                world[..., block],
                positions[..., block],
                work[:, : poses - start],
            )
            outer = terms.reshape(4, 4, -1)
            _transpose(local[block], turns)
            places[0] = root[block].T
            for joint in range(1, joints):
                above = turns[parents[joint]]
                np.multiply(above[:, None], above, out=outer)
                if bones is not None:
                    np.matmul(bones[joint], terms, out=places[joint])
                else:
                    places[joint] = np.einsum("ijn,nj->in", matrix @ terms, offsets[block, joint])
                places[joint] += places[parents[joint]]
                np.multiply(above[:, None], turns[joint], out=outer)
                np.matmul(product, terms, out=turns[joint])
    return np.moveaxis(positions, -1, 0), np.moveaxis(world, -1, 0)


def _rows(shape: tuple[int, ...], length: int, dtype: np.dtype) -> np.ndarray:
    """An empty array [*shape, length] whose rows start on cache lines. They lie an odd number of
    lines apart, so that they do not evict each other."""
    stride = (math.ceil(length * dtype.itemsize / _CACHE_LINE) | 1) * _CACHE_LINE
    size = math.prod(shape) * stride
    raw = np.empty(size + _CACHE_LINE, np.uint8)
    aligned = raw[-raw.ctypes.data % _CACHE_LINE :][:size]
    return aligned.view(dtype).reshape(*shape, -1)[..., :length]


def _transpose(poses: np.ndarray, rows: np.ndarray) -> None:
    source = np.moveaxis(poses, 0, -1)
    for start in range(0, len(poses), 256):  # few enough to stay in the first-level cache
        rows[..., start : start + 256] = source[..., start : start + 256]


@contextmanager
def _unbuffered() -> Iterator[None]:
    """Stop NumPy from copying rows that are shorter than its buffer before it works on them."""
    with np.errstate():  # restores the size, which is the calling thread's own
        np.setbufsize(16)
        yield
