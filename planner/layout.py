"""How a plan stores the poses of a skeleton as rows of numbers."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..core import InputError
from ..motion import Clip, Skeleton, g1
from ..motion.features import FPS
from ..styles import KEY_FRAMES
from .command import MAX_COORDINATE

MAX_ROOT_HEIGHT = 10.0  # m from the floor
MAX_CONTEXT_SPEED = 30.0  # m/s


@dataclass(frozen=True, eq=False)
class PoseLayout:
    """The G1's rows are MuJoCo's qpos. Another skeleton's begin with the same seven columns of the
    root, so that all rows move and turn alike, and go on with each other joint's XYZW rotation."""

    skeleton: Skeleton = g1.SKELETON
    has_translations: bool = False
    """Whether every joint's translation follows the rotations."""
    has_contacts: bool = True
    bone_ends: np.ndarray | None = None

    @cached_property
    def is_g1(self) -> bool:
        return self.skeleton.matches(g1.SKELETON)

    @property
    def width(self) -> int:
        joints = len(self.skeleton)
        return g1.QPOS_WIDTH if self.is_g1 else 3 + (7 if self.has_translations else 4) * joints

    def to_rows(self, clip: Clip) -> np.ndarray:
        """The poses of a clip of this skeleton, [F, width]."""
        if self.is_g1:
            return clip.qpos()
        parts = [np.empty((len(clip), 7)), clip.local_rotation_xyzw[:, 1:]]
        parts += [clip.translations()] if self.has_translations else []
        rows = np.hstack([part.reshape(len(clip), -1) for part in parts])
        rows[:, g1.ROOT_POSITION] = clip.root_translation
        rows[:, g1.ROOT_XYZW] = clip.local_rotation_xyzw[:, 0]
        return rows

    def to_clip(self, rows: np.ndarray, contacts: np.ndarray | None = None) -> Clip:
        """A clip at 30 FPS of `rows` [F, width], with `contacts` [F, 4]."""
        contacts = contacts.copy() if contacts is not None and self.has_contacts else None
        if self.is_g1:
            return Clip.from_qpos(rows, contacts=contacts)
        shape, end = (len(rows), len(self.skeleton), -1), 3 + 4 * len(self.skeleton)
        rotations = np.hstack([rows[:, g1.ROOT_XYZW], rows[:, 7:end]]).reshape(shape)
        translations = rows[:, end:].reshape(shape).copy() if self.has_translations else None
        root = rows[:, g1.ROOT_POSITION]
        return Clip(self.skeleton, root, rotations, FPS, contacts, translations, self.bone_ends)

    def checked_context(self, context: Clip | ArrayLike) -> np.ndarray:
        """The rows [4, width] of a clip, or of the G1's qpos, that a plan can continue.

        Raises `InputError` for another skeleton, rate or length, or for impossible values.
        """
        if isinstance(context, Clip) and abs(context.fps - FPS) > 0.05:
            raise InputError(f"A context is at {FPS} FPS, not {context.fps:g}. Resample it.")
        if self.is_g1:
            qpos = context.qpos() if isinstance(context, Clip) else context
            rows = checked_poses(qpos, "A context")
        elif isinstance(context, Clip) and context.skeleton.matches(self.skeleton):
            rows = self.to_rows(context)
        else:
            raise InputError(f"A context is a clip of {self.skeleton}.")
        if len(rows) != KEY_FRAMES:
            raise InputError(
                f"A context is {KEY_FRAMES} frames, not {len(rows)}. "
                f"To go on from the end of a clip, pass clip[-{KEY_FRAMES}:]."
            )
        if np.abs(np.diff(rows[:, :3], axis=0)).max() * FPS > MAX_CONTEXT_SPEED:
            raise InputError(f"A context's root must move at under {MAX_CONTEXT_SPEED:g} m/s.")
        return rows

    def to_json(self) -> dict[str, Any]:
        values = vars(self.skeleton) | vars(self)
        names = "name", "joint_names", "parents", "offsets", "has_translations", "has_contacts"
        return {name: np.asarray(values[name]).tolist() for name in (*names, "bone_ends")}

    @classmethod
    def from_json(cls, values: Mapping[str, Any]) -> Self:
        skeleton = Skeleton(*(values[key] for key in ("name", "joint_names", "parents", "offsets")))
        ends = values["bone_ends"] and np.array(values["bone_ends"])
        return cls(skeleton, values["has_translations"], values["has_contacts"], ends)


QPOS = PoseLayout()


def checked_poses(poses: ArrayLike, subject: str) -> np.ndarray:
    """A copy of qpos [F, 36] whose values a robot could have, or else `InputError`, whose message
    begins with `subject`."""
    qpos = g1.checked_qpos(poses)
    if (np.abs(qpos[:, :3]) > [MAX_COORDINATE, MAX_COORDINATE, MAX_ROOT_HEIGHT]).any():
        raise InputError(
            f"{subject}'s root must be within {MAX_ROOT_HEIGHT:g} m of the floor and "
            f"{MAX_COORDINATE / 1000:g} km of the origin. Is it in metres?"
        )
    if np.abs(qpos[:, 7:]).max() > 2 * np.pi:
        raise InputError(f"{subject}'s hinge angles must be within ±2π. Are they in radians?")
    return qpos
