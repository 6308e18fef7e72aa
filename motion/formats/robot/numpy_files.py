"""Reading G1 motion from NumPy files: the NPZs of trainers and retargeters, and plain qpos."""

from collections.abc import Iterable

import numpy as np

from ....core import FormatError
from ...clip import Clip
from ..archive import Archive, checked_numbers
from ..options import DEFAULT_FPS, ReadContext
from . import detect_layout, tracking
from .joints import named_columns, to_mujoco_order

_ANGLES = ("joint_pos", "dof_pos", "dof_positions")
_JOINT_NAMES = ("joint_names", "dof_names")
_ROOTS = {("root_pos", "root_rot"): "xyzw", ("root_pos", "root_quat"): "wxyz"}
"""The root's position and rotation, and the order that their producers use. The first is GMR's."""
_BODIES = (("body_pos_w", "body_quat_w"), ("body_positions", "body_rotations"))

KEYS = (*_ANGLES, "qpos")
"""An NPZ with one of these holds a robot's motion."""


def read_npz(archive: Archive, reading: ReadContext) -> Clip:
    """Read joint angles with the root's pose or the bodies', or else whole rows of qpos."""
    key = next(key for key in KEYS if key in archive)
    reading.format = {"joint_pos": "tracking NPZ", "qpos": "qpos NPZ"}.get(key, "robot NPZ")
    fps = reading.archive_fps(archive, tracking.FPS if key == "joint_pos" else DEFAULT_FPS)
    angles = archive.numbers(key, None, None)
    frames, width = angles.shape
    roots, bodies = _first_held(archive, _ROOTS), _first_held(archive, _BODIES)

    if key == "qpos" or width in (30, 36) or (width > 29 and not (roots or bodies)):
        rows = detect_layout.robot_columns(angles, reading)  # Holosoma's joint_pos is a whole qpos
        hinges = _named_hinges(archive, rows.shape[1] - 7, reading, leading=True)
        if hinges:
            rows = np.hstack([rows[:, :7], to_mujoco_order(rows[:, 7:], hinges.values())])
        usual = None if key == "qpos" else "wxyz"
        return detect_layout.clip_from_rows(
            rows, fps, reading, joints_ordered=bool(hinges), usual_quaternions=usual
        )[0]

    links = None
    if roots:
        position, turn = archive.numbers(roots[0], frames, 3), archive.numbers(roots[1], frames, 4)
    elif bodies:
        links = archive.numbers(bodies[0], frames, None, 3)
        pelvis = _pelvis_index(archive, links, reading)
        position = links[:, pelvis]
        turn = archive.numbers(bodies[1], frames, links.shape[1], 4)[:, pelvis]
    else:
        pairs = ", or ".join(" and ".join(pair) for pair in (*_ROOTS, *_BODIES))
        raise FormatError(f"it has {key} but not the root's pose, which needs {pairs}.")

    unit = detect_layout.length_unit(position, reading)
    root = np.hstack([position * unit, detect_layout.unit_quaternions(turn)])
    links = None if links is None else links * unit
    if hinges := _named_hinges(archive, width, reading):
        angles = to_mujoco_order(angles[:, list(hinges)], hinges.values())
    else:
        usual = "mujoco" if roots else None
        angles = detect_layout.ordered_angles(angles, reading, usual=usual, root=root, links=links)
    detect_layout.check_radians(angles)
    qpos, _ = detect_layout.ordered_quaternions(
        np.hstack([root, angles]),
        fps,
        reading,
        usual=_ROOTS[roots] if roots else "wxyz",
        links=links,
    )
    return Clip.from_qpos(qpos, fps=fps)


def _first_held(archive: Archive, pairs: Iterable[tuple[str, str]]) -> tuple[str, str] | None:
    return next((pair for pair in pairs if all(key in archive for key in pair)), None)


def _optional_names(archive: Archive, key: str, reading: ReadContext) -> list[str]:
    """Names that were saved as Python objects cannot be read, and the motion can do without."""
    try:
        return archive.names(key) if key in archive else []
    except FormatError as error:
        reading.note(f"its {key} are not used: {error}")
        return []


def _pelvis_index(archive: Archive, links: np.ndarray, reading: ReadContext) -> int:
    names = _optional_names(archive, "body_names", reading)[: links.shape[1]]
    if "pelvis" in names:
        return names.index("pelvis")
    return int(links.shape[1] > 1 and not links[:, 0].any())  # MuJoCo's body 0 is the world


def _named_hinges(
    archive: Archive, width: int, reading: ReadContext, *, leading: bool = False
) -> dict[int, int]:
    """The hinge in each of `width` columns, if the file names them.

    With `leading`, the names may include free joints, as MuJoCo's list does.
    """
    key = next((key for key in _JOINT_NAMES if key in archive), None)
    if key is None or reading.option("joint_order") is not None:
        return {}
    names = _optional_names(archive, key, reading)
    if len(names) == width:
        if not (hinges := named_columns(names)):
            raise FormatError(f"its joints, such as {names[0][:40]!r}, are not the G1's.")
        if not leading or len(hinges) == width:
            return hinges
    elif leading and len(names) > width and len(hinges := named_columns(names)) == width:
        return hinges
    if names:
        reading.note(f"its {key} are not used: there are {len(names)} for {width} angles")
    return {}


def read_qpos_npy(array: np.ndarray, reading: ReadContext) -> Clip:
    """Read an array of qpos [F, 36 or 30], which the poses of objects may follow."""
    reading.format = "qpos NPY"
    rows = detect_layout.robot_columns(checked_numbers(array, "its array", None, None), reading)
    return detect_layout.clip_from_rows(rows, reading.unstated_fps(), reading)[0]
