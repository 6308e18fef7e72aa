"""The G1's pose as the rotations of VRM's humanoid bones, one frame at a time, for live use.

Rotations are normalised as in VRM 1.0: with none, the avatar is in a T-pose facing +Z, palms down,
and every bone has the world's axes. `motion.retarget` does more, and needs a whole clip.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ..core import InputError
from . import g1, vrm
from .clip import Clip
from .edit import at_rest
from .geometry.directions import (
    FORWARD,
    LEFT,
    UP,
    about_xyzw,
    frame_xyzw,
    swing_xyzw,
    world_to_local_xyzw,
)
from .geometry.rotations import multiply_xyzw, rotate, slerp_xyzw

_SIDES = ("left", "right")
_HANDS = vrm.SKELETON.indices([f"{side}Hand" for side in _SIDES])
_BODY = np.union1d(np.flatnonzero(~vrm.SKELETON.descendants[_HANDS].any(axis=0)), _HANDS)

BONES = tuple(vrm.SKELETON.joint_names[joint] for joint in _BODY)
"""VRM 1.0's 22 bones without the fingers, parents first."""
PARENTS = np.r_[-1, np.searchsorted(_BODY, vrm.SKELETON.parents[_BODY[1:]])]


def _bones(name: str) -> list[int]:
    return [BONES.index(side + name) for side in _SIDES]


def _links(name: str) -> list[int]:
    return [g1.SKELETON.index(f"{side}_{name}_skel") for side in _SIDES]


_LEGS = np.array([_bones("UpperLeg"), _bones("LowerLeg"), _bones("Foot")])
_ANKLES, _TORSO = _links("ankle_roll"), g1.SKELETON.index("waist_pitch_skel")
_ZERO_POSE = g1.forward_kinematics(np.eye(g1.QPOS_WIDTH)[3])[0]
_G1_HIPS = _ZERO_POSE[list(g1.HIPS)].mean(axis=0)
_G1_LEG = float(_G1_HIPS[1] - _ZERO_POSE[_ANKLES[0], 1])
_G1_ANKLES = _ZERO_POSE[_ANKLES] - _ZERO_POSE[:, 1].min() * UP
"""[2, 3] where they are when it stands on the floor with straight legs."""

# With every hinge at zero, the G1's upper arms hang and its forearms point forward.
_HANGING = about_xyzw(FORWARD, np.radians([-90, 90]))
_POINTING = multiply_xyzw(about_xyzw(LEFT, np.radians(-90)), _HANGING)


@dataclass(frozen=True, eq=False)
class AvatarPose:
    """One pose of an avatar, or many along the leading axes."""

    hips: np.ndarray
    """[..., 3] metres in the world, +Y up."""
    rotations_xyzw: np.ndarray
    """[..., 22, 4] of `BONES`, each relative to its parent."""

    def by_name(self) -> dict[str, np.ndarray]:
        """Each bone's rotation [..., 4]."""
        return dict(zip(BONES, np.moveaxis(self.rotations_xyzw, -2, 0), strict=True))


