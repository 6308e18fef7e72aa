"""A joint hierarchy and its forward kinematics."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from . import kinematics
from .errors import InputError


@dataclass(frozen=True, eq=False)
class Skeleton:
    """Joints in an order that puts each parent before its children; joint 0 is the root."""

    name: str
    joint_names: tuple[str, ...]
    parents: np.ndarray
    """[J] indices; -1 for the root."""
    offsets: np.ndarray
    """[J, 3] metres from the parent, in the parent's frame."""

    def __post_init__(self) -> None:
        count = len(self.joint_names)
        parents, offsets = np.array(self.parents, np.intp), np.array(self.offsets, np.float64)
        if count == 0 or parents.shape != (count,) or offsets.shape != (count, 3):
            raise InputError(
                f"A skeleton of {count} joints needs parents [{count}] and offsets [{count}, 3], "
                f"not {list(parents.shape)} and {list(offsets.shape)}."
            )
        if parents[0] != -1 or np.any((parents[1:] < 0) | (parents[1:] >= np.arange(1, count))):
            raise InputError("A skeleton has one root, joint 0, and lists parents before children.")
        if not np.isfinite(offsets).all():
            raise InputError("The skeleton's offsets hold NaN or infinity.")
        parents.flags.writeable = offsets.flags.writeable = False
        object.__setattr__(self, "joint_names", tuple(self.joint_names))
        object.__setattr__(self, "parents", parents)
        object.__setattr__(self, "offsets", offsets)

    def __len__(self) -> int:
        return len(self.joint_names)

    def __repr__(self) -> str:
        return f"Skeleton({self.name!r}, {len(self)} joints)"

    def index(self, joint_name: str) -> int:
        if joint_name not in self.joint_names:
            raise InputError(
                f"{self.name} has no joint {joint_name!r}. "
                f"Choose from: {', '.join(self.joint_names)}."
            )
        return self.joint_names.index(joint_name)

    def indices(self, joint_names: Iterable[str]) -> np.ndarray:
        """Where each name stands here. `big.indices(small.joint_names)` picks a subset."""
        return np.array([self.index(name) for name in joint_names], np.intp)

    def matches(self, other: "Skeleton") -> bool:
        """Whether both have the same joints, hierarchy and (within 0.1 mm) bones."""
        return self is other or (
            self.joint_names == other.joint_names
            and np.array_equal(self.parents, other.parents)
            and np.allclose(self.offsets[1:], other.offsets[1:], atol=1e-4)
        )

    @cached_property
    def levels(self) -> list[np.ndarray]:
        """The joints one bone from the root, then two, and so on."""
        depth = np.zeros(len(self), np.intp)
        for joint in range(1, len(self)):
            depth[joint] = depth[self.parents[joint]] + 1
        return [np.flatnonzero(depth == level) for level in range(1, depth.max() + 1)]

    def rest_positions(self) -> np.ndarray:
        """Joint positions [J, 3] relative to the root when no joint is rotated."""
        return self.forward_kinematics(np.zeros(3), np.tile(np.eye(3), (len(self), 1, 1)))[0]

    def forward_kinematics(
        self,
        root_translation: np.ndarray,
        local_rotations: np.ndarray,
        local_translation: np.ndarray | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """World positions [..., J, 3] and world rotations [..., J, 3, 3].

        Takes the root's position [..., 3] and parent-relative matrices [..., J, 3, 3].
        `local_translation` [..., J, 3] replaces the offsets of all joints but the root.
        """
        leading, flat = self._flattened(
            root_translation, local_rotations, local_translation, (3, 3)
        )
        few = len(flat[0]) <= kinematics.FEW_POSES
        chain = kinematics.chain_transforms if few else kinematics.chain_matrices
        positions, world = chain(self.parents.tolist(), *flat)
        return positions.reshape(*leading, len(self), 3), world.reshape(*leading, len(self), 3, 3)

    def forward_kinematics_xyzw(
        self,
        root_translation: np.ndarray,
        local_xyzw: np.ndarray,
        local_translation: np.ndarray | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """World positions [..., J, 3] and quaternions [..., J, 4] from unit quaternions.

        The quickest way through thousands of poses. The results have the precision of
        `local_xyzw` and are not C-contiguous: in memory the poses are the last axis.
        """
        leading, flat = self._flattened(root_translation, local_xyzw, local_translation, (4,))
        positions, world = kinematics.chain_xyzw(self.parents.tolist(), *flat)
        return positions.reshape(*leading, len(self), 3), world.reshape(*leading, len(self), 4)

    def _flattened(
        self, root: np.ndarray, local: np.ndarray, bones: np.ndarray | None, form: tuple[int, ...]
    ) -> tuple[tuple[int, ...], tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """The leading axes, and the root, rotations and offsets with those axes made one."""
        pose = (len(self), *form)
        self.check_shape(local, form, "rotations")
        leading = local.shape[: -len(pose)]
        if local.dtype not in (np.float32, np.float64):
            local = local.astype(np.float64)
        root = _spread(root, leading, (3,), "root_translation")
        if bones is not None:
            bones = _spread(bones, leading, (len(self), 3), "local_translation")
        return leading, (root, local.reshape(-1, *pose), self.offsets if bones is None else bones)

    def check_shape(self, array: np.ndarray, form: tuple[int, ...], what: str) -> None:
        """Refuse an array that is not [..., J, *form]."""
        pose = (len(self), *form)
        if array.shape[-len(pose) :] != pose:
            raise InputError(
                f"{self.name} needs {what} of shape [..., {', '.join(map(str, pose))}], "
                f"not {list(array.shape)}."
            )

    def positions_from_global(
        self, root_translation: np.ndarray, global_rotations: np.ndarray
    ) -> np.ndarray:
        """World positions [..., J, 3] from the root's and world matrices [..., J, 3, 3]."""
        self.check_shape(global_rotations, (3, 3), "rotations")
        above = global_rotations[..., self.parents, :, :]
        positions = np.einsum("...ij,...j->...i", above, self.offsets)
        positions[..., 0, :] = root_translation
        for joints in self.levels:
            positions[..., joints, :] += positions[..., self.parents[joints], :]
        return positions

    def global_rotations(self, local_rotations: np.ndarray) -> np.ndarray:
        """World matrices from parent-relative ones, both [..., J, 3, 3]."""
        return self.forward_kinematics(np.zeros(3), local_rotations)[1]

    def local_rotations(self, global_rotations: np.ndarray) -> np.ndarray:
        """Parent-relative matrices from world ones, both [..., J, 3, 3]."""
        self.check_shape(global_rotations, (3, 3), "rotations")
        local = global_rotations[..., self.parents, :, :].mT @ global_rotations
        local[..., 0, :, :] = global_rotations[..., 0, :, :]
        return local


def _spread(
    array: np.ndarray, leading: tuple[int, ...], form: tuple[int, ...], what: str
) -> np.ndarray:
    """`array` broadcast over the leading axes, which are then made one."""
    shape = (*leading, *form)
    if np.shape(array) != shape:
        try:
            array = np.broadcast_to(array, shape)
        except ValueError:
            raise InputError(
                f"{what} must have shape {list(shape)} to go with the rotations, "
                f"not {list(np.shape(array))}."
            ) from None
    return np.asarray(array).reshape(-1, *form)


def words_of(joint_name: str) -> list[str]:
    """In lower case and without its namespace: `rig:LeftToeBase` has left, toe and base."""
    bare = re.split("[:|]", joint_name)[-1]
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", bare)]
