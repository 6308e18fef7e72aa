"""Foot locking: the hips and legs on other proportions, with planted feet kept still."""

from dataclasses import dataclass

import numpy as np

from .. import g1
from ..geometry import rotations
from ..geometry.curves import (
    cancel_steps,
    gaussian_smooth,
    smoothstep,
    upper_envelope,
    weighted_smooth,
)
from ..geometry.directions import (
    FORWARD,
    LEFT,
    UP,
    about_xyzw,
    frame_xyzw,
    relative_xyzw,
    swing_xyzw,
    vector_angle,
)
from ..geometry.rotations import IDENTITY_XYZW, multiply_xyzw, normalize, rotate, slerp_xyzw
from .rest_pose import RestPose
from .source_motion import HEEL, SourceMotion

_MAX_SHIFT = 0.2
"""In leg lengths. A foot that slid further in the source is meant to slide."""
_ROBOT_REACH = 0.99
"""Of a leg's length. It leaves 16° in the knee, which a controller needs to act on."""
_PITCH, _ROLL = (g1.HINGE_NAMES.index(f"left_ankle_{axis}") for axis in ("pitch", "roll"))
_ANKLE_RANGE = np.array([g1.HINGE_LIMITS[_PITCH], (-0.35, 0.35), g1.HINGE_LIMITS[_ROLL]])
"""Radians about the shin's axes. The ankle has no yaw, and the hip makes up for so much of it."""


@dataclass(frozen=True, eq=False)
class FootTargets:
    """Hips and legs in the target's world. Arrays have the frames first, then left and right."""

    hips: np.ndarray
    """[F, 3] the point between the hips."""
    ankles: np.ndarray
    thighs: np.ndarray
    shins: np.ndarray
    feet: np.ndarray
    """[F, 2, 4] the parts' frames, like `thighs` and `shins`."""
    toe_bends: np.ndarray
    """[F, 2] radians by which toes bend up, to stay out of the floor."""
    contacts: np.ndarray
    """[F, 2, 2] from 0 to 1, for each heel and toe."""

    @property
    def planted(self) -> np.ndarray:
        """[F, 4] `contacts` as the flags of a clip."""
        return self.contacts.reshape(-1, 4) > 0.5


def sole_points(target: RestPose) -> np.ndarray:
    """[2, 2, 3] each foot's heel and toe on its sole, in the foot's frame."""
    points = np.stack([np.tile(-HEEL * target.leg * FORWARD, (2, 1)), target.toes], axis=1)
    points[..., 1] = -target.sole
    return points


def foot_targets(motion: SourceMotion, target: RestPose, *, lock: bool) -> FootTargets:
    """Scale the motion to the target's legs, and solve each leg by two-bone IK.

    With `lock`, planted feet are put flat on the floor and kept still. The hips drop where a leg
    would be too short.
    """
    lengths, fps = target.bones.sum(axis=1), motion.fps
    is_robot = target.body.skeleton.matches(g1.SKELETON)
    hips = motion.hips * target.leg + target.sole * UP
    if motion.anchor is not None and not is_robot:
        pelvis = rotate(motion.pelvis, target.rest_positions[target.body["pelvis"]])
        hips[:, ::2] = motion.anchor * target.leg - pelvis[:, ::2]
    sockets = hips[:, None] + rotate(
        motion.pelvis[:, None], target.rest_positions[target.body.both("hip")]
    )
    ankles = sockets + motion.legs * lengths[:, None]
    ankles[..., 1] = motion.ankle_heights * target.leg + target.sole

    feet = _flattened(motion.feet, motion.grounded) if lock else motion.feet
    if is_robot:
        feet = _within_ankle_range(feet, motion)
    soles = rotate(feet[:, :, None], sole_points(target))[..., 1]
    ankles[..., 1] += _floor_correction(
        ankles[..., 1] + soles.min(axis=-1), motion, target.leg, lock
    )
    if lock:
        ankles[..., ::2] += _slide_correction(
            ankles, ankles + rotate(feet, target.toes), motion, target.leg
        )
    heights = (ankles[..., 1, None] + soles) / target.leg

    # A knee snaps as it locks, so it straightens at most half of the way from the source's.
    reach = _ROBOT_REACH if is_robot else 1.0
    longest = np.minimum((1 + np.linalg.norm(motion.legs, axis=-1)) / 2, reach) * lengths
    legs = ankles - sockets
    upright = np.sqrt(np.maximum(longest**2 - legs[..., 0] ** 2 - legs[..., 2] ** 2, 0))
    short = np.clip(-legs[..., 1] - upright, 0, 0.15 * target.leg)
    drop = upper_envelope(
        (short * smoothstep(heights.min(axis=-1), 0.1, 0.02)).max(axis=1), 0.06 * fps
    )
    hips, sockets = hips - drop[:, None] * UP, sockets - drop[:, None, None] * UP

    legs = ankles - sockets
    spans = np.minimum(np.linalg.norm(legs, axis=-1), longest)
    thighs, shins = _bent_legs(normalize(legs), spans, motion, target.bones)
    pitch = np.arcsin(np.clip(-rotate(feet, FORWARD)[..., 1], -1, 1))
    bends = np.clip(pitch - np.arcsin(np.clip(heights[..., 1] / 0.1, 0, 1)), 0, 1.2)
    contacts = motion.still * smoothstep(heights - heights.min(axis=-1, keepdims=True), 0.02, 0.005)
    ankles = sockets + normalize(legs) * spans[..., None]
    return FootTargets(hips, ankles, thighs, shins, feet, bends, contacts)


