"""How every room is furnished, and where its visitors start.

`planner.scenes` takes 85 MB, so it is imported only by the processes that call on it.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ...core import FormatError, InputError, read_json

if TYPE_CHECKING:
    from ...planner.scenes import FloorPlan, Props, Scene

DEFAULT_SCENE = Path(__file__).with_name("room.json")
MAX_CROWD = 100
"""Agents in the scene."""

_SPOTS, _CANDIDATES = 128, 4096
_SPACING = 1.17  # metres from the centre to the spiral's next place
_GOLDEN_ANGLE = 2.39996
_SPOT_CLEARANCE = 0.6  # m from props
_OBJECT_CLEARANCE = 1.2  # m from a seat, so that one who has not moved keeps no one from it

Places = tuple[tuple[float, float], ...]


def _spiral() -> np.ndarray:
    """Ground points z + ix that spread evenly from the centre."""
    numbers = np.arange(_CANDIDATES)
    return np.round(_SPACING * np.sqrt(numbers) * np.exp(1j * _GOLDEN_ANGLE * numbers), 3)


def _places(points: np.ndarray) -> Places:
    return tuple((point.imag, point.real) for point in points[:_SPOTS].tolist())


@dataclass(frozen=True)
class RoomLayout:
    """A scene that has been checked, as plain values. By default the room is bare."""

    props: dict[str, Any] = field(default_factory=lambda: {"obstacles": [], "objects": []})
    """As `Props.to_json` gives them."""
    spots: Places = field(default_factory=lambda: _places(_spiral()))
    """The (x, z) of each starting place."""
    source: Any = field(default_factory=dict)
    """The scene's JSON."""
    folder: Path = Path()

    @classmethod
    def load(cls, path: Path = DEFAULT_SCENE) -> Self:
        """The layout in a scene file. Raises `FormatError`, which names the place of a mistake."""
        from ...planner.scenes import MAX_BYTES, parse_scene

        source = read_json(path, MAX_BYTES)
        try:
            scene = parse_scene(source, path.parent)
            if len(scene.agents) > MAX_CROWD:
                raise InputError(f"agents: A room's crowd has at most {MAX_CROWD}.")
            spots = _free_spots(scene.props)
        except InputError as error:
            raise FormatError(f"{path}: {error}") from error
        return cls(scene.props.to_json(), spots, source, path.parent.resolve())

    def scene(self) -> "Scene":
        """The scene, with its agents."""
        from ...planner.scenes import parse_scene

        return parse_scene(self.source, self.folder)

    def floor(self) -> "FloorPlan":
        """The floor between the props. Its messages name them as a visitor would."""
        from ...planner.scenes import FloorPlan, parse_scene

        shapes = parse_scene(self.props).props.shapes
        names = ["an obstacle" if name.startswith("obstacles[") else name for name in shapes]
        return FloorPlan([*shapes.values()], names)


def _free_spots(props: "Props") -> Places:
    """The spiral's places that are clear of the props, and not walled off from the first."""
    points, floor = _spiral(), props.floor
    clear = floor.distances(points)[0].min(axis=1, initial=np.inf) >= _SPOT_CLEARANCE
    for x, z, _ in (each.command.at for each in props.objects if each.command.at):
        clear &= np.abs(points - complex(z, x)) >= _OBJECT_CLEARANCE
    if not (free := points[clear][:_SPOTS].tolist()):
        raise InputError(f"No visitor can start within {abs(points[-1]):.0f} m of the origin.")
    routes = floor.routes(free, [free[0]] * len(free))
    return _places(np.array([point for point, way in zip(free, routes, strict=True) if way]))
