"""Foot locking: bend the legs so that planted feet stay put and none is below the floor.

It needs nothing but a plan and its first context frame. The next plan starts from locked frames,
so no state is carried between plans.
"""

import numpy as np

from ..motion import g1, rotations
from ..motion.features import FPS

RELEASE_HALFLIFE = 0.08  # s, for a correction to fade once the foot has lifted
MAX_CORRECTION = 0.08  # m along x or z; a foot that slid further is let go
DAMPING = 0.02  # m; keeps a straight knee from snapping

_LEGS = slice(0, 12)  # hinges: six of the left leg, six of the right
_COLUMNS = slice(7, 19)
_OFFSETS = g1.SKELETON.offsets[g1.HINGE_JOINTS[_LEGS]].reshape(2, 6, 3, 1)
_AXES = g1.HINGE_AXES[_LEGS].reshape(2, 6, 3, 1)
_TOE = g1.SKELETON.offsets[g1.FOOT_POINTS[1]]
_ANKLE_HEIGHT = -_TOE[1]
_LOWEST, _HIGHEST = g1.HINGE_LIMITS[_LEGS].T


def lock_feet(qpos: np.ndarray, contacts: np.ndarray, first_context: np.ndarray) -> np.ndarray:
    """`qpos` [B, F, 36] with its legs adjusted, given `contacts` [B, F, 4].

    Frame 0's feet are put where they are in `first_context` [B, 36], the frame it replaces.
    """
    joints, axes, toes = _legs(np.concatenate([first_context[:, None], qpos], axis=1))
    ankles = joints[..., -1, :]
    shift = np.empty_like(ankles[:, 1:])
    shift[..., ::2] = _hold(ankles[..., ::2], toes[..., ::2], contacts)
    sole = np.minimum(toes[:, 1:, :, 1], ankles[:, 1:, :, 1] - _ANKLE_HEIGHT)
    shift[..., 1] = np.clip(-sole, 0, MAX_CORRECTION)

    angles = qpos[..., _COLUMNS]
    bent = angles + _bend(joints[:, 1:], axes[:, 1:], shift).reshape(angles.shape)
    locked = qpos.copy()
    locked[..., _COLUMNS] = np.clip(bent, np.minimum(angles, _LOWEST), np.maximum(angles, _HIGHEST))
    return locked


def _legs(qpos: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """World positions and axes [..., 2, 6, 3] of the leg hinges, and the toes [..., 2, 3]."""
    local = g1.hinge_matrices(qpos[..., _COLUMNS], _LEGS).reshape(*qpos.shape[:-1], 2, 6, 3, 3)
    chain = np.empty((*qpos.shape[:-1], 2, 7, 3, 3))
    chain[..., 0, :, :] = rotations.xyzw_to_matrix(qpos[..., None, g1.ROOT_XYZW])
    for hinge in range(6):
        chain[..., hinge + 1, :, :] = chain[..., hinge, :, :] @ local[..., hinge, :, :]
    bones = (chain[..., :-1, :, :] @ _OFFSETS)[..., 0]
    joints = qpos[..., None, None, g1.ROOT_POSITION] + np.cumsum(bones, axis=-2)
    axes = (chain[..., 1:, :, :] @ _AXES)[..., 0]
    return joints, axes, joints[..., -1, :] + chain[..., -1, :, :] @ _TOE


def _hold(ankles: np.ndarray, toes: np.ndarray, contacts: np.ndarray) -> np.ndarray:
    """The ground shift [B, F, 2, 2] that undoes each foot's slip, from points [B, 1 + F, 2, 2]."""
    # A frame's contact speaks for the step to the next. The step from the context is always undone.
    planted = np.concatenate([np.ones_like(contacts[:, :1]), contacts[:, :-1]], axis=1)
    on_ankle, on_toe = planted[..., 0::2, None], planted[..., 1::2, None]
    slip = np.where(on_toe, toes[:, 1:] - toes[:, :-1], on_ankle * (ankles[:, 1:] - ankles[:, :-1]))
    # shift[t] = keep[t] * shift[t - 1] - slip[t], in closed form.
    kept = np.cumprod(np.where(on_ankle | on_toe, 1, 0.5 ** (1 / (FPS * RELEASE_HALFLIFE))), axis=1)
    return np.clip(-kept * np.cumsum(slip / kept, axis=1), -MAX_CORRECTION, MAX_CORRECTION)


def _bend(joints: np.ndarray, axes: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """Hinge changes [..., 6] that move the ankle by `shift` [..., 3] and keep the foot's rotation:
    one step of damped least squares."""
    moves = rotations.cross(axes, joints[..., -1:, :] - joints)
    columns = np.concatenate([moves, axes], axis=-1)
    normal = columns @ columns.mT + DAMPING**2 * np.eye(6)
    return np.linalg.solve(normal, moves @ shift[..., None])[..., 0]
