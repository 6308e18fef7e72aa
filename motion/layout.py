"""Named blocks of columns in a feature vector."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ..core import InputError


class Layout:
    """Named blocks laid side by side along the last axis.

    >>> root = Layout(position=(3,), heading=(2,))
    >>> root.width, root["heading"]
    (5, slice(3, 5, None))
    """

    def __init__(self, **shapes: tuple[int, ...]) -> None:
        self.shapes = shapes
        self._slices: dict[str, slice] = {}
        self.width = 0
        for name, shape in shapes.items():
            self._slices[name] = slice(self.width, self.width + math.prod(shape))
            self.width += math.prod(shape)

    def __add__(self, other: "Layout") -> "Layout":
        return Layout(**self.shapes, **other.shapes)

    def __getitem__(self, name: str) -> slice:
        if name not in self._slices:
            raise InputError(f"No feature block {name!r}. Choose from: {', '.join(self.shapes)}.")
        return self._slices[name]

    def __contains__(self, name: str) -> bool:
        return name in self.shapes

    def __repr__(self) -> str:
        return f"Layout({', '.join(f'{name}={shape}' for name, shape in self.shapes.items())})"

    def columns(self, part: "Layout") -> np.ndarray:
        """The columns here that hold `part`'s blocks, in `part`'s order."""
        return np.concatenate([np.arange(self.width)[self[name]] for name in part.shapes])

    def row_columns(self, name: str, rows: ArrayLike) -> np.ndarray:
        """The columns [..., n] of some `rows` [...] of a block, such as some joints' positions."""
        columns = np.arange(self.width)[self[name]]
        return columns.reshape(*self.shapes[name][:1], -1)[np.asarray(rows, np.intp)]

    def view(self, features: np.ndarray, name: str) -> np.ndarray:
        """One block of `features` [..., width] in its own shape.

        Raises `InputError` for an unknown name or another width.
        """
        if features.shape[-1] != self.width:
            raise InputError(f"Expected {self.width} features a frame, not {features.shape[-1]}.")
        return features[..., self[name]].reshape(*features.shape[:-1], *self.shapes[name])

    def unpack(self, features: np.ndarray) -> dict[str, np.ndarray]:
        """The `view` of every block, by name."""
        return {name: self.view(features, name) for name in self.shapes}

    def pack(self, **blocks: ArrayLike) -> np.ndarray:
        """Features [..., width] from every block of this layout. Other blocks are left out."""
        flat = []
        for name, shape in self.shapes.items():
            block = np.asarray(blocks[name])
            flat.append(block.reshape(*block.shape[: block.ndim - len(shape)], math.prod(shape)))
        return np.concatenate(flat, axis=-1)
