"""Finding the legs and trunk of any skeleton, by its joints' names or else by its shape."""

import re
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from . import rotations
from .clip import Clip
from .skeleton import Skeleton

_LEG = re.compile("thigh|leg|knee|shin|calf|tibia|femur|ankle")
_TRUNK = re.compile("spine|chest|thorax|torso|neck|head|collar|clavicle|shoulder")
_LEFT = re.compile("(?i:left)|(?<![A-Za-z])[Ll](?![a-z])")
_RIGHT = re.compile("(?i:right)|(?<![A-Za-z])[Rr](?![a-z])")

LEG_SHARE = 0.485
"""An adult's thigh and shin over their height."""


@dataclass(frozen=True)
class Anatomy:
    """Joint indices."""

    hips: int
    legs: list[int]
    """Every joint of the legs and feet."""
    trunk: list[int]

    def directions(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Unit vectors [..., 3] up the legs and up the trunk, from positions [..., J, 3]."""
        hips = positions[..., self.hips, :]
        legs, trunk = hips - _middle(positions, self.legs), _middle(positions, self.trunk) - hips
        return rotations.normalize(legs), rotations.normalize(trunk)

    def long_axis(self, positions: np.ndarray) -> np.ndarray:
        """The vector [..., 3] from the middle of the legs to the middle of the trunk."""
        return _middle(positions, self.trunk) - _middle(positions, self.legs)

    def leftward(self, skeleton: Skeleton, positions: np.ndarray) -> np.ndarray:
        """The vector [3] from the right leg to the left, or zero if the names give no sides."""
        left, right = (
            next((j for j in self.legs if side.search(skeleton.joint_names[j])), None)
            for side in (_LEFT, _RIGHT)
        )
        return np.zeros(3) if left is None or right is None else positions[left] - positions[right]

    def height(self, skeleton: Skeleton) -> float:
        """How tall an adult with these legs stands, in the skeleton's unit, whatever the pose."""
        lengths, parents = np.hypot.reduce(skeleton.offsets, -1).tolist(), skeleton.parents.tolist()
        longest_two: dict[int, list[float]] = {}
        for joint in self.legs:
            above = longest_two.get(parents[joint], [])
            longest_two[joint] = sorted([*above, lengths[joint]])[-2:]
        return max(map(sum, longest_two.values())) / LEG_SHARE


def find_anatomy(skeleton: Skeleton) -> Anatomy | None:
    """None if the skeleton does not have both legs and a trunk."""
    parents = skeleton.parents.tolist()
    names = [name.rpartition(":")[2] for name in skeleton.joint_names]
    legs, trunk = _by_name(names, parents)
    if not (legs and trunk):
        legs, trunk = _by_shape(skeleton, parents)
    if not (legs and trunk):
        return None
    return Anatomy(common_ancestor(parents, legs + trunk), legs, trunk)


def lineage(skeleton: Skeleton, joint: int) -> list[int]:
    """From the root down to `joint`."""
    chain = [joint]
    while chain[-1] > 0:
        chain.append(int(skeleton.parents[chain[-1]]))
    return chain[::-1]


def common_ancestor(parents: list[int], joints: list[int]) -> int:
    """The last joint that all of `joints` are, or are below. Parents come before children."""
    counts = [0] * len(parents)
    for joint in joints:
        counts[joint] += 1
    for joint in range(len(parents) - 1, 0, -1):
        if counts[joint] == len(joints):
            return joint
        counts[parents[joint]] += counts[joint]
    return 0


def sampled_positions(clip: Clip, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The rest pose [J, 3], and world positions [N, J, 3] of up to `count` evenly spaced frames."""
    frames = slice(None, None, -(-len(clip) // count))
    rest = np.zeros((1, len(clip.skeleton), 4)) + rotations.IDENTITY_XYZW
    local = rotations.xyzw_to_matrix(np.concatenate([clip.local_rotation_xyzw[frames], rest]))
    root = np.concatenate([clip.root_translation[frames], np.zeros((1, 3))])
    moved = clip.local_translation
    if moved is not None:
        moved = np.concatenate([moved[frames], clip.skeleton.offsets[None]])
    positions = clip.skeleton.forward_kinematics(root, local, moved)[0]
    return positions[-1], positions[:-1]


def _middle(positions: np.ndarray, joints: list[int]) -> np.ndarray:
    return np.full(len(joints), 1 / len(joints)) @ positions.take(joints, -2)


def _with_descendants(parents: list[int], joints: set[int]) -> list[int]:
    found = set(joints)
    for joint, parent in enumerate(parents):
        if parent in found:
            found.add(joint)
    return sorted(found)


def _by_name(names: list[str], parents: list[int]) -> tuple[list[int], list[int]]:
    lowered = [name.lower() for name in names]
    trunk = [j for j, name in enumerate(lowered) if j and _TRUNK.search(name)]
    # A joint that carries the trunk is no leg, whatever it is called.
    carriers = set(trunk)
    for joint in range(len(names) - 1, 0, -1):
        if joint in carriers:
            carriers.add(parents[joint])
    named = {j for j, name in enumerate(lowered) if j and _LEG.search(name)} - carriers
    return _with_descendants(parents, named), trunk


def _by_shape(skeleton: Skeleton, parents: list[int]) -> tuple[list[int], list[int]]:
    """The legs are the first pair of long, equal limbs; the trunk leads from it to the second."""
    reach = np.hypot.reduce(skeleton.offsets, -1).tolist()
    children: list[list[int]] = [[] for _ in parents]
    for joint in range(len(parents) - 1, 0, -1):
        reach[joint] += max((reach[child] for child in children[joint]), default=0)
        children[parents[joint]].append(joint)
    pairs = []
    for siblings in children:
        limbs = sorted((j for j in siblings if children[j]), key=reach.__getitem__)[-3:]
        if len(limbs) > 1:
            gap, a, b = min((reach[b] - reach[a], a, b) for a, b in pairwise(limbs))
            pairs += [(a, b)] if gap < 0.05 * reach[b] else []
    longest = max((reach[b] for _, b in pairs), default=0)
    pairs = [(a, b) for a, b in pairs if reach[b] > 0.4 * longest]
    if len(pairs) != 2:
        return [], []
    legs = _with_descendants(parents, set(pairs[0]))
    return ([], []) if pairs[1][0] in legs else (legs, list(pairs[1]))


def body_joints(skeleton: Skeleton) -> np.ndarray:
    """The joints from the first fork on. Those above it only carry the body, often at height 0."""
    children = np.bincount(skeleton.parents[1:], minlength=len(skeleton))
    return np.arange((children != 1).argmax(), len(skeleton))
