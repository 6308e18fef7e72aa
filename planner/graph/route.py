"""A route through a graph, and the motion along it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...motion import Clip
from ...motion.edit import blended, moved, select_frames
from ...motion.geometry import rotations, smoothstep
from .features import features_of
from .motion_graph import MotionGraph


@dataclass(frozen=True)
class Route:
    """Play from the frame `start`, and take each of `transitions` when its source comes up."""

    start: int
    transitions: tuple[int, ...] = ()
    skip: int = 0
    """Frames to leave out at the start, so that a route can begin within a blend."""

    def legs(self, graph: MotionGraph) -> tuple[np.ndarray, np.ndarray]:
        """For the start and then each transition: the frame that it goes on from, and when."""
        chosen = np.array(self.transitions, np.intp)
        entries = np.append(self.start, graph.transitions.target[chosen])
        lengths = graph.transitions.source[chosen] - entries[:-1]
        return entries, np.append(0, lengths).cumsum() - self.skip

    def unrolled(self, graph: MotionGraph, length: int) -> tuple[np.ndarray, ...]:
        """For each of `length` ticks: its leg, its frame (in a blend, the target's), and how many
        frames of a blend came before it, which is `window` or more outside one."""
        (entries, times), ticks = self.legs(graph), np.arange(length)
        leg = np.searchsorted(times[1:], ticks, "right")
        since = ticks - times[leg]
        return leg, entries[leg] + since, np.where(leg, since, graph.window)

    def at(self, graph: MotionGraph, tick: int) -> Self:
        """Where it is after `tick` frames, with no transition but one that is under way."""
        entries, times = self.legs(graph)
        leg = int(np.searchsorted(times[1:], tick, "right"))
        since = tick - int(times[leg])
        if leg == 0 or since >= graph.window:
            return type(self)(int(entries[leg]) + since)
        under_way = self.transitions[leg - 1]
        return type(self)(int(graph.transitions.source[under_way]), (under_way,), since)


def blend_shares(window: int) -> np.ndarray:
    """[window + 1] the target's share in each frame of a blend, and in the one after it."""
    return smoothstep(np.arange(1, window + 2) / (window + 1))


def foot_slips(graph: MotionGraph, chosen: np.ndarray) -> np.ndarray:
    """[n, window + 1]: how far blending has dragged the planted feet by each frame of each
    transition, because the two clips have them in different places."""
    features, steps = features_of(graph), np.arange(graph.window + 1)
    a = graph.transitions.source[chosen, None] + steps
    b = graph.transitions.target[chosen, None] + steps
    laid = features.turn[chosen, None, None] * features.feet[b] + features.shift[chosen, None, None]
    planted = features.planted[a] * features.planted[b]
    gaps = (planted * (laid - features.feet[a])).sum(-1) / (planted.sum(-1) + 0.01)
    return (gaps * np.diff(blend_shares(graph.window), prepend=0)).cumsum(-1)


def motion_along(
    graph: MotionGraph, route: Route, length: int, ground: complex = 0j, facing: complex = 1
) -> Clip:
    """`length` frames, of which the first stands over `ground` and faces along `facing`."""
    features, chosen = features_of(graph), np.array(route.transitions, np.intp)
    turns = np.append(1, features.turn[chosen]).cumprod()
    shifts = np.append(0, turns[:-1] * features.shift[chosen]).cumsum()
    leg, frames, since = route.unrolled(graph, length)
    clip = moved(graph.frames.clip(frames), turns[leg], shifts[leg])

    if (rows := np.flatnonzero(since < graph.window)).size:
        before, step, shares = leg[rows] - 1, since[rows], blend_shares(graph.window)
        leaving = graph.frames.clip(graph.transitions.source[chosen[before]] + step)
        leaving = moved(leaving, turns[before], shifts[before])
        # The root gives way so that the planted feet need not. What is left of their slip at the
        # end has to be made up, but the transitions were fitted to leave next to none.
        slips = foot_slips(graph, chosen)
        give = turns[before] * (shares * slips[:, -1:] - slips)[before, step]
        _put(clip, rows, moved(blended(leaving, select_frames(clip, rows), shares[step]), 1, give))

    (place,), (heading,) = graph.body.track(clip[:1])
    turn = facing * heading.conjugate()
    clip = moved(clip, turn, ground - turn * place)
    return replace(clip, local_rotation_xyzw=rotations.continuous(clip.local_rotation_xyzw))


def _put(clip: Clip, rows: np.ndarray, part: Clip) -> None:
    for field in ("root_translation", "local_rotation_xyzw", "contacts", "local_translation"):
        if (array := getattr(clip, field)) is not None:
            array[rows] = getattr(part, field)
