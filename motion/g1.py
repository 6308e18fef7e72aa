"""The Unitree G1: its skeleton, its hinges, and MuJoCo's qpos.

A qpos row is the root position and WXYZ quaternion in MuJoCo space (Z up, X forward), then 29
hinge angles. Everything else here is in motion space (Y up, Z forward).
"""

import cmath

import numpy as np
from numpy.typing import ArrayLike

from ..core import InputError
from .geometry import rotations
from .skeleton import joint_records, load_skeleton

SKELETON = load_skeleton("g1skel34")
_HINGES = {name: joint for name, joint in joint_records(SKELETON.name).items() if "axis" in joint}

QPOS_WIDTH = 7 + len(_HINGES)

ARMS = slice(22, QPOS_WIDTH)
"""The columns of qpos that hold both arms' hinges."""

HINGE_NAMES = tuple(name.removesuffix("_skel") for name in _HINGES)
HINGE_JOINTS = np.array([SKELETON.index(name) for name in _HINGES])
HINGE_LIMITS = np.array([joint["limits"] for joint in _HINGES.values()])
"""[29, 2] radians: lowest, highest."""
HINGE_AXES = np.eye(3)[["xyz".index(joint["axis"]) for joint in _HINGES.values()]]
HINGE_MOUNTS_XYZW = rotations.normalize(
    np.array([joint.get("mount_xyzw", rotations.IDENTITY_XYZW) for joint in _HINGES.values()])
)
"""[29, 4]: a hinged joint's local rotation is its mount followed by the turn about its axis."""

TIPS = np.setdiff1d(np.arange(1, len(SKELETON)), HINGE_JOINTS)
"""The toes and hand tips, which have no hinge."""
HIPS = (SKELETON.index("left_hip_pitch_skel"), SKELETON.index("right_hip_pitch_skel"))
FOOT_POINTS = np.array(
    [
        SKELETON.index(f"{side}_{point}")
        for side in ("left", "right")
        for point in ("ankle_roll_skel", "toe_base")
    ]
)
"""The joints that contacts refer to: left ankle, left toe, right ankle, right toe."""

# Columns of qpos that hold the root in motion space's order.
ROOT_POSITION = np.array([1, 2, 0])
ROOT_XYZW = np.array([5, 6, 4, 3])
ROOT_GROUND = np.array([1, 0])

_ROOT_PAIRS = np.array([0, 1, 3, 6, 4, 5])
_PAIR_TURNS = np.array([1j, 0.5j, 0.5j])
_HINGE_PARENTS = SKELETON.parents[HINGE_JOINTS]
_MIRROR_COLUMNS = np.r_[:7, 13:19, 7:13, 19:22, 29:36, 22:29]  # the legs and the arms change places
_MIRROR_SIGNS = np.r_[1, -1, 1, 1, -1, 1, -1, np.where(HINGE_AXES[:, 0], 1.0, -1.0)]


def _hinge_tables() -> tuple[np.ndarray, np.ndarray]:
    """Tables that map a hinge's (1, cos, sin) to its matrix, [29, 3, 9], and the matrix back to
    (sin, cos), [29, 9, 2].
    """
    mounts = rotations.xyzw_to_matrix(HINGE_MOUNTS_XYZW)
    along = HINGE_AXES[:, :, None] * HINGE_AXES[:, None, :]
    skew = rotations.cross(np.eye(3), HINGE_AXES[:, None, :])
    write = mounts[:, None] @ np.stack([along, np.eye(3) - along, skew], axis=1)

    # The entries that MotionBricks reads, which matters for rotations that are off the axis.
    entries = {0: [(2, 1), (2, 2)], 1: [(0, 2), (0, 0)], 2: [(1, 0), (1, 1)]}
    read = np.zeros((len(mounts), 3, 3, 2))
    for hinge, axis in enumerate(HINGE_AXES.argmax(-1)):
        for part, (row, column) in enumerate(entries[int(axis)]):
            read[hinge, :, column, part] = mounts[hinge, :, row]
    return write.reshape(-1, 3, 9), read.reshape(-1, 9, 2)


