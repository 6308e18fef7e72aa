"""Angles for the G1's hinges that follow the rotations of its links through a whole clip."""

import numpy as np

from .. import g1
from ..geometry.curves import gaussian_smooth
from ..geometry.directions import about_xyzw, angle_about, relative_xyzw, twist_angle
from ..geometry.rotations import multiply_xyzw, rotate

_CANDIDATES = 48  # angles of a chain's first hinge
_SMOOTHNESS_SECONDS = 0.012  # a hinge's motion in this time costs as much as an error of that angle
_FILTER_SECONDS = 0.025  # which evens out the steps between candidates
_AIM = 200.0  # times the fourth power of a bone's error in direction, which counts from about 7°


def fill_hinges(
    qpos: np.ndarray,
    links: list[int],
    world: dict[int, np.ndarray],
    fps: float,
    free_twist: np.ndarray | float = 0.0,
) -> None:
    """Fill in `qpos` [F, 36] the hinges that lead to each of `links` from the link above it.

    `world` has the world rotations [F, 4] of those links, and of the ones above them. Where
    `free_twist` [F] is 1 and not 0, a link on three hinges keeps its direction before its twist.
    """
    for link in links:
        chain = [link]
        while (above := int(g1.SKELETON.parents[chain[0]])) not in world:
            chain.insert(0, above)
        hinges = np.searchsorted(g1.HINGE_JOINTS, chain)
        turn = relative_xyzw(world[above], world[link])
        if len(chain) == 3:
            free = np.broadcast_to(free_twist, len(turn))
            angles = _smoothest_angles(turn, hinges, free, fps)
            qpos[:, 7 + hinges] = gaussian_smooth(angles, _FILTER_SECONDS * fps)
        else:
            own = relative_xyzw(g1.HINGE_MOUNTS_XYZW[hinges, None], turn)
            qpos[:, 7 + hinges] = twist_angle(own, g1.HINGE_AXES[hinges, None]).T


def _smoothest_angles(
    turn: np.ndarray, hinges: np.ndarray, free_twist: np.ndarray, fps: float
) -> np.ndarray:
    """Angles [F, 3] of three hinges in a row that follow a rotation [F, 4] over the whole clip.

    Most rotations have two answers, and with an arm held out sideways there are endless ones. A
    search that goes frame by frame can follow one into a limit and stay stuck there. So the first
    hinge's range is tried throughout, and Viterbi's algorithm picks the best path.
    """
    axes, mounts, limits = (
        t[hinges] for t in (g1.HINGE_AXES, g1.HINGE_MOUNTS_XYZW, g1.HINGE_LIMITS)
    )
    first = np.linspace(limits[0, 0], limits[0, 1], _CANDIDATES)
    bases = multiply_xyzw(multiply_xyzw(mounts[0], about_xyzw(axes[0], first)), mounts[1])
    angles = np.empty((len(turn), _CANDIDATES, 3), np.float32)
    came_from = np.empty((len(turn), _CANDIDATES), np.uint8)
    totals, columns = np.zeros(_CANDIDATES), np.arange(_CANDIDATES)
    for start in range(0, len(turn), 256):
        left = relative_xyzw(bases, turn[start : start + 256, None])
        second = np.clip(angle_about(axes[1], axes[2], rotate(left, axes[2])), *limits[1])
        left = relative_xyzw(about_xyzw(axes[1], second), left)
        third = np.clip(twist_angle(left, axes[2]), *limits[2])
        misses = 8 - 8 * np.abs(np.vecdot(left, about_xyzw(axes[2], third)))  # about the angle²
        swings = 2 - 2 * np.vecdot(rotate(left, axes[2]), axes[2])
        free = free_twist[start : start + 256, None]
        costs = misses + free * (_AIM * swings**2 - 0.7 * (misses - swings))
        costs += 0.01 * (first**2 + third**2)
        block = angles[start : start + 256]
        block[..., 0], block[..., 1], block[..., 2] = first, second, third
        before = angles[np.maximum(np.arange(start, start + len(block)) - 1, 0)]
        moves = np.vecdot(before, before)[:, None] - 2 * block @ before.mT
        moves = (moves + np.vecdot(block, block)[..., None]) * (_SMOOTHNESS_SECONDS * fps) ** 2
        for frame, (cost, move) in enumerate(zip(costs, moves, strict=True), start):
            paths = totals + move
            came_from[frame] = best = paths.argmin(axis=1)
            totals = paths[columns, best] + cost
    path = np.empty(len(turn), np.intp)
    path[-1] = totals.argmin()
    for frame in range(len(turn) - 1, 0, -1):
        path[frame - 1] = came_from[frame, path[frame]]
    return angles[np.arange(len(turn)), path].astype(np.float64)