def _flattened(feet: np.ndarray, grounded: np.ndarray) -> np.ndarray:
    """A standing foot that is nearly flat is made so."""
    ups = rotate(feet, UP)
    share = grounded * smoothstep(vector_angle(ups, UP), np.radians(22), np.radians(4))
    return multiply_xyzw(slerp_xyzw(IDENTITY_XYZW, swing_xyzw(ups, UP), share), feet)


def _within_ankle_range(feet: np.ndarray, motion: SourceMotion) -> np.ndarray:
    """The feet as the G1's ankles can hold them, so that a pointed foot does not bend the leg.

    A foot that stands flat stays so, and there the leg gives way.
    """
    turns = rotations.xyzw_to_axis_angle(relative_xyzw(motion.shins, feet))
    tilt = vector_angle(rotate(feet, UP), UP)
    flat = motion.grounded * smoothstep(tilt, np.radians(35), np.radians(10))
    free = 1 - upper_envelope(flat, 0.06 * motion.fps)
    turns += free[..., None] * (np.clip(turns, *_ANKLE_RANGE.T) - turns)
    return multiply_xyzw(motion.shins, rotations.axis_angle_to_xyzw(turns))


def _floor_correction(
    clearance: np.ndarray, motion: SourceMotion, leg: float, lock: bool
) -> np.ndarray:
    """The vertical shift [F, 2] that puts planted soles on the floor and swinging ones above it."""
    grip = motion.grounded * lock
    lift = np.stack(
        [
            weighted_smooth(-clearance[:, n], 1000 ** grip[:, n] - 1, 0.08 * motion.fps, 1)
            for n in (0, 1)
        ],
        1,
    )
    least = 0.7 * leg * np.maximum(motion.clearance, 0) * smoothstep(grip, 0.3, 0)
    lift += gaussian_smooth(np.maximum(least - clearance - lift, 0), 0.02 * motion.fps)
    return np.maximum(lift, -clearance)


def _slide_correction(
    ankles: np.ndarray, toes: np.ndarray, motion: SourceMotion, leg: float
) -> np.ndarray:
    """The ground shift [F, 2, 2] that stops the slower end of each planted foot."""
    squares = (motion.speeds[1:] + motion.speeds[:-1]) ** 4 + 1e-9
    on_toe = (squares[..., 0] / squares.sum(axis=-1))[..., None]
    steps = on_toe * np.diff(toes, axis=0) + (1 - on_toe) * np.diff(ankles, axis=0)
    grip = (motion.still[1:] + motion.still[:-1]).max(axis=-1) / 2
    shift = np.stack(
        [cancel_steps(steps[:, n, ::2], grip[:, n], motion.fps) for n in (0, 1)], axis=1
    )
    size = np.linalg.norm(shift, axis=-1, keepdims=True) / (_MAX_SHIFT * leg)
    return shift / (1 + size**6) ** (1 / 6)


def _bent_legs(
    directions: np.ndarray, spans: np.ndarray, motion: SourceMotion, bones: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The frames of thighs and shins that span these distances, in the source's plane."""
    hinges = rotate(swing_xyzw(motion.legs, directions), rotate(motion.thighs, LEFT))
    straight, spans = frame_xyzw(hinges, -directions), np.maximum(spans, 1e-9)

    def bone(own: np.ndarray, other: np.ndarray, sign: int) -> np.ndarray:
        cosine = (own**2 + spans**2 - other**2) / (2 * own * spans)
        return multiply_xyzw(straight, about_xyzw(LEFT, sign * np.arccos(np.clip(cosine, -1, 1))))

    return bone(bones[:, 0], bones[:, 1], -1), bone(bones[:, 1], bones[:, 0], 1)
