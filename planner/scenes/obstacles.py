"""Circles and boxes on the floor."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ...core import InputError
from ..command import MAX_COORDINATE, checked_vector, is_number

MAX_OBSTACLES = 256
MAX_SIZE = 1000.0  # m


@dataclass(frozen=True)
class Obstacle:
    """A circle or a box, which agents walk round. Make one with `circle` or `box`."""

    x: float
    z: float
    width: float = 0.0
    """Metres across a box."""
    depth: float = 0.0
    """Metres along its heading."""
    heading: float = 0.0
    radius: float = 0.0
    height: float = 1.0
    """Metres. It only affects how the obstacle is drawn."""

    @classmethod
    def circle(cls, x: float, z: float, radius: float, *, height: float = 1.6) -> Self:
        """A pillar. Raises `InputError` for a bad number."""
        x, z, radius = checked_vector("circle", (x, z, radius), "x, z, radius", MAX_COORDINATE)
        return cls(x, z, radius=_size("radius", radius), height=_size("height", height))

    @classmethod
    def box(
        cls,
        x: float,
        z: float,
        width: float,
        depth: float,
        heading: float = 0.0,
        *,
        height: float = 0.7,
    ) -> Self:
        """A table or a wall. At heading 0 its width lies along x. Raises `InputError` likewise."""
        x, z, heading = checked_vector("box", (x, z, heading), "x, z, heading", MAX_COORDINATE)
        sizes = _size("width", width), _size("depth", depth)
        return cls(x, z, *sizes, heading, height=_size("height", height))

    @classmethod
    def from_json(cls, values: Any) -> Self:
        """From `{"circle": [x, z, radius]}` or `{"box": [x, z, width, depth, heading]}`, with an
        optional `height`. Raises `InputError` for anything else."""
        options = dict(values) if isinstance(values, dict) else {}
        drawn = {"height": options.pop("height")} if "height" in options else {}
        match [*options.items()]:
            case [("circle", [x, z, radius])]:
                return cls.circle(x, z, radius, **drawn)
            case [("box", [_, _, _, _] | [_, _, _, _, _] as numbers)]:
                return cls.box(*numbers, **drawn)
        raise InputError(
            'An obstacle is {"circle": [x, z, radius]} or {"box": [x, z, width, depth, heading]}, '
            f"and perhaps a height, not {values!r:.80}."
        )

    def outline(self) -> np.ndarray:
        """The ground points z + ix of its edge, in the order of rising headings."""
        circle = self.radius * np.exp(2j * np.pi * np.arange(32) / 32)
        box = (
            self.depth * np.array([1, -1, -1, 1]) + self.width * np.array([1j, 1j, -1j, -1j])
        ) / 2
        return complex(self.z, self.x) + (
            circle if self.radius else box * np.exp(1j * self.heading)
        )

    def to_json(self) -> dict[str, Any]:
        """The inverse of `from_json`."""
        box = [self.x, self.z, self.width, self.depth, self.heading]
        shape = {"circle": [self.x, self.z, self.radius]} if self.radius else {"box": box}
        return shape | {"height": self.height}


def _size(name: str, metres: Any) -> float:
    if not (is_number(metres) and 0 < metres <= MAX_SIZE):
        raise InputError(f"{name} must be above 0 and at most {MAX_SIZE:g} m, not {metres!r:.80}.")
    return float(metres)
