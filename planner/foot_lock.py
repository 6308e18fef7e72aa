"""Foot locking: bend the legs so that planted feet stay put and none is below the floor.

It needs nothing but a plan and its first context frame. The next plan starts from locked frames,
so no state is carried between plans.

Inside, vectors have their x, y and z first and [leg, plan, frame] last, which keeps NumPy's inner
loops long and its calls few.
"""

import numpy as np

from ..motion import g1
from ..motion.features import FPS
from ..motion.geometry import rotations

RELEASE_HALFLIFE = 0.08  # s, for a correction to fade once the foot has lifted
MAX_CORRECTION = 0.08  # m along x or z; a foot that slid further is let go
DAMPING = 0.02  # m; keeps a straight knee from snapping

_BLOCK = 512  # frames over which a product of release factors does not underflow
_LEGS = slice(0, 12)  # hinges: six of the left leg, six of the right
_COLUMNS = slice(7, 19)
_TOE = g1.SKELETON.offsets[g1.FOOT_POINTS[1]]
_ANKLE_HEIGHT = -_TOE[1]
_LOWEST, _HIGHEST = g1.HINGE_LIMITS[_LEGS].T
_RELEASE = 0.5 ** (1 / (FPS * RELEASE_HALFLIFE))
_DAMPING = DAMPING**2 * np.eye(6, 7)[..., None]


def _link_table() -> np.ndarray:
    """[hinge, leg, 18, 3]. Times a hinge's (1, cos, sin), it gives six vectors in its parent's
    frame: the three columns of its rotation, its offset, its axis, and a toe that it carries."""
    angles = np.array([0, np.pi / 2, np.pi])
    turns = g1.hinge_matrices(angles[:, None].repeat(12, axis=1), _LEGS)
    offsets = np.broadcast_to(g1.SKELETON.offsets[g1.HINGE_JOINTS[_LEGS]], (3, 12, 3))
    axes = np.einsum("ahij,hj->ahi", turns, g1.HINGE_AXES[_LEGS])
    vectors = np.concatenate([turns.mT, np.stack([offsets, axes, turns @ _TOE], axis=2)], axis=2)
    terms = np.stack([np.ones(3), np.cos(angles), np.sin(angles)], axis=1)
    table = np.linalg.solve(terms, vectors.reshape(3, -1))
    return table.reshape(3, 2, 6, 18).transpose(2, 1, 3, 0).copy()


_LINKS = _link_table()


def lock_feet(qpos: np.ndarray, contacts: np.ndarray, first_context: np.ndarray) -> np.ndarray:
    """`qpos` [B, F, 36] with its legs adjusted, given `contacts` [B, F, 4].

    Frame 0's feet are put where they are in `first_context` [B, 36], the frame it replaces.
    """
    # BLAS rounds the last of an odd number of poses differently, so the context fills four rows.
    # A plan's bits then do not depend on its place in a batch.
    poses = np.concatenate([first_context[:, None].repeat(4, axis=1), qpos], axis=1)
    joints, axes, toes = (each[..., 3:] for each in _legs(poses))
    ankles = joints[:, -1]
    shift = np.zeros(ankles.shape)
    shift[::2, ..., 1:] = _hold(ankles[::2], toes[::2], contacts)
    shift[1] = np.maximum(np.maximum(-toes[1], _ANKLE_HEIGHT - ankles[1]), 0)
    shift = shift.clip(-MAX_CORRECTION, MAX_CORRECTION)

    angles = qpos[..., _COLUMNS]
    bent = angles + _bend(joints, axes, shift)[..., 1:].transpose(2, 3, 1, 0).reshape(angles.shape)
    locked = qpos.copy()
    locked[..., _COLUMNS] = bent.clip(np.minimum(angles, _LOWEST), np.maximum(angles, _HIGHEST))
    return locked


def _legs(qpos: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """World positions and axes [3, 6, 2, B, F] of the leg hinges, and the toes [3, 2, B, F]."""
    poses = qpos.reshape(-1, g1.QPOS_WIDTH)
    angles = poses[:, _COLUMNS].reshape(-1, 2, 6).T
    terms = np.ones((6, 2, 3, len(poses)))
    terms[:, :, 1], terms[:, :, 2] = np.cos(angles), np.sin(angles)
    links = (_LINKS @ terms).reshape(6, 2, 6, 3, -1)

    world = np.empty((6, 3, 6, 2, len(poses)))  # vector, coordinate, hinge, leg, pose
    parent = rotations.xyzw_to_matrix(poses.take(g1.ROOT_XYZW, 1)).T[:, :, None].copy()
    for hinge, link in enumerate(links):
        parent = np.einsum("jiln,lvjn->viln", parent, link, out=world[:, :, hinge])[:3]
    world[3, :, 0] += poses.take(g1.ROOT_POSITION, 1).T[:, None]
    offsets, axes, toes = world[3:].reshape(3, 3, 6, 2, *qpos.shape[:-1])
    joints = offsets.cumsum(axis=1)
    return joints, axes, joints[:, -1] + toes[:, -1]


def _hold(ankles: np.ndarray, toes: np.ndarray, contacts: np.ndarray) -> np.ndarray:
    """The ground shift [2, 2, B, F] that undoes each foot's slip, from points [2, 2, B, 1 + F]."""
    # A frame's contact speaks for the step to the next. The step from the context is always undone.
    planted = np.ones((4, *contacts.shape[:2]), bool)
    planted[..., 1:] = contacts[:, :-1].transpose(2, 0, 1)
    on_ankle, on_toe = planted[0::2], planted[1::2]
    ankle_slip = on_ankle * (ankles[..., 1:] - ankles[..., :-1])
    slip = np.where(on_toe, toes[..., 1:] - toes[..., :-1], ankle_slip)
    # shift[t] = keep[t] * shift[t - 1] - slip[t], in closed form.
    keep, shift = np.where(on_ankle | on_toe, 1.0, _RELEASE), np.zeros(slip.shape)
    for start in range(0, slip.shape[-1], _BLOCK):
        block = slice(start, start + _BLOCK)
        kept = keep[..., block].cumprod(axis=-1)
        shift[..., block] = kept * (shift[..., [start - 1]] - (slip[..., block] / kept).cumsum(-1))
    return shift


def _bend(joints: np.ndarray, axes: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """Hinge changes [6, ...] that move the ankle by `shift` [3, ...] and keep the foot's rotation:
    one step of damped least squares."""
    columns = np.zeros((6, 7, *shift.shape[1:]))  # the Jacobian, then the motion that is wanted
    columns[:3, :6], columns[3:, :6] = g1.cross_first_axis(axes, joints[:, -1:] - joints), axes
    columns[:3, 6] = shift
    columns = columns.reshape(6, 7, -1)
    normal = np.einsum("iam,ibm->abm", columns[:, :6], columns) + _DAMPING
    for k in range(6):  # Gauss-Jordan, a column fewer each time; positive definite needs no pivots
        row = normal[k, 1:] / normal[k, 0]
        normal = normal[:, 1:] - normal[:, :1] * row
        normal[k] = row
    return normal.reshape(6, *shift.shape[1:])
