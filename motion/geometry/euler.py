"""Euler angles in radians, always listed as the angles about X, Y and Z.

An order such as "ZYX" is the product Rz Ry Rx, as in a BVH file.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from .rotations import wrap_angle

ORDERS = ("XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX")


@lru_cache(maxsize=16)
def _signs(orders: tuple[str, ...]) -> np.ndarray:
    """[4, orders]: the sign of the mixed term of x, y, z and w in the product of three turns."""
    pairs = ("YZ", "ZX", "XY")
    signs = {o: [1.0 if o.index(a) < o.index(b) else -1.0 for a, b in pairs] for o in set(orders)}
    return np.array([[x, y, z, x * y * z] for x, y, z in map(signs.__getitem__, orders)]).T.copy()


def euler_to_xyzw(
    angles: np.ndarray, order: str | Sequence[str], *, out: np.ndarray | None = None
) -> np.ndarray:
    """Angles [..., 3] as unit quaternions [..., 4]; or [..., J, 3] with an order for each joint."""
    signs = _signs((order,))[:, 0] if isinstance(order, str) else _signs(tuple(order))
    # Each turn is proportional to 1 + axis·tan(angle / 2), which saves computing any cosine.
    tangents = np.multiply(angles.transpose(-1, *range(angles.ndim - 1)), 0.5, order="C")
    x, y, z = np.tan(tangents, out=tangents)
    squares = tangents * tangents
    squares += 1
    scale = 1 / np.sqrt(squares[0] * squares[1] * squares[2])
    xy = x * y
    xyzw = np.empty((*angles.shape[:-1], 4)) if out is None else out
    np.multiply(x + signs[0] * y * z, scale, out=xyzw[..., 0])
    np.multiply(y + signs[1] * z * x, scale, out=xyzw[..., 1])
    np.multiply(z + signs[2] * xy, scale, out=xyzw[..., 2])
    np.multiply(1 + signs[3] * xy * z, scale, out=xyzw[..., 3])
    return xyzw


def xyzw_to_euler(xyzw: np.ndarray, order: str) -> np.ndarray:
    """Angles [..., 3] with the order's middle one in [-π/2, π/2]. In gimbal lock its last is 0."""
    i, j, k = map("XYZ".index, order)
    sign = 1 if (i + 1) % 3 == j else -1
    w, first, middle, last = xyzw[..., 3], xyzw[..., i], xyzw[..., j], sign * xyzw[..., k]
    # These have the phases (first ± last) / 2. Gimbal lock makes one of them vanish and leaves
    # the other exact, so no precision is lost near it.
    plus, minus = (w + middle) + 1j * (first + last), (w - middle) + 1j * (first - last)
    half_sum = np.angle(np.where(np.abs(plus) < 1e-9, minus, plus))
    half_difference = np.angle(np.where(np.abs(minus) < 1e-9, plus, minus))
    angles = np.empty((*xyzw.shape[:-1], 3))
    angles[..., i] = wrap_angle(half_sum + half_difference)
    angles[..., j] = 2 * np.arctan2(np.abs(plus), np.abs(minus)) - np.pi / 2
    angles[..., k] = wrap_angle(sign * (half_sum - half_difference))
    return angles


def euler_curves(xyzw: np.ndarray, order: str) -> np.ndarray:
    """Angles [F, ..., 3] that never jump, so that an editor can interpolate between frames."""

    def equivalent(angles: np.ndarray) -> np.ndarray:
        """The other angles that give the same rotation."""
        return angles * [-1 if axis == order[1] else 1 for axis in "XYZ"] + np.pi

    def distance(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.abs(wrap_angle(a - b)).sum(-1)

    angles = xyzw_to_euler(xyzw, order)
    earlier, later = angles[:-1], angles[1:]
    switches = distance(equivalent(later), earlier) < distance(later, earlier)
    switched = np.logical_xor.accumulate(switches, axis=0)
    later[switched] = equivalent(later[switched])
    return np.unwrap(angles, axis=0)
