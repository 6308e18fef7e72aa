"""The measurements of a skeleton by which its parts are found."""

import numpy as np

from ..skeleton import Skeleton
from .joint_names import JointNames


class Shape:
    """A skeleton in some poses [N, J, 3]: its rest pose alone, unless that shows no figure."""

    def __init__(self, skeleton: Skeleton, poses: np.ndarray) -> None:
        self.skeleton, self.poses = skeleton, poses
        self.names, self.below = JointNames(skeleton), skeleton.descendants
        self.skinned = np.isin(skeleton.joint_names, list(skeleton.labels.skinned))
        """[J] whether the file gives each joint skin weights."""
        parents = np.maximum(skeleton.parents, 0)
        moves_skin = (self.below & self.skinned).any(axis=1) | self.skinned[parents]
        self.extra = self.names.extra | (self.skinned.any() & ~moves_skin)
        """[J] whether its name or its lack of skin marks it as a control, a helper or a prop."""
        self.bones = self.distance(np.arange(len(skeleton)), parents)
        self.depth = self.bones @ self.below
        """[J] the distance from the root along the bones."""
        inner = np.where(self.below & ~self.extra, self.depth, 0)
        self.reach = np.maximum(inner.max(axis=1) - self.depth, 0)
        """[J] the length of the longest chain of bones below each joint."""

    def distance(self, a: np.ndarray | int, b: np.ndarray | int) -> np.ndarray:
        """The median distance [...] between joints `a` and `b`, which have one shape."""
        return np.median(np.linalg.norm(self.poses[:, a] - self.poses[:, b], axis=-1), axis=0)

    def middle(self, joints: np.ndarray | list[int]) -> np.ndarray:
        """The point [N, ..., 3] between the joints along the last axis of `joints`."""
        return self.poses[:, joints].mean(axis=-2)


def is_collinear(skeleton: Skeleton) -> bool:
    """Whether the rest pose has nearly all its bones along one line, as LAFAN1's has."""
    bones = skeleton.offsets[1:]
    lengths = np.linalg.norm(bones, axis=-1, keepdims=True) + 1e-12
    return bool(np.linalg.eigvalsh((bones / lengths).T @ bones)[-1] > 0.85 * lengths.sum())
