"""A rig seen as a human body, so that postures pass from one skeleton to another.

A posture is [15, 4]: the world rotation of each of `PARTS` away from a T-pose that faces +Z, with
the knees forward and the palms down.
"""

from functools import cached_property

import numpy as np

from .. import rotations
from ..anatomy import LEG_SHARE, lineage
from ..clip import Clip
from ..editing import world_xyzw
from ..errors import InputError
from ..ik import FloorGoal, Hinge, OrientationGoal, Rig, Settings, SwingTwist, solve
from ..ik.problem import poses_of
from .trackers import Trackers

_LIMB_PARTS = ("upper_arm", "forearm", "hand", "thigh", "shin", "foot")
PARTS = ("pelvis", "chest", "head", *(f"{s}_{p}" for s in ("left", "right") for p in _LIMB_PARTS))
_TRACKED = ("head", "pelvis", "left_hand", "right_hand", "left_foot", "right_foot")
_OTHER_SIDE = [0, 1, 2, *range(9, 15), *range(3, 9)]
_X, _Y, _Z = np.eye(3)


def mirrored(postures: np.ndarray) -> np.ndarray:
    return postures[..., _OTHER_SIDE, :] * [1, -1, -1, 1]


def relaxed_posture() -> np.ndarray:
    """Standing with the arms down, and with elbows and knees bent enough to show which way."""
    posture = np.zeros((len(PARTS), 4)) + rotations.IDENTITY_XYZW
    lowered = rotations.axis_angle_to_xyzw(-1.35 * _Z)
    posture[3] = lowered
    posture[4:6] = rotations.multiply_xyzw(lowered, rotations.axis_angle_to_xyzw(-0.6 * _Y))
    posture[6:8] = rotations.axis_angle_to_xyzw(np.outer([-0.2, 0.2], _X))
    posture[9:] = mirrored(posture)[9:]
    return posture


