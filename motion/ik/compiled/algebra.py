"""Vectors and XYZW quaternions as tuples."""

import math

import numpy as np

from .jit import inner

Vector = tuple[float, float, float]
Quaternion = tuple[float, float, float, float]


@inner
def vector(row: np.ndarray) -> Vector:
    return row[0], row[1], row[2]


@inner
def quaternion(row: np.ndarray) -> Quaternion:
    return row[0], row[1], row[2], row[3]


@inner
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inner
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inner
def mix(a: Vector, of_a: float, b: Vector, of_b: float) -> Vector:
    return a[0] * of_a + b[0] * of_b, a[1] * of_a + b[1] * of_b, a[2] * of_a + b[2] * of_b


@inner
def multiply(a: Quaternion, b: Quaternion) -> Quaternion:
    """The rotation `b` followed by `a`."""
    return (
        a[3] * b[0] + a[0] * b[3] + a[1] * b[2] - a[2] * b[1],
        a[3] * b[1] + a[1] * b[3] + a[2] * b[0] - a[0] * b[2],
        a[3] * b[2] + a[2] * b[3] + a[0] * b[1] - a[1] * b[0],
        a[3] * b[3] - a[0] * b[0] - a[1] * b[1] - a[2] * b[2],
    )


@inner
def invert(q: Quaternion) -> Quaternion:
    return -q[0], -q[1], -q[2], q[3]


@inner
def rotate(q: Quaternion, v: Vector) -> Vector:
    axis = q[0], q[1], q[2]
    once = cross(axis, v)
    return mix(v, 1.0, mix(once, q[3], cross(axis, once), 1.0), 2.0)


@inner
def turn(v: Vector, times: float) -> Quaternion:
    """The rotation whose axis and angle are `v` × `times`."""
    length = math.sqrt(dot(v, v)) + 1e-30
    half = length * times / 2
    scale = math.sin(half) / length
    return v[0] * scale, v[1] * scale, v[2] * scale, math.cos(half)


@inner
def axis_angle(q: Quaternion) -> Vector:
    sine = math.sqrt(q[0] * q[0] + q[1] * q[1] + q[2] * q[2]) + 1e-30
    scale = math.copysign(2 * math.atan2(sine, abs(q[3])) / sine, q[3])
    return q[0] * scale, q[1] * scale, q[2] * scale
