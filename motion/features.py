"""MotionBricks' features of G1 motion, over any leading axes before the frames.

Positions and velocities are in world axes. The *global* root holds a frame's position and heading,
and the *local* root their velocities.
"""

import numpy as np

from . import dynamics, g1
from .geometry import rotations
from .geometry.directions import GROUND
from .layout import Layout

FPS = 30

GLOBAL_ROOT = Layout(root_position=(3,), heading_cos_sin=(2,))
LOCAL_ROOT = Layout(heading_velocity=(), root_velocity_xz=(2,), root_height=())
POSE = Layout(positions=(33, 3), rotations_6d=(34, 6))
"""Joints 1 to 33 minus the root's x and z, and all 34 world rotations."""
BODY = POSE + Layout(velocities=(34, 3), contacts=(4,))

DUAL = GLOBAL_ROOT + LOCAL_ROOT + BODY  # 418 wide: the layout of a model's statistics
GLOBAL = GLOBAL_ROOT + BODY  # 414
LOCAL = LOCAL_ROOT + BODY  # 413
KEY_POSE = Layout(root_height=()) + POSE  # 304


def pose_features(positions: np.ndarray, global_rotations: np.ndarray) -> np.ndarray:
    """`POSE` [..., 303] from world positions [..., 34, 3] and rotations [..., 34, 3, 3]."""
    return POSE.pack(
        positions=positions[..., 1:, :] - positions[..., :1, :] * GROUND,
        rotations_6d=rotations.matrix_to_6d(global_rotations),
    )


def turn_pose(pose: np.ndarray, radians: np.ndarray) -> np.ndarray:
    """Rotate `POSE` features [..., 303], which are all 3-vectors, about +Y by `radians` [...]."""
    vectors = pose.reshape(*pose.shape[:-1], -1, 3)
    return (vectors @ rotations.heading_to_matrix(-radians)).reshape(pose.shape)


def global_root(position: np.ndarray, heading: np.ndarray) -> np.ndarray:
    """`GLOBAL_ROOT` [..., 5] from positions [..., 3] and headings [...]."""
    return np.concatenate([position, np.cos(heading)[..., None], np.sin(heading)[..., None]], -1)


def local_root(position: np.ndarray, heading: np.ndarray, fps: float = FPS) -> np.ndarray:
    """`LOCAL_ROOT` [..., F, 4] from positions [..., F, 3] and headings [..., F]."""
    return LOCAL_ROOT.pack(
        heading_velocity=dynamics.velocity(heading, fps, axis=-1, angles=True),
        root_velocity_xz=dynamics.velocity(position[..., ::2], fps, axis=-2),
        root_height=position[..., 1],
    )


def dual_features(
    positions: np.ndarray, global_rotations: np.ndarray, *, first_heading: float | None = 0.0
) -> np.ndarray:
    """`DUAL` [..., F, 418] from world positions [..., F, 34, 3] and rotations, at 30 FPS.

    The motion is first moved to start above the origin and, unless `first_heading` is None,
    turned to start with that heading.
    """
    positions = positions - positions[..., :1, :1, :] * GROUND
    heading = dynamics.hip_heading(positions[..., g1.HIPS[0], :], positions[..., g1.HIPS[1], :])
    if first_heading is not None:
        angle = first_heading - heading[..., :1]
        turn = rotations.heading_to_matrix(angle)
        positions, heading = positions @ turn.mT, heading + angle
        global_rotations = turn[..., None, :, :] @ global_rotations
    velocities = dynamics.velocity(positions, FPS, axis=-3)
    feet = positions[..., g1.FOOT_POINTS, :], velocities[..., g1.FOOT_POINTS, :]
    blocks = [
        global_root(positions[..., 0, :], heading),
        local_root(positions[..., 0, :], heading),
        pose_features(positions, global_rotations),
        velocities.reshape(*heading.shape, -1),
        dynamics.foot_contacts(*feet),
    ]
    return np.concatenate(blocks, axis=-1)


def integrate_root(local: np.ndarray, fps: float = FPS) -> tuple[np.ndarray, np.ndarray]:
    """Root positions [..., F, 3] and headings [..., F] from `LOCAL` or `LOCAL_ROOT` features.

    Frame 0 is above the origin with heading 0.
    """
    rates = local[..., :3].astype(np.float64)
    path = (rates.cumsum(axis=-2) - rates) / fps
    position = np.concatenate([path[..., 1:2], local[..., 3:4], path[..., 2:]], axis=-1)
    return position, path[..., 0]


def to_local_rotations(features: np.ndarray, layout: Layout) -> np.ndarray:
    """Parent-relative matrices [..., 34, 3, 3] from the `rotations_6d` block of `features`."""
    world = rotations.matrix_from_6d(layout.view(features, "rotations_6d"))
    return g1.SKELETON.local_rotations(world)
