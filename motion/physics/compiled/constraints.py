"""One pose's collisions and hinge limits as linear constraints on its correction.

A contact is a row of three numbers: its depth in metres, its kind, and the index of its pair of
shapes, link or hinge. Its constraint is: gradient [30] · change of the correction ≥ depth.
"""

import math

import numpy as np

from ...ik.compiled.algebra import Vector, cross, dot, mix, rotate
from ..links import CAPSULE_LINKS, CAPSULES, FEET, LINK_NAMES, PARENTS, TORSO, colliding_pairs
from .geometry import (
    LINK_COUNT,
    closest_points,
    height_bound,
    hinge_axis,
    lowest_of_link,
    place_capsules,
    position_of,
    rotation_of,
    vector_at,
)
from .jit import inner
from .posing import LEG, LIFT, WIDTH, factor_leg, to_foot_gradient

MAX_CONTACTS = 32
"""For one pose."""

_OVERLAP, _FLOOR, _HOVER, _LIMIT = range(4)
_NEAR = 0.01  # m; what is this close to touching must not be pushed in by another constraint
_SOLE_ALLOWANCE = 0.005  # m that a foot may be in the floor, so that planted feet are left alone
_MAX_HOVER = 0.015  # m that a pose may be lifted off the floor, for the sake of its neighbours
_LIMIT_LEVER = 0.1  # m a radian, which makes a depth of a hinge's excess
_FOOT = [-0.035, 0, -0.017, 0.113, 0, -0.017, 0.039]
"""One capsule around a sole's seven. Thin capsules could pass through each other unnoticed."""


def _shape_tables() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    kept = ~np.isin(CAPSULE_LINKS, FEET)
    links, capsules = np.r_[CAPSULE_LINKS[kept], FEET], np.r_[CAPSULES[kept], [_FOOT, _FOOT]]
    order = np.argsort(links, kind="stable")
    pairs = colliding_pairs(links[order])
    first, second = links[order][pairs].T
    # The wide capsule would always touch its own shin, which the sole cannot reach.
    own_shin = np.isin(second, FEET) & (PARENTS[PARENTS[second]] == first)
    return capsules[order], links[order], pairs[~own_shin].astype(np.uint8)


SHAPES, _SHAPE_LINKS, _PAIRS = _shape_tables()
_BOUNDING_RADII = np.linalg.norm(SHAPES[:, :3] - SHAPES[:, 3:6], axis=1) / 2 + SHAPES[:, 6]
_REACH_SQUARED = (_BOUNDING_RADII[_PAIRS].sum(axis=1) + _NEAR) ** 2
_SIDES = np.array(
    [name.startswith("left") - name.startswith("right") for name in LINK_NAMES], float
)
_IS_ANKLE = np.array(["ankle" in name for name in LINK_NAMES[1:]])


@inner
def find_contacts(
    world: np.ndarray, excess: np.ndarray, grounded: bool, placed: np.ndarray, contacts: np.ndarray
) -> tuple[int, float, bool]:
    """List in `contacts` what touches or nearly does. Returns their count, a depth that nothing
    exceeds, and whether a link is on the floor.

    `excess` [29] is how far each hinge was asked beyond its range. A pose that was `grounded`
    must not be lifted off the floor.
    """
    place_capsules(world, SHAPES, _SHAPE_LINKS, placed)
    count = 0
    for pair in range(len(_PAIRS)):
        first, second = _PAIRS[pair, 0], _PAIRS[pair, 1]
        apart = mix(vector_at(placed, first, 0), 1.0, vector_at(placed, second, 0), -1.0)
        squared = dot(apart, apart)
        if squared > _REACH_SQUARED[pair]:
            continue
        radii = placed[first, 6] + placed[second, 6]
        gap = squared - abs(dot(apart, vector_at(placed, first, 3)))
        gap -= abs(dot(apart, vector_at(placed, second, 3)))
        if gap * abs(gap) > (radii + _NEAR) ** 2 * squared:  # apart along the line of their middles
            continue
        on_first, on_second = closest_points(placed, first, second)
        apart = mix(on_first, 1.0, on_second, -1.0)
        if dot(apart, apart) < (radii + _NEAR) ** 2:
            count = _add_contact(contacts, count, radii - _length(apart), _OVERLAP, pair)
    lowest, lowest_link = 0.15, 0  # nothing higher needs finding
    for link in range(LINK_COUNT):
        if height_bound(world, link) < max(lowest, _NEAR):
            height = lowest_of_link(world, link, True)[0]
            if height < lowest:
                lowest, lowest_link = height, link
            depth = -height - (_SOLE_ALLOWANCE if link in FEET else 0.0)
            if depth > -_NEAR:
                count = _add_contact(contacts, count, depth, _FLOOR, link)
    if grounded and lowest > _MAX_HOVER:
        count = _add_contact(contacts, count, lowest - _MAX_HOVER, _HOVER, lowest_link)
    for hinge in range(LIFT):
        # An ankle at its limit only tilts the foot, which is better than bending the body for it.
        if excess[hinge] != 0 and not _IS_ANKLE[hinge]:
            count = _add_contact(contacts, count, abs(excess[hinge]) * _LIMIT_LEVER, _LIMIT, hinge)
    deepest = -_NEAR
    for index in range(count):
        deepest = max(deepest, contacts[index, 0])
    return count, deepest, lowest < _SOLE_ALLOWANCE


