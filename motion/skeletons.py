"""The skeletons that motionserve knows by name: the G1, two sizes of SOMA, and SMPL-X's body."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from . import g1
from .errors import InputError
from .skeleton import Skeleton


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


def skeleton_with(joints: int) -> Skeleton:
    """The one of `SKELETONS` that has this many joints."""
    for skeleton in SKELETONS.values():
        if len(skeleton) == joints:
            return skeleton
    known = ", ".join(f"{len(skeleton)} ({name})" for name, skeleton in SKELETONS.items())
    raise InputError(f"No known skeleton has {joints} joints. They have {known}.")
