"""Constraints on the root and joints in chosen frames."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ...core import InputError
from .. import dynamics
from ..skeleton import Skeleton
from ..skeletons import joint_groups


@dataclass(frozen=True, eq=False)
class Constraint:
    """Values in the world for K frames. What is not given is free.

    A path or waypoints are `Constraint(frames, root_xz=...)`, with or without a `heading`.
    """

    frames: np.ndarray
    """[K] frame numbers from 0, in any order."""
    root_xz: np.ndarray | None = None
    """[K, 2] of the smooth root."""
    root_height: np.ndarray | None = None
    """[K]."""
    heading: np.ndarray | None = None
    """[K] radians."""
    positions: Mapping[int, np.ndarray] = field(default_factory=dict)
    """[K, 3] by joint index."""
    rotations: Mapping[int, np.ndarray] = field(default_factory=dict)
    """[K, 3, 3] by joint index."""

    def __post_init__(self) -> None:
        frames = np.asarray(self.frames)
        if frames.ndim != 1 or (
            frames.size and (frames.dtype.kind not in "iu" or frames.min() < 0)
        ):
            raise InputError("A constraint's frames are a list of whole numbers from 0.")
        object.__setattr__(self, "frames", frames.astype(np.intp))
        for name, form in (("root_xz", (2,)), ("root_height", ()), ("heading", ())):
            if (values := getattr(self, name)) is not None:
                object.__setattr__(self, name, self._checked(values, form, name))
        for name, form in (("positions", (3,)), ("rotations", (3, 3))):
            joints = {j: self._checked(v, form, name) for j, v in getattr(self, name).items()}
            object.__setattr__(self, name, joints)

    def _checked(self, values: ArrayLike, form: tuple[int, ...], name: str) -> np.ndarray:
        array, shape = np.array(values, np.float64), (len(self.frames), *form)
        if array.shape != shape or not np.isfinite(array).all():
            raise InputError(
                f"A constraint on {shape[0]} frames needs finite {name} of shape {list(shape)}; "
                f"its shape is {list(array.shape)}."
            )
        return array

    @classmethod
    def full_body(
        cls,
        skeleton: Skeleton,
        frames: ArrayLike,
        positions: np.ndarray,
        *,
        root_xz: np.ndarray | None = None,
    ) -> Self:
        """Key poses: all joints' positions [K, J, 3], and the root's place and heading in them.

        `root_xz` is the smooth root's; by default it is under the root joint.
        """
        skeleton.check_shape(positions, (3,), "positions")
        groups, joints = joint_groups(skeleton), np.moveaxis(positions, -2, 0)
        return cls(
            np.asarray(frames),
            root_xz=joints[0, ..., ::2] if root_xz is None else root_xz,
            root_height=joints[0, ..., 1],
            heading=dynamics.hip_heading(joints[groups.left_hip], joints[groups.right_hip]),
            positions=dict(enumerate(joints)),
        )

    @classmethod
    def end_effectors(
        cls,
        skeleton: Skeleton,
        frames: ArrayLike,
        positions: np.ndarray,
        global_rotations: np.ndarray,
        names: Iterable[str],
        *,
        root_xz: np.ndarray | None = None,
    ) -> Self:
        """As `full_body`, but fixing only the `names` among `skeletons.END_EFFECTORS`.

        Their rotations are fixed too, from `global_rotations` [K, J, 3, 3].
        """
        skeleton.check_shape(global_rotations, (3, 3), "rotations")
        placed, turned = joint_groups(skeleton).end_effectors(names)
        return replace(
            cls.full_body(skeleton, frames, positions, root_xz=root_xz),
            positions={joint: positions[:, joint] for joint in placed.tolist()},
            rotations={joint: global_rotations[:, joint] for joint in turned.tolist()},
        )

    def check_fits(self, frames: int, skeleton: Skeleton) -> None:
        """Raise `InputError` if it fixes a frame or a joint that such a motion does not have."""
        if self.frames.max(initial=0) >= frames:
            raise InputError(
                f"A constraint fixes frame {self.frames.max()}, but the last is {frames - 1}."
            )
        for joint in (*self.positions, *self.rotations):
            if joint not in range(len(skeleton)):
                raise InputError(
                    f"A constraint fixes joint {joint!r:.80}, but {skeleton.name}'s joints are "
                    f"0 to {len(skeleton) - 1}."
                )