class Body:
    """The rig's rest pose must be upright. It may face any way and hold its arms any way."""

    def __init__(self, rig: Rig) -> None:
        if missing := [part for part in PARTS if part not in rig.parts]:
            raise InputError(f"The rig's [parts] do not name the joint of: {', '.join(missing)}.")
        self.rig, self.skeleton = rig, rig.skeleton
        self.joints = rig.skeleton.indices(rig.parts[part] for part in PARTS)
        self.tracked = rig.skeleton.indices(rig.parts[part] for part in _TRACKED)
        self.has_neck = rig.parts["head"] != rig.parts["chest"]
        for end in (5, 8, 11, 14):
            top, middle, tip = self.joints[end - 2 : end + 1]
            if top not in self.chain(middle)[1:] or middle not in self.chain(tip)[1:]:
                raise InputError(
                    f"The {PARTS[end]} of {rig.skeleton} does not hang from its limb. "
                    "Track onto smplx22, and retarget that with `convert --to`."
                )
        left = np.subtract(*rig.rest().positions()[0, self.joints[[6, 12]]])
        self.rest = rig.rest().turned(np.arctan2(left[2], left[0]))
        self._rest_places, self._rest_turns = (part[0] for part in self.rest.forward_kinematics())
        self.t_frames = self._rest_turns[self.joints]
        """[15, 3, 3] each part's world rotation in the T-pose."""
        for first, outward in ((3, _X), (9, -_X)):
            self._align_limb(first, outward, _Z)
            self._align_limb(first + 3, -_Y, -_Z)
        self._t_xyzw = rotations.matrix_to_xyzw(self.t_frames)

    def _limb_top(self, part: int) -> int:
        """Where a limb hangs from: a robot's hip or shoulder is a chain of hinges."""
        joint = self.joints[part]
        is_hinge = isinstance(self.rig.limits.get(self.skeleton.joint_names[joint]), Hinge)
        return int(self.skeleton.parents[joint] if is_hinge else joint)

    def _align_limb(self, part: int, along: np.ndarray, folding: np.ndarray) -> None:
        """Find each joint's world rotation in the T-pose, where the limb points `along` and its
        middle joint would bend toward `folding`."""
        _, middle, end = joints = self.joints[part : part + 3]
        upper, lower = np.diff(self._rest_places[[self._limb_top(part), middle, end]], axis=0)
        axis = rotations.cross(upper, folding)
        if min(np.linalg.norm([axis, lower], axis=-1)) < 1e-6:
            raise InputError(f"The rig's {PARTS[part]} has no length, or lies along Z at rest.")
        limit = self.rig.limits.get(self.skeleton.joint_names[middle])
        if isinstance(limit, Hinge | SwingTwist):
            own = limit.axis if isinstance(limit, Hinge) else limit.bend_axis
            stated = self._rest_turns[middle] @ np.asarray(own, float)
            axis = stated * np.copysign(1, stated @ axis)
        t_axis = rotations.cross(along, folding)
        is_leg = along[1] != 0
        bones = [(upper, along), (lower, along), (_Z, _Z) if is_leg else (lower, along)]
        for index, (joint, (bone, t_bone)) in enumerate(zip(joints, bones, strict=True)):
            frames = rotations.matrix_from_6d(np.array([[*t_bone, *t_axis], [*bone, *axis]]))
            self.t_frames[part + index] = frames[0] @ frames[1].T @ self._rest_turns[joint]

    @cached_property
    def leg_length(self) -> float:
        top = self._limb_top(6)
        places = self._rest_places[[top, *self.joints[7:9]]]
        return float(np.linalg.norm(np.diff(places, axis=0), axis=-1).sum())

    @property
    def shoulders(self) -> list[int]:
        """The joints that the left and the right arm swing about."""
        return [self._limb_top(3), self._limb_top(9)]

    @property
    def height(self) -> float:
        """How tall a person with these legs stands."""
        return self.leg_length / LEG_SHARE

    @cached_property
    def limbs(self) -> np.ndarray:
        """[J] for each joint, the tracker that it mainly serves. The trunk serves the head."""
        parents, limbs = self.skeleton.parents, np.zeros(len(self.skeleton), np.int64)
        trunk = set(self.chain(self.joints[2])) | set(self.chain(self.joints[1]))
        for tracker in range(2, 6):
            limbs[[j for j in self.chain(self.tracked[tracker]) if j not in trunk]] = tracker
        for joint in range(1, len(limbs)):
            limbs[joint] = limbs[joint] or limbs[parents[joint]]
        return limbs

    def chain(self, joint: int) -> list[int]:
        """From `joint` up to the root."""
        return lineage(self.skeleton, joint)[::-1]

    def floor_goals(self, height: float) -> list[FloorGoal]:
        """For every joint of the feet. A heel is no joint, so an ankle keeps half of the height
        that it has over its toes when standing."""
        goals, parents = [], self.skeleton.parents
        for part in (8, 14):
            ankle, down = self.joints[part], self.t_frames[part].T @ -_Y
            toes = np.flatnonzero(parents == ankle)
            drop = max([0.0, *self.skeleton.offsets[toes] @ down])
            foot = [j for j in range(ankle, len(parents)) if ankle in self.chain(j)]
            goals += [FloorGoal(joint, height + (joint == ankle) * drop / 2) for joint in foot]
        return goals

    def postures(self, clip: Clip) -> np.ndarray:
        """[F, 15, 4], turned so that the pelvis faces +Z."""
        world = world_xyzw(self.skeleton, clip.local_rotation_xyzw)[:, self.joints]
        postures = rotations.multiply_xyzw(world, rotations.invert_xyzw(self._t_xyzw))
        heading = rotations.normalize(postures[:, :1] * [0, 1, 0, 1] + [0, 0, 0, 1e-9])
        return rotations.multiply_xyzw(rotations.invert_xyzw(heading), postures)

    def posed(self, postures: np.ndarray, guess: Clip | None = None) -> Clip:
        """The poses inside the limits that are nearest to `postures` [F, 15, 4], at the origin."""
        world = rotations.multiply_xyzw(postures, self._t_xyzw)
        goals = [
            OrientationGoal(joint, world[:, index], 0.3 if part.endswith("hand") else 1.0)
            for index, (part, joint) in enumerate(zip(PARTS, self.joints, strict=True))
            if self.has_neck or part != "head"
        ]
        settings = Settings(tolerance=0.02)
        guess = guess or self.rest
        return solve(self.rig, goals, guess=guess, warm=False, pull=0.03, settings=settings).clip

    @cached_property
    def t_pose(self) -> Clip:
        """Standing on the floor over the origin."""
        clip = self.posed(np.zeros((1, len(PARTS), 4)) + rotations.IDENTITY_XYZW)
        clip.root_translation[0] -= clip.positions()[0, self.joints[0]]
        clip.root_translation[0, 1] -= clip.positions()[0, np.isin(self.limbs, (4, 5)), 1].min()
        return clip

    @cached_property
    def relaxed(self) -> Clip:
        return self.posed(relaxed_posture()[None])

    def trackers(self, clip: Clip) -> Trackers:
        """The tracked joints' own frames."""
        places, turns = self.frames(poses_of(clip), clip.local_translation)
        return Trackers(places, turns, clip.fps)

    def frames(
        self, poses: np.ndarray, bones: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The tracked joints' positions [..., 6, 3] and rotations [..., 6, 4] in solver's poses."""
        root, local = poses[..., -1, :3], poses[..., :-1, :]
        places, turns = self.skeleton.forward_kinematics_xyzw(root, local, bones)
        return places[..., self.tracked, :], turns[..., self.tracked, :]


def trackers_of(clip: Clip, rig: Rig) -> Trackers:
    """What six trackers on the joints of a clip would have recorded."""
    return Body(rig).trackers(clip)
