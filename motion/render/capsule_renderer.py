"""Drawing any skeleton as capsules on a grid, with nothing but Pillow."""

import numpy as np
from PIL import Image, ImageDraw

from ..clip import Clip
from ..shapes.capsules import capsules_of
from .camera import FIELD_OF_VIEW, Camera

BACKDROP = (232, 238, 245)

_SUPERSAMPLING = 2  # times the size at which it is drawn, for smooth edges
_GRID, _SHADOW, _OUTLINE = (203, 212, 225), (208, 216, 228), (38, 48, 66)
_LEFT, _MIDDLE, _RIGHT, _GHOST = (84, 150, 226), (176, 186, 202), (232, 122, 104), (243, 200, 150)
_NEAREST = 0.05  # of the camera's distance


class CapsuleRenderer:
    """Draws a clip's skeleton at `size` pixels, blue on its left and red on its right."""

    def __init__(self, clip: Clip, camera: Camera, size: tuple[int, int]) -> None:
        self._camera, self._size = camera, size
        self._joints, *ends, self._radii = capsules_of(clip)
        rest = clip.skeleton.rest_positions()
        self._ends = np.stack(ends, 1) - rest[self._joints, None]
        across = np.mean(ends, axis=0)[:, 0] - rest[0, 0]
        sides = np.sign(across) * (np.abs(across) > 0.03 * np.ptp(rest, axis=0).max())
        self._colours = [(_MIDDLE, _LEFT, _RIGHT)[int(side)] for side in sides]
        self._focal = _SUPERSAMPLING * size[1] / 2 / np.tan(np.radians(FIELD_OF_VIEW / 2))

    def picture(
        self, frame: int, pose: Clip, ghosts: Clip | None, marks: np.ndarray
    ) -> Image.Image:
        """Draw the one frame of `pose`, with pale `ghosts` and floor `marks` [N, 3]."""
        image = Image.new(
            "RGB", (_SUPERSAMPLING * self._size[0], _SUPERSAMPLING * self._size[1]), BACKDROP
        )
        pen, solid = ImageDraw.Draw(image), self._posed(pose)[0]
        spacing = 2.0 ** np.round(np.log2(self._camera.distance / 7))
        lines = spacing * np.arange(-12, 13)
        grid = np.stack(np.broadcast_arrays(lines[:, None], 0.0, lines), -1)
        grid += np.round(self._camera.targets[frame] / spacing) * spacing * (1, 0, 1)
        for line in (*grid, *grid.swapaxes(0, 1)):
            pen.line(self._pixels(line, frame)[:, :2].ravel().tolist(), _GRID, _SUPERSAMPLING)
        for ends, radius in zip(solid * (1, 0, 1), self._radii, strict=True):
            self._capsule(pen, self._pixels(ends, frame), 0.6 * radius, _SHADOW)
        for mark in marks:
            self._capsule(pen, self._pixels(np.array([mark, mark]), frame), 0.02, _GHOST)
        for ghost in () if ghosts is None else self._posed(ghosts):
            for ends, radius in zip(ghost, self._radii, strict=True):
                self._capsule(pen, self._pixels(ends, frame), radius, _GHOST)
        for index in np.argsort(-self._camera.to_camera(solid.mean(1), frame)[:, 2]):
            pixels, radius = self._pixels(solid[index], frame), self._radii.item(index)
            self._capsule(pen, pixels, radius, _OUTLINE, _SUPERSAMPLING)
            self._capsule(pen, pixels, radius, self._colours[index])
        return image.reduce(_SUPERSAMPLING)

    def close(self) -> None:
        """Does nothing; `MujocoRenderer` has a context to release."""

    def _posed(self, clip: Clip) -> np.ndarray:
        """The capsules' ends [F, C, 2, 3]."""
        positions, world = clip.forward_kinematics()
        return positions[:, self._joints, None] + self._ends @ world[:, self._joints].mT

    def _pixels(self, points: np.ndarray, frame: int) -> np.ndarray:
        """[N, 3] x, y and pixels a metre, for those of `points` that are before the camera."""
        seen = self._camera.to_camera(points, frame)
        right, up, away = seen[seen[:, 2] > _NEAREST * self._camera.distance].T
        scale, (x, y) = self._focal / away, _SUPERSAMPLING * np.array(self._size) / 2
        return np.stack([x + scale * right, y - scale * up, scale], -1)

    @staticmethod
    def _capsule(
        pen: ImageDraw.ImageDraw,
        ends: np.ndarray,
        radius: float,
        colour: tuple[int, ...],
        rim: int = 0,
    ) -> None:
        if len(ends) == 2:
            pixels = radius * ends[:, 2].mean() + rim
            pen.line(ends[:, :2].ravel().tolist(), colour, round(2 * pixels))
            for x, y, _ in ends:
                pen.ellipse((x - pixels, y - pixels, x + pixels, y + pixels), colour)
