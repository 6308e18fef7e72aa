"""Searching a graph for the route that follows a command best."""

import numpy as np

from ...motion import Clip
from ...motion.edit import inertialize, select_frames, slow_to_stop
from ...motion.features import FPS
from ...styles import IDLE, KEY_FRAMES
from ..command import Command
from .features import WALKING_SPEED, features_of
from .motion_graph import WALK, MotionGraph
from .route import Route, motion_along
from .search import Beam, Cost, Search

PLAN_FRAMES = 44
LOOK_AHEAD = 60
"""Frames. A turn takes a few steps, and has to pay off within this."""
LONGEST_STOP = 180
WIDTH = 40

_NEAR = 0.6  # figure sizes from a target, where it begins to stop
_BRAKING_SECONDS = 1.0
_BEND = 0.5  # rad that a label without turns can make up by itself
_FACING_WEIGHT = 0.5
_LABEL_WEIGHT = 0.7
_DISTANCE_WEIGHT = 0.6  # for each second that it takes to get to the right kind of motion
_FARTHEST = 10 * FPS
_SLOWING = 6  # frames


def standing(graph: MotionGraph) -> Clip:
    """Four frames of the graph's calmest pose, at the origin and facing +Z."""
    features = features_of(graph)
    frame = int(np.where(features.rests, features.activity, np.inf).argmin())
    return select_frames(motion_along(graph, Route(frame), 1), np.zeros(KEY_FRAMES, np.intp))


def plan_motion(
    graph: MotionGraph, context: Clip, command: Command, start: Route | None
) -> tuple[Clip, Route, int]:
    """The motion that continues `context` and replaces its first frame, its route, and how many
    frames of that it plays.

    The search begins at `start`, or without one at the graph's frame that is most like the context.
    Raises `UnknownStyleError`.
    """
    wanted = graph.frames_of(command.style)
    start = start or Route(features_of(graph).nearest(context, graph.live, wanted))
    ground, facing = (track[0] for track in graph.body.track(context))
    search = Search(graph, start, ground, facing)
    cost = _cost(graph, command, ground, facing)

    if command.is_idle:
        least = LOOK_AHEAD if any(command.facing) else 0  # time to turn
        while search.ticks < (LONGEST_STOP if not _has_stopped(graph, search.best) else least):
            search.deepen(cost, WIDTH)
        frames = search.ticks + _SLOWING + 1
        while search.ticks < frames:
            search.deepen(cost, 1)
    else:
        frames = PLAN_FRAMES
        while search.ticks < LOOK_AHEAD:
            search.deepen(cost, WIDTH)
    route = search.route(-(-frames // graph.window))
    clip = motion_along(graph, route, frames, ground, facing)
    clip = inertialize(slow_to_stop(clip, _SLOWING) if command.is_idle else clip, context)
    return clip, route, frames


def _cost(graph: MotionGraph, command: Command, ground: complex, facing: complex) -> Cost:
    """The squared error in velocity, the error in facing, and the wait for the right motion."""
    features, size = features_of(graph), graph.body.size
    speed = 0.0 if command.is_idle else command.speed_or(features.paces[command.style])
    velocity, face = speed * complex(*command.stick[::-1]), complex(*command.facing[::-1])
    target = None if command.target is None else complex(command.target[1], command.target[0])
    if target is not None:
        way = target - ground
        velocity = speed * way / abs(way) if abs(way) > _NEAR * size else 0j
        face = velocity if velocity and command.face is None else face
    to_wanted_axes = (face / abs(face) if face else facing).conjugate()
    # A label that stays in one place, such as a dance, is itself the goal.
    stands = features.paces[command.style] and abs(velocity) < WALKING_SPEED * size / 2
    style = IDLE if stands else command.style
    goes_ahead = (velocity * to_wanted_axes).real > np.cos(_BEND) * abs(velocity)
    if style in features.straight and goes_ahead and (facing * to_wanted_axes).real < np.cos(_BEND):
        style = WALK  # to turn in, or it would rather stand than go the wrong way
    frames_away = features.frames_to_motion(graph, style, velocity * to_wanted_axes)
    label = graph.labels.index(style) if style in graph.labels else None
    scale, per_level = max(abs(velocity), 0.3 * size) ** -2, graph.window / 10

    def cost(beam: Beam, ticks: int) -> np.ndarray:
        wanted = velocity
        if target is not None:
            rest = (
                target - beam.turn * features.smooth_ground[beam.frame] - beam.shift
            ) / _BRAKING_SECONDS
            wanted = rest * (speed / np.maximum(np.abs(rest), speed + 1e-9))
        off = beam.turn * features.velocity[beam.frame] - wanted
        facing_error = 1 - (beam.turn * features.smooth_facing[beam.frame] * to_wanted_axes).real
        delay = np.minimum(frames_away[beam.frame + beam.blending], _FARTHEST) * (
            _DISTANCE_WEIGHT / FPS
        )
        if label is not None:
            delay += _LABEL_WEIGHT * (graph.label[beam.frame] != label)
        return per_level * (scale * np.abs(off) ** 2 + _FACING_WEIGHT * facing_error + delay)

    return cost


def _has_stopped(graph: MotionGraph, best: Beam) -> bool:
    return bool(features_of(graph).rests[best.frame[0]] and not best.blending[0])
