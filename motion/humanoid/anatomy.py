"""Which joint of a skeleton is which part of a body."""

from dataclasses import dataclass, replace

import numpy as np

from ...core import InputError
from ..clip import Clip
from ..geometry import rotations
from ..skeleton import Skeleton
from .joint_names import JointNames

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
LIMB_PARTS = tuple(f"{side}_{part}" for side in SIDES for part in (*LEG, *ARM))
OPTIONAL = ("head", "left_toe", "right_toe", "left_collar", "right_collar")


LEG_SHARE = 0.485
"""An adult's thigh and shin over their height."""


class NotHumanoidError(InputError):
    """A skeleton lacks an upright trunk, two legs and two arms, or does not show which they are."""


@dataclass(frozen=True, eq=False)
class Anatomy:
    """The joint index of each body part: `body["left_knee"]`."""

    skeleton: Skeleton
    """The clip's joints, followed by one for each of its `bone_ends`."""
    joints: dict[str, int]
    """By part. A humanoid has all that are not `OPTIONAL`; another creature may have only legs."""
    clip_joints: int
    """How many of the skeleton's joints are the clip's."""
    upright: bool = True
    """Whether its trunk stands on its legs, as a dog's or a bird's does not."""
    problem: str | None = None
    """Why it cannot be taken as a humanoid, if it cannot. The joints are then a best guess."""

    def __getitem__(self, part: str) -> int:
        return self.joints[part]

    def names(self) -> dict[str, str]:
        """The joints' names by part, in the order of `PARTS`."""
        return {p: self.skeleton.joint_names[self[p]] for p in PARTS if p in self.joints}

    def misnamed(self) -> dict[str, str]:
        """Those of `names` that state the other side, as a mirrored rig's do."""
        named = JointNames(self.skeleton).side
        crossed = named[: self.clip_joints] * self.sides < 0
        return {p: name for p, name in self.names().items() if crossed[self._in_clip([self[p]])[0]]}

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

    def neck(self) -> list[int]:
        """The joints that turn the head and not the arms, ending in the head; none without one."""
        chain = self.between(self["chest"], self["head"]) if "head" in self.joints else []
        return [j for j in chain if not self.skeleton.descendants[j, self["left_shoulder"]]]

    def carrier(self, start: int, end: int) -> int:
        """The joint whose frame holds the bone from `start` to `end`: the last before `end`."""
        return [start, *self.between(start, end)][-2]

    @property
    def hips(self) -> int:
        """The joint where legs and trunk meet. Any above it only place the body in the world."""
        return self.skeleton.common_ancestor(self.both("hip") + self._top())

    @property
    def feet(self) -> np.ndarray:
        """The clip's joints [4] of the left ankle and toe, then the right's.

        A foot without a toe gives its ankle twice.
        """
        ankles = self.both("ankle")
        toes = [self.joints.get(f"{side}_toe", ankles[n]) for n, side in enumerate(SIDES)]
        return self._in_clip([ankles[0], toes[0], ankles[1], toes[1]])

    @property
    def sides(self) -> np.ndarray:
        """For each of the clip's joints [J]: 1 in a left limb, -1 in a right one, and else 0."""
        left, right = (
            self.skeleton.descendants[[j for part, j in self.joints.items() if side in part]].any(0)
            for side in SIDES
        )
        return (left.astype(int) - right)[: self.clip_joints]

    def upper_body(self) -> np.ndarray:
        """The clip's joints that move neither the pelvis nor any part of a leg."""
        below, legs = self.skeleton.descendants, self.both("hip") + self.both("ankle")
        lower = below[legs].max(axis=0) | below[:, [self["pelvis"], *legs]].max(axis=1)
        return np.flatnonzero(~lower[: self.clip_joints])

    def directions(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Unit vectors [..., 3] up the legs and up the trunk, from positions [..., J, 3]."""
        legs, hips, top = self._levels(positions)
        return rotations.normalize(hips - legs), rotations.normalize(top - hips)

    def long_axis(self, positions: np.ndarray) -> np.ndarray:
        """The vector [..., 3] that points up when it stands: from its shins to its shoulders, or
        to its hips if it is not `upright`."""
        legs, hips, top = self._levels(positions)
        return (top if self.upright else hips) - legs

    def leftward(self, positions: np.ndarray) -> np.ndarray:
        """The vector from the right hip to the left, from `positions` [J, ...]."""
        return np.subtract(*positions[self.both("hip")])

    def height(self) -> float:
        """The height of an adult with these legs, in the skeleton's unit, whatever the pose."""
        legs = self.skeleton.rest_positions()[[self.limb(side, LEG) for side in SIDES]]
        return float(np.linalg.norm(np.diff(legs, axis=1), axis=-1).sum() / 2 / LEG_SHARE)

    def _top(self) -> list[int]:
        return self.both("shoulder" if "left_shoulder" in self.joints else "hip")

    def _levels(self, positions: np.ndarray) -> list[np.ndarray]:
        groups = self.both("knee") + self.both("ankle"), self.both("hip"), self._top()
        return [positions[..., self._in_clip(joints), :].mean(axis=-2) for joints in groups]

    def _in_clip(self, joints: list[int]) -> np.ndarray:
        """The joints, with each bone end replaced by the joint whose bone it ends."""
        return np.where(np.less(joints, self.clip_joints), joints, self.skeleton.parents[joints])


def body_joints(skeleton: Skeleton) -> np.ndarray:
    """The joints from the first branching on. Those above it only place the body in the world."""
    children = np.bincount(skeleton.parents[1:], minlength=len(skeleton))
    return np.arange((children != 1).argmax(), len(skeleton))


def sampled_positions(clip: Clip, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The rest pose [J, 3], and world positions [N, J, 3] of up to `count` evenly spaced frames."""
    return clip.skeleton.rest_positions(), clip[:: -(-len(clip) // count)].positions()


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
