"""Joint limits, in radians, with axes in the joint's own frame.

A joint without a limit turns freely. A limited joint's local rotation is its `mount_xyzw`, which is
fixed, times a rotation that lies in the ranges. `fill` writes a limit into a `tables.JOINT` record,
and raises `InputError` if it is not valid.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from ...core import InputError
from ..geometry import rotations
from . import tables

Range = tuple[float, float]
_IDENTITY_XYZW = (0.0, 0.0, 0.0, 1.0)


@dataclass(frozen=True, eq=False)
class Fixed:
    """The solver leaves the joint as the guess has it."""

    def fill(self, record: np.void) -> None:
        record["kind"] = tables.FIXED


@dataclass(frozen=True, eq=False)
class Hinge:
    """A turn about one axis."""

    axis: ArrayLike
    range: Range = (-np.pi, np.pi)
    mount_xyzw: ArrayLike = _IDENTITY_XYZW

    def fill(self, record: np.void) -> None:
        record["kind"] = tables.HINGE
        record["axis"] = _unit(self.axis, 3, "axis")
        record["mount"] = _unit(self.mount_xyzw, 4, "mount_xyzw")
        record["low"][0], record["high"][0] = _ordered(self.range, "range")


@dataclass(frozen=True, eq=False)
class SwingTwist:
    """A twist about `axis`, which runs along the bone, and then a swing of the bone.

    The swing's rotation vector has two parts: `bend` about `bend_axis`, and `spread` about
    `axis` × `bend_axis`. "direct" clamping keeps each part in its range by itself, which suits a
    knee. "spherical" clamping keeps the swing's direction and shortens its angle, to a cone whose
    rim is four quarter ellipses through the ends of the ranges; it has no corners to catch in.
    """

    axis: ArrayLike
    bend_axis: ArrayLike
    twist: Range
    bend: Range
    spread: Range
    clamp: Literal["spherical", "direct"] = "spherical"
    mount_xyzw: ArrayLike = _IDENTITY_XYZW

    def fill(self, record: np.void) -> None:
        if self.clamp not in ("spherical", "direct"):
            raise InputError(f"clamp must be spherical or direct, not {self.clamp!r:.40}")
        record["kind"] = tables.SPHERICAL if self.clamp == "spherical" else tables.DIRECT
        axis, bend_axis = _unit(self.axis, 3, "axis"), _unit(self.bend_axis, 3, "bend_axis")
        if abs(axis @ bend_axis) > 0.99:
            raise InputError("bend_axis must lie across axis, not along it")
        record["axis"] = axis
        record["bend_axis"] = rotations.normalize(bend_axis - axis * (axis @ bend_axis))
        record["mount"] = _unit(self.mount_xyzw, 4, "mount_xyzw")
        ranges = [_ordered(getattr(self, name), name) for name in ("twist", "bend", "spread")]
        record["low"], record["high"] = np.transpose(ranges)
        if self.clamp == "spherical" and not all(low < 0 < high for low, high in ranges[1:]):
            raise InputError(
                "spherical clamping needs bend and spread to run from below 0 to above"
            )


Limit = Fixed | Hinge | SwingTwist


def _unit(values: ArrayLike, size: int, name: str) -> np.ndarray:
    array = np.asarray(values, np.float64)
    if array.shape != (size,) or not 1e-9 < np.hypot.reduce(array) < np.inf:
        raise InputError(f"{name} must be {size} finite numbers, not all zero")
    return array / np.hypot.reduce(array)


def _ordered(span: Range, name: str) -> Range:
    if len(span) != 2 or not 0 <= span[1] - span[0] <= 2 * np.pi + 1e-9:
        raise InputError(f"{name} must run from its lowest to its highest angle, within one turn")
    return span
