"""A surface that follows a skeleton by linear blend skinning."""

from dataclasses import dataclass

import numpy as np

from ..clip import Clip


@dataclass(frozen=True, eq=False)
class SkinnedMesh:
    """Triangles of one material, whose vertices each follow K joints."""

    joints: np.ndarray
    """[V, K] indices."""
    weights: np.ndarray
    """[V, K], summing to 1."""
    offsets: np.ndarray
    """[V, K, 3] metres from each of those joints, in its frame."""
    triangles: np.ndarray
    """[T, 3]."""
    colours: np.ndarray
    """[V, 3] sRGB from 0 to 1, which multiplies the texture."""
    texture: np.ndarray | None = None
    """[H, W, 3] bytes of sRGB, or [H, W, 4] with opacity."""
    uv: np.ndarray | None = None
    """[V, 2] from the texture's top left corner."""

    def posed(self, clip: Clip, vertices: np.ndarray | slice = np.s_[:]) -> np.ndarray:
        """World positions [F, V, 3] of all or some vertices in each of a clip's frames."""
        positions, world = clip.forward_kinematics()
        joints = self.joints[vertices]
        turned = np.einsum("fvkab,vkb->fvka", world[:, joints], self.offsets[vertices])
        return np.einsum("fvka,vk->fva", positions[:, joints] + turned, self.weights[vertices])