_WRITE_HINGES, _READ_HINGES = _hinge_tables()
_MOUNTED_AXES_XYZW = rotations.multiply_xyzw(
    HINGE_MOUNTS_XYZW, np.pad(HINGE_AXES, ((0, 0), (0, 1)))
)


def checked_qpos(qpos: ArrayLike) -> np.ndarray:
    """A float64 copy of `qpos` [F, 36] with unit root quaternions.

    Raises `InputError` for another shape, NaN, infinity, or a quaternion far from unit length.
    """
    try:
        rows = np.array(qpos, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError(f"qpos must be rows of {QPOS_WIDTH} numbers each.") from None
    if rows.ndim != 2 or rows.shape[1] != QPOS_WIDTH or len(rows) == 0:
        raise InputError(f"qpos must have shape [frames, {QPOS_WIDTH}], not {list(rows.shape)}.")
    if not np.isfinite(rows).all():
        raise InputError(f"qpos frame {np.argwhere(~np.isfinite(rows))[0, 0]} has NaN or infinity.")
    length = np.hypot.reduce(rows[:, 3:7], axis=-1)
    if (bad := np.flatnonzero(np.abs(length - 1) > 0.1)).size:
        raise InputError(
            f"qpos frame {bad[0]}: columns 3 to 6 must be a unit WXYZ quaternion, "
            f"but their length is {length[bad[0]]:.3g}."
        )
    rows[:, 3:7] /= length[:, None]
    return rows


def hinge_matrices(angles: np.ndarray, hinges: slice = slice(None)) -> np.ndarray:
    """Local rotations [..., H, 3, 3] of the chosen hinges at `angles` [..., H]."""
    flat = angles.reshape(-1, angles.shape[-1]).T
    terms = np.stack([np.ones_like(flat), np.cos(flat), np.sin(flat)], axis=-1)
    return (terms @ _WRITE_HINGES[hinges]).swapaxes(0, 1).reshape(*angles.shape, 3, 3)


def qpos_to_local_xyzw(qpos: np.ndarray) -> np.ndarray:
    """Local rotations [..., 34, 4]. The tips follow their parents."""
    half = qpos[..., 7:, None] / 2
    local = np.empty((*qpos.shape[:-1], len(SKELETON), 4))
    local[..., 0, :] = qpos[..., ROOT_XYZW]
    local[..., HINGE_JOINTS, :] = (
        np.cos(half) * HINGE_MOUNTS_XYZW + np.sin(half) * _MOUNTED_AXES_XYZW
    )
    local[..., TIPS, :] = rotations.IDENTITY_XYZW
    return local


def qpos_from_local(root_translation: np.ndarray, local_rotations: np.ndarray) -> np.ndarray:
    """qpos [..., 36] from the root's position and local matrices [..., 34, 3, 3], unclamped."""
    leading = root_translation.shape[:-1]
    hinged = local_rotations.reshape(-1, len(SKELETON), 9).swapaxes(0, 1)[HINGE_JOINTS]
    sin_cos = hinged @ _READ_HINGES
    qpos = np.empty((*leading, QPOS_WIDTH))
    qpos[..., ROOT_POSITION] = root_translation
    qpos[..., ROOT_XYZW] = rotations.matrix_to_xyzw(local_rotations[..., 0, :, :])
    qpos[..., 7:] = np.arctan2(sin_cos[..., 0], sin_cos[..., 1]).T.reshape(*leading, -1)
    return qpos


def qpos_from_6d(root_translation: np.ndarray, world_6d: np.ndarray) -> np.ndarray:
    """qpos [..., 36] from the root's position and world rotations in 6D [..., 34, 6].

    It takes half the time of going through `qpos_from_local`, because the poses are made the last
    axis, which keeps NumPy's inner loops long.
    """
    flat = world_6d.reshape(-1, len(SKELETON), 2, 3)
    world = np.empty((3, 3, len(SKELETON), len(flat)), flat.dtype)  # column, row, joint, pose
    world[:2] = flat.transpose(2, 3, 1, 0)
    x, y, z = world
    x /= np.maximum(np.sqrt(np.add.reduce(x * x)), 1e-12)
    y -= x * np.add.reduce(x * y)
    y /= np.maximum(np.sqrt(np.add.reduce(y * y)), 1e-12)
    z[:] = cross_first_axis(x, y)

    parent, child = (world.take(j, 2).reshape(3, 3, -1) for j in (_HINGE_PARENTS, HINGE_JOINTS))
    local = np.einsum("rim,cim->rcm", parent, child).reshape(9, len(HINGE_JOINTS), -1)
    sin_cos = _READ_HINGES.mT.astype(flat.dtype) @ local.swapaxes(0, 1)
    qpos = np.empty((len(flat), QPOS_WIDTH))
    qpos[:, ROOT_POSITION] = root_translation.reshape(-1, 3)
    qpos[:, ROOT_XYZW] = rotations.matrix_to_xyzw(world[:, :, 0].T)
    qpos[:, 7:] = np.arctan2(sin_cos[:, 0], sin_cos[:, 1]).T
    return qpos.reshape(*root_translation.shape[:-1], QPOS_WIDTH)


def cross_first_axis(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The cross product of vectors [3, ...]."""
    a, b = np.concatenate([a, a[:2]]), np.concatenate([b, b[:2]])
    return a[1:4] * b[2:] - a[2:] * b[1:4]


def forward_kinematics(qpos: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """World positions [..., 34, 3] and rotations [..., 34, 3, 3] as the networks expect them.

    The tips' world rotation is the identity: MotionBricks was trained so, and any other value is
    hundreds of standard deviations from its data.
    """
    local = rotations.xyzw_to_matrix(qpos_to_local_xyzw(qpos))
    positions, world = SKELETON.forward_kinematics(qpos[..., ROOT_POSITION], local)
    world[..., TIPS, :, :] = np.eye(3)
    return positions, world


def heading(qpos: np.ndarray) -> np.ndarray:
    """The heading [...] of the pelvis in radians, from qpos [..., 36]."""
    squares = _root_pairs(qpos) ** 2
    return np.angle(squares[..., 1] + squares[..., 2])


def heading_error(reference: np.ndarray, qpos: np.ndarray) -> float:
    """The turn about the vertical, in radians, that brings the pelvis of `qpos` [36] nearest to
    the reference's. Unlike a difference of yaws, it is sound for a robot that lies down."""
    (w, x, y, z), (a, b, c, d) = reference[3:7].tolist(), qpos[3:7].tolist()
    return cmath.phase(complex(w * a + x * b + y * c + z * d, z * a - w * d - x * c + y * b) ** 2)


def placed(qpos: np.ndarray, ground: ArrayLike, first_heading: ArrayLike) -> np.ndarray:
    """Move and turn motions [..., F, 36] so that frame 0 is over `ground` [..., 2] (x, z) and its
    pelvis has `first_heading` [...]."""
    return turned(qpos, ground, first_heading - heading(qpos[..., 0, :]))


def turned(qpos: np.ndarray, ground: ArrayLike, radians: np.ndarray) -> np.ndarray:
    """Turn motions [..., F, 36] by `radians` [...] about frame 0, and move that over `ground`."""
    pairs = _root_pairs(qpos)
    pairs[..., 0] -= pairs[..., :1, 0].copy()
    pairs *= np.exp(np.multiply.outer(radians, _PAIR_TURNS))[..., None, :]
    moved = qpos.copy()
    moved[..., _ROOT_PAIRS] = pairs.view(np.float64)
    moved[..., 1::-1] += np.asarray(ground)[..., None, :]
    return moved


def mirrored(qpos: np.ndarray) -> np.ndarray:
    """Poses [..., 36] with left and right swapped, as a mirror at x = 0 shows them."""
    return qpos[..., _MIRROR_COLUMNS] * _MIRROR_SIGNS


def _root_pairs(qpos: np.ndarray) -> np.ndarray:
    """The root as complex numbers [..., 3]: x + iy, and w + iz and x + iy of its quaternion.

    A turn by θ about MuJoCo's Z multiplies the first by exp(iθ) and the others by exp(iθ/2).
    """
    return np.ascontiguousarray(qpos.take(_ROOT_PAIRS, -1), np.float64).view(np.complex128)
