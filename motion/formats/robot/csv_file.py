"""One G1 clip in one CSV file: MuJoCo's qpos, Unitree's and BeyondMimic's, or BONES-SEED's."""

import re
from typing import BinaryIO

import numpy as np

from ....core import FormatError, Table, read_table
from ... import g1
from ...clip import Clip
from ...geometry import qpos_curves
from ...geometry.euler import euler_curves, euler_to_xyzw
from ..clock import Clock, read_clock
from ..limits import max_frames
from ..options import UNITS, ReadContext, WriteContext
from ..rows import write_rows
from . import detect_layout
from .joints import bare_name, named_columns, numbered_columns, qpos_to_write, to_mujoco_order

BONES_SEED_FPS = 120.0

_BONES_SEED_ROOT = [f"root_{kind}{axis}" for kind in ("translate", "rotate") for axis in "XYZ"]
_QUATERNION_PART = re.compile(r"(?:quat|rot|ori|(?<![a-z])q).*?([wxyz])\W*$")
_POSITION_PART = re.compile(
    r"(?:(?<![a-z])[pt]?|pos|position|translation)([xyz])\W*(?:[cm]?m\W+)?$"
)
_RATE_OF_CHANGE = re.compile("vel|acc|force|torque")


def read(text: str, reading: ReadContext) -> Clip:
    """Read a table in any dialect. Frames that its clock skips are interpolated."""
    limit = max_frames(len(g1.SKELETON))
    table = read_table(text, limit).without_text()
    names = table.names
    hinges = named_columns(names)
    others = [column for column in range(len(names)) if column not in hinges]
    if bare_name(_BONES_SEED_ROOT[0]) in map(bare_name, names):
        clock = read_clock(table, reading, limit, fps=BONES_SEED_FPS)
        return _fill_gaps(_read_bones_seed(table, hinges, clock.fps, reading), clock, reading)
    spare = len(others) - (7 if hinges else 36 if len(others) >= 36 else 30)
    spare = spare % 7 if spare > 0 and not hinges else spare  # an object's pose is no clock
    clock = read_clock(table, reading, limit, spare=min(spare, 2))
    others = [column for column in others if column not in clock.columns]

    if root := _named_root(names, others):
        angles = [] if hinges else [column for column in others if column not in root]
        others = root + [angles[n] for n in numbered_columns([names[each] for each in angles])]
    if hinges and len(others) != 7:
        raise FormatError(
            f"besides its joints it has {len(others)} columns, where 7 belong: the root's position "
            "and quaternion. Remove the rest, or name these x, y, z, qw, qx, qy and qz."
        )
    rows, stated = table.numbers(others), _quaternion_order(names, others[3:7])
    if hinges:
        rows = np.hstack([rows, to_mujoco_order(table.numbers(list(hinges)), hinges.values())])
    else:
        rows = detect_layout.robot_columns(rows, reading)
    clip, order = detect_layout.clip_from_rows(
        rows, clock.fps, reading, table.lines, quaternion_order=stated, joints_ordered=bool(hinges)
    )
    reading.format = "MuJoCo qpos CSV" if order == "wxyz" else "Unitree CSV"
    return _fill_gaps(clip, clock, reading)


def _named_root(names: list[str], columns: list[int]) -> list[int] | None:
    """The columns of the root's position and quaternion, if their names leave no doubt."""
    position, quaternion = [], []
    for column in columns:
        if _RATE_OF_CHANGE.search(name := names[column]):
            continue
        if part := _QUATERNION_PART.search(name):
            quaternion.append((part[1], column))
        elif part := _POSITION_PART.search(name):
            position.append((part[1], column))
    position.sort()
    if [axis for axis, _ in quaternion] != list("xyzw"):
        quaternion.sort()
    axes = "".join(axis for axis, _ in position + quaternion)
    whole = len(position) == 3 and axes in ("xyzwxyz", "xyzxyzw")
    return [column for _, column in position + quaternion] if whole else None


def _quaternion_order(names: list[str], columns: list[int]) -> str:
    return "".join(part[1] for n in columns if (part := _QUATERNION_PART.search(names[n])))


def _fill_gaps(clip: Clip, clock: Clock, reading: ReadContext) -> Clip:
    if not clock.skipped:
        return clip
    reading.note(f"its rows skip {clock.skipped:,} frames, which are interpolated")
    at = np.interp(np.arange(clock.frames[-1] + 1), clock.frames, np.arange(len(clip)))
    return Clip.from_qpos(qpos_curves.sampled(clip.qpos(), at)[0], fps=clip.fps)


def _read_bones_seed(
    table: Table, hinges: dict[int, int], fps: float, reading: ReadContext
) -> Clip:
    reading.format = "BONES-SEED CSV"
    columns = {bare_name(name): column for column, name in enumerate(table.names)}
    if missing := [name for name in _BONES_SEED_ROOT if bare_name(name) not in columns]:
        raise FormatError(f"it has BONES-SEED's header without the column {missing[0]}.")
    if not hinges:
        raise FormatError("it has BONES-SEED's header without any of the G1's joints.")
    root = table.numbers([columns[bare_name(name)] for name in _BONES_SEED_ROOT])
    position = root[:, :3] * (reading.unit() or UNITS["cm"])
    xyzw = euler_to_xyzw(np.radians(root[:, 3:]), "ZYX")
    angles = to_mujoco_order(np.radians(table.numbers(list(hinges))), hinges.values())
    return Clip.from_qpos(np.hstack([position, xyzw[:, [3, 0, 1, 2]], angles]), fps=fps)


def write(clip: Clip, file: BinaryIO, writing: WriteContext) -> None:
    """Write a G1 clip in the dialect that the options name."""
    rows, dialect = qpos_to_write(clip, writing), writing.options.get("dialect")
    xyzw = rows[:, [4, 5, 6, 3]]
    if dialect == "bones-seed":
        header = ["Frame", *_BONES_SEED_ROOT, *(f"{name}_joint_dof" for name in g1.HINGE_NAMES)]
        file.write(f"{','.join(header)}\n".encode())
        rows[:, 4:7] = euler_curves(xyzw, "ZYX")
        np.degrees(rows[:, 4:], out=rows[:, 4:])
        rows[:, :4] = np.column_stack([np.arange(len(rows)), 100 * rows[:, :3]])
        write_rows(file, rows, "%d" + ",%.6f" * (rows.shape[1] - 1), 6)
        return
    if dialect in ("unitree", "beyondmimic", "mjlab"):
        rows[:, 3:7] = xyzw
    write_rows(file, rows, ",".join(["%.8f"] * rows.shape[1]), 8)
