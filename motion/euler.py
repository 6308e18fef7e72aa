"""Euler angles in radians. An order such as "ZYX" is the product Rz Ry Rx, as in a BVH file, and
the angles are listed in that order too."""

import numpy as np

from .rotations import wrap_angle

ORDERS = ("XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX")


def _axes(order: str) -> tuple[int, int, int, int]:
    """The three axes' indices, and 1 if they are in cyclic order or -1 if not."""
    i, j, k = map("XYZ".index, order)
    return i, j, k, 1 if (i + 1) % 3 == j else -1


def euler_to_xyzw(angles: np.ndarray, order: str) -> np.ndarray:
    """Angles [..., 3] as unit quaternions [..., 4]."""
    i, j, k, sign = _axes(order)
    # Each turn is proportional to 1 + axis·tan(angle / 2), which saves computing any cosine.
    a, b, c = (np.tan(angles[..., n] * 0.5) for n in range(3))
    ab, signed_c = a * b, sign * c
    scale = 1 / np.sqrt((1 + a * a) * (1 + b * b) * (1 + c * c))
    xyzw = np.empty((*angles.shape[:-1], 4))
    xyzw[..., i] = (a + b * signed_c) * scale
    xyzw[..., j] = (b - a * signed_c) * scale
    xyzw[..., k] = (c + sign * ab) * scale
    xyzw[..., 3] = (1 - ab * signed_c) * scale
    return xyzw


def xyzw_to_euler(xyzw: np.ndarray, order: str) -> np.ndarray:
    """Angles [..., 3] with the middle one in [-π/2, π/2]. In gimbal lock the last one is zero."""
    i, j, k, sign = _axes(order)
    w, first, middle, last = xyzw[..., 3], xyzw[..., i], xyzw[..., j], sign * xyzw[..., k]
    # These have the phases (a + c) / 2 and (a - c) / 2. Gimbal lock makes one of them vanish and
    # leaves the other exact, so no precision is lost near it.
    plus, minus = (w + middle) + 1j * (first + last), (w - middle) + 1j * (first - last)
    half_sum = np.angle(np.where(np.abs(plus) < 1e-9, minus, plus))
    half_difference = np.angle(np.where(np.abs(minus) < 1e-9, plus, minus))
    b = 2 * np.arctan2(np.abs(plus), np.abs(minus)) - np.pi / 2
    a, c = half_sum + half_difference, sign * (half_sum - half_difference)
    return np.stack([wrap_angle(a), b, wrap_angle(c)], axis=-1)


def euler_curves(xyzw: np.ndarray, order: str) -> np.ndarray:
    """Angles [F, ..., 3] that never jump, so that an editor can interpolate between frames."""

    def twin(angles: np.ndarray) -> np.ndarray:
        return angles * [1, -1, 1] + np.pi

    def distance(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.abs(wrap_angle(a - b)).sum(-1)

    angles = xyzw_to_euler(xyzw, order)
    earlier, later = angles[:-1], angles[1:]
    switches = distance(twin(later), earlier) < distance(later, earlier)
    switched = np.logical_xor.accumulate(switches, axis=0)
    later[switched] = twin(later[switched])
    return np.unwrap(angles, axis=0)
