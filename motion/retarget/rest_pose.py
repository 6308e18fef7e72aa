"""A humanoid's neutral pose, and the rotation from each joint's frame to its body part's.

A part's frame is the world's when the figure stands facing +Z with its arms hanging, palms to its
thighs. Two skeletons have the same pose when their parts' frames agree, whatever their rest poses.
"""

from itertools import product

import numpy as np

from .. import g1
from ..clip import Clip
from ..edit import at_rest
from ..geometry import rotations
from ..geometry.curves import smoothstep
from ..geometry.directions import (
    FORWARD,
    LEFT,
    UP,
    about_xyzw,
    angle_about,
    frame_xyzw,
    mean_xyzw,
    perpendicular,
    relative_xyzw,
    swing_xyzw,
    unrotate,
    vector_angle,
)
from ..geometry.rotations import IDENTITY_XYZW, cross, invert_xyzw, multiply_xyzw, normalize, rotate
from ..humanoid import ARM, LEG, SIDES, Anatomy, calibration_frames, with_ends

FLEXION = {LEG: 1, ARM: -1}
"""About its part's +X, a knee bends one way and an elbow the other."""

DEFAULT_FOOT = np.array([0, -0.07, 0.16])
"""From an adult's ankle to the ball of the foot, in leg lengths."""


