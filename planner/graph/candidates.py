"""Finding transitions: the local minima of the distance between all pairs of frames.

The matrix is looked at one tile at a time and never held. Its minima grow with the square of the
frames too, so each stretch of motion keeps only its best few.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...motion.similarity import Sketches

STRETCH_FRAMES = 5

_ROWS, _COLUMNS = 128, 512  # of a tile, which fits the second-level cache
_BACKLOG = 500_000  # minima that may gather before they are thinned


@dataclass(frozen=True)
class Minima:
    pairs: np.ndarray
    """[n, 2] frames, the earlier first."""
    found: int
    """How many there were before they were thinned."""


def find_minima(
    sketches: Sketches,
    clip: np.ndarray,
    label: np.ndarray,
    *,
    threshold: float,
    apart: int,
    choices: int,
    progress: Callable[[float], None],
) -> Minima:
    """Pairs of frames that are more than `apart` frames apart and nearer than `threshold` metres.

    `clip` and `label` [N] number each frame's. A stretch keeps `choices` pairs within its label,
    with as many different clips as it can, and its best with each other label.
    """
    count, found, waiting = len(sketches), 0, 0
    parts = [(np.zeros((0, 2), np.intp), np.zeros(0, np.float32))]
    for top in range(0, count, _ROWS):
        for left in range(top, count, _COLUMNS):
            pairs, squares = _tile_minima(sketches, top, left, threshold**2)
            wanted = pairs[:, 1] - pairs[:, 0] > apart
            parts.append((pairs[wanted], squares[wanted]))
            waiting += len(parts[-1][0])
        if waiting > max(_BACKLOG, len(parts[0][0])) or top + _ROWS >= count:
            pairs, squares = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
            kept = _best(pairs, squares / threshold**2, clip, label, choices)
            parts, found, waiting = [(pairs[kept], squares[kept])], found + waiting, 0
        progress(1 - (1 - min(top + _ROWS, count) / count) ** 2)
    return Minima(parts[0][0], found)


def _tile_minima(
    sketches: Sketches, top: int, left: int, limit: float
) -> tuple[np.ndarray, np.ndarray]:
    """The frames [n, 2] and squared distances [n] of a tile's minima below `limit`."""
    rows = sketches[max(top - 1, 0) : top + _ROWS + 1]
    tile = rows.squared_distances(sketches[max(left - 1, 0) : left + _COLUMNS + 1])
    last = len(sketches)
    rim = [
        (int(top == 0), int(top + _ROWS >= last)),
        (int(left == 0), int(left + _COLUMNS >= last)),
    ]
    if any(map(any, rim)):
        tile = np.pad(tile, rim, constant_values=np.inf)
    width, flat = tile.shape[1], tile.ravel()
    end = len(flat) - width
    inner = flat[width:end]
    lowest = (inner < limit) & (inner <= flat[width + 1 : end + 1]) & (inner < flat[: end - width])
    lowest &= (inner < flat[width - 1 : end - 1]) & (inner <= flat[2 * width :])
    at = width + np.flatnonzero(lowest)
    at = at[(at + 1) % width > 1]  # not on the rim
    for corner in (-width - 1, -width + 1, width - 1, width + 1):
        at = at[flat[at] <= flat[at + corner]]
    return np.stack([top - 1 + at // width, left - 1 + at % width], axis=1), flat[at]


def _best(
    pairs: np.ndarray, costs: np.ndarray, clip: np.ndarray, label: np.ndarray, choices: int
) -> np.ndarray:
    """Which pairs are among the best of either of their frames. `costs` are from 0 to 1."""
    here, there, costs = pairs.ravel(), pairs[:, ::-1].ravel(), costs.clip(0, 0.999).repeat(2)
    stretch = (here // STRETCH_FRAMES + clip[here]).astype(np.float64)
    repeats = np.minimum(_ranks(stretch * (clip[-1] + 1) + clip[there], costs), choices)
    ranks = _ranks(stretch * (label.max() + 1) + label[there], (repeats + costs) / (choices + 1))
    return (ranks < np.where(label[here] == label[there], choices, 1)).reshape(-1, 2).max(1)


def _ranks(groups: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Each item's place within its group, from 0, by `costs` that are under 1."""
    order, places = np.argsort(groups + costs), np.arange(len(groups))
    firsts = np.diff(groups[order], prepend=-1) != 0
    ranks = np.empty(len(groups), np.intp)
    ranks[order] = places - np.maximum.accumulate(places * firsts)
    return ranks
