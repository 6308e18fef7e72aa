"""A joint hierarchy and its forward kinematics."""

import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..core import InputError
from .geometry import kinematics


@dataclass(frozen=True)
class JointLabels:
    """What a file states about its joints. They are given by name, so any order of joints fits."""

    bones: Mapping[str, str] = field(default_factory=dict)
    """The joint of each humanoid bone, by VRM 1.0's names such as "leftUpperLeg"."""
    skinned: frozenset[str] = frozenset()
    """The joints that carry skin weights; empty if that is not known."""


@dataclass(frozen=True, eq=False)
class Skeleton:
    """A joint hierarchy. Parents come before their children, and joint 0 is the root.

    Raises `InputError` for any other order, or for arrays of the wrong shape.
    """

    name: str
    joint_names: tuple[str, ...]
    parents: np.ndarray
    """[J] indices; -1 for the root."""
    offsets: np.ndarray
    """[J, 3] metres from the parent, in the parent's frame."""
    labels: JointLabels = field(default_factory=JointLabels)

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
        """The index of a joint. Raises `InputError`, listing the names, if there is none."""
        if joint_name not in self.joint_names:
            raise InputError(
                f"{self.name} has no joint {joint_name!r}. "
                f"Choose from: {', '.join(self.joint_names)}."
            )
        return self.joint_names.index(joint_name)

    def indices(self, joint_names: Iterable[str]) -> np.ndarray:
        """The index of each name. `big.indices(small.joint_names)` picks a subset."""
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
        depth = self.descendants.sum(axis=0) - 1
        return [np.flatnonzero(depth == level) for level in range(1, depth.max() + 1)]

    @cached_property
    def descendants(self) -> np.ndarray:
        """[J, J] bool: whether the column's joint is the row's, or is below it in the hierarchy."""
        below = np.eye(len(self), dtype=bool)
        for joint in range(len(self) - 1, 0, -1):
            below[self.parents[joint]] |= below[joint]
        below.flags.writeable = False
        return below

    def path_to(self, joint: int) -> list[int]:
        """The joints from the root down to `joint`, both included."""
        return np.flatnonzero(self.descendants[:, joint]).tolist()

    def common_ancestor(self, joints: list[int]) -> int:
        """The deepest joint that is on the path to each of `joints`."""
        return int(np.flatnonzero(self.descendants[:, joints].all(axis=1))[-1])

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
        """The leading axes, and the root, rotations and offsets with those axes flattened."""
        pose = (len(self), *form)
        self.check_shape(local, form, "rotations")
        leading = local.shape[: -len(pose)]
        if local.dtype not in (np.float32, np.float64):
            local = local.astype(np.float64)
        root = _broadcast(root, leading, (3,), "root_translation")
        if bones is not None:
            bones = _broadcast(bones, leading, (len(self), 3), "local_translation")
        return leading, (root, local.reshape(-1, *pose), self.offsets if bones is None else bones)

    def check_shape(self, array: np.ndarray, form: tuple[int, ...], what: str) -> None:
        """Raise `InputError`, calling the array `what`, unless it is [..., J, *form]."""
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


def _broadcast(
    array: np.ndarray, leading: tuple[int, ...], form: tuple[int, ...], what: str
) -> np.ndarray:
    """`array` broadcast over the leading axes, which are then flattened."""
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


@cache
def joint_records(name: str) -> dict[str, dict[str, Any]]:
    """The table of each joint in `data/<name>.toml`, in the skeleton's order."""
    return tomllib.loads((Path(__file__).parent / "data" / f"{name}.toml").read_text("utf-8"))


def load_skeleton(name: str) -> Skeleton:
    """The built-in skeleton that `data/<name>.toml` describes."""
    joints = joint_records(name)
    names = tuple(joints)
    parents = [names.index(j["parent"]) if "parent" in j else -1 for j in joints.values()]
    offsets = [joint["offset"] for joint in joints.values()]
    return Skeleton(name, names, np.array(parents), np.array(offsets))
