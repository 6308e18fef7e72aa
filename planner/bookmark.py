"""What an agent remembers of a plan that came from a motion graph."""

from typing import Any, NamedTuple, Self


class Bookmark(NamedTuple):
    """The way that the plan takes, so that the next one can go on from anywhere in it."""

    graph: int
    """The graph's `identity`."""
    route: tuple[int, tuple[int, ...], int]
    """The fields of a `graph.route.Route`."""
    frames: int
    """How many frames of the route the plan plays."""

    @classmethod
    def from_json(cls, fields: Any) -> Self:
        graph, (start, transitions, skip), frames = fields
        return cls(int(graph), (int(start), tuple(map(int, transitions)), int(skip)), int(frames))
