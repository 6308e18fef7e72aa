"""Finding the legs and trunk of any skeleton, by joint names or else by bone lengths.

This needs no motion, arms, unit or up axis, so readers use it to detect the last two.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ..clip import Clip
from ..geometry import rotations
from ..skeleton import Skeleton
from .joint_names import JointNames

_LEG = "thigh|leg|knee|shin|calf|tibia|femur|ankle"
_TRUNK = "spine|chest|thorax|torso|neck|head|collar|clavicle|shoulder"

LEG_SHARE = 0.485
"""An adult's thigh and shin over their height."""


@dataclass(frozen=True)
class Anatomy:
    """The joint indices of a figure's legs and trunk, and of the joint where they meet."""

    hips: int
    legs: list[int]
    """Every joint of the legs and feet."""
    trunk: list[int]
    sides: tuple[int, int] | None
    """The first joint of the left and of the right leg, if names tell."""

    def directions(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Unit vectors [..., 3] up the legs and up the trunk, from positions [..., J, 3]."""
        hips = positions[..., self.hips, :]
        legs, trunk = hips - _middle(positions, self.legs), _middle(positions, self.trunk) - hips
        return rotations.normalize(legs), rotations.normalize(trunk)

    def long_axis(self, positions: np.ndarray) -> np.ndarray:
        """The vector [..., 3] from the middle of the legs to the middle of the trunk."""
        return _middle(positions, self.trunk) - _middle(positions, self.legs)

    def leftward(self, positions: np.ndarray) -> np.ndarray:
        """The vector from the right leg to the left, from `positions` [J, ...]; or zero [3]."""
        return np.subtract(*positions[list(self.sides)]) if self.sides else np.zeros(3)

    def height(self, skeleton: Skeleton) -> float:
        """The height of an adult with these legs, in the skeleton's unit, whatever the pose."""
        lengths, parents = np.hypot.reduce(skeleton.offsets, -1).tolist(), skeleton.parents.tolist()
        longest_two: dict[int, list[float]] = {}
        for joint in self.legs:
            above = longest_two.get(parents[joint], [])
            longest_two[joint] = sorted([*above, lengths[joint]])[-2:]
        return max(map(sum, longest_two.values())) / LEG_SHARE


def find_anatomy(skeleton: Skeleton) -> Anatomy | None:
    """A skeleton's legs and trunk, or None if it lacks either."""
    names = JointNames(skeleton)
    legs, trunk = _by_name(skeleton, names)
    if not (legs and trunk):
        legs, trunk = _by_shape(skeleton)
    if not (legs and trunk):
        return None
    left, right = ([joint for joint in legs if names.side[joint] == side] for side in (1, -1))
    sides = (left[0], right[0]) if left and right else None
    return Anatomy(skeleton.common_ancestor(legs + trunk), legs, trunk, sides)


def sampled_positions(clip: Clip, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The rest pose [J, 3], and world positions [N, J, 3] of up to `count` evenly spaced frames."""
    return clip.skeleton.rest_positions(), clip[:: -(-len(clip) // count)].positions()


def _middle(positions: np.ndarray, joints: list[int]) -> np.ndarray:
    return positions.take(joints, -2).mean(axis=-2)


def _by_name(skeleton: Skeleton, names: JointNames) -> tuple[list[int], list[int]]:
    below, trunk = skeleton.descendants, np.flatnonzero(names.search(_TRUNK)[1:]) + 1
    # A joint above the trunk is not a leg, whatever it is called.
    legs = names.search(_LEG) & ~below[:, trunk].any(axis=1)
    return np.flatnonzero(below[legs].any(axis=0)).tolist(), trunk.tolist()


def _by_shape(skeleton: Skeleton) -> tuple[list[int], list[int]]:
    """The legs are the first pair of long, equal limbs; the trunk leads from it to the second."""
    reach, parents = np.hypot.reduce(skeleton.offsets, -1).tolist(), skeleton.parents.tolist()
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
    legs = np.flatnonzero(skeleton.descendants[list(pairs[0])].any(axis=0)).tolist()
    return ([], []) if pairs[1][0] in legs else (legs, list(pairs[1]))


def body_joints(skeleton: Skeleton) -> np.ndarray:
    """The joints from the first branching on. Those above it only place the body in the world."""
    children = np.bincount(skeleton.parents[1:], minlength=len(skeleton))
    return np.arange((children != 1).argmax(), len(skeleton))
