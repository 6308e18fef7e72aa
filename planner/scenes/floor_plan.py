"""Where one can walk among obstacles: distances, shortest routes and narrow passages.

Ground points are complex numbers z + ix. Routes follow a visibility graph between the corners of
the obstacles, grown by a walker's clearance.
"""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import shapely
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from ...core import InputError
from ...motion.geometry.ground import unit
from .obstacles import Obstacle

CLEARANCE = 0.32
"""Metres that a route keeps from obstacles. A gap must be a little over twice as wide."""
MIN_CLEARANCE = 0.2
"""Metres from an obstacle within which no one can start or stand."""

_NARROW = 1.9  # m between two obstacles' clearances, below which streams take turns
_CORNER_MARGIN = 0.01  # m, so that lines between corners do not touch what they pass
_LAST_RESORT = 1e6  # m
_CACHED_GOALS = 4096


class Passage(NamedTuple):
    """A narrow place, such as a doorway or a corridor."""

    centre: complex
    axis: complex
    """The unit vector through it, either way."""
    length: float
    width: float
    """Metres that are free for a walker's root."""


class _Tree(NamedTuple):
    """The shortest ways from all corners to one goal."""

    metres: np.ndarray
    onward: np.ndarray
    """The next corner from each. The one after the last is the goal."""


