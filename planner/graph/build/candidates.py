"""Finding transitions: the local minima of the distance between all pairs of frames.

The distance matrix is computed one tile at a time. The number of minima is quadratic too, so each
group of `GROUP_FRAMES` frames keeps only its best few.
"""

from collections.abc import Callable

import numpy as np

from ....motion.edit import ProjectedClouds

GROUP_FRAMES = 5

_ROWS, _COLUMNS = 128, 512  # of a tile, which fits the second-level cache
_MAX_PENDING = 500_000  # minima that may gather before they are thinned


def find_minima(
    sketches: ProjectedClouds,
    clip: np.ndarray,
    label: np.ndarray,
    *,
    threshold: float,
    apart: int,
    choices: int,
    progress: Callable[[float], None],
) -> tuple[np.ndarray, int]:
    """Find pairs of frames that are over `apart` frames apart and nearer than `threshold` metres.

    `clip` and `label` [N] index each frame's. A group of frames keeps `choices` pairs within its
    label, to as many different clips as it can, and its best pair with each other label. Returns
    the kept pairs [n, 2], earlier frame first, and how many there were before thinning.
    """
    count, found, pending = len(sketches), 0, 0
    parts = [(np.zeros((0, 2), np.intp), np.zeros(0, np.float32))]
    for top in range(0, count, _ROWS):
        for left in range(top, count, _COLUMNS):
            pairs, squares = _tile_minima(sketches, top, left, threshold**2)
            wanted = pairs[:, 1] - pairs[:, 0] > apart
            parts.append((pairs[wanted], squares[wanted]))
            pending += len(parts[-1][0])
        if pending > max(_MAX_PENDING, len(parts[0][0])) or top + _ROWS >= count:
            pairs, squares = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
            kept = _select_best(pairs, squares / threshold**2, clip, label, choices)
            parts, found, pending = [(pairs[kept], squares[kept])], found + pending, 0
        progress(1 - (1 - min(top + _ROWS, count) / count) ** 2)
    return parts[0][0], found


def _tile_minima(
    sketches: ProjectedClouds, top: int, left: int, limit: float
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


def _select_best(
    pairs: np.ndarray, costs: np.ndarray, clip: np.ndarray, label: np.ndarray, choices: int
) -> np.ndarray:
    """Which pairs are among the best of either of their frames. `costs` are from 0 to 1."""
    here, there, costs = pairs.ravel(), pairs[:, ::-1].ravel(), costs.clip(0, 0.999).repeat(2)
    group = (here // GROUP_FRAMES + clip[here]).astype(np.float64)
    repeats = np.minimum(_ranks(group * (clip[-1] + 1) + clip[there], costs), choices)
    ranks = _ranks(group * (label.max() + 1) + label[there], (repeats + costs) / (choices + 1))
    return (ranks < np.where(label[here] == label[there], choices, 1)).reshape(-1, 2).max(1)


def _ranks(groups: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Each item's place within its group, from 0, by `costs` that are under 1."""
    order, places = np.argsort(groups + costs), np.arange(len(groups))
    firsts = np.diff(groups[order], prepend=-1) != 0
    ranks = np.empty(len(groups), np.intp)
    ranks[order] = places - np.maximum.accumulate(places * firsts)
    return ranks
