"""One G1 clip in one CSV file: MuJoCo's qpos, Unitree's and BeyondMimic's, or BONES-SEED's."""

import re
from typing import BinaryIO

import numpy as np

from ... import g1, qpos_curves
from ...clip import Clip
from ...errors import FormatError
from ...euler import euler_curves, euler_to_xyzw
from ..clock import frames_of_times, ticks_per_second
from ..limits import MAX_FRAMES
from ..options import UNITS, USUAL_FPS, Reading, Writing, rate_in_name
from ..rows import write_rows
from . import evidence
from .joints import named_columns, numbered_columns, qpos_to_write, spread
from .table import CLOCK, Table, read_table

BONES_SEED_FPS = 120.0

_BONES_SEED_ROOT = [f"root_{kind}{axis}" for kind in ("translate", "rotate") for axis in "XYZ"]
_QUATERNION_PART = re.compile(r"(?:quat|rot|ori|(?<![a-z])q).*?([wxyz])\W*$")
_POSITION_PART = re.compile(
    r"(?:(?<![a-z])[pt]?|pos|position|translation)([xyz])\W*(?:[cm]?m\W+)?$"
)
_RATE_OF_CHANGE = re.compile("vel|acc|force|torque")
_COUNTER = re.compile(f"|unnamed.*|index|frame.*|step|{CLOCK.pattern}")


def read(text: bytes, reading: Reading) -> Clip:
    table = read_table(text)
    names = table.names or [""] * table.values.shape[1]

    def place(row: int) -> str:
        return f"line {table.line_of(row)}"

    if _bare(_BONES_SEED_ROOT[0]) in map(_bare, names):
        return _read_bones_seed(table, names, reading)
    hinges = named_columns(names)
    others = [column for column in range(len(names)) if column not in hinges]
    seconds = frames = None
    for column in list(others):
        # A column without a name counts frames only if it comes first, and is one too many.
        spare = column == others[0] and len(others) not in ((7,) if hinges else (30, 36))
        name, values = names[column], table.values[:, column]
        if (
            (name or spare)
            and _COUNTER.fullmatch(name)
            and (_is_clock(values, name) or _counts_up(values))
        ):
            others.remove(column)
            seconds = _seconds(values, name, reading) if seconds is None else seconds
    if seconds is None or reading.option("source_fps"):
        fps = reading.unstated_fps()
    else:
        frames, fps = frames_of_times(seconds, table.line_of, reading, MAX_FRAMES)

    if root := _named_root(names, others):
        angles = [] if hinges else [column for column in others if column not in root]
        others = root + [angles[n] for n in numbered_columns([names[each] for each in angles])]
    if hinges and len(others) != 7:
        raise FormatError(
            f"besides its joints it has {len(others)} columns, where 7 belong: the root's position "
            "and quaternion. Remove the rest, or name these x, y, z, qw, qx, qy and qz."
        )
    rows, stated = table.values[:, others], _quaternion_order(names, others[3:7])
    if hinges:
        rows = np.hstack([rows, spread(table.values[:, list(hinges)], list(hinges.values()))])
    clip, order = evidence.clip_from_rows(
        rows, fps, reading, place, quaternion_order=stated, joints_ordered=bool(hinges)
    )
    reading.format = "MuJoCo qpos CSV" if order == "wxyz" else "Unitree CSV"
    return clip if frames is None else _without_gaps(clip, frames, reading)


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


def _bare(name: str) -> str:
    return re.sub("[ _-]", "", name.lower())


def _counts_up(column: np.ndarray) -> bool:
    """Whether it rises in even steps, as a frame number or a time does."""
    steps = np.diff(column)
    return len(steps) == 0 or bool(steps.min() > 0.5 * steps.max() > 0)


def _is_clock(column: np.ndarray, name: str) -> bool:
    """By its name, if it mostly rises. A column of time steps does not."""
    return bool(CLOCK.fullmatch(name) and len(column) > 1 and (np.diff(column) > 0).mean() > 0.75)


def _seconds(column: np.ndarray, name: str, reading: Reading) -> np.ndarray | None:
    """From a column of times; None for one of frame numbers."""
    if len(column) < 2:
        return None
    per_second = ticks_per_second(name, column, reading)
    counts = "step" in name or not CLOCK.fullmatch(name) or np.median(np.diff(column)) == 1
    if per_second == 1 and counts and (column == np.rint(column)).all():
        return None
    return column / per_second


def _without_gaps(clip: Clip, frames: np.ndarray, reading: Reading) -> Clip:
    """`frames` are the numbers of the clip's rows."""
    if not (skipped := frames[-1] + 1 - len(frames)):
        return clip
    reading.note(f"the times skip {skipped:,} frames, which are interpolated")
    at = np.interp(np.arange(frames[-1] + 1), frames, np.arange(len(frames)))
    return Clip.from_qpos(qpos_curves.sampled(clip.qpos(), at)[0], fps=clip.fps)


def _read_bones_seed(table: Table, names: list[str], reading: Reading) -> Clip:
    reading.format = "BONES-SEED CSV"
    columns = {_bare(name): column for column, name in enumerate(names)}
    if missing := [name for name in _BONES_SEED_ROOT if _bare(name) not in columns]:
        raise FormatError(f"it has BONES-SEED's header without the column {missing[0]}.")
    hinges = named_columns(names)
    if not hinges:
        raise FormatError("it has BONES-SEED's header without any of the G1's joints.")
    root = table.values[:, [columns[_bare(name)] for name in _BONES_SEED_ROOT]]
    position = root[:, :3] * (reading.unit() or UNITS["cm"])
    xyzw = euler_to_xyzw(np.radians(root[:, 3:]), "ZYX")
    angles = spread(np.radians(table.values[:, list(hinges)]), list(hinges.values()))
    fps = reading.unstated_fps(BONES_SEED_FPS, "BONES-SEED's rate")
    return Clip.from_qpos(np.hstack([position, xyzw[:, [3, 0, 1, 2]], angles]), fps=fps)


def write(clip: Clip, file: BinaryIO, writing: Writing) -> None:
    rows, dialect = qpos_to_write(clip, writing), writing.options.get("dialect")
    usual = BONES_SEED_FPS if dialect == "bones-seed" else USUAL_FPS
    if (named := rate_in_name(writing.path)) and abs(named - clip.fps) > 0.05:
        writing.note(f"it has {clip.fps:g} FPS, but its name tells readers {named:g}")
    elif clip.fps != usual:
        writing.note(
            f"a CSV stores no rate: this one has {clip.fps:g} FPS, and readers assume {usual:g} "
            f"(--fps {usual:g} resamples it)"
        )
    xyzw = rows[:, [4, 5, 6, 3]]
    if dialect == "bones-seed":
        header = ["Frame", *_BONES_SEED_ROOT, *(f"{name}_joint_dof" for name in g1.HINGE_NAMES)]
        file.write(f"{','.join(header)}\n".encode())
        angles = np.hstack([euler_curves(xyzw, "ZYX"), rows[:, 7:]])
        rows = np.column_stack([np.arange(len(rows)), rows[:, :3] * 100, np.degrees(angles)])
        write_rows(file, rows.round(6), "%d" + ",%.6f" * (rows.shape[1] - 1))
        return
    if dialect in ("unitree", "beyondmimic"):
        rows[:, 3:7] = xyzw
    write_rows(file, rows.round(8), ",".join(["%.8f"] * rows.shape[1]))
