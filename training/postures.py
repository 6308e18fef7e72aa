"""Random postures and key frames, so that the networks follow styles that they never saw."""

from functools import cache

import numpy as np

from ..motion import g1, rotations
from ..styles import IDLE
from ..styles.builtin import builtin_styles
from .body import LEG_HINGES, POSTURE, posture_of

_MIRROR = np.where(g1.HINGE_AXES[-7:, 0] == 1, 1.0, -1.0)
# The mean and spread of a left arm: shoulder pitch, roll and yaw; elbow; wrist roll, pitch and yaw.
_HANGING_ARM = np.array([[0.0, 0.3, -0.2, 0.6, 0, 0, 0], [0.35, 0.13, 0.3, 0.55, 0.4, 0.2, 0.2]])
_RAISED_ARM = np.array([[-0.9, 0.5, 0.0, 0.4, 0, 0, 0], [0.85, 0.45, 0.55, 0.7, 0.5, 0.35, 0.3]])
_WAIST = np.array([[0.0, 0.0, 0.1], [0.13, 0.08, 0.16]])


@cache
def _builtin() -> tuple[np.ndarray, np.ndarray]:
    """The idle posture, and each different built-in one."""
    postures = {style.name: posture_of(style.qpos[0]) for style in builtin_styles()}
    return postures[IDLE], np.unique(list(postures.values()), axis=0)


def random_postures(rng: np.random.Generator, count: int) -> np.ndarray:
    """`POSTURE` [count, 19]: the idle one, built-in ones, and invented ones."""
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

    idle, builtin = _builtin()
    kind = rng.random((count, 1))
    return np.select([kind < 0.27, kind < 0.45], [idle, rng.choice(builtin, count)], invented)


def roughened(rng: np.random.Generator, qpos: np.ndarray, amount: np.ndarray) -> np.ndarray:
    """Key frames [B, 4, 36] as if cut from a capture, by `amount` [B] from 0 to 1.

    The legs go astray, and the pelvis sways under the same chest, at any heading.
    """
    count, frames = qpos.shape[:2]

    def noise(*spread: float) -> np.ndarray:
        offset, drift = rng.normal(size=(2, count, 1, len(spread)))
        time = np.linspace(-0.3, 0.3, frames)[:, None]
        return amount[:, None, None] * np.array(spread) * (offset + drift * time)

    rough, sway = qpos.copy(), noise(0.03, 0.06, 0.05)
    rough[..., 2:3] += noise(0.005)
    rough[..., 7 : 7 + LEG_HINGES] += noise(*2 * (0.12, 0.07, 0.15, 0.18, 0.15, 0.08))
    rough[..., 7 + LEG_HINGES : 10 + LEG_HINGES] -= sway[..., [1, 2, 0]]
    turn = rotations.axis_angle_to_xyzw(sway)
    rough[..., g1.ROOT_XYZW] = rotations.multiply_xyzw(qpos[..., g1.ROOT_XYZW], turn)
    return g1.placed(rough, (0.0, 0.0), np.where(amount > 0, rng.uniform(-np.pi, np.pi, count), 0))
