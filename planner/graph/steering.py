"""The graph engine's plan: the way through a graph that follows a command best."""

import numpy as np

from ...motion import Clip, InputError, g1
from ...motion.features import FPS
from ...motion.seams import eased_in, eased_out, taken
from ...styles import IDLE
from ...styles.style import KEY_FRAMES
from ..bookmark import Bookmark
from ..command import Command
from ..course import Bearing, bearing
from ..foot_lock import lock_feet
from .graph import WALK, MotionGraph
from .route import Route, motion_along
from .search import Cost, Search, Ways
from .survey import WALKING_SPEED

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
_FAR_WEIGHT = 0.6  # for each second that it takes to get to the right kind of motion
_FARTHEST = 10 * FPS
_SLOWING = 6  # frames


def standing(graph: MotionGraph) -> Clip:
    """Four frames of the graph's calmest pose, at the origin and facing +Z."""
    survey = graph.survey
    frame = int(np.where(survey.rests, survey.activity, np.inf).argmin())
    return taken(motion_along(graph, Route(frame), 1), np.zeros(KEY_FRAMES, np.intp))


def way_of(graph: MotionGraph, context: Clip, command: Command, progress: float) -> Bearing:
    """A graph steers along a course as the networks do, and stops where its clips let it."""
    if command.action is not None:
        raise InputError("An action needs the networks; the motion graph cannot play one.")
    if not command.waypoints:
        return Bearing(command, 0.0)
    graph.frames_of(command.style)  # refuses one that it has not
    ground, facing = graph.body.track(context[:2])
    motion = complex(ground[0]), complex(ground[1] - ground[0]) * FPS, float(np.angle(facing[0]))
    return bearing(command, graph.survey.paces[command.style], *motion, progress, nimble=False)


def plan_motion(
    graph: MotionGraph,
    context: Clip,
    command: Command,
    bookmark: Bookmark | None,
    cursor: int,
) -> tuple[Clip, Bookmark]:
    """The motion that goes on from `context`, whose first frame it replaces.

    That is frame `cursor` of the plan of `bookmark`. Without one, it starts from the graph's
    nearest frame.
    """
    wanted = graph.frames_of(command.style)
    if bookmark is not None and bookmark.graph == graph.identity:
        start = Route(*bookmark.route).at(graph, min(cursor, bookmark.frames - 1))
    else:
        start = Route(graph.survey.nearest(context, graph.live, wanted))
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
    clip = eased_in(eased_out(clip, _SLOWING) if command.is_idle else clip, context)
    return clip, Bookmark(graph.identity, (route.start, route.transitions, route.skip), frames)


def robot_rows(
    clip: Clip, context: np.ndarray, *, foot_lock: bool
) -> tuple[np.ndarray, np.ndarray]:
    """A G1 plan's qpos and contacts, given the qpos that it continues."""
    qpos, contacts = clip.qpos(), clip.contacts
    qpos[:, 7:] = qpos[:, 7:].clip(*g1.HINGE_LIMITS.T)
    if contacts is None:
        contacts = np.zeros((len(qpos), 4), bool)
    return lock_feet(qpos[None], contacts[None], context[:1])[0] if foot_lock else qpos, contacts


def _cost(graph: MotionGraph, command: Command, ground: complex, facing: complex) -> Cost:
    """The squared error in velocity, the error in facing, and the wait for the right motion."""
    survey, size = graph.survey, graph.body.size
    speed = 0.0 if command.is_idle else command.speed or survey.paces[command.style]
    velocity, face = speed * complex(*command.move[::-1]), complex(*command.facing[::-1])
    target = None if command.target is None else complex(command.target[1], command.target[0])
    if target is not None:
        way = target - ground
        velocity = speed * way / abs(way) if abs(way) > _NEAR * size else 0j
        face = velocity if velocity and command.face is None else face
    away = (face / abs(face) if face else facing).conjugate()
    # A label that stays in one place, such as a dance, is itself the goal.
    stands = survey.paces[command.style] and abs(velocity) < WALKING_SPEED * size / 2
    style = IDLE if stands else command.style
    goes_ahead = (velocity * away).real > np.cos(_BEND) * abs(velocity)
    if style in survey.straight and goes_ahead and (facing * away).real < np.cos(_BEND):
        style = WALK  # to turn in, or it would rather stand than go the wrong way
    far = survey.frames_to_motion(graph, style, velocity * away)
    label = graph.labels.index(style) if style in graph.labels else None
    scale, per_level = max(abs(velocity), 0.3 * size) ** -2, graph.window / 10

    def cost(ways: Ways, ticks: int) -> np.ndarray:
        wanted = velocity
        if target is not None:
            rest = (target - ways.turn * survey.course[ways.frame] - ways.shift) / _BRAKING_SECONDS
            wanted = rest * (speed / np.maximum(np.abs(rest), speed + 1e-9))
        off = ways.turn * survey.velocity[ways.frame] - wanted
        astray = 1 - (ways.turn * survey.bearing[ways.frame] * away).real
        waiting = np.minimum(far[ways.frame + ways.blending], _FARTHEST) * (_FAR_WEIGHT / FPS)
        if label is not None:
            waiting += _LABEL_WEIGHT * (graph.label[ways.frame] != label)
        return per_level * (scale * np.abs(off) ** 2 + _FACING_WEIGHT * astray + waiting)

    return cost


def _has_stopped(graph: MotionGraph, best: Ways) -> bool:
    return bool(graph.survey.rests[best.frame[0]] and not best.blending[0])
