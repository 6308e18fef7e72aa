"""The poses and velocities of the G1's links, as simulators report them, in MuJoCo's axes."""

from dataclasses import dataclass

import numpy as np

from ... import g1
from ...geometry import rotations

_JOINTS = np.append(0, g1.HINGE_JOINTS)
_TO_MUJOCO = [2, 0, 1]
_TO_XYZW = [1, 2, 3, 0]
_MOVED_BY = g1.SKELETON.descendants[np.ix_(_JOINTS, _JOINTS)].T.astype(float)
"""[30, 30] whether a link, in the rows, moves with the joint of another, in the columns."""


@dataclass(frozen=True, eq=False)
class LinkStates:
    """Of the pelvis and then of the link that each hinge turns, in the world."""

    position: np.ndarray
    """[F, 30, 3] of each link's origin."""
    wxyz: np.ndarray
    linear_velocity: np.ndarray
    angular_velocity: np.ndarray


def link_poses(qpos: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """World positions [F, 30, 3] and WXYZ rotations [F, 30, 4] of the links, from qpos [F, 36]."""
    root, local = qpos[:, g1.ROOT_POSITION], g1.qpos_to_local_xyzw(qpos)
    positions, xyzw = g1.SKELETON.forward_kinematics_xyzw(root, local)
    return positions[:, _JOINTS][..., _TO_MUJOCO], xyzw[:, _JOINTS][..., [3, *_TO_MUJOCO]]


def velocity(values: np.ndarray, fps: float) -> np.ndarray:
    """Central differences per second of values [F, ...]. A single frame stands still."""
    return _centred(np.diff(values, axis=0), fps)


def angular_velocity(wxyz: np.ndarray, fps: float) -> np.ndarray:
    """Central differences [F, ..., 3] of rotations [F, ..., 4], in the world's axes."""
    xyzw = wxyz[..., _TO_XYZW]
    turns = rotations.multiply_xyzw(xyzw[1:], rotations.invert_xyzw(xyzw[:-1]))
    return _centred(rotations.xyzw_to_axis_angle(turns), fps)


def _centred(steps: np.ndarray, fps: float) -> np.ndarray:
    if len(steps) == 0:
        return np.zeros((1, *steps.shape[1:]))
    padded = np.concatenate([steps[:1], steps, steps[-1:]])
    return (padded[:-1] + padded[1:]) * (fps / 2)


def joint_velocities(qpos: np.ndarray, fps: float) -> np.ndarray:
    """From qpos [F, 36], [F, 35]: the root's linear and angular velocity, both in the world's
    axes, and the hinges' speeds."""
    root = velocity(qpos[:, :3], fps), angular_velocity(qpos[:, 3:7], fps)
    return np.hstack([*root, velocity(qpos[:, 7:], fps)])


def link_states(
    qpos: np.ndarray, velocities: np.ndarray, points: np.ndarray | None = None
) -> LinkStates:
    """The links' states from qpos [F, 36] and its `joint_velocities` [F, 35].

    Linear velocities are those of the links' origins, or of `points` [30, 3] in their frames.
    """
    position, wxyz = link_poses(qpos)
    xyzw, arms = wxyz[..., _TO_XYZW], position - position[:, :1]
    hinges = rotations.rotate(xyzw[:, 1:], g1.HINGE_AXES[:, _TO_MUJOCO]) * velocities[:, 6:, None]
    spins = np.concatenate([velocities[:, None, 3:6], hinges], axis=1)
    angular = _MOVED_BY @ spins
    # Each joint adds its spin, crossed with the way from that joint to the point.
    ends = arms if points is None else arms + rotations.rotate(xyzw, points)
    linear = rotations.cross(angular, ends) - _MOVED_BY @ rotations.cross(spins, arms)
    return LinkStates(position, wxyz, velocities[:, None, :3] + linear, angular)
