"""The skeletons that motionserve knows by name: the G1, two sizes of SOMA, and SMPL-X's body."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..core import InputError
from . import g1, vrm
from .skeleton import Skeleton, joint_records, load_skeleton

END_EFFECTORS = ("left_foot", "right_foot", "left_hand", "right_hand", "root")


SKELETONS = {g1.SKELETON.name: g1.SKELETON} | {
    name: load_skeleton(name) for name in ("somaskel30", "somaskel77", "smplx22")
}
"""By name. No two have the same number of joints."""
NAMED = {"g1": g1.SKELETON, **SKELETONS, "vrm": vrm.SKELETON}
"""Those, `g1` as short for `g1skel34`, and VRM's humanoid: all that motion can be retargeted to."""


def named_skeleton(name: str) -> Skeleton:
    """One of `NAMED`. Raises `InputError` for other names."""
    if name not in NAMED:
        raise InputError(f"No skeleton {name!r:.80}. Choose from: {', '.join(NAMED)}.")
    return NAMED[name]


@dataclass(frozen=True, eq=False)
class JointGroups:
    """Joint indices of the hips, feet and hands. Chains run outward from the ankle or wrist."""

    left_hip: int
    right_hip: int
    left_foot: np.ndarray
    right_foot: np.ndarray
    left_hand: np.ndarray
    right_hand: np.ndarray

    @property
    def foot_points(self) -> np.ndarray:
        """The joints that contacts refer to: left ankle, left toe, right ankle, right toe."""
        return np.concatenate([self.left_foot[:2], self.right_foot[:2]])

    def end_effectors(self, names: Iterable[str]) -> tuple[np.ndarray, np.ndarray]:
        """The joints whose positions, and those whose rotations, fix these `END_EFFECTORS`."""
        chains = []
        for name in names:
            if name not in END_EFFECTORS:
                raise InputError(
                    f"No end effector {name!r:.80}. Choose from: {', '.join(END_EFFECTORS)}."
                )
            chains.append([0] if name == "root" else getattr(self, name))
        joints = [joint for chain in chains for joint in chain]
        return np.array(joints, np.intp), np.array([chain[0] for chain in chains], np.intp)


def joint_groups(skeleton: Skeleton) -> JointGroups:
    """The groups of a skeleton that has all the joints of one of `SKELETONS`, in any order.

    Raises `InputError` for any other skeleton.
    """
    for known in sorted(SKELETONS.values(), key=len, reverse=True):
        if set(known.joint_names) <= set(skeleton.joint_names):
            members: dict[str, list[str]] = {}
            for name, joint in joint_records(known.name).items():
                if "group" in joint:
                    members.setdefault(joint["group"], []).append(name)
            found = {group: skeleton.indices(names) for group, names in members.items()}
            return JointGroups(
                int(found.pop("left_hip")[0]), int(found.pop("right_hip")[0]), **found
            )
    raise InputError(
        f"The hips, feet and hands of skeleton {skeleton.name!r:.80} are not known. "
        f"Use one with the joints of: {', '.join(SKELETONS)}."
    )


def skeleton_with(joints: int) -> Skeleton:
    """The one of `SKELETONS` that has this many joints. Raises `InputError` if none has."""
    for skeleton in SKELETONS.values():
        if len(skeleton) == joints:
            return skeleton
    known = ", ".join(f"{len(skeleton)} ({name})" for name, skeleton in SKELETONS.items())
    raise InputError(f"No known skeleton has {joints} joints. They have {known}.")
