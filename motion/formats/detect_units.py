"""Detecting a clip's unit and up axis from its body, and converting to metres and +Y up."""

import math

import numpy as np

from ...core import FormatError, Remedy
from ..clip import Clip
from ..edit import reoriented, rotated, scaled
from ..geometry import rotations
from ..humanoid import Anatomy, find_anatomy, sampled_positions
from .detect_up import AXES, DIRECTIONS, axis_at_rest, infer_up
from .known_skeletons import known_scale
from .options import UNITS, ReadContext

_TO_Y_UP = rotations.axis_angle_to_xyzw(
    np.pi / 2 * np.array([[0, 0, 0], [-1, 0, 0], [0, 0, 1], [2, 0, 0], [1, 0, 0], [0, 0, -1]])
)

_ADULT_METRES = 1.7
# Tried in turn: an adult in any unit, then a child, robot or giant in a metric one.
_HEIGHTS = [(1.3, 2.2, tuple(UNITS)), (0.75, 3.0, ("m", "cm", "mm"))]
_UNIT_WORDS = {
    "m": "metres",
    "dm": "decimetres",
    "cm": "centimetres",
    "mm": "millimetres",
    "in": "inches",
    "ft": "feet",
    "cmu": "CMU's units of 56.4 mm",
}


def to_metres_y_up(
    clip: Clip,
    reading: ReadContext,
    *,
    unit: float | None = None,
    up: str | None = None,
    has_rest: bool = True,
    usual_up: str | None = "y",
) -> Clip:
    """Convert a clip from a file's unit and axes. `unit` and `up` are what the file states.

    What neither the file nor the caller gives is inferred. Where the poses leave the up axis open,
    the rest pose counts if the file `has_rest`, and else the format's `usual_up`. Raises
    `FormatError` if it stays unclear.
    """
    body = find_anatomy(clip)
    up = reading.option("up") or up
    rest, frames = sampled_positions(clip, 16)
    height = body.height() if body else 0
    height = height or float(max(np.ptp(rest, axis=0).max(), np.ptp(frames[0], axis=0).max()))

    if (given := reading.unit()) is not None:
        unit = given
    elif unit is None:
        unit = _infer_unit(clip, height, body, reading)
    elif body and not 0.3 < height * unit < 10:
        message = f"in the unit that the file states, the figure is {height * unit:.3g} m tall"
        reading.note(message, "unit", unit)
    if up is None and body is None:
        reading.note("found no legs and trunk to judge by; assumed +Y up", "up", "y")
    elif up is None and body:
        expected = (axis_at_rest(body, rest) if has_rest else None) or usual_up
        up = infer_up(body, frames / max(height, 1e-9), expected)
        reading.note(f"inferred {up.upper():+>2} up from the figure's poses", "up", up)
    axis = AXES.index(up or "y")

    depth = -(frames @ DIRECTIONS[axis]).min(1).max()
    if has_rest and body and depth > 0.25 * height:
        reading.note(f"the file puts the figure's feet {depth * unit:.2f} m below the floor")

    clip = scaled(clip, unit)
    if axis == 0:
        return clip
    # Many files that move with Z up have a rest pose with Y up, which must stay as it is.
    if body and rotations.normalize(body.long_axis(rest)) @ DIRECTIONS[axis] < 0.7:
        return rotated(clip, _TO_Y_UP[axis])
    return reoriented(clip, _TO_Y_UP[axis])


def _infer_unit(clip: Clip, height: float, body: Anatomy | None, reading: ReadContext) -> float:
    if known := known_scale(clip.skeleton):
        for name, metres in UNITS.items():
            if math.isclose(known[1], metres, rel_tol=0.05):
                message = f"inferred {_UNIT_WORDS[name]} from the bones of {known[0]}"
                reading.note(message, "unit", name)
                return metres
    if height < 1e-6:
        remedy = Remedy("unit", "Give the unit with {flag}.", tuple(UNITS))
        raise FormatError("it has no bones to infer its unit from.", remedy=remedy)
    verb = "inferred" if body else "found no legs to measure; assumed"
    for low, high, names in _HEIGHTS:
        for name in names:
            if low <= (metres := height * UNITS[name]) <= high:
                message = f"{verb} {_UNIT_WORDS[name]}, in which the figure is {metres:.2f} m tall"
                reading.note(message, "unit", name)
                return UNITS[name]
    unit = float(f"{_ADULT_METRES / height:.3g}")
    message = (
        f"no standard unit suits a figure {height:.3g} units tall; assumed {unit:g} m a unit, "
        f"which makes it {height * unit:.2f} m"
    )
    reading.note(message, "unit", unit)
    return unit
