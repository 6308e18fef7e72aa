"""Converting between a rig's poses and postures, which belong to no skeleton.

A posture is [15, 4]: the world rotation of each of `SEGMENTS` relative to a T-pose that faces +Z,
with the knees forward and the palms down.
"""

from functools import cached_property

import numpy as np

from ...core import InputError
from ..clip import Clip
from ..edit import world_xyzw
from ..geometry import rotations
from ..geometry.directions import FORWARD, LEFT, UP, heading_xyzw, relative_xyzw
from ..humanoid import LEG_SHARE
from ..ik import FloorGoal, Hinge, OrientationGoal, Rig, Settings, SwingTwist, solve
from .trackers import Trackers, pack_frames

_LIMB_SEGMENTS = ("upper_arm", "forearm", "hand", "thigh", "shin", "foot")
SEGMENTS = (
    "pelvis",
    "chest",
    "head",
    *(f"{s}_{p}" for s in ("left", "right") for p in _LIMB_SEGMENTS),
)
_TRACKED = ("head", "pelvis", "left_hand", "right_hand", "left_foot", "right_foot")
_OTHER_SIDE = [0, 1, 2, *range(9, 15), *range(3, 9)]


def mirrored_postures(postures: np.ndarray) -> np.ndarray:
    """Postures [..., 15, 4] with left and right swapped."""
    return postures[..., _OTHER_SIDE, :] * [1, -1, -1, 1]


def relaxed_posture() -> np.ndarray:
    """Standing with the arms down. Elbows and knees are bent a little, to guide the solver."""
    posture = np.zeros((len(SEGMENTS), 4)) + rotations.IDENTITY_XYZW
    lowered = rotations.axis_angle_to_xyzw(-1.35 * FORWARD)
    posture[3] = lowered
    posture[4:6] = rotations.multiply_xyzw(lowered, rotations.axis_angle_to_xyzw(-0.6 * UP))
    posture[6:8] = rotations.axis_angle_to_xyzw(np.outer([-0.2, 0.2], LEFT))
    posture[9:] = mirrored_postures(posture)[9:]
    return posture


