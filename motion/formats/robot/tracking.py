"""Writing the NPZ that motion-tracking trainers load: mjlab's and BeyondMimic's.

Both loaders index the arrays by position, in the order of their own simulator.
"""

from typing import Any, BinaryIO

import numpy as np

from ... import g1
from ...clip import Clip
from ...edit import frame_blocks
from ..options import WriteContext
from .joints import ORDERS, qpos_to_write
from .links import joint_velocities, link_states

FPS = 50.0

_BODY_ARRAYS = {
    "body_pos_w": ("position", 3),
    "body_quat_w": ("wxyz", 4),
    "body_lin_vel_w": ("linear_velocity", 3),
    "body_ang_vel_w": ("angular_velocity", 3),
}


def write(clip: Clip, file: BinaryIO, writing: WriteContext) -> None:
    """Write a G1 clip with the world poses and velocities of its 30 links, as float32.

    mjlab has MuJoCo's order, and the velocities of the links' origins. BeyondMimic has Isaac Lab's
    order, and the velocities of their centres of mass.
    """
    from ...physics import LINKS  # reads the robot's description, which other formats do not need

    is_isaac = writing.options.get("dialect") == "beyondmimic"
    hinges = ORDERS["isaaclab" if is_isaac else "mujoco"]
    links = np.append(0, hinges + 1)
    points = np.array([link.centre_of_mass for link in LINKS]) if is_isaac else None
    qpos = qpos_to_write(clip, writing)
    velocities = joint_velocities(qpos, clip.fps)

    arrays: dict[str, Any] = {
        "fps": [int(clip.fps) if clip.fps % 1 == 0 else clip.fps],
        "joint_pos": qpos[:, 7 + hinges].astype(np.float32, "C"),
        "joint_vel": velocities[:, 6 + hinges].astype(np.float32, "C"),
        "joint_names": [f"{g1.HINGE_NAMES[hinge]}_joint" for hinge in hinges],
        "body_names": [LINKS[link].name for link in links],
    }
    for key, (_, width) in _BODY_ARRAYS.items():
        arrays[key] = np.empty((len(clip), len(links), width), np.float32)
    for block in frame_blocks(len(clip), len(links)):
        states = link_states(qpos[block], velocities[block], points)
        for key, (field, _) in _BODY_ARRAYS.items():
            arrays[key][block] = getattr(states, field)[:, links]
    np.savez(file, **arrays)
