"""The deepest self-overlap and the lowest point of each pose."""

import math

import numpy as np

from ...ik.compiled.algebra import dot, mix
from ..links import CAPSULE_LINKS, CAPSULES, colliding_pairs
from .geometry import (
    LINK_COUNT,
    closest_points,
    lowest_of_link,
    place_capsules,
    place_links,
    place_root,
)
from .jit import entry

_PAIRS = colliding_pairs(CAPSULE_LINKS)


@entry
def deepest_overlaps(qpos: np.ndarray, depths: np.ndarray, links: np.ndarray) -> None:
    """Fill `depths` [F] and `links` [F, 2] for the poses [F, 36] that overlap themselves."""
    world, placed = np.empty((LINK_COUNT, 7)), np.empty((len(CAPSULES), 7))
    for frame in range(len(qpos)):
        place_root(qpos[frame], world)
        place_links(qpos[frame], 1, LINK_COUNT, world)
        place_capsules(world, CAPSULES, CAPSULE_LINKS, placed)
        for pair in range(len(_PAIRS)):
            first, second = _PAIRS[pair, 0], _PAIRS[pair, 1]
            on_first, on_second = closest_points(placed, first, second)
            apart = mix(on_second, 1.0, on_first, -1.0)
            depth = placed[first, 6] + placed[second, 6] - math.sqrt(dot(apart, apart))
            if depth > depths[frame]:
                depths[frame] = depth
                links[frame, 0], links[frame, 1] = CAPSULE_LINKS[first], CAPSULE_LINKS[second]


@entry
def link_heights(qpos: np.ndarray, hull: bool, heights: np.ndarray) -> None:
    """Fill `heights` [F, 30] with the lowest point of each link of the poses [F, 36]."""
    world = np.empty((LINK_COUNT, 7))
    for frame in range(len(qpos)):
        place_root(qpos[frame], world)
        place_links(qpos[frame], 1, LINK_COUNT, world)
        for link in range(LINK_COUNT):
            heights[frame, link] = lowest_of_link(world, link, hull)[0]
