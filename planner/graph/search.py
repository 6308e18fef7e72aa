"""Searching a graph for the cheapest way on, one blend's length at a time.

All the ways that are still open are arrays, and go forward together. That makes their costs
comparable at every level, and a level a few dozen array operations whatever their number.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from .graph import MotionGraph
from .route import Route

TRANSITION_COST = 0.02
"""Of a transition at the graph's threshold. One that joins equal frames costs a quarter of it."""

_HEADINGS = 48  # ways that meet in one frame count as one if they face the same of these


@dataclass(frozen=True, eq=False)
class Ways:
    """Arrays [n]: where each way has got to."""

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
    """The way of the level before that each goes on from."""
    transition: np.ndarray
    """The one that it took since, or -1."""

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(*(array[rows] for array in vars(self).values()))


Cost = Callable[[Ways, int], np.ndarray]
"""What each way pays, 0 or more, for where it is after this many frames."""


class Search:
    """From where `start` is at its tick 0, standing over `ground` and facing along `facing`."""

    def __init__(self, graph: MotionGraph, start: Route, ground: complex, facing: complex) -> None:
        self._graph, self._start, survey = graph, start, graph.survey
        frame = start.unrolled(graph, 1)[1]
        turn = facing * survey.facing[frame].conj()
        blending = np.array([graph.window - start.skip if start.transitions else 0])
        shift, zero = ground - turn * survey.ground[frame], np.zeros(1)
        none = np.array([-1])
        self.levels = [Ways(frame, blending, turn, shift, zero, zero, none, none)]

    @property
    def ticks(self) -> int:
        return (len(self.levels) - 1) * self._graph.window

    @property
    def best(self) -> Ways:
        return self.levels[-1][np.zeros(1, np.intp)]

    def deepen(self, cost: Cost, width: int, bound: float = np.inf) -> bool:
        """Go a level further, and keep the `width` cheapest ways that cost no more than `bound`.

        Returns False, and stays where it was, if there are none.
        """
        ways = self._branches(self.levels[-1])
        ways.cost[:] += cost(ways, self.ticks + self._graph.window)
        rows = np.flatnonzero(ways.cost <= bound)
        if len(rows) > 3 * width:
            rows = rows[np.argpartition(ways.cost[rows], 3 * width)[: 3 * width]]
        rows = rows[np.argsort(ways.cost[rows], kind="stable")]
        heading = np.rint(np.angle(ways.turn[rows]) * (_HEADINGS / 2 / np.pi)) % _HEADINGS
        firsts = np.unique(ways.frame[rows] * _HEADINGS + heading, return_index=True)[1]
        if firsts.size:
            self.levels.append(ways[rows[np.sort(firsts)[:width]]])
        return bool(firsts.size)

    def route(self, levels: int | None = None) -> Route:
        """The cheapest way, or its first `levels` levels."""
        taken, row = [], 0
        for ways in self.levels[:0:-1]:
            taken.append(int(ways.transition[row]))
            row = ways.parent[row]
        chosen = (each for each in taken[::-1][:levels] if each >= 0)
        return Route(self._start.start, (*self._start.transitions, *chosen), self._start.skip)

    def _branches(self, ways: Ways) -> Ways:
        """Each way by each transition in the next frames, and by playing on if its clip does."""
        graph, survey, step = self._graph, self._graph.survey, self._graph.window
        first = graph.exits[ways.frame + ways.blending]
        counts = graph.exits[ways.frame + step] - first
        leaving = np.arange(len(counts)).repeat(counts)
        taken = np.arange(len(leaving)) + (first - counts.cumsum() + counts)[leaving]
        playing = np.flatnonzero(ways.frame + step <= graph.last_live[ways.frame])
        parent, none = np.concatenate([leaving, playing]), np.zeros(len(playing), np.intp)

        before = graph.transitions.source[taken] - ways.frame[leaving]
        frame = np.concatenate([graph.transitions.target[taken] - before, ways.frame[playing]])
        frame += step
        turn, shift, cost = ways.turn[parent], ways.shift[parent], ways.cost[parent]
        moved = slice(len(leaving))
        shift[moved] += turn[moved] * survey.shift[taken]
        turn[moved] *= survey.turn[taken]
        cost[moved] += TRANSITION_COST * survey.roughness[taken]
        was = (ways.turn * survey.course[ways.frame] + ways.shift)[parent]
        travelled = ways.travelled[parent] + np.abs(turn * survey.course[frame] + shift - was)
        blending, taken = np.concatenate([before, none]), np.concatenate([taken, none - 1])
        return Ways(frame, blending, turn, shift, travelled, cost, parent, taken)


def branch_and_bound(
    start: Callable[[], Search], cost: Cost, levels: int, *, first_width: int, width: int
) -> Search:
    """The cheapest way of this many levels.

    A narrow search gives a bound. Costs only add up, so the second search drops every way that is
    over it already. It is exact unless more than `width` ways are left at some level.
    """
    narrow, wide = start(), start()
    for _ in range(levels):
        narrow.deepen(cost, first_width)
    bound = float(narrow.best.cost[0])
    return wide if all(wide.deepen(cost, width, bound) for _ in range(levels)) else narrow
