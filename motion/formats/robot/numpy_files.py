"""G1 motion in NumPy files: the NPZ of BeyondMimic, mjlab and Holosoma, and plain qpos arrays."""

import numpy as np

from ....core import FormatError
from ...clip import Clip
from ..archive import Archive, checked_numbers
from ..options import ReadContext
from . import detect_layout
from .joints import named_columns, to_mujoco_order

FPS = 50.0


def read_tracking_npz(archive: Archive, reading: ReadContext) -> Clip:
    """Read `joint_pos`, with the root from the same array or from the bodies' poses."""
    reading.format = "tracking NPZ"
    angles = archive.numbers("joint_pos", None, None)
    frames = len(angles)
    fps = reading.archive_fps(archive, FPS)

    links, usual = None, None
    if angles.shape[1] in (30, 36):  # Holosoma's is a whole qpos
        root, angles, usual = angles[:, :7], angles[:, 7:], "mujoco"
    else:
        links = archive.numbers("body_pos_w", frames, None, 3)
        turns = archive.numbers("body_quat_w", frames, links.shape[1], 4)
        bodies = archive.names("body_names")[: links.shape[1]] if "body_names" in archive else []
        pelvis = bodies.index("pelvis") if "pelvis" in bodies else 0
        root = np.hstack([links[:, pelvis], turns[:, pelvis]])
    wxyz = detect_layout.unit_quaternions(root[:, 3:])
    if reading.option("quaternion_order") == "xyzw":
        wxyz = wxyz[:, [3, 0, 1, 2]]
    root = np.hstack([detect_layout.metres(root[:, :3], reading), wxyz])

    names = archive.names("joint_names") if "joint_names" in archive else []
    if len(names) == angles.shape[1] and reading.option("joint_order") is None:
        if not (hinges := named_columns(names)):
            raise FormatError(f"its joints, such as {names[0][:40]!r}, are not the G1's.")
        angles = to_mujoco_order(angles[:, list(hinges)], hinges.values())
    else:
        bodies = None if links is None else (root, links)
        angles = detect_layout.ordered_angles(angles, reading, usual=usual, bodies=bodies)
    detect_layout.check_radians(angles)
    return Clip.from_qpos(np.hstack([root, angles]), fps=fps)


def read_qpos_npz(archive: Archive, reading: ReadContext) -> Clip:
    """Read `qpos` [F, 36 or 30], in the order of `joint_names` if there are any."""
    reading.format = "qpos NPZ"
    fps = reading.archive_fps(archive)
    rows = archive.numbers("qpos", None, None)
    hinges = []
    if "joint_names" in archive and reading.option("joint_order") is None:
        try:  # MuJoCo's list begins with the free joint, which names no hinge
            hinges = list(named_columns(archive.names("joint_names")).values())
        except FormatError as error:
            reading.note(f"its joint_names are not used: {error}")
    if named := 0 < len(hinges) == rows.shape[1] - 7:
        rows = np.hstack([rows[:, :7], to_mujoco_order(rows[:, 7:], hinges)])
    return detect_layout.clip_from_rows(rows, fps, reading, joints_ordered=named)[0]


def read_qpos_npy(array: np.ndarray, reading: ReadContext) -> Clip:
    """Read an array of qpos [F, 36 or 30]."""
    reading.format = "qpos NPY"
    rows = checked_numbers(array, "its array", None, None)
    return detect_layout.clip_from_rows(rows, reading.unstated_fps(), reading)[0]
