"""From what each walker was told to the command that keeps it clear of obstacles and the others.

No one is ever moved: only commands change. One that needs no change is passed on as it is.
"""

from cmath import phase, rect
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise, repeat
from typing import NamedTuple, cast

import numpy as np

from ...core import InputError
from ...styles import MAX_SPEED
from ..command import MAX_PATH_POINTS, Command
from ..path_following import LAST_STEPS, RootMotion, follow
from .floor_plan import FloorPlan
from .orca import LAG, Bodies, constraints_for, safe_velocities
from .passages import waiting_velocities
from .priority import GIVING_WAY

_UNCHANGED = 0.06  # m/s; a smaller correction is left out
_SLOWEST = 0.08  # m/s; for less, one who stands stays
_HURRY = 1.15  # times its pace, at most, to get out of the way
_KEEP_RIGHT = 0.9  # rad by which one who is held up altogether turns to the right
_STANDING_GIVE = 0.15
_STEP_BACK = 0.25  # of its speed, for one who gives way
_FAR, _THERE = 2.0, 0.08  # m from a goal
_LAST_STEPS_SECONDS = 0.7
_ARRIVING = 0.6  # m from a goal, within which a walker may come nearer to obstacles and others


@dataclass(frozen=True)
class Walker:
    """One agent as avoidance sees it, in the scene's metres."""

    root: RootMotion
    command: Command | None
    """None for one who cannot be steered: in an action, on a seat, or in someone else's hands."""
    pace: float = 1.0
    """Its style's, in m/s."""
    progress: float = 0.0
    """Metres of the command's path that are behind."""
    size: float = 1.0
    """As a multiple of the G1's."""


class Steering(NamedTuple):
    """What a walker is to do now."""

    command: Command | None
    """None if its own command can go to the engine as it is."""
    velocity: complex
    progress: float
    seconds_left: float
    hindrance: float
    """The share of its speed that others cost it on its way to a goal, from 0 to 1."""

    def scaled(self, factor: float) -> "Steering":
        """For a world that is `factor` times as large."""
        command = self.command if factor == 1 or not self.command else self.command.scaled(factor)
        return self._replace(command=command, progress=factor * self.progress)


class RouteError(InputError):
    """A walker's goal is inside an obstacle, or closed off by several."""

    walker = 0
    """Its place in the list."""


class _Wish(NamedTuple):
    velocity: complex
    progress: float
    seconds_left: float = 0.0
    route: list[complex] | None = None
    """The way ahead, from its place, if it is going somewhere."""
    direct: bool = True
    """Whether the engine would take that way by itself."""


def steer(
    floor: FloorPlan,
    walkers: Sequence[Walker],
    gives: Sequence[float] | None = None,
    *,
    groups: Sequence[int] | None = None,
) -> list[Steering]:
    """Each walker's steering. `gives` says how readily each yields; by default all do alike.
    With `groups`, a walker meets only those of its own number, and waits at no passage.

    Raises `RouteError`, which says why, if a goal cannot be reached.
    """
    wishes = _wishes(floor, walkers)
    wished = np.array([wish.velocity for wish in wishes])
    routes = {row: wish.route for row, wish in enumerate(wishes) if wish.route is not None}
    waiting = {} if groups else waiting_velocities(floor, routes, wished)
    preferred, give = wished.copy(), np.array([*map(_give, walkers, wishes, gives or repeat(1.0))])
    preferred[give >= GIVING_WAY] *= -_STEP_BACK
    preferred[[*waiting]], give[[*waiting]] = [*waiting.values()], GIVING_WAY

    bodies = Bodies(
        place=np.array([walker.root.place for walker in walkers]),
        velocity=np.array([walker.root.velocity for walker in walkers]),
        size=np.maximum([walker.size for walker in walkers], 1.0),
        top_speed=np.maximum(_HURRY * np.abs(wished), 0.6),
        give=give,
        settling=np.array([*map(_is_settling, wishes)]),
        group=np.array(groups or [0] * len(walkers)),
    )
    constraints = constraints_for(bodies, floor)
    lost = _share_lost(preferred, safe_velocities(bodies, preferred, constraints))
    # Everyone passing on the same side breaks a stand-off, and turns a crossing into a roundabout.
    going = [row for row in routes if row not in waiting]
    room = np.array([abs(routes[row][-1] - routes[row][0]) / _FAR for row in going])
    preferred[going] *= np.exp(-1j * _KEEP_RIGHT * lost[going] * room.clip(0, 1))
    chosen = safe_velocities(bodies, preferred, constraints).tolist()
    lost *= np.isin(range(len(walkers)), going)
    return [
        Steering(
            _command(walker, wish, velocity), velocity, wish.progress, wish.seconds_left, share
        )
        for walker, wish, velocity, share in zip(
            walkers, wishes, chosen, lost.tolist(), strict=True
        )
    ]


