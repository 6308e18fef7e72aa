"""Taking turns at doorways, where ORCA alone would jam.

The walker who is farthest through a narrow passage decides its direction. Those who come the other
way wait short of it, and to one side, until that stream has passed.
"""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from .floor_plan import CLEARANCE, FloorPlan, Passage
from .orca import RADIUS

_NOTICE = 3.5  # m before a passage, from which a walker counts as wanting to go through
_WAITING_DISTANCE = 1.7  # m before it
_CLEARED = 0.5  # m beyond it, until which a walker still holds it
_LANE = 1.0  # m to either side of its axis, which those who wait leave free
_GIVING_WAY = 0.5  # m/s


def waiting_velocities(
    floor: FloorPlan, routes: Mapping[int, list[complex]], preferred: np.ndarray
) -> dict[int, complex]:
    """For each walker who has to wait, the velocity to take in place of its `preferred` [N].

    `routes` has the ground points of each way, beginning with the walker's place.
    """
    if len(routes) < 2 or not len(floor):
        return {}
    walkers = np.concatenate([[walker] * (len(route) - 1) for walker, route in routes.items()])
    starts, ends = np.array([leg for route in routes.values() for leg in pairwise(route)]).T
    before = np.abs(ends - starts).cumsum() - np.abs(ends - starts)
    before -= np.maximum.accumulate(before * (np.diff(walkers, prepend=-1) != 0))
    users = [_users(passage, starts, ends, before) for passage in floor.passages]
    # Each counts for its nearest passage only, so that no ring of walkers waits for each other.
    nearest = np.full(len(preferred), np.inf)
    for legs, metres, _ in users:
        np.minimum.at(nearest, walkers[legs], metres)
    waiting = {}
    for passage, (legs, metres, ways) in zip(floor.passages, users, strict=True):
        counted = metres == nearest[walkers[legs]]
        near, metres, ways = walkers[legs][counted], metres[counted], ways[counted]
        if len(near) <= max(2 * int(passage.width / (2 * RADIUS)), 1):
            continue  # there is room for them all
        for row in np.flatnonzero(ways != ways[metres.argmin()]):
            walker, spare = int(near[row]), metres[row] - passage.length / 2 - _WAITING_DISTANCE
            waiting[walker] = _waiting(
                passage, ways[row], routes[walker][0], preferred[walker], spare
            )
    return waiting


def _users(
    passage: Passage, starts: np.ndarray, ends: np.ndarray, before: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The legs of routes that go through `passage` soon, or have all but left it; the metres of
    route up to its middle, negative beyond it; and their ways along its axis, 1 or -1."""
    start, end = (starts - passage.centre) / passage.axis, (ends - passage.centre) / passage.axis
    ways = np.where(end.real > start.real, 1, -1)
    share = -start.real / (end.real - start.real + 1e-9 * ways)
    sideways = np.abs(start.imag + share.clip(0, 1) * (end.imag - start.imag))
    metres = before + share * np.abs(end - start)
    coming = (share >= 0) & (share < 1) & (metres < passage.length / 2 + _NOTICE)
    leaving = (share < 0) & (before == 0) & (np.abs(start.real) < passage.length / 2 + _CLEARED)
    legs = np.flatnonzero((coming | leaving) & (sideways < passage.width / 2 + CLEARANCE))
    return legs, np.where(leaving, -np.abs(start.real), metres)[legs], ways[legs]


def _waiting(passage: Passage, way: int, place: complex, wish: complex, spare: float) -> complex:
    """Go on for `spare` metres, or back if that is negative, and leave the lane."""
    axis = way * passage.axis
    left = ((place - passage.centre) / axis).imag
    aside = (1j if left > 0.3 else -1j) * np.clip(2 * (_LANE - abs(left)), 0, _GIVING_WAY)
    onward = wish * min(spare, 1) if spare > 0 else axis * max(spare, -_GIVING_WAY)
    if abs(left) < _LANE + 0.2:  # not back into the lane
        onward = axis * (onward / axis).real
    return complex(onward + axis * aside)