class Avatar:
    """A humanoid's proportions, from its bones' places [3] in a T-pose that stands on y = 0.

    Raises `InputError` if a bone that VRM requires is missing, or the legs are not upright.
    """

    def __init__(self, places: Mapping[str, ArrayLike]) -> None:
        if missing := [name for name in vrm.REQUIRED_BONES if name not in places]:
            raise InputError(f"An avatar needs VRM's humanoid bones; this has no {missing[0]}.")
        rest = np.zeros((len(BONES), 3))
        for bone, name in enumerate(BONES):
            rest[bone] = places.get(name, rest[PARENTS[bone]])
        if rest[_LEGS[0, 0], 0] < rest[_LEGS[0, 1], 0]:  # VRM 0.x faces -Z
            rest *= -1, 1, -1
        self._rest, self._spine_share = rest, 0.5 if "chest" in places else 1.0
        self._limbs = np.diff(rest[_LEGS], axis=0)
        if not (self._limbs[..., 1] < -0.5 * np.linalg.norm(self._limbs, axis=-1)).all():
            raise InputError("An avatar's rest pose must stand upright, with +Y up.")
        self.offsets = np.vstack([rest[:1], rest[1:] - rest[PARENTS[1:]]])
        """[22, 3] from each bone's parent; zero for a bone that it lacks."""
        self.scale = float(-self._limbs[..., 1].sum() / 2 / _G1_LEG)
        """Its travel for each metre of the G1's: the ratio of their legs."""

    @classmethod
    def of_figure(cls, figure: Clip) -> Self:
        """The avatar of a VRM file, as `read_figure` returns it."""
        skeleton, rest = figure.skeleton, figure[:1].positions()[0]
        return cls({n: rest[skeleton.index(joint)] for n, joint in skeleton.labels.bones.items()})

    def pose(self, qpos: np.ndarray) -> AvatarPose:
        """The avatar in the poses qpos [..., 36]. A foot that the G1 has planted stays planted."""
        rows = np.reshape(qpos, (-1, g1.QPOS_WIDTH)).astype(float)
        local = g1.qpos_to_local_xyzw(rows)
        places, links = g1.SKELETON.forward_kinematics_xyzw(rows[:, g1.ROOT_POSITION], local)
        pelvis, torso, feet = links[:, 0], links[:, _TORSO], links[:, _ANKLES]

        # Both the hips and the ankles are points that are fixed to the scaled robot's links.
        between_hips = self._rest[_LEGS[0]].mean(axis=0)
        hips = self.scale * (places[:, 0] + rotate(pelvis, _G1_HIPS))
        hips += rotate(pelvis, self._rest[0] - between_hips)
        hips += (self._rest[_LEGS[2], 1].mean() - self.scale * _G1_ANKLES[0, 1]) * UP
        ankles = self._rest[_LEGS[2]] - between_hips * (1, 0, 1) - self.scale * _G1_ANKLES
        ankles = self.scale * places[:, _ANKLES] + rotate(feet, ankles)
        sockets = hips[:, None] + rotate(pelvis[:, None], self._rest[_LEGS[0]] - self._rest[0])

        world = np.repeat(torso[:, None], len(BONES), axis=1)
        world[:, 0], world[:, 1] = pelvis, slerp_xyzw(pelvis, torso, self._spine_share)
        knee_axes = rotate(links[:, _links("knee")], LEFT)
        world[:, _LEGS[0]], world[:, _LEGS[1]] = self._bent_legs(ankles - sockets, knee_axes)
        world[:, _LEGS[2]] = world[:, _bones("Toes")] = feet
        # Skin collapses at a wrist that has all of the hand's twist, so the forearm takes half.
        forearms = slerp_xyzw(links[:, _links("elbow")], links[:, _links("wrist_roll")], 0.5)
        world[:, _bones("UpperArm")] = multiply_xyzw(links[:, _links("shoulder_yaw")], _HANGING)
        world[:, _bones("LowerArm")] = multiply_xyzw(forearms, _POINTING)
        world[:, _bones("Hand")] = multiply_xyzw(links[:, _links("wrist_yaw")], _POINTING)

        turns = world_to_local_xyzw(world, PARENTS)
        turns[:, 1:] *= np.where(turns[:, 1:, 3:] < 0, -1, 1)
        leading = np.shape(qpos)[:-1]
        return AvatarPose(hips.reshape(*leading, 3), turns.reshape(*leading, len(BONES), 4))

    def _bent_legs(self, legs: np.ndarray, knee_axes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The world rotations [F, 2, 4] of the thighs and the shins that span `legs` [F, 2, 3]."""
        straight, lengths = frame_xyzw(knee_axes, -legs), np.linalg.norm(self._limbs, axis=-1)
        spans = np.maximum(np.linalg.norm(legs, axis=-1), 1e-9)

        def bone(own: int, sign: int) -> np.ndarray:
            cosine = (lengths[own] ** 2 + spans**2 - lengths[1 - own] ** 2) / lengths[own] / spans
            bend = about_xyzw(LEFT, sign * np.arccos(np.clip(cosine / 2, -1, 1)))
            return multiply_xyzw(multiply_xyzw(straight, bend), swing_xyzw(self._limbs[own], -UP))

        return bone(0, -1), bone(1, 1)


STANDARD_AVATAR = Avatar.of_figure(at_rest(vrm.SKELETON))
"""The adult of the skeleton `vrm`."""
