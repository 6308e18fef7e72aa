"""Drawing any figures on a grid, with nothing but NumPy and Pillow."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from ..clip import Clip
from ..geometry.curves import smoothstep
from ..geometry.rotations import cross, normalize
from ..shapes.skinned_mesh import SkinnedMesh
from .camera import FIELD_OF_VIEW, Camera
from .figure import Figure
from .rasterizer import rasterize

BACKDROP = (232, 238, 245)

_SUPERSAMPLING = 2  # times the size at which it is drawn, for smooth edges
_GRID, _SHADOW, _GHOST = (203, 212, 225), (208, 216, 228), (243, 200, 150)
_LIGHT = normalize(np.array([-0.35, 0.5, -0.8]))  # in camera space
_NEAREST = 0.05  # of the camera's distance


class MeshRenderer:
    """Draws figures at `size` pixels, with a depth buffer."""

    def __init__(self, figures: Sequence[Figure], camera: Camera, size: tuple[int, int]) -> None:
        self._figures, self._camera = figures, camera
        self._size = _SUPERSAMPLING * size[0], _SUPERSAMPLING * size[1]
        self._focal = self._size[1] / 2 / np.tan(np.radians(FIELD_OF_VIEW / 2))

    def picture(
        self, number: int, seconds: float, ghosts: Clip | None, marks: np.ndarray
    ) -> Image.Image:
        """Draw picture `number`, with the first figure's pale `ghosts` and floor `marks` [N, 3]."""
        canvas = np.array(self._floor(number, marks)).reshape(-1, 3)
        posed = [
            (mesh, mesh.posed(figure.poses([seconds]))[0], bool(figure.meshes))
            for figure in self._figures
            for mesh in figure.surface
        ]
        for mesh, vertices, _ in posed:
            self._fill(canvas, mesh, self._camera.to_camera(vertices * (1, 0, 1), number), _SHADOW)
        for mesh in self._figures[0].surface:
            for vertices in mesh.posed(ghosts) if ghosts else ():
                self._fill(canvas, mesh, self._camera.to_camera(vertices, number), _GHOST)
        nearness = np.zeros(len(canvas), np.float32)
        for mesh, vertices, is_lit in posed:
            self._shade(canvas, nearness, mesh, self._camera.to_camera(vertices, number), is_lit)
        return Image.fromarray(canvas.reshape(*self._size[::-1], 3)).reduce(_SUPERSAMPLING)

    def close(self) -> None:
        """Does nothing; `MujocoRenderer` has a context to release."""

    def _floor(self, number: int, marks: np.ndarray) -> Image.Image:
        image = Image.new("RGB", self._size, BACKDROP)
        pen, spacing = ImageDraw.Draw(image), 2.0 ** np.round(np.log2(self._camera.distance / 7))
        lines = spacing * np.arange(-12, 13)
        grid = np.stack(np.broadcast_arrays(lines[:, None], 0.0, lines), -1)
        grid += np.round(self._camera.targets[number] / spacing) * spacing * (1, 0, 1)
        seen = self._camera.to_camera(grid, number)
        for line in (*seen, *seen.swapaxes(0, 1)):
            pen.line(
                self._pixels(line[self._is_ahead(line)]).ravel().tolist(), _GRID, _SUPERSAMPLING
            )
        seen = self._camera.to_camera(marks.reshape(-1, 3), number)
        for mark in seen[self._is_ahead(seen)]:
            centre, radius = self._pixels(mark), 0.02 * self._focal / mark[2]
            pen.ellipse([*(centre - radius), *(centre + radius)], _GHOST)
        return image

    def _fill(
        self, canvas: np.ndarray, mesh: SkinnedMesh, seen: np.ndarray, colour: tuple[int, ...]
    ) -> None:
        for fragments in rasterize(self._pixels(seen), self._visible(mesh, seen), self._size):
            canvas[fragments.pixels] = colour

    def _shade(
        self,
        canvas: np.ndarray,
        nearness: np.ndarray,
        mesh: SkinnedMesh,
        seen: np.ndarray,
        is_lit: bool,
    ) -> None:
        """Draw what is nearer than the depth buffer `nearness`, which holds 1 / depth."""
        normals = _vertex_normals(seen, mesh.triangles)
        inverse = (1 / np.maximum(seen[:, 2], 1e-9)).astype(np.float32)
        for fragments in rasterize(self._pixels(seen), self._visible(mesh, seen), self._size):
            texels = np.full((len(fragments.pixels), 1), 255, np.uint8)
            if mesh.texture is not None and mesh.uv is not None:
                sides = mesh.texture.shape[1::-1]
                column, row = (np.floor(fragments.blend(mesh.uv) * sides).astype(int) % sides).T
                texels = mesh.texture[row, column]
            near = np.where((texels[:, 3:] < 128).any(axis=1), -1, fragments.blend(inverse))
            np.maximum.at(nearness, fragments.pixels, near)
            in_front = near == nearness[fragments.pixels]
            front = fragments[in_front]
            normal = normalize(front.blend(normals))
            if is_lit:
                light = 0.5 + 0.5 * np.abs(normal @ _LIGHT)
            else:  # flat, with a dark rim
                light = 0.3 + 0.7 * smoothstep(np.abs(normal[:, 2]), 0.3, 0.7)
            colours = front.blend(mesh.colours) * texels[in_front, :3] * light[:, None]
            canvas[front.pixels] = np.rint(colours).clip(0, 255)

    def _visible(self, mesh: SkinnedMesh, seen: np.ndarray) -> np.ndarray:
        return mesh.triangles[self._is_ahead(seen)[mesh.triangles].all(axis=1)]

    def _is_ahead(self, seen: np.ndarray) -> np.ndarray:
        return seen[:, 2] > _NEAREST * self._camera.distance

    def _pixels(self, seen: np.ndarray) -> np.ndarray:
        """[..., 2] from camera space. Points that are not ahead of the camera land anywhere."""
        depth = np.maximum(seen[..., 2:], _NEAREST * self._camera.distance)
        return np.divide(self._size, 2) + self._focal * seen[..., :2] * (1, -1) / depth


def _vertex_normals(vertices: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    first, second, third = vertices[triangles.T]
    faces = np.repeat(cross(second - first, third - first), 3, axis=0)
    sums = [np.bincount(triangles.ravel(), axis, len(vertices)) for axis in faces.T]
    return normalize(np.column_stack(sums))
