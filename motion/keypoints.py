"""Fitting joint rotations to the positions of SMPL's joints.

Positions give each bone's direction but not its twist. So each rotation is split into a swing,
which is exact, and a twist, which is estimated from the neighbouring bones and smoothed by a moving
average. Twisting a bone moves no joint. Both are taken in the parent's frame, so the result does
not depend on the heading.
"""

import numpy as np
from numpy.typing import ArrayLike

from ..core import InputError
from . import landmarks
from .clip import Clip, check_fps
from .geometry.curves import smoothstep, window_sum
from .geometry.directions import (
    LEFT,
    UP,
    about_xyzw,
    angle_about,
    frame_xyzw,
    kabsch_xyzw,
    relative_xyzw,
    swing_xyzw,
    twist_angle,
    unrotate,
    vector_angle,
    world_to_local_xyzw,
)
from .geometry.rotations import continuous, cross, multiply_xyzw, normalize, rotate
from .skeleton import Skeleton
from .skeletons import SKELETONS

LAYOUTS = {22: "HumanML3D", 24: "SMPL", 45: "SMPL", 52: "SMPL-H", 73: "SMPL-H"}
LAYOUTS |= dict.fromkeys([55, 127, 144], "SMPL-X")
"""By the number of points. All begin with the 22 joints of `smplx22`."""
COUNTS = tuple(sorted([*LAYOUTS, *landmarks.LAYOUTS]))
"""Those, and the numbers of points that pose estimators give."""
TWIST_SECONDS = 0.25

_TEMPLATE = SKELETONS["smplx22"]
_PARENTS = _TEMPLATE.parents
_JOINTS = len(_TEMPLATE)
_PELVIS, _CHEST, _HEAD = _TEMPLATE.indices(["pelvis", "spine3", "head"])
_WRISTS = _TEMPLATE.indices(["left_wrist", "right_wrist"])
_LEGS = [
    _TEMPLATE.indices([f"left_{part}", f"right_{part}"])
    for part in ("hip", "knee", "ankle", "foot")
]
_FURTHER = {24: {"hand": [22, 23]}, 45: {"hand": [22, 23], "nose": 24, "ear": [28, 27]}}
"""The points after the body's that are of use; the left one first."""
_HINGES = {"left_hip": LEFT, "right_hip": LEFT, "left_shoulder": -UP, "right_shoulder": UP}
"""The axis about which the knee or elbow below each of these bends."""
_MAX_STRETCH = 0.2
"""If bone lengths vary by a larger share, the points are in another order."""


class Keypoints:
    """Positions [F, N, 3] of a human's points, for N in `COUNTS`, in any unit and axes.

    Raises `InputError` for points that are not finite, or are in no known order.
    """

    def __init__(self, positions: ArrayLike) -> None:
        points = _checked(positions)
        self.is_estimated = points.shape[1] in landmarks.LAYOUTS
        """Whether some of SMPL's joints had to be estimated from a pose estimator's points."""
        if self.is_estimated:
            layout = landmarks.layout_of(points)
            self._parts = layout.pick(points)
            name, joints = layout.name, landmarks.smpl_joints(self._parts)
            mirrored = landmarks.faces_backward(self._parts)
        else:
            further = _FURTHER.get(points.shape[1], {})
            self._parts = {part: points[:, index] for part, index in further.items()}
            name, joints = LAYOUTS[points.shape[1]], _checked_bones(points[:, :_JOINTS])
            mirrored = _toes_point_backward(joints)
        self.layout = name
        self.joints = joints
        """[F, 22, 3] in the order of `smplx22`."""
        self.is_mirrored = mirrored
        """Whether the figure is a mirror image, as in left-handed axes."""

    def fit(self, fps: float) -> Clip:
        """The clip of `fit_keypoints`."""
        if self.is_mirrored:
            raise InputError(
                "The keypoints are a mirror image, as in left-handed axes. Negate one."
            )
        check_fps(fps)
        return _fit(self.joints, self._parts, fps)


def fit_keypoints(keypoints: ArrayLike, fps: float = 20.0) -> Clip:
    """A clip of SMPL's body, with bones fitted to positions [F, N, 3], for N in `COUNTS`.

    It keeps their unit and axes. Twists are averaged over `TWIST_SECONDS`. Raises `InputError` for
    points that are not finite, in no known order, or mirrored.
    """
    return Keypoints(keypoints).fit(fps)


def _fit(points: np.ndarray, parts: dict[str, np.ndarray], fps: float) -> Clip:
    offsets, world = _fit_bones(points)
    positions = points.copy()
    for joint, name in enumerate(_TEMPLATE.joint_names):
        if joint:
            above = world[_PARENTS[joint]]
            positions[:, joint] = positions[:, _PARENTS[joint]] + rotate(above, offsets[joint])
        if joint in world:
            continue
        above, children = world[_PARENTS[joint]], np.flatnonzero(joint == _PARENTS)
        if not children.size:
            world[joint] = _leaf(joint, above, points[:, joint], offsets[joint], parts)
            continue
        # Aimed from where the joint really is, so that errors do not add up along a limb.
        axis, aim = normalize(offsets[children[0]]), points[:, children[0]] - positions[:, joint]
        swung = multiply_xyzw(above, swing_xyzw(axis, unrotate(above, aim)))
        twist, trust = _observed_twist(name, swung, axis, points, world)
        twist = _moving_average(twist, trust, TWIST_SECONDS * fps)
        world[joint] = multiply_xyzw(swung, about_xyzw(axis, twist))

    xyzw = np.stack([world[joint] for joint in range(_JOINTS)], axis=1)
    local = world_to_local_xyzw(xyzw, _PARENTS)
    skeleton = Skeleton("smpl", _TEMPLATE.joint_names, _PARENTS, offsets)
    return Clip(skeleton, points[:, 0].copy(), continuous(local), fps)


