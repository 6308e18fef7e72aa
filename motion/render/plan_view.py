"""A floor plan: the props, each figure's whole path, and where it is now. +Z is up the page."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from ..clip import Clip
from .figure import PALETTE, Figure
from .mesh_renderer import BACKDROP

_SUPERSAMPLING = 2
_MARGIN, _RADIUS = 0.8, 0.2  # m round everything, and of a figure's disc
_GRID, _PROP = (210, 218, 230), (158, 128, 97)


class PlanViewRenderer:
    """Draws figures from above as discs, at `size` pixels, over a grid of metres."""

    def __init__(self, figures: Sequence[Figure], size: tuple[int, int]) -> None:
        self._agents = [figure for figure in figures if figure.footprint is None]
        outlines = [figure.footprint for figure in figures if figure.footprint is not None]
        self._paths = [figure.ground_path for figure in self._agents]
        points, pixels = np.concatenate([*self._paths, *outlines]), _SUPERSAMPLING * np.array(size)
        corners = np.array(
            [[each.min(), each.max()] for each in (np.imag(points), np.real(points))]
        )
        self._centre = complex(*corners.mean(axis=1)[::-1])
        self._scale = float((pixels / (np.ptp(corners, axis=1) + 2 * _MARGIN)).min())
        self._middle = pixels / 2

        self._floor = Image.new("RGB", tuple(pixels), BACKDROP)
        pen, reach = ImageDraw.Draw(self._floor), pixels.max() / self._scale
        spacing = 10.0 ** max(np.ceil(np.log10(reach / 60)), 0)
        origin = np.round(self._centre / spacing) * spacing
        for offset in spacing * np.arange(-60, 61):
            for axis in (1, 1j):
                pen.line(
                    self._pixels(origin + axis * (offset + np.array([-1j, 1j]) * reach)), _GRID
                )
        for outline in outlines:
            pen.polygon(self._pixels(outline), _PROP)
        for figure, path in zip(self._agents, self._paths, strict=True):
            pale = tuple((np.add(figure.colour or PALETTE[0], BACKDROP) // 2).tolist())
            pen.line(self._pixels(path), pale, _SUPERSAMPLING * 2, "curve")

    def picture(
        self, number: int, seconds: float, ghosts: Clip | None, marks: np.ndarray
    ) -> Image.Image:
        """Draw the plan at `seconds`."""
        image = self._floor.copy()
        pen = ImageDraw.Draw(image)
        for figure, path in zip(self._agents, self._paths, strict=True):
            place = path[min(round(seconds * figure.clip.fps), len(path) - 1)]
            radius = max(_RADIUS * self._scale, 2 * _SUPERSAMPLING)
            x, y = self._pixels(np.array([place]))
            pen.ellipse(
                [x - radius, y - radius, x + radius, y + radius], figure.colour or PALETTE[0]
            )
        return image.reduce(_SUPERSAMPLING)

    def close(self) -> None:
        """Does nothing; `MujocoRenderer` has a context to release."""

    def _pixels(self, ground: np.ndarray) -> list[float]:
        """Seen from above with +Z up the page, +X is to the left."""
        offsets = (ground - self._centre) * self._scale
        return (self._middle - np.stack([offsets.imag, offsets.real], -1)).ravel().tolist()
