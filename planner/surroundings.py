"""What `scenes.plan_among` is told of each agent. Importing this does not load `scenes`."""

from typing import NamedTuple


class Neighbour(NamedTuple):
    """Someone to walk round: a place in metres and a velocity in m/s, along x and z."""

    x: float
    z: float
    x_speed: float = 0.0
    z_speed: float = 0.0


class Surroundings(NamedTuple):
    """Where an agent is on a floor plan, and who is near it."""

    origin: tuple[float, float] = (0.0, 0.0)
    """The x and z on the floor plan from which the agent's own motion and commands count."""
    neighbours: tuple[Neighbour, ...] = ()
    """In the floor plan's coordinates."""
