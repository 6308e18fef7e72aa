"""Beam search for the cheapest route through a graph, one blend's length at a time.

The open routes are arrays, and advance together. That makes their costs comparable at every level,
and a level a few dozen array operations whatever their number.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from .features import features_of
from .motion_graph import MotionGraph
from .route import Route

TRANSITION_COST = 0.02
"""Of a transition at the graph's threshold. One that joins equal frames costs a quarter of it."""

_HEADINGS = 48  # routes that meet in one frame count as one if they face the same of these


@dataclass(frozen=True, eq=False)
class Beam:
    """Arrays [n]: the open routes of one level, and where each has got to."""

    frame: np.ndarray
    """Within a blend, the target's."""
    blending: np.ndarray
    """The frames of a blend that are still to come."""
    turn: np.ndarray
    shift: np.ndarray
    """With `turn`, it lays the frame's clip in the world."""
    travelled: np.ndarray
    """Metres."""
    cost: np.ndarray
    parent: np.ndarray
    """The route of the level before that each goes on from."""
    transition: np.ndarray
    """The one that it took since, or -1."""

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(*(array[rows] for array in vars(self).values()))


Cost = Callable[[Beam, int], np.ndarray]
"""The cost [n], 0 or more, that each route adds for where it is after this many frames."""


class Search:
    """A search from `start`, whose first frame is placed over `ground`, facing along `facing`."""

    def __init__(self, graph: MotionGraph, start: Route, ground: complex, facing: complex) -> None:
        self._graph, self._start, features = graph, start, features_of(graph)
        frame = start.unrolled(graph, 1)[1]
        turn = facing * features.facing[frame].conj()
        blending = np.array([graph.window - start.skip if start.transitions else 0])
        shift, zero = ground - turn * features.ground[frame], np.zeros(1)
        none = np.array([-1])
        self.levels = [Beam(frame, blending, turn, shift, zero, zero, none, none)]

    @property
    def ticks(self) -> int:
        return (len(self.levels) - 1) * self._graph.window

    @property
    def best(self) -> Beam:
        return self.levels[-1][np.zeros(1, np.intp)]

    def deepen(self, cost: Cost, width: int, bound: float = np.inf) -> bool:
        """Go a level further, and keep the `width` cheapest routes that cost no more than `bound`.

        Returns False, and stays where it was, if there are none.
        """
        beam = self._branches(self.levels[-1])
        beam.cost[:] += cost(beam, self.ticks + self._graph.window)
        rows = np.flatnonzero(beam.cost <= bound)
        if len(rows) > 3 * width:
            rows = rows[np.argpartition(beam.cost[rows], 3 * width)[: 3 * width]]
        rows = rows[np.argsort(beam.cost[rows], kind="stable")]
        heading = np.rint(np.angle(beam.turn[rows]) * (_HEADINGS / 2 / np.pi)) % _HEADINGS
        firsts = np.unique(beam.frame[rows] * _HEADINGS + heading, return_index=True)[1]
        if firsts.size:
            self.levels.append(beam[rows[np.sort(firsts)[:width]]])
        return bool(firsts.size)

    def route(self, levels: int | None = None) -> Route:
        """The cheapest route, or its first `levels` levels."""
        taken, row = [], 0
        for beam in self.levels[:0:-1]:
            taken.append(int(beam.transition[row]))
            row = beam.parent[row]
        chosen = (each for each in taken[::-1][:levels] if each >= 0)
        return Route(self._start.start, (*self._start.transitions, *chosen), self._start.skip)

    def _branches(self, beam: Beam) -> Beam:
        """Each route by each transition in the next frames, and by playing on if its clip does."""
        graph, features, step = self._graph, features_of(self._graph), self._graph.window
        first = graph.exits[beam.frame + beam.blending]
        counts = graph.exits[beam.frame + step] - first
        leaving = np.arange(len(counts)).repeat(counts)
        taken = np.arange(len(leaving)) + (first - counts.cumsum() + counts)[leaving]
        playing = np.flatnonzero(beam.frame + step <= graph.last_live[beam.frame])
        parent, none = np.concatenate([leaving, playing]), np.zeros(len(playing), np.intp)

        before = graph.transitions.source[taken] - beam.frame[leaving]
        frame = np.concatenate([graph.transitions.target[taken] - before, beam.frame[playing]])
        frame += step
        turn, shift, cost = beam.turn[parent], beam.shift[parent], beam.cost[parent]
        moved = slice(len(leaving))
        shift[moved] += turn[moved] * features.shift[taken]
        turn[moved] *= features.turn[taken]
        cost[moved] += TRANSITION_COST * features.roughness[taken]
        was = (beam.turn * features.smooth_ground[beam.frame] + beam.shift)[parent]
        travelled = beam.travelled[parent] + np.abs(
            turn * features.smooth_ground[frame] + shift - was
        )
        blending, taken = np.concatenate([before, none]), np.concatenate([taken, none - 1])
        return Beam(frame, blending, turn, shift, travelled, cost, parent, taken)


def branch_and_bound(
    start: Callable[[], Search], cost: Cost, levels: int, *, first_width: int, width: int
) -> Search:
    """The cheapest route of this many levels.

    A narrow search gives a bound. Costs only add up, so the second search drops every route that is
    over it already. It is exact unless more than `width` routes are left at some level.
    """
    narrow, wide = start(), start()
    for _ in range(levels):
        narrow.deepen(cost, first_width)
    bound = float(narrow.best.cost[0])
    return wide if all(wide.deepen(cost, width, bound) for _ in range(levels)) else narrow