@inner
def _add_contact(contacts: np.ndarray, count: int, depth: float, kind: int, index: int) -> int:
    """Returns the new count. Once the list is full, a contact replaces the last if it is deeper."""
    row = min(count, MAX_CONTACTS - 1)
    if row == count or depth > contacts[row, 0]:
        contacts[row, 0], contacts[row, 1], contacts[row, 2] = depth, kind, index
    return row + 1


@inner
def linearise(
    world: np.ndarray,
    excess: np.ndarray,
    placed: np.ndarray,
    contacts: np.ndarray,
    carried: np.ndarray,
    gradients: np.ndarray,
    workspace: np.ndarray,
) -> None:
    """Fill `gradients` [N, 30] for the first N `contacts`."""
    for row in range(len(gradients)):
        for column in range(WIDTH):
            gradients[row, column] = 0.0
        kind, index = contacts[row, 1], int(contacts[row, 2])
        if kind == _LIMIT:
            gradients[row, index] = -math.copysign(_LIMIT_LEVER, excess[index])
        elif kind == _OVERLAP:
            _separate(world, placed, index, contacts[row, 0], gradients, row)
        else:
            point, up = lowest_of_link(world, index, True)[1], 1.0 if kind == _FLOOR else -1.0
            _add_push(world, index, 0, point, (0.0, 0.0, up), gradients, row)
            gradients[row, LIFT] = up

    for leg in range(2):
        factored = False
        for row in range(len(gradients)):
            involved = False
            for hinge in range(LEG * leg, LEG * leg + LEG):
                if _IS_ANKLE[hinge] and excess[hinge] != 0:
                    gradients[row, hinge] = 0.0
                involved |= gradients[row, hinge] != 0
            if not involved:
                continue
            if not factored:
                factor_leg(world, leg, 0.0, workspace)
                factored = True
            to_foot_gradient(gradients, row, leg, workspace)
            if contacts[row, 1] == _OVERLAP:  # which must not lift a planted foot
                gradients[row, LEG * leg + 2] *= carried[leg]
            else:
                gradients[row, LIFT] -= (1 - carried[leg]) * gradients[row, LEG * leg + 2]


@inner
def _separate(
    world: np.ndarray, placed: np.ndarray, pair: int, depth: float, gradients: np.ndarray, row: int
) -> None:
    """The gradient of the distance between two shapes.

    Deep inside, the nearest way out flips from frame to frame, and may lead a hand between the
    legs. So the deeper a limb is, the more it leaves toward its own side of the body.
    """
    first, second = _PAIRS[pair, 0], _PAIRS[pair, 1]
    link, other = int(_SHAPE_LINKS[first]), int(_SHAPE_LINKS[second])
    on_first, on_second = closest_points(placed, first, second)
    outward = _outward(world, link, other, on_second)
    normal = _scaled_to(
        mix(mix(on_second, 1.0, on_first, -1.0), 1.0, outward, max(depth, 0.0)), 1.0
    )
    top = TORSO if other > TORSO else 0  # an arm gives way by itself
    _add_push(world, other, top, on_second, normal, gradients, row)
    _add_push(world, link, top, on_first, _scaled_to(normal, -1.0), gradients, row)


@inner
def _outward(world: np.ndarray, link: int, other: int, point: Vector) -> Vector:
    """The way that `point` of link `other` prefers to leave `link`; the longer, the more so."""
    trunk = TORSO if link >= TORSO else 0
    side = rotate(rotation_of(world, trunk), (0.0, _SIDES[other], 0.0))
    if link <= TORSO < other:  # an arm in the body leaves its upright axis
        up = rotate(rotation_of(world, trunk), (0.0, 0.0, 1.0))
        offset = mix(point, 1.0, position_of(world, trunk), -1.0)
        return _scaled_to(mix(mix(offset, 1.0, up, -dot(offset, up)), 1.0, side, 0.03), 2.0)
    return (0.0, 0.0, 0.0) if _SIDES[link] == _SIDES[other] else side


@inner
def _add_push(
    world: np.ndarray,
    link: int,
    top: int,
    point: Vector,
    direction: Vector,
    gradients: np.ndarray,
    row: int,
) -> None:
    """Add how fast each hinge between `link` and link `top` moves `point` along `direction`."""
    while link > top:
        lever = mix(point, 1.0, position_of(world, link), -1.0)
        gradients[row, link - 1] += dot(cross(hinge_axis(world, link), lever), direction)
        link = PARENTS[link]


@inner
def _length(vector: Vector) -> float:
    return math.sqrt(dot(vector, vector))


@inner
def _scaled_to(vector: Vector, length: float) -> Vector:
    scale = length / (_length(vector) + 1e-12)
    return vector[0] * scale, vector[1] * scale, vector[2] * scale
