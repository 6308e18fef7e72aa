"""A motion independent of its skeleton: each body part's rotation, and the feet's contacts.

Lengths are in the source's leg lengths, which removes both its unit and its height. Arrays have the
frames first, and then the left and the right side.
"""

import numpy as np

from .. import g1
from ..geometry.curves import smoothstep, speeds, upper_envelope, weighted_smooth, window_sum
from ..geometry.directions import LEFT, UP, frame_xyzw, swing_xyzw, unrotate, vector_angle
from ..geometry.rotations import IDENTITY_XYZW, cross, multiply_xyzw, normalize, rotate
from ..humanoid import ARM, LEG, SIDES, Anatomy
from .hands import Hand
from .rest_pose import DEFAULT_FOOT, FLEXION, RestPose
from .treadmill import treadmill_travel

HEEL = 0.06
"""How far a heel is behind its ankle, in leg lengths."""

_LEVELLING_SECONDS = 0.45
_MIN_STANCE_SECONDS = 0.15  # s, of a foot that stands above the floor


class SourceMotion:
    """What retargeting reads from the source. Rotations are those of `RestPose.frames`."""

    def __init__(self, source: RestPose) -> None:
        from scipy.ndimage import grey_opening

        body, positions = source.body, source.positions / source.leg
        self.fps = source.clip.fps
        self.pelvis, self.chest = source.frames(body["pelvis"]), source.frames(body["chest"])
        self.neck = source.frames([body["chest"], *body.neck()])
        """[F, N, 4] from the chest up to the head, or the chest alone if there is no head."""
        self.fingers = [Hand(source, side).motion() for side in SIDES]
        self.trunk = self._trunk(source)
        """The chest's frame, swung to where a stiff back would carry the shoulders."""
        self.collars = np.stack([self._collar_swing(source, side) for side in SIDES], axis=1)
        """[F, 2, 4] each collarbone's swing in the chest's frame."""
        self.upper_arms, self.forearms = _limbs(source, ARM)
        self.thighs, self.shins = _limbs(source, LEG)
        self.hands, self.feet = source.frames(body.both("wrist")), source.frames(body.both("ankle"))

        hips, ankles = positions[:, body.both("hip")], positions[:, body.both("ankle")]
        self.legs = (ankles - hips) * (source.leg / source.bones.sum(axis=1))[:, None]
        """[F, 2, 3] from hip to ankle, each in its own length."""
        toes = source.toes / source.leg
        tips = ankles + rotate(self.feet, toes)
        self.treadmill = treadmill_travel(hips.mean(axis=1), np.stack([ankles, tips], 2), self.fps)
        """[F, 3] the travel that is added to a walk on the spot, so that its feet are planted."""
        positions, hips, ankles, tips = (
            each + self.treadmill[:, None] for each in (positions, hips, ankles, tips)
        )
        self.speeds = speeds(np.stack([ankles, tips], axis=2), self.fps)
        """[F, 2, 2] the speed of each ankle and toe."""
        if not body.skeleton.matches(g1.SKELETON):
            self.feet = _levelled(self.feet, ankles, self.fps)
        depths = unrotate(self.feet, tips - ankles)[..., 1]
        pace = speeds(hips.mean(axis=1), self.fps)[:, None, None]
        self.still = smoothstep(self.speeds, 0.45 + 0.2 * pace, 0.15 + 0.1 * pace)
        """[F, 2, 2] from 0 to 1. A runner's planted foot is less still than a walker's."""

        heels = ankles + rotate(self.feet, depths[..., None] * UP - [0, 0, HEEL])
        soles, planted = np.minimum(heels[..., 1], tips[..., 1]), self.still.max(axis=-1)
        lowest = positions[:, [j for part, j in body.joints.items() if part != "pelvis"], 1].min(1)
        standing = planted * smoothstep((hips - ankles)[..., 1], 0.4, 0.6)
        floor = _floor(soles, planted, standing, lowest, self.fps)
        self.floor = floor * source.leg
        """The floor's height in the source, in metres."""
        low = smoothstep(soles - floor, 0.12, 0.07)
        self.grounded = planted * low
        """[F, 2] from 0 to 1: whether each foot is planted on the floor, not on a stair."""
        # At the top of a hop, a foot hangs still for a moment. On a stair, it stays.
        staying = grey_opening(self.still, (max(round(_MIN_STANCE_SECONDS * self.fps), 1), 1, 1))
        self.still = staying + low[..., None] * (self.still - staying)
        ground = floor + _ground_height(soles - floor, self.grounded, self.fps)
        # Where the floor was guessed too high, the body rises, and not the feet alone.
        ground -= upper_envelope(np.maximum(ground - soles.min(axis=1) - 0.01, 0), 0.06 * self.fps)
        self.clearance = soles - ground[:, None]
        """[F, 2] the height of each sole above the ground."""
        self.touches = _touches(positions[..., 1] - ground[:, None], self.clearance, body)
        """[F] from 0 to 1 by part: whether the pelvis, the chest, a knee or a hand is down."""
        level = ground[:, None] - depths
        self.ankle_heights = ankles[..., 1] - level
        """[F, 2] above those of flat feet."""
        self.hips = hips.mean(axis=1) - level.mean(axis=1)[:, None] * UP
        """[F, 3] the point between the hips, with its height above the ankles of flat feet."""
        self.anchor = positions[:, 0, ::2] if body.skeleton.matches(g1.SKELETON) else None
        """[F, 2] the ground point of a G1's pelvis, which is the point that plans steer."""

    def __len__(self) -> int:
        return len(self.hips)

    def _trunk(self, source: RestPose) -> np.ndarray:
        waist, chest, lower, upper = spine_vectors(source)
        top = source.positions[:, chest] + rotate(self.chest, upper)
        stiff = rotate(self.chest, lower + upper)
        return multiply_xyzw(swing_xyzw(stiff, top - source.positions[:, waist]), self.chest)

    def _collar_swing(self, source: RestPose, side: str) -> np.ndarray:
        if (collar := source.body.joints.get(f"{side}_collar")) is None:
            return np.broadcast_to(IDENTITY_XYZW, self.chest.shape)
        shoulder = source.body[f"{side}_shoulder"]
        bone = unrotate(self.chest, source.positions[:, shoulder] - source.positions[:, collar])
        return swing_xyzw(source.bone(collar, shoulder), bone)