def _toes_point_backward(points: np.ndarray) -> bool:
    """As judged by which hip is the left one."""
    hips, knees, ankles, toes = points[:, _LEGS].swapaxes(0, 1)
    ahead = cross(hips[:, :1] - hips[:, 1:], knees - ankles)
    return bool(np.vecdot(normalize(ahead), normalize(toes - ankles)).mean() < -0.2)


def _checked(keypoints: ArrayLike) -> np.ndarray:
    points = np.asarray(keypoints, np.float64)
    if points.shape[2:] != (3,) or points.shape[1] not in COUNTS or not points.size:
        counts = ", ".join(map(str, COUNTS))
        raise InputError(
            f"Keypoints must have shape [frames, N, 3], where N is one of {counts}; "
            f"not {list(points.shape)}."
        )
    if not np.isfinite(points).all():
        frame = np.argwhere(~np.isfinite(points))[0, 0]
        raise InputError(f"The keypoints have NaN or infinity in frame {frame}.")
    return points


def _checked_bones(points: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(points[:, 1:] - points[:, _PARENTS[1:]], axis=-1)
    usual, expected = np.median(lengths, axis=0), np.linalg.norm(_TEMPLATE.offsets[1:], axis=-1)
    stretch = np.abs(lengths - usual).mean(axis=0).sum()
    unlike = np.abs(normalize(usual) - normalize(expected)).max()
    if not usual.all() or stretch > _MAX_STRETCH * usual.sum() or unlike > 0.12:
        raise InputError(
            "The keypoints do not make a human's bones in SMPL's order: "
            f"{', '.join(_TEMPLATE.joint_names[:5])}, and so on."
        )
    return points


def _fit_bones(points: np.ndarray) -> tuple[np.ndarray, dict[int, np.ndarray]]:
    """Offsets [J, 3], and the world rotations [F, 4] of the two joints that carry three bones."""
    bones = points - points[:, _PARENTS.clip(0)]
    lengths = np.median(np.linalg.norm(bones, axis=-1), axis=0)
    offsets, world = normalize(_TEMPLATE.offsets) * lengths[:, None], {}
    for joint in (_PELVIS, _CHEST):
        children = np.flatnonzero(joint == _PARENTS)
        turn = kabsch_xyzw(offsets[children], bones[:, children])
        offsets[children] = unrotate(turn[:, None], bones[:, children]).mean(axis=0)
        world[int(joint)] = kabsch_xyzw(offsets[children], bones[:, children])
    return offsets, world


def _observed_twist(
    name: str, swung: np.ndarray, axis: np.ndarray, points: np.ndarray, world: dict[int, np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """The twist [F] that the pose suggests for a bone, and the confidence [F] from 0 to 1."""
    joint = _TEMPLATE.index(name)
    child = int(np.argmax(joint == _PARENTS))
    bone = points[:, child] - points[:, joint]
    if name in ("spine1", "spine2"):  # the twist is spread evenly over the spine
        rest = twist_angle(relative_xyzw(swung, world[_CHEST]), axis)
        return rest / (3 if name == "spine1" else 2), np.ones(len(points))
    if name in _HINGES:  # a bent knee or elbow shows the plane of its limb
        lower = points[:, np.argmax(child == _PARENTS)] - points[:, child]
        twist = angle_about(axis, _HINGES[name], unrotate(swung, cross(bone, lower)))
        bent = _between(vector_angle(bone, lower), 12, 40)
        return twist, bent * _between(np.abs(twist), 170, 130)
    if name.endswith("ankle"):  # a foot turns and tips, but hardly rolls against its shin
        shin = points[:, _PARENTS[joint]] - points[:, joint]
        twist = angle_about(axis, cross(UP, axis), unrotate(swung, cross(shin, bone)))
        return twist, _between(vector_angle(shin, -bone), 10, 35) * _between(np.abs(twist), 90, 60)
    return np.zeros(len(points)), np.zeros(len(points))


def _between(radians: np.ndarray, zero: float, one: float) -> np.ndarray:
    return smoothstep(np.degrees(radians), zero, one)


def _moving_average(twist: np.ndarray, trust: np.ndarray, frames: float) -> np.ndarray:
    """Of angles [F], weighted by `trust` [F]. It fades to 0 where nothing nearby is trusted."""
    return np.angle(window_sum(trust * np.exp(1j * twist) + 0.3 * (1 - trust), frames / 2))


def _leaf(
    joint: int, above: np.ndarray, at: np.ndarray, bone: np.ndarray, parts: dict[str, np.ndarray]
) -> np.ndarray:
    """A head, hand or toe follows its parent, unless further points show more."""
    if joint == _HEAD and "nose" in parts:
        left, ears = np.subtract(*parts["ear"].swapaxes(0, 1)), parts["ear"].mean(axis=1)
        return frame_xyzw(left, cross(parts["nose"] - ears, left))
    if joint in _WRISTS and "hand" in parts:
        hand = parts["hand"][:, int(joint == _WRISTS[1])] - at
        return multiply_xyzw(above, swing_xyzw(bone, unrotate(above, hand)))
    return above
