"""Ground vectors as complex numbers, z + ix.

Heading h is then exp(ih), a turn about +Y is a product, and a distance is `abs`. Arguments that
users give, and messages, hold (x, z) pairs instead.
"""

import math

import numpy as np


def on_ground(xyz: np.ndarray) -> np.ndarray:
    """The complex ground vectors [...] of vectors [..., 3]."""
    return xyz[..., 2] + 1j * xyz[..., 0]


def heading_to_xz(heading: float) -> tuple[float, float]:
    """The direction of a heading in radians, as the (x, z) pair that a command takes."""
    return math.sin(heading), math.cos(heading)


def unit(ground: np.ndarray) -> np.ndarray:
    """Ground vectors of length 1. Zero becomes +Z."""
    return np.exp(1j * np.angle(ground))
