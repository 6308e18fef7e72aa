"""The skeletons that motionserve knows by name: the G1, two sizes of SOMA, and SMPL-X's body."""

import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from . import g1
from .errors import InputError
from .skeleton import Skeleton

END_EFFECTORS = ("left_foot", "right_foot", "left_hand", "right_hand", "root")


@cache
def joint_records(name: str) -> dict[str, dict[str, Any]]:
    """What `data/<name>.toml` says of each joint, in the skeleton's order."""
    return tomllib.loads((Path(__file__).parent / "data" / f"{name}.toml").read_text("utf-8"))


def _load(name: str) -> Skeleton:
    joints = joint_records(name)
    names = tuple(joints)
    parents = [names.index(j["parent"]) if "parent" in j else -1 for j in joints.values()]
    offsets = [joint["offset"] for joint in joints.values()]
    return Skeleton(name, names, np.array(parents), np.array(offsets))


SKELETONS = {g1.SKELETON.name: g1.SKELETON} | {
    name: _load(name) for name in ("somaskel30", "somaskel77", "smplx22")
}
"""By name. No two have the same number of joints."""


def named_skeleton(name: str) -> Skeleton:
    """One of `SKELETONS`; `g1` is short for `g1skel34`."""
    if name == "g1":
        return g1.SKELETON
    if name not in SKELETONS:
        raise InputError(f"No skeleton {name!r:.80}. Choose from: g1, {', '.join(SKELETONS)}.")
    return SKELETONS[name]


@dataclass(frozen=True, eq=False)
class Groups:
    """Indices of the joints that have a meaning. Feet and hands run outward from ankle or wrist."""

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
        """The joints whose positions, and those whose rotations, hold these `END_EFFECTORS`."""
        chains = []
        for name in names:
            if name not in END_EFFECTORS:
                raise InputError(
                    f"No end effector {name!r:.80}. Choose from: {', '.join(END_EFFECTORS)}."
                )
            chains.append([0] if name == "root" else getattr(self, name))
        joints = [joint for chain in chains for joint in chain]
        return np.array(joints, np.intp), np.array([chain[0] for chain in chains], np.intp)


def joint_groups(skeleton: Skeleton) -> Groups:
    """The groups of a skeleton that has all the joint names of one of `SKELETONS`, in any order."""
    for known in sorted(SKELETONS.values(), key=len, reverse=True):
        if set(known.joint_names) <= set(skeleton.joint_names):
            members: dict[str, list[str]] = {}
            for name, joint in joint_records(known.name).items():
                if "group" in joint:
                    members.setdefault(joint["group"], []).append(name)
            found = {group: skeleton.indices(names) for group, names in members.items()}
            return Groups(int(found.pop("left_hip")[0]), int(found.pop("right_hip")[0]), **found)
    raise InputError(
        f"The hips, feet and hands of skeleton {skeleton.name!r:.80} are not known. "
        f"Use one with the joints of: {', '.join(SKELETONS)}."
    )


def skeleton_with(joints: int) -> Skeleton:
    """The one of `SKELETONS` that has this many joints."""
    for skeleton in SKELETONS.values():
        if len(skeleton) == joints:
            return skeleton
    known = ", ".join(f"{len(skeleton)} ({name})" for name, skeleton in SKELETONS.items())
    raise InputError(f"No known skeleton has {joints} joints. They have {known}.")
