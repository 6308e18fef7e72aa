"""Which joint of a skeleton is which part of a body."""

from dataclasses import dataclass, replace

import numpy as np

from ...core import InputError
from ..clip import Clip
from ..geometry import rotations
from ..skeleton import Skeleton

SIDES = ("left", "right")
LEG = ("hip", "knee", "ankle")
ARM = ("shoulder", "elbow", "wrist")
PARTS = (
    "pelvis",
    "chest",
    "head",
    *(f"{side}_{part}" for side in SIDES for part in (*LEG, "toe")),
    *(f"{side}_{part}" for side in SIDES for part in ("collar", *ARM)),
)
"""A part is named after the joint at its start: the hip turns the thigh."""
OPTIONAL = ("head", "left_toe", "right_toe", "left_collar", "right_collar")


class NotHumanoidError(InputError):
    """A skeleton does not have a trunk, two legs and two arms."""


@dataclass(frozen=True, eq=False)
class Humanoid:
    """The joint index of each body part: `body["left_knee"]`."""

    skeleton: Skeleton
    """The clip's joints, followed by one for each of its `bone_ends`."""
    joints: dict[str, int]
    """By part. Those in `OPTIONAL` may be missing."""

    def __getitem__(self, part: str) -> int:
        return self.joints[part]

    def names(self) -> dict[str, str]:
        """The joints' names by part, in the order of `PARTS`."""
        return {p: self.skeleton.joint_names[self[p]] for p in PARTS if p in self.joints}

    def both(self, part: str) -> list[int]:
        """The joints of the left and the right `part`, such as "knee"."""
        return [self[f"{side}_{part}"] for side in SIDES]

    def limb(self, side: str, parts: tuple[str, ...]) -> list[int]:
        """The three joints of `LEG` or `ARM` on one side."""
        return [self[f"{side}_{part}"] for part in parts]

    def between(self, above: int, below: int) -> list[int]:
        """The joints after `above` down to `below`; only `below` if it is not a descendant."""
        chain = self.skeleton.path_to(below)
        return chain[chain.index(above) + 1 :] if above in chain else [below]

    def spine(self) -> list[int]:
        """The joints that bend the back, up to the chest."""
        shared = self.skeleton.path_to(self["pelvis"])
        return [j for j in self.skeleton.path_to(self["chest"]) if j not in shared] or [
            self["chest"]
        ]

    def carrier(self, start: int, end: int) -> int:
        """The joint whose frame holds the bone from `start` to `end`: the last before `end`."""
        return [start, *self.between(start, end)][-2]


def with_ends(clip: Clip) -> Clip:
    """The clip with a joint `<name>_end` for each bone end, which may be its only toe or wrist."""
    if clip.bone_ends is None:
        return clip
    old, tips = clip.skeleton, np.flatnonzero(clip.bone_ends.any(axis=-1))
    names = old.joint_names
    for tip in tips:
        name = names[tip]
        while name in names:
            name += "_end"
        names += (name,)
    ends, moved = clip.bone_ends[tips], clip.local_translation

    def extended(values: np.ndarray, more: np.ndarray) -> np.ndarray:
        shape = (len(clip), len(tips), values.shape[-1])
        return np.concatenate([values, np.broadcast_to(more, shape)], axis=1)

    return replace(
        clip,
        skeleton=Skeleton(
            old.name,
            names,
            np.append(old.parents, tips),
            np.vstack([old.offsets, ends]),
            old.labels,
        ),
        local_rotation_xyzw=extended(clip.local_rotation_xyzw, rotations.IDENTITY_XYZW),
        local_translation=None if moved is None else extended(moved, ends),
        bone_ends=None,
    )
