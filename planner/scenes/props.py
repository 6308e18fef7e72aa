"""What stands in a scene: obstacles, and objects that have an action attached, such as seats."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from ...core import InputError
from ..command import Command
from .floor_plan import FloorPlan
from .obstacles import Obstacle

SEAT_HEIGHT = 0.45  # m, unless a seat has its own

_SEAT_WIDTH, _SEAT_DEPTH = 0.5, 0.36  # m
_SEAT_FRONT = 0.02  # m ahead of the pelvis: the G1 sits on the edge, since its thighs are short


@dataclass(frozen=True)
class SceneObject:
    """Something that an agent can use. Using it is a command whose action is pinned to it."""

    name: str
    command: Command
    shape: Obstacle | None = None
    """What others walk round, and what is drawn."""

    @classmethod
    def seat(cls, name: str, at: tuple[float, float, float], height: float = SEAT_HEIGHT) -> Self:
        """A seat. `at` is the x, z and heading of the seated pelvis, and `height` the seat's own.

        Raises `InputError` for a bad number.
        """
        command = Command(action="sit", at=at, height=height)
        front = _SEAT_FRONT - 0.7 * max(height - SEAT_HEIGHT, 0)  # on a high seat the thighs slope
        (x, z, heading), back = at, _SEAT_DEPTH / 2 - front
        centre = x - back * math.sin(heading), z - back * math.cos(heading)
        return cls(
            name, command, Obstacle.box(*centre, _SEAT_WIDTH, _SEAT_DEPTH, heading, height=height)
        )

    def to_json(self) -> dict[str, Any]:
        """As a scene's `objects` have it."""
        fields = {
            name: getattr(self.command, name) for name in ("action", "at", "height", "hold", "loop")
        }
        given = {name: value for name, value in fields.items() if value is not None}
        return {"name": self.name} | given | ({"shape": self.shape.to_json()} if self.shape else {})


@dataclass(frozen=True)
class Props:
    """A scene without its agents."""

    obstacles: tuple[Obstacle, ...] = ()
    objects: tuple[SceneObject, ...] = ()
    """Seats among them."""

    def __reduce__(self) -> tuple[Any, ...]:
        """The service sends props to its actors, each of which makes a floor plan of its own."""
        return Props, (self.obstacles, self.objects)

    @cached_property
    def shapes(self) -> dict[str, Obstacle]:
        """All that is in the way, under the names that messages use."""
        shapes = {f"obstacles[{index}]": each for index, each in enumerate(self.obstacles)}
        return shapes | {repr(each.name): each.shape for each in self.objects if each.shape}

    @cached_property
    def floor(self) -> FloorPlan:
        """The floor between the shapes."""
        return FloorPlan([*self.shapes.values()], [*self.shapes])

    def named(self, name: Any) -> SceneObject:
        """The object with that name. Raises `InputError`, which lists those that there are."""
        for each in self.objects:
            if each.name == name:
                return each
        names = ", ".join(each.name for each in self.objects) or "none"
        raise InputError(f"No seat or object {name!r:.80}. The scene has: {names:.400}.")

    def to_json(self) -> dict[str, Any]:
        """A scene that `parse_scene` reads."""
        return {
            name: [each.to_json() for each in getattr(self, name)]
            for name in ("obstacles", "objects")
        }