def _wishes(floor: FloorPlan, walkers: Sequence[Walker]) -> list[_Wish]:
    """The velocity that each walker would take if it were alone."""
    goals = {
        row: [complex(z, x) for x, z, *_ in walker.command.waypoints]
        for row, walker in enumerate(walkers)
        if walker.command and walker.command.waypoints and walker.command.speed != 0
    }
    starts = [walkers[row].root.place + LAG * walkers[row].root.velocity for row in goals]
    routes = floor.routes(starts, [points[0] for points in goals.values()])
    wishes = {}
    for (row, points), start, route in zip(goals.items(), starts, routes, strict=True):
        try:
            route = route or floor.route_through([start, points[0]])  # which says why there is none
            path = floor.route_through(points) if points[1:] else points
        except InputError as reason:
            error = RouteError(str(reason))
            error.walker = row
            raise error from None
        wishes[row] = _toward_goal(walkers[row], [start, *route], path)
    return [wishes.get(row) or _without_goal(walker) for row, walker in enumerate(walkers)]


def _without_goal(walker: Walker) -> _Wish:
    velocity = _velocity(walker.command, walker) if walker.command else walker.root.velocity
    return _Wish(velocity, walker.progress)


def _toward_goal(walker: Walker, approach: list[complex], path: list[complex]) -> _Wish:
    """`path` leads through the command's places, and `approach` from the walker to the first."""
    command = cast(Command, walker.command)
    hidden = len(approach) > 2 and not walker.progress
    if hidden or len(path) == 1:
        route, pace = approach + path[1:], command.speed_or(walker.pace) or 1.0
        legs = [end - start for start, end in pairwise(route)]
        left = sum(map(abs, legs))
        speed = min(pace, _cornering_speed(legs), _approach_speed(left))
        return _Wish(
            _unit(legs[0]) * speed, 0.0, left / pace, route, not hidden or left < LAST_STEPS
        )

    direct = len(path) == len(command.waypoints)
    if not direct:
        *passed, last = ((point.imag, point.real) for point in path)
        command = replace(command, path=passed[:MAX_PATH_POINTS], go_to=command.go_to or last)
    target = follow(command, walker.pace, walker.root, walker.progress)
    passed = int(np.searchsorted(np.abs(np.diff(path)).cumsum(), target.progress))
    route = [approach[0], *path[min(passed + (target.progress > 0), len(path) - 1) :]]
    velocity, way = _velocity(target.command, walker), path[-1] - approach[0]
    if arriving := target.command.is_idle:
        velocity = _unit(way) * _approach_speed(abs(way))
    return _Wish(velocity, target.progress, target.seconds_left, route, direct or arriving)


def _approach_speed(metres: float) -> float:
    return min(0.3 + 0.55 * metres, metres / _LAST_STEPS_SECONDS) * (metres > _THERE)


def _cornering_speed(legs: list[complex]) -> float:
    """The speed at which to go on toward the bends of the next two metres."""
    starts = accumulate(map(abs, legs))
    bends = [
        abs(phase(b * a.conjugate()))
        for (a, b), at in zip(pairwise(legs), starts, strict=False)
        if at < 2
    ]
    return 2.6 / (1 + 1.2 * sum(bends)) + 0.6 * max(abs(legs[0]) - 0.4, 0.0)


def _unit(vector: complex) -> complex:
    return vector / (abs(vector) or 1)


def _velocity(command: Command, walker: Walker) -> complex:
    """What a command without a path asks for."""
    if command.target is not None:
        way = complex(command.target[1], command.target[0]) - walker.root.place
        return _unit(way) * min(abs(way) / 2, command.speed_or(MAX_SPEED))
    x, z = command.stick
    return complex(z, x) * command.speed_or(walker.pace) * (not command.is_idle)


def _give(walker: Walker, wish: _Wish, give: float) -> float:
    return 0.0 if walker.command is None else give if wish.velocity else _STANDING_GIVE


def _is_settling(wish: _Wish) -> bool:
    """A mark may be nearer to an obstacle, or to another mark, than a route goes."""
    arriving = wish.route is not None and abs(wish.route[-1] - wish.route[0]) < _ARRIVING
    return arriving or not wish.velocity


def _share_lost(preferred: np.ndarray, velocity: np.ndarray) -> np.ndarray:
    squared = np.abs(preferred) ** 2
    return ((squared - np.real(velocity * preferred.conj())) / (squared + 0.01)).clip(0, 1)


def _command(walker: Walker, wish: _Wish, velocity: complex) -> Command | None:
    """The command for `velocity`, unless that is as good as the walker's own."""
    own, slack = walker.command, _UNCHANGED if wish.velocity else _SLOWEST
    if own is None or (wish.direct and abs(velocity - wish.velocity) < slack):
        return None
    # It looks where it goes, and where it wants to go if it is only stepping aside or back.
    wanted = _unit(wish.velocity) if abs(wish.velocity) > 0.3 else rect(1, walker.root.heading)
    move, look = _unit(velocity), _unit(velocity * abs(velocity) + 0.25 * wanted)
    speed = min(abs(velocity), MAX_SPEED) if abs(velocity) > _UNCHANGED else 0.0
    return own.moving((move.imag, move.real), speed, own.face or (look.imag, look.real))