class PostureRig:
    """A humanoid rig with its T-pose, its tracked joints and its proportions.

    The rest pose must be upright; it may face any way and hold its arms any way. Raises
    `InputError` if the rig's parts are missing or do not form limbs.
    """

    def __init__(self, rig: Rig) -> None:
        if missing := [part for part in SEGMENTS if part not in rig.parts]:
            raise InputError(f"The rig's [parts] do not name the joint of: {', '.join(missing)}.")
        self.rig, self.skeleton = rig, rig.skeleton
        self.joints = rig.skeleton.indices(rig.parts[part] for part in SEGMENTS)
        self.tracked = rig.skeleton.indices(rig.parts[part] for part in _TRACKED)
        self.has_neck = rig.parts["head"] != rig.parts["chest"]
        for end in (5, 8, 11, 14):
            top, middle, tip = self.joints[end - 2 : end + 1]
            if top not in self.chain(middle)[1:] or middle not in self.chain(tip)[1:]:
                raise InputError(
                    f"The {SEGMENTS[end]} of {rig.skeleton} does not hang from its limb. "
                    "Track onto smplx22, and retarget that with `convert --to`."
                )
        left = np.subtract(*rig.rest().positions()[0, self.joints[[6, 12]]])
        self.rest = rig.rest().turned(np.arctan2(left[2], left[0]))
        self._rest_positions, self._rest_rotations = (
            part[0] for part in self.rest.forward_kinematics()
        )
        self.t_frames = self._rest_rotations[self.joints]
        """[15, 3, 3] each part's world rotation in the T-pose."""
        for first, outward in ((3, LEFT), (9, -LEFT)):
            self._align_limb(first, outward, FORWARD)
            self._align_limb(first + 3, -UP, -FORWARD)
        self._t_xyzw = rotations.matrix_to_xyzw(self.t_frames)

    def _limb_top(self, part: int) -> int:
        """The joint that a limb swings about: a robot's hip or shoulder is a chain of hinges."""
        joint = self.joints[part]
        is_hinge = isinstance(self.rig.limits.get(self.skeleton.joint_names[joint]), Hinge)
        return int(self.skeleton.parents[joint] if is_hinge else joint)

    def _align_limb(self, part: int, along: np.ndarray, folding: np.ndarray) -> None:
        """Find each joint's world rotation in the T-pose, where the limb points `along` and its
        middle joint would bend toward `folding`."""
        _, middle, end = joints = self.joints[part : part + 3]
        upper, lower = np.diff(self._rest_positions[[self._limb_top(part), middle, end]], axis=0)
        axis = rotations.cross(upper, folding)
        if min(np.linalg.norm([axis, lower], axis=-1)) < 1e-6:
            raise InputError(f"The rig's {SEGMENTS[part]} has no length, or lies along Z at rest.")
        limit = self.rig.limits.get(self.skeleton.joint_names[middle])
        if isinstance(limit, Hinge | SwingTwist):
            own = limit.axis if isinstance(limit, Hinge) else limit.bend_axis
            stated = self._rest_rotations[middle] @ np.asarray(own, float)
            axis = stated * np.copysign(1, stated @ axis)
        t_axis = rotations.cross(along, folding)
        is_leg = along[1] != 0
        bones = [(upper, along), (lower, along), (FORWARD, FORWARD) if is_leg else (lower, along)]
        for index, (joint, (bone, t_bone)) in enumerate(zip(joints, bones, strict=True)):
            frames = rotations.matrix_from_6d(np.array([[*t_bone, *t_axis], [*bone, *axis]]))
            self.t_frames[part + index] = frames[0] @ frames[1].T @ self._rest_rotations[joint]

    @cached_property
    def leg_length(self) -> float:
        """Metres from the hip to the ankle."""
        top = self._limb_top(6)
        positions = self._rest_positions[[top, *self.joints[7:9]]]
        return float(np.linalg.norm(np.diff(positions, axis=0), axis=-1).sum())

    @property
    def shoulders(self) -> list[int]:
        """The joints that the left and the right arm swing about."""
        return [self._limb_top(3), self._limb_top(9)]

    @property
    def height(self) -> float:
        """The height in metres of an adult with these legs."""
        return self.leg_length / LEG_SHARE

    @cached_property
    def limbs(self) -> np.ndarray:
        """The tracker [J] that each joint mainly follows. The trunk follows the head's."""
        parents, limbs = self.skeleton.parents, np.zeros(len(self.skeleton), np.int64)
        trunk = set(self.chain(self.joints[2])) | set(self.chain(self.joints[1]))
        for tracker in range(2, 6):
            limbs[[j for j in self.chain(self.tracked[tracker]) if j not in trunk]] = tracker
        for joint in range(1, len(limbs)):
            limbs[joint] = limbs[joint] or limbs[parents[joint]]
        return limbs

    def chain(self, joint: int) -> list[int]:
        """The joints from `joint` up to the root."""
        return self.skeleton.path_to(joint)[::-1]

    def floor_goals(self, height: float) -> list[FloorGoal]:
        """Goals that keep every joint of the feet above y = `height`.

        There is no heel joint, so an ankle keeps half of its standing height over the toes.
        """
        goals, parents = [], self.skeleton.parents
        for part in (8, 14):
            ankle, down = self.joints[part], self.t_frames[part].T @ -UP
            toes = np.flatnonzero(parents == ankle)
            drop = max([0.0, *self.skeleton.offsets[toes] @ down])
            foot = np.flatnonzero(self.skeleton.descendants[ankle]).tolist()
            goals += [FloorGoal(joint, height + (joint == ankle) * drop / 2) for joint in foot]
        return goals

    def postures(self, clip: Clip) -> np.ndarray:
        """A clip's postures [F, 15, 4], turned so that the pelvis faces +Z."""
        world = world_xyzw(self.skeleton, clip.local_rotation_xyzw)[:, self.joints]
        postures = rotations.multiply_xyzw(world, rotations.invert_xyzw(self._t_xyzw))
        return relative_xyzw(heading_xyzw(postures[:, :1]), postures)

    def posed(self, postures: np.ndarray, guess: Clip | None = None) -> Clip:
        """The poses inside the limits that are nearest to `postures` [F, 15, 4], at the origin."""
        world = rotations.multiply_xyzw(postures, self._t_xyzw)
        goals = [
            OrientationGoal(joint, world[:, index], 0.3 if part.endswith("hand") else 1.0)
            for index, (part, joint) in enumerate(zip(SEGMENTS, self.joints, strict=True))
            if self.has_neck or part != "head"
        ]
        settings = Settings(tolerance=0.02)
        guess = guess or self.rest
        return solve(
            self.rig, goals, guess=guess, warm=False, pull=0.03, settings=settings, clear=False
        ).clip

    @cached_property
    def t_pose(self) -> Clip:
        """One frame of the T-pose, on the floor over the origin."""
        clip = self.posed(np.zeros((1, len(SEGMENTS), 4)) + rotations.IDENTITY_XYZW)
        clip.root_translation[0] -= clip.positions()[0, self.joints[0]]
        clip.root_translation[0, 1] -= clip.positions()[0, np.isin(self.limbs, (4, 5)), 1].min()
        return clip

    @cached_property
    def relaxed(self) -> Clip:
        """One frame of `relaxed_posture`, at the origin."""
        return self.posed(relaxed_posture()[None])

    def trackers(self, clip: Clip) -> Trackers:
        """The tracked joints' world poses in a clip."""
        positions, xyzw = clip.forward_kinematics_xyzw()
        return Trackers(positions[:, self.tracked], xyzw[:, self.tracked], clip.fps)

    def frames(self, poses: np.ndarray) -> np.ndarray:
        """The tracker frames [..., 12, 4] of solver poses [..., J + 1, 4]."""
        world = self.skeleton.forward_kinematics_xyzw(poses[..., -1, :3], poses[..., :-1, :])
        return pack_frames(*(part[..., self.tracked, :] for part in world))


def trackers_of(clip: Clip, rig: Rig) -> Trackers:
    """What six trackers on the joints of a clip would have recorded."""
    return PostureRig(rig).trackers(clip)
