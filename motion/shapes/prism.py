"""A prop's shape: an outline on the floor, and a height."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Prism:
    """An upright prism that stands on the floor."""

    outline: np.ndarray
    """[K] complex ground points z + ix of a convex polygon, in the order of rising headings."""
    height: float
    """Metres."""

    def mesh(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Vertices [V, 3], their normals [V, 3], and triangles [T, 3]. No face shares a vertex."""
        count, after = len(self.outline), np.roll(self.outline, -1)
        ground = np.r_[
            np.stack([self.outline, after, after, self.outline], 1).ravel(), self.outline
        ]
        heights = self.height * np.r_[np.tile([0, 0, 1, 1], count), np.ones(count)]
        outward = np.r_[
            (-1j * (after - self.outline) / abs(after - self.outline)).repeat(4), [0] * count
        ]
        sides = 4 * np.arange(count)[:, None, None] + [[0, 1, 2], [0, 2, 3]]
        top = 4 * count + np.arange(count - 2)[:, None] * [0, 1, 1] + [0, 1, 2]
        return (
            np.stack([ground.imag, heights, ground.real], -1),
            np.stack([outward.imag, outward == 0, outward.real], -1),
            np.concatenate([sides.reshape(-1, 3), top]),
        )