def spine_vectors(rest: RestPose) -> tuple[int, int, np.ndarray, np.ndarray]:
    """The first spine joint, the chest, the vector between them, and that on to the shoulders."""
    body, positions = rest.body, rest.rest_positions
    waist, chest = body.spine()[0], body["chest"]
    top = positions[body.both("shoulder")].mean(axis=0)
    return waist, chest, positions[chest] - positions[waist], top - positions[chest]


def _limbs(source: RestPose, limb: tuple[str, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The frames [F, 2, 4] of the upper and the lower bones, which share the hinge between them."""
    joints = [source.body.limb(side, limb) for side in SIDES]
    upper, lower = np.moveaxis(np.diff(source.positions[:, joints], axis=2), 2, 0)
    rigged = rotate(source.frames([source.body.carrier(*each[:2]) for each in joints]), LEFT)
    seen = FLEXION[limb] * normalize(cross(upper, lower))
    # A nearly straight limb does not show its plane, and one bent backward shows it reversed.
    trust = smoothstep(vector_angle(upper, lower), np.radians(10), np.radians(45))
    trust *= smoothstep(np.vecdot(seen, rigged), -0.7, 0.0)
    frames = frame_xyzw(rigged + trust[..., None] * (seen - rigged), -upper)
    return frames, multiply_xyzw(swing_xyzw(upper, lower), frames)


def _levelled(feet: np.ndarray, ankles: np.ndarray, fps: float) -> np.ndarray:
    """The feet's frames [F, 2, 4], less the tilt that they have in the nearest flat stance.

    A capture's rest pose seldom has the soles level. Only nearby frames are asked, so that the
    result is the same wherever the clip is cut.
    """
    points = np.stack([ankles, ankles + rotate(feet, DEFAULT_FOOT)], axis=2)
    ups, heights = unrotate(feet, UP), ankles[..., 1]
    weights = smoothstep(speeds(points, fps).max(axis=-1), 0.35, 0.05)
    weights *= smoothstep(vector_angle(ups, UP), np.radians(35), np.radians(20))
    weights *= smoothstep(heights - heights.min(axis=1, keepdims=True), 0.1, 0.05)
    usual = window_sum(weights[..., None] * ups, _LEVELLING_SECONDS * fps)
    return multiply_xyzw(feet, swing_xyzw(UP, usual + 0.03 * UP))


def _touches(heights: np.ndarray, soles: np.ndarray, body: Anatomy) -> dict[str, np.ndarray]:
    """From the heights of the joints [F, J] and the soles [F, 2], and an adult's flesh."""
    upper = [*body.both("shoulder"), body["chest"], body.joints.get("head", body["chest"])]
    gaps = {
        "pelvis": heights[:, [body["pelvis"], *body.both("hip")]].min(axis=1) - 0.12,
        "chest": heights[:, upper].min(axis=1) - 0.1,
    }
    for knee, wrist in ((f"{side}_knee", f"{side}_wrist") for side in SIDES):
        gaps[knee] = heights[:, body[knee]] - 0.07
        gaps[wrist] = heights[:, body[wrist]] - 0.04
    # Where nobody stands, the floor's height is a guess, so a body just above it lies on it.
    lowest = np.min([*soles.T, *(gap for part, gap in gaps.items() if "wrist" not in part)], axis=0)
    error = np.maximum(lowest, 0) * smoothstep(lowest, 0.2, 0.1)
    return {part: smoothstep(gap - error, 0.08, 0.02) for part, gap in gaps.items()}


def _floor(
    soles: np.ndarray, planted: np.ndarray, standing: np.ndarray, lowest: np.ndarray, fps: float
) -> float:
    """The height at which the feet mostly stand, or that of the `lowest` joints [F] if they never
    do or the body is often far below it. `standing` [F, 2] is `planted` for an upright figure."""
    weights = standing + 0.02 * planted + 1e-4 * (soles == soles.min(axis=1, keepdims=True))
    low = np.quantile(soles, 0.05, weights=weights, method="inverted_cdf")
    feet = np.average(soles, weights=weights * smoothstep(soles - low, 0.08, 0.04))
    below = max(feet - np.quantile(lowest, 0.1) - 0.03, 0)
    trust = smoothstep(standing.sum() / fps, 0.05, 0.3) * smoothstep(below, 0.35, 0.2)
    return float(feet - (1 - trust) * below)


def _ground_height(heights: np.ndarray, grounded: np.ndarray, fps: float) -> np.ndarray:
    """The height [F] of the ground under the feet, since a studio's floor is seldom level."""
    weights = grounded.sum(axis=1)
    mean = (grounded * heights).sum(axis=1) / np.maximum(weights, 1e-9)
    return weighted_smooth(mean, weights, 0.2 * fps, leak=1e-3)
