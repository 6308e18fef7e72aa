"""How far G1 poses pass through their own body and into the floor. It needs no MuJoCo."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ...core import InputError
from .. import g1
from .links import LINKS

LIGHT_TOUCH = 0.01  # m


@dataclass(frozen=True, eq=False)
class SelfOverlap:
    """The deepest overlap of two links in each pose."""

    depth: np.ndarray
    """[...] metres; 0 where the pose is clear."""
    links: np.ndarray
    """[..., 2] indices into `LINK_NAMES`; -1 where the pose is clear."""


@dataclass(frozen=True, eq=False)
class LowestPoint:
    """The lowest point of each pose."""

    height: np.ndarray
    """[...] metres above the floor; negative inside it."""
    link: np.ndarray
    """[...] an index into `LINK_NAMES`."""


def self_overlap(qpos: ArrayLike) -> SelfOverlap:
    """The deepest overlap of the collision capsules in poses [..., 36], as MuJoCo finds it.

    Raises `InputError` if they are not valid qpos.
    """
    from .compiled.queries import deepest_overlaps

    rows, shape = _rows(qpos)
    depths, links = np.zeros(len(rows)), np.full((len(rows), 2), -1)
    deepest_overlaps(rows, depths, links)
    return SelfOverlap(depths.reshape(shape), links.reshape(*shape, 2))


def link_heights(qpos: ArrayLike, *, hull: bool = True) -> np.ndarray:
    """The height [..., 30] in metres of each link's lowest point in poses [..., 36].

    With `hull`, a link reaches as far as its mesh. Without, only its capsules count, as in
    simulation, and a link that has none is infinitely high. Raises `InputError` if the poses are
    not valid qpos.
    """
    from .compiled import queries

    rows, shape = _rows(qpos)
    heights = np.empty((len(rows), len(LINKS)))
    queries.link_heights(rows, hull, heights)
    return heights.reshape(*shape, -1)


def lowest_point(qpos: ArrayLike, *, hull: bool = True) -> LowestPoint:
    """The lowest of `link_heights`, and its link."""
    heights = link_heights(qpos, hull=hull)
    return LowestPoint(heights.min(axis=-1), heights.argmin(axis=-1))


def is_clear(qpos: ArrayLike, *, floor: float | None = 0.0) -> bool:
    """Whether none of the poses [..., 36] is over `LIGHT_TOUCH` deep in itself or in the `floor`,
    which is a height in metres or None."""
    sunk = 0.0 if floor is None else floor - lowest_point(qpos).height.min()
    return bool(max(self_overlap(qpos).depth.max(), sunk) <= LIGHT_TOUCH)


def _rows(qpos: ArrayLike) -> tuple[np.ndarray, tuple[int, ...]]:
    poses = np.asarray(qpos)
    if poses.shape[-1:] != (g1.QPOS_WIDTH,):
        raise InputError(f"qpos must have shape [..., {g1.QPOS_WIDTH}], not {list(poses.shape)}.")
    rows = g1.checked_qpos(poses.reshape(-1, g1.QPOS_WIDTH))
    return np.ascontiguousarray(rows), poses.shape[:-1]