class FloorPlan:
    """The free floor among `obstacles`. `names` are what messages call them."""

    def __init__(self, obstacles: Sequence[Obstacle], names: Sequence[str] = ()) -> None:
        self._names = names or [f"obstacles[{index}]" for index in range(len(obstacles))]
        self._centres = np.array([complex(each.z, each.x) for each in obstacles])
        self._axes = np.exp(1j * np.array([each.heading for each in obstacles]))
        self._halves = np.array([complex(each.depth, each.width) / 2 for each in obstacles])
        self._radii = np.array([each.radius for each in obstacles])
        self._reaches = np.abs(self._halves) + self._radii
        self._tree = lru_cache(_CACHED_GOALS)(self._routes_to)

    def __len__(self) -> int:
        return len(self._centres)

    def distances(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Metres [N, M] from each point [N] to each obstacle, negative inside it, and the unit
        vectors [N, M] that lead away from it."""
        local = (points[:, None] - self._centres) / self._axes
        along, across = (
            np.abs(local.real) - np.real(self._halves),
            np.abs(local.imag) - np.imag(self._halves),
        )
        outside = np.maximum(along, 0) + 1j * np.maximum(across, 0)
        away = np.where(outside == 0, np.where(along > across, 1, 1j), unit(outside))
        away = np.copysign(np.real(away), local.real) + 1j * np.copysign(np.imag(away), local.imag)
        inside = np.minimum(np.maximum(along, across), 0)
        return np.abs(outside) + inside - self._radii, away * self._axes

    def may_be_within(self, point: complex, metres: float) -> bool:
        """False if no obstacle is that near. It only looks at their bounding circles."""
        return bool((np.abs(self._centres - point) - self._reaches < metres).any())

    def prepare(self) -> None:
        """Build the visibility graph now, and not for the first route that needs it."""
        if len(self):
            self._tree(0j)

    def check_free(self, point: complex) -> None:
        """Raise `InputError`, which names the obstacle, if no one can stand at `point`."""
        distances = self.distances(np.array([point]))[0][0]
        if len(self) and (nearest := distances.min()) < MIN_CLEARANCE:
            where = "inside" if nearest < 0 else f"within {MIN_CLEARANCE:g} m of"
            raise InputError(f"{_pair(point)} is {where} {self._names[distances.argmin()]}.")

    def routes(self, starts: Sequence[complex], goals: Sequence[complex]) -> list[list[complex]]:
        """The shortest way from each start to its goal: its corners, and then the goal.

        A way is empty if there is none.
        """
        routes = [[goal] for goal in goals]
        if not (len(self) and routes):
            return routes
        origins, ends = np.split(self._outside(np.array([*starts, *goals])), 2)
        hidden = np.flatnonzero(~self._in_sight(origins, ends))
        trees = {row: self._tree(goals[row]) for row in hidden.tolist()}
        if len(hidden):
            remaining = np.array([trees[row].metres for row in hidden.tolist()])
            firsts = self._first_corners(origins[hidden], remaining)
            for row, corner in zip(hidden.tolist(), firsts.tolist(), strict=True):
                passed, onward = [], trees[row].onward
                while 0 <= corner < len(self._corners):
                    passed.append(complex(self._corners[corner]))
                    corner = onward[corner]
                routes[row] = passed and passed + routes[row]
        free = self.distances(np.array(goals))[0].min(axis=1) >= MIN_CLEARANCE
        return [route if is_free else [] for route, is_free in zip(routes, free, strict=True)]

    def route_through(self, points: Sequence[complex]) -> list[complex]:
        """`points` with the corners of the routes between them.

        Raises `InputError`, which says why, if one cannot be reached from the one before.
        """
        way = [points[0]]
        for (start, goal), route in zip(
            pairwise(points), self.routes(points[:-1], points[1:]), strict=True
        ):
            if not route:
                self.check_free(goal)
                raise InputError(
                    f"No way leads from {_pair(start)} to {_pair(goal)}: obstacles close off one "
                    f"of them. A gap must be {2 * CLEARANCE + 0.06:.1f} m wide."
                )
            way += route
        return way

    def _first_corners(self, origins: np.ndarray, remaining: np.ndarray) -> np.ndarray:
        """For each origin [N], the corner in sight from which its goal is nearest, or -1.
        `remaining` [N, C] are the metres from each corner to that goal."""
        lines = self._corners - origins[:, None]
        lengths = np.abs(lines) + remaining
        # Corners that the line only grazes are tried first, since one of them is nearly always it.
        lengths += _LAST_RESORT * ~(self._is_tangent(slice(None), lines) | (np.abs(lines) < 0.3))
        found, rows = np.full(len(origins), -1), np.arange(len(origins))
        while len(rows := rows[np.isfinite(lengths[rows].min(-1))]):
            best = lengths[rows].argmin(-1)
            seen = self._in_sight(origins[rows], self._corners[best])
            found[rows[seen]], lengths[rows, best] = best[seen], np.inf
            rows = rows[~seen]
        return found

    @cached_property
    def passages(self) -> list[Passage]:
        """The gaps between obstacles in which only a few walkers fit abreast."""
        shapes, found = self._shapes, []
        first, second = shapely.STRtree(shapes).query(shapes, "dwithin", _NARROW)
        for a, b in zip(shapes[first[first < second]], shapes[second[first < second]], strict=True):
            gap = shapely.shortest_line(a, b)
            if gap.length > 0 and not shapely.intersects(self._blocked, gap.centroid):
                reach = gap.length + 0.05
                sides = a.intersection(b.buffer(reach)).union(b.intersection(a.buffer(reach)))
                start, end = shapely.get_coordinates(gap) @ [1, 1j]
                axis = 1j * unit(end - start)
                along = np.real((shapely.get_coordinates(sides) @ [1, 1j] - start) / axis)
                centre = (start + end) / 2 + axis * (along.min() + along.max()) / 2
                found.append(Passage(centre, complex(axis), np.ptp(along), gap.length))
        return found

    @cached_property
    def _shapes(self) -> np.ndarray:
        """Each obstacle grown by `CLEARANCE`, as a convex polygon that lies outside the arcs."""
        corners = np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j]).repeat(4)
        arcs = np.exp(1j * np.pi / 8 * (np.arange(16) + 0.5)) / np.cos(np.pi / 16)
        halves = self._halves[:, None]
        local = np.real(halves) * np.real(corners) + 1j * np.imag(halves) * np.imag(corners)
        local = local + (self._radii[:, None] + CLEARANCE) * arcs
        return np.asarray(
            shapely.polygons(_xy(self._centres[:, None] + self._axes[:, None] * local))
        )

    @cached_property
    def _blocked(self) -> shapely.Geometry:
        shapely.prepare(blocked := shapely.union_all(self._shapes))
        return blocked

    @cached_property
    def _outline(self) -> shapely.Geometry:
        grown = shapely.buffer(self._blocked, _CORNER_MARGIN, join_style="mitre")
        return shapely.boundary(shapely.orient_polygons(grown))

    @cached_property
    def _convex_corners(self) -> np.ndarray:
        """[3, C] each corner that a route may bend round, and the edges into and out of it."""
        rings = shapely.get_parts(self._outline)
        loops = [shapely.get_coordinates(ring)[:-1] @ [1, 1j] for ring in rings]
        corners = np.hstack([[at, at - np.roll(at, 1), np.roll(at, -1) - at] for at in loops])
        return corners[:, np.imag(corners[2] / corners[1]) > 0]

    @property
    def _corners(self) -> np.ndarray:
        return self._convex_corners[0]

    def _is_tangent(self, corners: np.ndarray | slice, lines: np.ndarray) -> np.ndarray:
        """Whether lines through corners only graze them, as a shortest route's do."""
        _, into, out_of = self._convex_corners[:, corners]
        return np.imag(lines / into) * np.imag(lines / out_of) <= 1e-9

    @cached_property
    def _edges(self) -> tuple[np.ndarray, np.ndarray]:
        """The pairs of corners between which a shortest route may run."""
        corners, every = self._corners, np.arange(len(self._corners))
        tangent = np.array([self._is_tangent(slice(None), corners - each) for each in corners])
        first, second = np.nonzero(tangent & tangent.T & (every[:, None] < every))
        seen = self._in_sight(corners[first], corners[second])
        return first[seen], second[seen]

    def _routes_to(self, goal: complex) -> _Tree:
        end, count = self._outside(np.array([goal]))[0], len(self._corners)
        tangent = np.flatnonzero(self._is_tangent(slice(None), self._corners - end) | (end != goal))
        seen = tangent[self._in_sight(end, self._corners[tangent])]
        first, second = np.r_[self._edges[0], seen], np.r_[self._edges[1], [count] * len(seen)]
        nodes, second = np.append(self._corners, end), second.astype(int)
        lengths = np.abs(nodes[first] - nodes[second]) + 1e-9  # a length of 0 would be no edge
        graph = csr_array((lengths, (first, second)), (count + 1, count + 1))
        metres, onward = dijkstra(graph, directed=False, indices=count, return_predecessors=True)
        return _Tree(metres[:-1], onward)

    def _outside(self, points: np.ndarray) -> np.ndarray:
        """For each point [N], the nearest one that has its clearance."""
        inside, points = shapely.intersects_xy(self._blocked, _xy(points)), points.astype(complex)
        ways = shapely.shortest_line(self._outline, shapely.points(_xy(points[inside])))
        points[inside] = shapely.get_coordinates(ways)[::2] @ [1, 1j]
        return points

    def _in_sight(self, starts: np.ndarray | complex, ends: np.ndarray) -> np.ndarray:
        lines = shapely.linestrings(_xy(np.stack(np.broadcast_arrays(starts, ends), -1)))
        return ~np.asarray(shapely.intersects(self._blocked, lines))


def _xy(points: np.ndarray) -> np.ndarray:
    return np.stack([np.real(points), np.imag(points)], -1)


def _pair(point: complex) -> str:
    return f"({round(point.imag, 2):g}, {round(point.real, 2):g})"
