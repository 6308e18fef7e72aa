"""What is drawn: a clip with a surface."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Self

import numpy as np

from .. import g1
from ..clip import Clip
from ..edit import frame_blocks, select_frames
from ..geometry.ground import on_ground
from ..shapes.body_mesh import build_body_mesh
from ..shapes.prism import Prism
from ..shapes.skinned_mesh import SkinnedMesh
from ..skeleton import Skeleton

Colour = tuple[int, int, int]

PALETTE: tuple[Colour, ...] = (
    (64, 170, 160),
    (222, 96, 150),
    (226, 180, 48),
    (134, 112, 214),
    (120, 176, 70),
    (168, 120, 84),
)
"""For figures that are shown together."""

_PROP_COLOUR = (196, 168, 134)
_SAMPLES = 400  # vertices
_AROUND = np.array([each for each in product((-1, 0, 1), repeat=3) if any(each)])
_SIDE_COLOURS = np.array([(176, 186, 202), (84, 150, 226), (232, 122, 104)])  # middle, left, right
_SIDE_SHADES = np.array([[1], [0.7], [1]])


@dataclass(frozen=True, eq=False)
class Figure:
    """A clip to draw. One that ends before the others holds its last pose."""

    clip: Clip
    name: str = ""
    """Shown in the figure's colour, if there are several."""
    meshes: Sequence[SkinnedMesh] = ()
    """Its own surface. Without one it gets capsules, or is drawn as the G1."""
    colour: Colour | None = None
    """Without one, capsules are blue on the left and red on the right."""
    footprint: np.ndarray | None = None
    """A prop's outline on the floor."""

    @classmethod
    def prop(cls, prism: Prism) -> Self:
        """A figure of one joint that does not move, with the prism as its mesh."""
        vertices, _, triangles = prism.mesh()
        skeleton = Skeleton("prop", ("root",), np.array([-1]), np.zeros((1, 3)))
        still = Clip(skeleton, np.zeros((1, 3)), np.array([[[0.0, 0, 0, 1]]]), 1000.0)
        joints, colours = np.zeros((len(vertices), 1), int), np.ones(vertices.shape)
        mesh = SkinnedMesh(joints, joints + 1.0, vertices[:, None], triangles, colours)
        return cls(still, "", [mesh], _PROP_COLOUR, prism.outline)

    @property
    def ground_path(self) -> np.ndarray:
        """[F] the ground points z + ix under the middle of its joints."""
        return on_ground(self.clip.positions().mean(axis=1))

    @property
    def is_robot(self) -> bool:
        """Whether it is a G1 with no surface of its own, which MuJoCo can draw."""
        return not self.meshes and self.clip.skeleton.matches(g1.SKELETON)

    @cached_property
    def surface(self) -> list[SkinnedMesh]:
        """Its meshes or capsules, in its colour. Left limbs are the darker ones."""
        tint = None if self.colour is None else np.divide(self.colour, 255)
        if self.meshes:
            return [mesh if tint is None else _tinted(mesh, tint) for mesh in self.meshes]
        body = build_body_mesh(self.clip)
        colours = _SIDE_COLOURS / 255 if tint is None else tint * _SIDE_SHADES
        offsets = body.positions - self.clip.skeleton.rest_positions()[body.joints]
        joints, weights = body.joints[:, None], np.ones((len(body.joints), 1))
        return [SkinnedMesh(joints, weights, offsets[:, None], body.triangles, colours[body.sides])]

    def poses(self, seconds: Sequence[float] | np.ndarray) -> Clip:
        """The frames that are nearest to these times."""
        frames = np.rint(np.multiply(seconds, self.clip.fps)).astype(int)
        return select_frames(self.clip, frames.clip(0, len(self.clip) - 1))

    def outline(self, seconds: np.ndarray) -> np.ndarray:
        """Its outermost points [N, P, 3] at these times, for a camera to frame."""
        poses, found = self.poses(seconds), []
        step = sum(len(mesh.joints) for mesh in self.surface) // _SAMPLES + 1
        for block in frame_blocks(len(poses), _SAMPLES):
            points = np.hstack([mesh.posed(poses[block], np.s_[::step]) for mesh in self.surface])
            furthest = (points @ _AROUND.T).argmax(axis=1)
            found.append(np.take_along_axis(points, furthest[..., None], axis=1))
        return np.concatenate(found)


def _tinted(mesh: SkinnedMesh, tint: np.ndarray) -> SkinnedMesh:
    """The mesh in one hue, with a trace of its own light and dark."""
    if (texture := mesh.texture) is not None:
        texture = texture.copy()
        texture[..., :3] = 175 + 0.3 * texture[..., :3].mean(axis=-1, keepdims=True)
    grey = mesh.colours.mean(axis=-1, keepdims=True)
    return replace(mesh, colours=tint * (0.7 + 0.3 * grey), texture=texture)