class RestPose:
    """The neutral pose and proportions of a humanoid, in metres.

    The motion in `clip` settles what the skeleton leaves open, such as the axes of knees and
    elbows.
    """

    def __init__(self, body: Anatomy, clip: Clip) -> None:
        clip, skeleton = with_ends(clip), body.skeleton
        self.skipped = calibration_frames(clip, body)
        """How many frames of a calibration pose were dropped from the start."""
        self.body, self.clip = body, clip[self.skipped :]
        self.positions, self.world = self.clip.forward_kinematics_xyzw()
        self._degenerate = not _is_standing(body, skeleton.rest_positions())
        """Whether the rest pose is not a standing figure, as when all bones lie along X."""
        positions, xyzw = skeleton.forward_kinematics_xyzw(np.zeros(3), self._neutral_pose())
        upright, hips = self._upright(positions), positions[body.both("hip")].mean(axis=0)
        self.rest_positions = unrotate(upright, positions - hips)
        """[J, 3] from between the hips, in the neutral pose, stood up and facing +Z."""
        self.rest_xyzw = relative_xyzw(upright, xyzw)
        """[J, 4] world rotations in that pose."""
        self.axes = invert_xyzw(self.rest_xyzw)
        """[J, 4]: a joint's world rotation times this is its part's frame."""
        legs = self.rest_positions[[body.limb(side, LEG) for side in SIDES]]
        self.bones = np.linalg.norm(np.diff(legs, axis=1), axis=-1)
        """[2, 2] each leg's thigh and shin."""
        self.leg = float(self.bones.sum() / 2)
        """The mean length of the legs, from hip to ankle."""

        self._untilt()
        for side, limb in product(SIDES, (LEG, ARM)):
            self._set_limb(side, limb)
        self.toes = np.array([self._set_foot(side) for side in SIDES])
        """[2, 3] from each ankle to its toe, in the foot's frame."""
        self.sole = self._sole(upright)
        """How far the floor is below the ankle of a flat foot."""

    def bone(self, start: int, end: int | list[int] | np.ndarray) -> np.ndarray:
        """The vector [..., 3] from one joint to others in the neutral pose."""
        return self.rest_positions[end] - self.rest_positions[start]

    def frames(self, joints: int | list[int]) -> np.ndarray:
        """[F, ..., 4] the world rotations of these joints' parts."""
        return multiply_xyzw(self.world[:, joints], self.axes[joints])

    def _neutral_pose(self) -> np.ndarray:
        """Local rotations [J, 4]: the rest pose, or the clip's mean pose if that is degenerate."""
        body = self.body
        local = at_rest(body.skeleton).local_rotation_xyzw[0]
        if self._degenerate:
            # Such a rig has an axis along each bone, so a straight back is made of quarter turns.
            local[1:] = mean_xyzw(self.clip.local_rotation_xyzw[:, 1:])
            trunk = body.skeleton.path_to(body.joints.get("head", body["chest"]))
            for joint in [*trunk, *body.both("wrist")]:
                local[joint] = _snap_to_axes(local[joint], np.radians(30))
        return local

    def _upright(self, positions: np.ndarray) -> np.ndarray:
        """The rotation from the world's axes to the figure's left, up and forward."""
        body = self.body
        feet = positions[body.both("hip" if self._degenerate else "ankle")].mean(axis=0)
        up = positions[body.both("shoulder")].mean(axis=0) - feet
        lefts = np.array([np.subtract(*positions[body.both(part)]) for part in ("hip", "shoulder")])
        upright = _snap_to_axes(frame_xyzw(lefts[0], up), np.radians(20))
        # Uneven hips are no turn, but a turn that the shoulders share is the way the figure faces.
        turn = np.median([0, *angle_about(UP, LEFT, unrotate(upright, lefts))])
        if self._degenerate or abs(turn) < np.radians(0.5):
            return upright
        return multiply_xyzw(upright, about_xyzw(UP, turn))

    def _set_limb(self, side: str, limb: tuple[str, ...]) -> None:
        body = self.body
        start, middle, end = joints = body.limb(side, limb)
        upper, lower = normalize(np.diff(self.rest_positions[joints], axis=0))
        usual = rotate(swing_xyzw(-UP, upper), LEFT)
        bent = FLEXION[limb] * cross(upper, lower)
        if bent @ usual > np.sin(np.radians(25)):
            usual = normalize(bent)
        hinge = self._hinge(joints, limb, usual)

        def set_bone(chain: list[int], axis: np.ndarray, direction: np.ndarray) -> None:
            self.axes[chain] = relative_xyzw(self.rest_xyzw[chain], frame_xyzw(axis, -direction))

        set_bone([start, *body.between(start, middle)[:-1]], hinge, upper)
        set_bone([middle, *body.between(middle, end)[:-1]], hinge, lower)
        if limb == ARM:
            axis = hinge if self._degenerate else usual
            set_bone([end], self._thumb_forward(end, axis, lower), lower)

    def _hinge(self, joints: list[int], limb: tuple[str, ...], usual: np.ndarray) -> np.ndarray:
        """The axis that a knee or elbow bends about, in the neutral pose."""
        carrier = self.body.carrier(*joints[:2])
        upper, lower = normalize(np.diff(self.positions[:, joints], axis=1)).swapaxes(0, 1)
        seen = unrotate(self.world[:, carrier], FLEXION[limb] * cross(upper, lower))
        weights = smoothstep(vector_angle(upper, lower), np.radians(10), np.radians(40))
        if weights.max() < (0.01 if self._degenerate else 0.5):
            return usual
        axes = normalize(rotate(self.rest_xyzw[carrier], seen))
        mean = normalize(weights @ axes)
        scatter = np.average(vector_angle(axes, mean), weights=weights)
        # The mean of a loose joint's axes depends on the stretch of motion, so it is a last resort.
        true_hinge = scatter < np.radians(1) and np.ptp(weights) > 0.2
        twisted = mean @ usual < 0.25 and weights.max() > 0.99  # a slight bend may be sideways
        return mean if true_hinge or self._degenerate or twisted else usual

    def _thumb_forward(self, wrist: int, axis: np.ndarray, along: np.ndarray) -> np.ndarray:
        """The hand's +X. A thumb shows the quarter turns of a rest pose whose palms face up."""
        names = self.body.skeleton.joint_names
        hand = np.flatnonzero(self.body.skeleton.descendants[wrist]).tolist()
        thumb = [joint for joint in hand if "thumb" in names[joint].lower() and joint != wrist]
        aside = perpendicular(self.bone(wrist, thumb).sum(axis=0), along)
        if self._degenerate or np.linalg.norm(aside) < 0.02 * self.leg:
            return axis
        turn = angle_about(along, cross(axis, -along), aside)
        quarters = np.rint(turn / (np.pi / 2)) if abs(turn) > np.radians(70) else 0
        return rotate(about_xyzw(along, quarters * np.pi / 2), axis)

    def _set_foot(self, side: str) -> np.ndarray:
        """Set the ankle's `axes`, and return the vector to the toe in the foot's frame."""
        hip, knee, ankle = self.body.limb(side, LEG)
        toe = self.body.joints.get(f"{side}_toe")
        frame, leg = IDENTITY_XYZW, self.bone(ankle, hip)
        if self._degenerate:
            frame = multiply_xyzw(self.rest_xyzw[knee], self.axes[knee])
        elif vector_angle(leg * [1, 1, 0], UP) > np.radians(14):  # splayed, with the feet in line
            frame = swing_xyzw(UP, leg * [1, 1, 0])
        if toe is not None:
            ahead = unrotate(frame, self.bone(ankle, toe))
            if vector_angle(ahead, -UP) < np.radians(15):  # pointed
                frame = multiply_xyzw(frame, swing_xyzw(DEFAULT_FOOT, ahead))
            elif abs(turn := angle_about(UP, FORWARD, ahead)) > np.radians(25) or self._degenerate:
                frame = multiply_xyzw(frame, about_xyzw(UP, turn))
        self.axes[ankle] = relative_xyzw(self.rest_xyzw[ankle], frame)
        if toe is not None and not self.body.skeleton.matches(g1.SKELETON):
            self._unroll(knee, ankle, toe)
        if toe is None:
            return DEFAULT_FOOT * self.leg
        frame = multiply_xyzw(self.rest_xyzw[ankle], self.axes[ankle])
        return unrotate(frame, self.bone(ankle, toe))

    def _unroll(self, knee: int, ankle: int, toe: int) -> None:
        """Some captures only aim a foot at its toe, and leave it rolled onto its side or back."""
        bone = normalize(self.positions[:, toe] - self.positions[:, ankle])
        roll = angle_about(bone, *(rotate(self.frames(joint), LEFT) for joint in (ankle, knee)))
        roll *= smoothstep(np.abs(roll), np.radians(45), np.radians(80))
        self.world[:, ankle] = multiply_xyzw(about_xyzw(bone, roll), self.world[:, ankle])

    def _untilt(self) -> None:
        """Remove a large constant tilt that some captures give the pelvis of a standing figure."""
        pelvis = self.body["pelvis"]
        ankles, hips, shoulders = (
            self.positions[:, self.body.both(part)].mean(axis=1)
            for part in ("ankle", "hip", "shoulder")
        )
        weights = smoothstep(
            vector_angle(hips - ankles, shoulders - hips), np.radians(25), np.radians(15)
        )
        # With one leg raised, as in a dance, the pelvis really is tilted.
        legs = self.positions[:, self.body.both("ankle")] - self.positions[:, self.body.both("hip")]
        weights *= smoothstep(vector_angle(legs[:, 0], legs[:, 1]), np.radians(30), np.radians(15))
        up = weights @ unrotate(self.frames(pelvis), normalize(shoulders - ankles))
        tilt = angle_about(LEFT, UP, up + 1e-3 * UP)
        tilt *= smoothstep(abs(tilt), np.radians(20), np.radians(35))
        self.axes[pelvis] = multiply_xyzw(self.axes[pelvis], about_xyzw(LEFT, tilt))

    def _sole(self, upright: np.ndarray) -> float:
        ankle, _ = ankles = self.body.both("ankle")
        foot = self.bone(ankle, self.body.skeleton.descendants[ankle])
        frame = multiply_xyzw(self.rest_xyzw[ankle], self.axes[ankle])
        lowest = max(-unrotate(frame, foot)[:, 1].min(), -self.toes[0, 1])
        # A character at rest stands on its own floor, and its mesh reaches down to that.
        standing = len(self.clip) == 1 and rotate(upright, UP) @ UP > 0.99 and abs(frame[3]) > 0.999
        height = self.positions[0, ankles, 1].mean()
        if standing and -0.01 * self.leg < self.positions[0, ankles, 1].min() < 0.3 * self.leg:
            return float(max(height, lowest if "left_toe" in self.body.joints else 0))
        return float(lowest)


def _is_standing(body: Anatomy, positions: np.ndarray) -> bool:
    """Whether a pose has straight legs beneath its trunk, and its arms on either side."""
    hips, shoulders = positions[body.both("hip")], positions[body.both("shoulder")]
    trunk = normalize((shoulders - hips).sum(axis=0))
    legs = normalize(hips - positions[body.both("ankle")])
    level = normalize(np.subtract(*hips)) @ normalize(np.subtract(*shoulders))
    arms = normalize(positions[body.both("elbow")] - shoulders)
    return bool((legs @ trunk).min() > 0.7 and level > 0.8 and (arms @ trunk).max() < 0.8)


def _snap_to_axes(xyzw: np.ndarray, within: float) -> np.ndarray:
    """The nearest rotation that takes axes to axes, if it is `within` this angle."""
    matrix = np.rint(rotations.xyzw_to_matrix(xyzw))
    if not np.array_equal(matrix @ matrix.T, np.eye(3)):
        return xyzw
    nearest = rotations.matrix_to_xyzw(matrix)
    return nearest if rotations.angle_between(nearest, xyzw) < within else xyzw
