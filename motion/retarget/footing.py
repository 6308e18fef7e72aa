"""Where a figure of other proportions puts its hips and feet, so that planted feet stay put."""

from dataclasses import dataclass

import numpy as np

from .. import g1
from ..aiming import FORWARD, LEFT, UP, about_xyzw, angle_of, frame_xyzw, swing_xyzw
from ..rotations import IDENTITY_XYZW, multiply_xyzw, normalize, rotate, slerp_xyzw
from ..seams import smoothstep
from .curves import blurred, cancelling, drawn_to, envelope
from .performance import HEEL, Performance
from .physique import Physique

_MOST_SHIFT = 0.2
"""In leg lengths. A foot that slid further in the source is meant to slide."""


@dataclass(frozen=True, eq=False)
class Footing:
    """In the target's world. After the frames come the left and the right side."""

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


def sole_points(target: Physique) -> np.ndarray:
    """[2, 2, 3] each foot's heel and toe on its sole, in the foot's frame."""
    points = np.stack([np.tile(-HEEL * target.leg * FORWARD, (2, 1)), target.toes], axis=1)
    points[..., 1] = -target.sole
    return points


def find_footing(act: Performance, target: Physique, *, lock: bool, reach: float = 1.0) -> Footing:
    """`reach` is the share of its length to which a leg may stretch."""
    lengths, fps = target.bones.sum(axis=1), act.fps
    hips = act.hips * target.leg + target.sole * UP
    if act.anchor is not None and not target.body.skeleton.matches(g1.SKELETON):
        pelvis = rotate(act.pelvis, target.places[target.body["pelvis"]])
        hips[:, ::2] = act.anchor * target.leg - pelvis[:, ::2]
    sockets = hips[:, None] + rotate(act.pelvis[:, None], target.places[target.body.both("hip")])
    ankles = sockets + act.legs * lengths[:, None]
    ankles[..., 1] = act.ankle_heights * target.leg + target.sole

    feet = _flattened(act.feet, act.grounded) if lock else act.feet
    soles = rotate(feet[:, :, None], sole_points(target))[..., 1]
    ankles[..., 1] += _lift(ankles[..., 1] + soles.min(axis=-1), act, target.leg, lock)
    if lock:
        ankles[..., ::2] += _hold(ankles, ankles + rotate(feet, target.toes), act, target.leg)
    heights = (ankles[..., 1, None] + soles) / target.leg

    # A knee snaps as it locks, so it straightens at most half of the way from the performer's.
    longest = np.minimum((1 + np.linalg.norm(act.legs, axis=-1)) / 2, reach) * lengths
    legs = ankles - sockets
    upright = np.sqrt(np.maximum(longest**2 - legs[..., 0] ** 2 - legs[..., 2] ** 2, 0))
    short = np.clip(-legs[..., 1] - upright, 0, 0.15 * target.leg)
    drop = envelope((short * smoothstep(heights.min(axis=-1), 0.1, 0.02)).max(axis=1), 0.06 * fps)
    hips, sockets = hips - drop[:, None] * UP, sockets - drop[:, None, None] * UP

    legs = ankles - sockets
    spans = np.minimum(np.linalg.norm(legs, axis=-1), longest)
    thighs, shins = _bent_legs(normalize(legs), spans, act, target.bones)
    pitch = np.arcsin(np.clip(-rotate(feet, FORWARD)[..., 1], -1, 1))
    bends = np.clip(pitch - np.arcsin(np.clip(heights[..., 1] / 0.1, 0, 1)), 0, 1.2)
    contacts = act.still * smoothstep(heights - heights.min(axis=-1, keepdims=True), 0.02, 0.005)
    ankles = sockets + normalize(legs) * spans[..., None]
    return Footing(hips, ankles, thighs, shins, feet, bends, contacts)


def _flattened(feet: np.ndarray, grounded: np.ndarray) -> np.ndarray:
    """A standing foot that is nearly flat is made so."""
    ups = rotate(feet, UP)
    share = grounded * smoothstep(angle_of(ups, UP), np.radians(22), np.radians(4))
    return multiply_xyzw(slerp_xyzw(IDENTITY_XYZW, swing_xyzw(ups, UP), share), feet)


def _lift(clearance: np.ndarray, act: Performance, leg: float, lock: bool) -> np.ndarray:
    """[F, 2] what puts standing soles on the floor, and keeps swinging ones off it."""
    grip = act.grounded * lock
    lift = np.stack(
        [drawn_to(-clearance[:, n], 1000 ** grip[:, n] - 1, 0.08 * act.fps, 1) for n in (0, 1)], 1
    )
    least = 0.7 * leg * np.maximum(act.clearance, 0) * smoothstep(grip, 0.3, 0)
    lift += blurred(np.maximum(least - clearance - lift, 0), 0.02 * act.fps)
    return np.maximum(lift, -clearance)


def _hold(ankles: np.ndarray, toes: np.ndarray, act: Performance, leg: float) -> np.ndarray:
    """[F, 2, 2] the ground shift that stops the stiller end of each planted foot."""
    squares = (act.speeds[1:] + act.speeds[:-1]) ** 4 + 1e-9
    on_toe = (squares[..., 0] / squares.sum(axis=-1))[..., None]
    steps = on_toe * np.diff(toes, axis=0) + (1 - on_toe) * np.diff(ankles, axis=0)
    grip = (act.still[1:] + act.still[:-1]).max(axis=-1) / 2
    shift = np.stack([cancelling(steps[:, n, ::2], grip[:, n], act.fps) for n in (0, 1)], axis=1)
    size = np.linalg.norm(shift, axis=-1, keepdims=True) / (_MOST_SHIFT * leg)
    return shift / (1 + size**6) ** (1 / 6)


def _bent_legs(
    directions: np.ndarray, spans: np.ndarray, act: Performance, bones: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The frames of thighs and shins that span these distances, in the performer's plane."""
    hinges = rotate(swing_xyzw(act.legs, directions), rotate(act.thighs, LEFT))
    straight, spans = frame_xyzw(hinges, -directions), np.maximum(spans, 1e-9)

    def bone(own: np.ndarray, other: np.ndarray, sign: int) -> np.ndarray:
        cosine = (own**2 + spans**2 - other**2) / (2 * own * spans)
        return multiply_xyzw(straight, about_xyzw(LEFT, sign * np.arccos(np.clip(cosine, -1, 1))))

    return bone(bones[:, 0], bones[:, 1], -1), bone(bones[:, 1], bones[:, 0], 1)
