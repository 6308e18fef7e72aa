"""Whole walks through a graph: at random, through a sequence of labels, or along a path."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from ...core import InputError
from ...motion import Clip
from ...motion.features import FPS
from ...motion.formats import check_size
from ...motion.geometry import unit
from ...motion.physics import clear_clip
from ...styles import IDLE
from ..command import checked_seed
from .features import UNREACHABLE, features_of
from .motion_graph import WALK, MotionGraph
from .route import Route, motion_along
from .search import Beam, Cost, Search, branch_and_bound

MEAN_STAY = 2.0
"""Seconds for which a random walk plays a clip, on average."""
MAX_PATH_METRES = 2000.0

_LOOK_AHEAD, _KEPT = 90, 30  # frames of each search along a path
_SPACING = 0.02  # m between a path's samples


def random_route(
    graph: MotionGraph, stays: Sequence[tuple[str, int]], seed: int
) -> tuple[Route, int]:
    """A route that spends so many frames in each label in turn, and its length.

    It goes from one label to the next by the shortest way, whose frames are extra.
    """
    random, features, joins = (
        np.random.default_rng(checked_seed(seed)),
        features_of(graph),
        graph.transitions,
    )
    within = [graph.live & (graph.frames_of(label) if label else True) for label, _ in stays]
    frame = start = int(random.choice(np.flatnonzero(within[0])))
    taken, ticks, end = [], 0, 0

    def take(transition: int) -> None:
        nonlocal frame, ticks
        ticks += int(joins.source[transition]) - frame + graph.window
        frame = int(joins.target[transition]) + graph.window
        taken.append(transition)

    for (label, frames), inside in zip(stays, within, strict=True):
        frames_away = features.frames_to(inside)
        if frames_away[frame] >= UNREACHABLE:
            here = graph.labels[graph.label[frame]]
            raise InputError(
                f"The graph has no way from {here!r} to {label!r}. "
                "Build it with a higher --threshold, or with clips that join them."
            )
        while not inside[frame]:
            exits = graph.exits_from(frame)
            take(
                int(
                    exits[
                        (
                            joins.source[exits] + frames_away[joins.target[exits] + graph.window]
                        ).argmin()
                    ]
                )
            )
        end = ticks + frames
        while ticks < end:
            exits = graph.exits_from(frame)
            exits = exits[inside[joins.target[exits] + graph.window]]
            wanted = frame + random.exponential(MEAN_STAY * FPS)
            misses = np.abs(joins.source[exits] - wanted) + random.uniform(0, 10, len(exits))
            chosen = int(exits[misses.argmin()])
            if ticks + joins.source[chosen] - frame >= end:
                frame, ticks = frame + end - ticks, end
            else:
                take(chosen)
    return Route(start, tuple(taken)), end


def random_walk(graph: MotionGraph, seconds: float, *, seed: int = 0, label: str = "") -> Clip:
    """Motion that starts at the origin, facing +Z, and stays within `label` if one is given."""
    return walk_labels(graph, [(label, seconds)], seed=seed)


def walk_labels(graph: MotionGraph, stays: Sequence[tuple[str, float]], *, seed: int = 0) -> Clip:
    """A random walk that spends so many seconds in each label in turn.

    Raises `InputError` for an unknown label, or a length beyond a clip's limits.
    """
    if not stays or not all(0 < seconds < np.inf for _, seconds in stays):
        raise InputError("A walk needs a label and a number of seconds above 0.")
    if IDLE not in graph.labels and any(label == IDLE for label, _ in stays):
        raise InputError("This graph has no clips labelled idle. `plan --style idle` stands still.")
    counted = [(label, max(round(seconds * FPS), 1)) for label, seconds in stays]
    check_size(sum(frames for _, frames in counted), len(graph.skeleton))
    return _cleared(graph, motion_along(graph, *random_route(graph, counted, seed)))


def follow_path(
    graph: MotionGraph, path: ArrayLike, *, label: str = WALK, speed: float | None = None
) -> Clip:
    """Motion along the ground points [N, 2], as (x, z) in metres, from the first to the last, at
    `speed` m/s or the label's pace.

    Raises `InputError` for a bad path, or one that the graph's clips cannot follow.
    """
    line = _sampled(path)
    graph.frames_of(label)  # refuses one that it has not
    speed = features_of(graph).paces[label] if speed is None else speed
    if not 0.01 <= speed <= 100:
        raise InputError("A path needs a speed above 0, and a graph with clips that travel.")
    features, length = features_of(graph), _SPACING * (len(line) - 1)
    most = 3 * FPS * (length / speed + 2)
    check_size(most / 3, len(graph.skeleton))
    frames_away = features.frames_to_motion(graph, label, speed)
    ground = first = complex(line[0])
    facing = heading = complex(unit(line[10] - line[0]))
    start = Route(
        int(
            np.where(
                graph.live, frames_away + np.abs(features.local_velocity - speed), np.inf
            ).argmin()
        )
    )
    origin, taken, ticks, done = start.start, [], 0, 0
    levels, kept = (-(-frames // graph.window) for frames in (_LOOK_AHEAD, _KEPT))
    while True:
        search = branch_and_bound(
            partial(Search, graph, start, ground, facing),
            _path_cost(graph, line, done, speed, frames_away),
            levels,
            first_width=32,
            width=512,
        )
        route, count = search.route(kept), kept * graph.window
        taken += route.transitions[len(start.transitions) :]
        places, facings = graph.body.track(motion_along(graph, route, count + 1, ground, facing))
        for tick, place in enumerate(places[1:], ticks + 2):
            done += int(np.abs(line[done : done + 25] - place).argmin())
            if done == len(line) - 1:
                return _cleared(
                    graph, motion_along(graph, Route(origin, tuple(taken)), tick, first, heading)
                )
        ticks, start, ground, facing = (
            ticks + count,
            route.at(graph, count),
            places[-1],
            facings[-1],
        )
        if ticks > most:
            raise InputError(
                f"The graph loses the path after {done * _SPACING:.1f} of {length:.1f} m. "
                "Make its bends wider, or build the graph with --mirror or more turns."
            )


def _cleared(graph: MotionGraph, clip: Clip) -> Clip:
    return clear_clip(clip) if graph.is_g1 else clip


def _path_cost(
    graph: MotionGraph, line: np.ndarray, done: int, speed: float, frames_away: np.ndarray
) -> Cost:
    """The distance from the point that is as far along the path as the way has travelled."""
    features, size = features_of(graph), graph.body.size
    tangents = np.gradient(line) / _SPACING

    def cost(beam: Beam, ticks: int) -> np.ndarray:
        along = done + beam.travelled / _SPACING
        index = np.minimum(along.astype(np.intp), len(line) - 1)
        aim = line[index] + tangents[index] * (along - index) * _SPACING
        off = np.abs(beam.turn * features.smooth_ground[beam.frame] + beam.shift - aim) / (
            0.25 * size
        )
        pace = np.abs(features.velocity[beam.frame]) / speed - 1
        facing_error = (
            1 - (beam.turn * features.smooth_facing[beam.frame] * tangents[index].conj()).real
        )
        delay = np.minimum(frames_away[beam.frame + beam.blending] / FPS, 10)
        return off**2 + pace**2 + 0.5 * np.abs(facing_error) + 0.6 * delay

    return cost


def _sampled(path: ArrayLike) -> np.ndarray:
    """The path as complex points `_SPACING` apart."""
    points = np.asarray(path, np.float64)
    if points.ndim != 2 or points.shape[1] != 2 or not (np.abs(points) < 1e6).all():
        raise InputError(f"A path is finite points [N, 2], as (x, z), not {list(points.shape)}.")
    line = points[:, 1] + 1j * points[:, 0]
    along = np.append(0, np.abs(np.diff(line)).cumsum())
    if not 0.3 <= along[-1] <= MAX_PATH_METRES:
        raise InputError(f"A path is 0.3 to {MAX_PATH_METRES:,.0f} m long, not {along[-1]:,.2f} m.")
    return np.interp(np.arange(0, along[-1], _SPACING), along, line)
