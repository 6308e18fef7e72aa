"""`Clip`, the type in which all motion is read, edited and written."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ..core import InputError
from . import g1
from .geometry import kinematics, rotations
from .skeleton import Skeleton


@dataclass(frozen=True, eq=False)
class Clip:
    """Frames of one skeleton, in metres, with +Y up and +Z forward.

    Raises `InputError` for no frames, an array of the wrong shape, NaN or infinity.
    """

    skeleton: Skeleton
    root_translation: np.ndarray
    """[F, 3] world position of joint 0."""
    local_rotation_xyzw: np.ndarray
    """[F, J, 4] relative to each joint's parent; joint 0's is its world rotation."""
    fps: float = 30.0
    contacts: np.ndarray | None = None
    """[F, 4] bool, where known: left ankle, left toe, right ankle, right toe."""
    local_translation: np.ndarray | None = None
    """[F, J, 3] in place of the skeleton's offsets, where they are animated. Row 0 is unused."""
    bone_ends: np.ndarray | None = None
    """[J, 3] where a childless joint's bone ends, in its frame (BVH's End Site); else zero."""

    def __post_init__(self) -> None:
        frames, joints = len(np.atleast_1d(self.root_translation)), len(self.skeleton)
        if frames == 0:
            raise InputError("A clip needs at least one frame.")
        check_fps(self.fps)
        self._check("root_translation", (frames, 3), np.float64)
        self._check("local_rotation_xyzw", (frames, joints, 4), np.float64)
        if self.contacts is not None:
            self._check("contacts", (frames, 4), np.bool_)
        if self.local_translation is not None:
            self._check("local_translation", (frames, joints, 3), np.float64)
        if self.bone_ends is not None:
            self._check("bone_ends", (joints, 3), np.float64)

    def _check(self, field: str, shape: tuple[int, ...], dtype: type) -> None:
        array = np.asarray(getattr(self, field), dtype)
        if array.shape != shape:
            raise InputError(f"{field} must have shape {list(shape)}, not {list(array.shape)}.")
        # The dot product needs no temporary array; only if it overflows is each value tested.
        if not np.isfinite(np.vdot(array, array)) and not np.isfinite(array).all():
            frame = np.argwhere(~np.isfinite(array))[0, 0]
            raise InputError(f"{field} has NaN or infinity in frame {frame}.")
        object.__setattr__(self, field, array)

    @classmethod
    def from_qpos(
        cls, qpos: ArrayLike, *, fps: float = 30.0, contacts: np.ndarray | None = None
    ) -> Self:
        """A G1 clip from MuJoCo qpos [F, 36]."""
        rows = g1.checked_qpos(qpos)
        root = rows[:, g1.ROOT_POSITION]
        return cls(g1.SKELETON, root, g1.qpos_to_local_xyzw(rows), fps, contacts)

    def __len__(self) -> int:
        return len(self.root_translation)

    def __repr__(self) -> str:
        return f"Clip({self.skeleton.name!r}, {len(self)} frames at {self.fps:g} FPS)"

    def __getitem__(self, frames: slice) -> Self:
        """A range of frames. A step lowers the frame rate to match."""
        if not isinstance(frames, slice):
            raise TypeError(f"Clips take slices: for one frame, use clip[{frames}:{frames}+1].")
        return replace(
            self,
            root_translation=self.root_translation[frames],
            local_rotation_xyzw=self.local_rotation_xyzw[frames],
            fps=self.fps / abs(frames.step or 1),
            contacts=None if self.contacts is None else self.contacts[frames],
            local_translation=(
                None if self.local_translation is None else self.local_translation[frames]
            ),
        )

    @property
    def seconds(self) -> float:
        """The duration, counting each frame as 1 / fps."""
        return len(self) / self.fps

    def translations(self) -> np.ndarray:
        """A new array [F, J, 3] of each joint's position in its parent, or in the world for the
        root.
        """
        translations = np.empty((len(self), len(self.skeleton), 3))
        translations[:] = (
            self.skeleton.offsets if self.local_translation is None else self.local_translation
        )
        translations[:, 0] = self.root_translation
        return translations

    def forward_kinematics(self) -> tuple[np.ndarray, np.ndarray]:
        """World positions [F, J, 3] and world rotations [F, J, 3, 3]."""
        local = rotations.xyzw_to_matrix(self.local_rotation_xyzw)
        return self.skeleton.forward_kinematics(
            self.root_translation, local, self.local_translation
        )

    def forward_kinematics_xyzw(self) -> tuple[np.ndarray, np.ndarray]:
        """World positions [F, J, 3] and world quaternions [F, J, 4], which are not contiguous."""
        pose = self.root_translation, self.local_rotation_xyzw, self.local_translation
        return self.skeleton.forward_kinematics_xyzw(*pose)

    def positions(self) -> np.ndarray:
        """World positions [F, J, 3]."""
        if len(self) <= kinematics.FEW_POSES:
            return self.forward_kinematics()[0]
        return np.ascontiguousarray(self.forward_kinematics_xyzw()[0])

    def qpos(self) -> np.ndarray:
        """MuJoCo qpos [F, 36], unclamped. Raises `InputError` unless the clip is of the G1."""
        if not self.skeleton.matches(g1.SKELETON):
            raise InputError(
                f"Only G1 motion has a qpos; this clip's skeleton is {self.skeleton.name!r}, "
                f"with {len(self.skeleton)} joints."
            )
        local = rotations.xyzw_to_matrix(self.local_rotation_xyzw)
        qpos = g1.qpos_from_local(self.root_translation, local)
        qpos[:, 3:7] = rotations.continuous(qpos[:, 3:7])
        return qpos

    def turned(self, radians: float) -> Self:
        """The same motion turned about the world's +Y axis."""
        turn = rotations.heading_to_xyzw(radians)
        local = self.local_rotation_xyzw.copy()
        local[:, 0] = rotations.multiply_xyzw(turn, local[:, 0])
        root = rotations.rotate(turn, self.root_translation)
        return replace(self, root_translation=root, local_rotation_xyzw=local)


def check_fps(fps: float) -> None:
    """Raise `InputError` unless the frame rate is positive and finite."""
    if not 0 < fps < np.inf:
        raise InputError(f"fps must be a positive number, not {fps}.")
