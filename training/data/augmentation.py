"""Random postures and key frames, so that the networks follow styles that they never saw."""

import numpy as np

from ...motion import g1
from ...motion.geometry import rotations, smoothstep
from ..gait.sole import FLAT_HEIGHTS
from ..gait.whole_body import LEG_HINGES, POSTURE, clip_to_limits

_MIRROR = np.where(g1.HINGE_AXES[-7:, 0] == 1, 1.0, -1.0)
# The mean and spread of a left arm: shoulder pitch, roll and yaw; elbow; wrist roll, pitch and yaw.
_HANGING_ARM = np.array([[0.0, 0.3, -0.2, 0.6, 0, 0, 0], [0.35, 0.13, 0.4, 0.55, 0.5, 0.25, 0.25]])
_RAISED_ARM = np.array([[-0.9, 0.5, 0.0, 0.4, 0, 0, 0], [0.85, 0.45, 0.6, 0.7, 0.6, 0.35, 0.3]])
_WAIST = np.array([[0.0, 0.0, 0.1], [0.15, 0.09, 0.16]])
_LEG_SPREAD = (0.12, 0.07, 0.15, 0.18, 0.15, 0.08)


def random_postures(rng: np.random.Generator, count: int) -> np.ndarray:
    """Sample `POSTURE` [count, 19] that a walker can hold."""
    raised = rng.random((count, 1, 1, 1)) < 0.55
    mean, spread = np.moveaxis(np.where(raised, _RAISED_ARM, _HANGING_ARM), -2, 0)
    shared, own = rng.normal(size=(count, 1, 7)), rng.normal(size=(count, 2, 7))
    asymmetry = rng.uniform(0, np.pi / 2, (count, 1, 1))
    arms = mean + spread * (np.cos(asymmetry) * shared + np.sin(asymmetry) * own)
    arms[..., 1] = np.maximum(arms[..., 1], 0.05)  # clear of the chest
    arms[:, 1] *= _MIRROR
    crouch = rng.random(count) ** 3
    invented = POSTURE.pack(
        height=0.785 - 0.17 * crouch - 0.025 * rng.random(count),
        lean=rng.normal(0.2 * crouch, 0.08),
        waist=rng.normal(_WAIST[0], _WAIST[1], (count, 3)),
        arms=arms,
    )
    invented[:, 2:] = np.clip(invented[:, 2:], *(0.9 * g1.HINGE_LIMITS[LEG_HINGES:].T))
    return invented


def crouch_postures(rng: np.random.Generator, postures: np.ndarray) -> np.ndarray:
    """Make `postures` [B, 19] squat or bow at random, as to pick something up."""
    lower, (squat, bow) = postures.copy(), rng.random((2, len(postures)))
    POSTURE.view(lower, "height")[:] = 0.76 - 0.33 * squat
    POSTURE.view(lower, "lean")[:] = 0.3 * squat + 0.9 * bow
    return lower


def perturb_key_frames(
    rng: np.random.Generator, qpos: np.ndarray, amount: np.ndarray
) -> np.ndarray:
    """Add capture-like noise to key frames [B, 4, 36], scaled by `amount` [B] from 0 to 1.

    The legs are displaced, the pelvis sways under an unchanged chest, and the heading is random.
    """
    count, frames = qpos.shape[:2]

    def noise(*spread: float) -> np.ndarray:
        offset, drift = rng.normal(size=(2, count, 1, len(spread)))
        time = np.linspace(-0.3, 0.3, frames)[:, None]
        return amount[:, None, None] * np.array(spread) * (offset + drift * time)

    sway = noise(0.03, 0.06, 0.05)
    rough = _tilted(qpos, sway)
    rough[..., 2:3] += noise(0.005)
    rough[..., 7 : 7 + LEG_HINGES] += noise(*2 * _LEG_SPREAD)
    rough[..., 7 + LEG_HINGES : 10 + LEG_HINGES] -= sway[..., [1, 2, 0]]
    return g1.placed(rough, (0.0, 0.0), np.where(amount > 0, rng.uniform(-np.pi, np.pi, count), 0))


def perturb_endpoints(rng: np.random.Generator, qpos: np.ndarray) -> np.ndarray:
    """Blend some windows [B, F, 36] from or into random poses that no walker takes.

    This teaches the networks to reach key poses that they have not seen.
    """
    count, frames = qpos.shape[:2]
    time, changed = np.linspace(0, 1, frames)[:, None], qpos.copy()

    def sometimes(share: float) -> np.ndarray:
        return (rng.random(count) < share)[:, None, None]

    ends = [random_postures(rng, count)[:, None, 2:] for _ in range(2)]
    start, end = (
        sometimes(share) * rng.random((count, 1, 1)) * (pose - qpos[:, frame, None, -17:])
        for share, pose, frame in zip((0.25, 0.45), ends, (0, -1), strict=True)
    )
    changed[..., -17:] += start + smoothstep(time, 0.08, 0.95) * (end - start)

    shares = sometimes(0.08) * (1 - smoothstep(time, 0.08, 0.6))
    shares = shares + sometimes(0.25) * smoothstep(time, 0.4, 0.95)
    rows = shares.any((1, 2))
    noise = shares[rows] * rng.normal(size=(rows.sum(), 1, LEG_HINGES + 3))
    odd = _tilted(changed[rows], noise[..., :3] * (0.12, 0.0, 0.07))
    odd[..., 7 : 7 + LEG_HINGES] += noise[..., 3:] * 1.5 * np.tile(_LEG_SPREAD, 2)
    odd = clip_to_limits(odd)
    odd[..., 2] += _lowest_sole(qpos[rows]) - _lowest_sole(odd)
    changed[rows] = odd
    return clip_to_limits(changed)


def _tilted(qpos: np.ndarray, axis_angle: np.ndarray) -> np.ndarray:
    tilted, turn = qpos.copy(), rotations.axis_angle_to_xyzw(axis_angle)
    tilted[..., g1.ROOT_XYZW] = rotations.multiply_xyzw(qpos[..., g1.ROOT_XYZW], turn)
    return tilted


def _lowest_sole(qpos: np.ndarray) -> np.ndarray:
    heights = g1.forward_kinematics(qpos)[0][..., g1.FOOT_POINTS, 1]
    return (heights - FLAT_HEIGHTS).min(-1)
