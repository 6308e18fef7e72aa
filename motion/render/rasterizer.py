"""Filling triangles, as array operations on all of their pixels at once."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

_BATCH = 2**21
"""Pixels of bounding boxes that are worked on at a time, to bound the memory."""


@dataclass(frozen=True, eq=False)
class Fragments:
    """N pixels that triangles cover. A pixel appears once for each triangle."""

    pixels: np.ndarray
    """[N] indices into the flattened picture."""
    vertices: np.ndarray
    """[N, 3] the corners of the triangle."""
    weights: np.ndarray
    """[N, 3] barycentric."""

    def __getitem__(self, kept: np.ndarray) -> "Fragments":
        return Fragments(self.pixels[kept], self.vertices[kept], self.weights[kept])

    def blend(self, values: np.ndarray) -> np.ndarray:
        """Interpolate the vertices' values [V, ...] to [N, ...]."""
        corners = values.astype(np.float32).reshape(len(values), -1).take(self.vertices, axis=0)
        return (self.weights[:, None] @ corners).reshape(-1, *values.shape[1:])


def rasterize(
    points: np.ndarray, triangles: np.ndarray, size: tuple[int, int]
) -> Iterator[Fragments]:
    """The pixels of a picture of `size` whose centres lie in triangles [T, 3] of points [V, 2]."""
    corners = (points - 0.5).astype(np.float32)[triangles]
    x, y = corners[..., 0], corners[..., 1]
    # Each corner's weight is a plane over the picture: slope_x · x + slope_y · y + level.
    (x1, x2), (y1, y2) = ((np.roll(each, -1, 1), np.roll(each, -2, 1)) for each in (x, y))
    area = np.vecdot(x - x[:, :1], y1 - y2)
    top, bottom = np.ceil(y.min(1)).clip(0, size[1]), np.ceil(y.max(1)).clip(0, size[1])
    widths = np.ptp(x.clip(0, size[0]), axis=1)
    drawn = np.flatnonzero((np.abs(area) > 1e-6) & (bottom > top) & (widths > 0))
    work = np.cumsum(((bottom - top) * (widths + 1))[drawn], dtype=float) // _BATCH
    for batch in np.split(drawn, np.flatnonzero(np.diff(work)) + 1):
        owner, row = _ranges(top[batch], bottom[batch])
        owner = batch[owner]
        slope = (y1 - y2)[owner] / area[owner, None]
        at_first = (x2 - x1)[owner] / area[owner, None] * (row - y[owner, 0])[:, None]
        at_first[:, 0] += 1  # the weights in each row, beneath the first corner
        with np.errstate(divide="ignore", invalid="ignore"):
            crossing = x[owner, :1] - at_first / slope
        left = np.ceil(np.where(slope > 0, crossing, 0).max(1)).clip(0, size[0])
        right = np.ceil(np.where(slope < 0, crossing, size[0]).min(1)).clip(left, size[0])
        span, column = _ranges(left, right)
        weights = at_first[span] + slope[span] * (column - x[owner, 0][span])[:, None]
        pixels = row.astype(np.intp)[span] * size[0] + column.astype(np.intp)
        yield Fragments(pixels, triangles[owner[span]], weights)


def _ranges(starts: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every whole number of these ranges, end to end: the index of its range, and its value."""
    counts = (stops - starts).astype(np.intp)
    owner = np.repeat(np.arange(len(counts)), counts)
    steps = np.arange(len(owner)) - (counts.cumsum() - counts)[owner]
    return owner, starts[owner] + steps.astype(np.float32)
