"""Reading a recording of six trackers: an NPZ, or a table with a row for each frame."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from ...core import (
    FormatError,
    InputError,
    StrPath,
    Table,
    decode_text,
    file_errors,
    load_bytes,
    read_table,
)
from ..formats.archive import Archive
from ..formats.clock import read_clock
from ..formats.options import Note, ReadContext, ReadOptions, check_options, warn_about
from .trackers import HEAD, NAMES, PELVIS, Trackers

MAX_FRAMES = 500_000
COLUMNS = tuple(f"{name}_{part}" for name in NAMES for part in "x y z qx qy qz qw".split())  # noqa: SIM905

_AXES = {"y": [0, 1, 2], "z": [1, 2, 0]}
_TRACKERS = ("head|hmd", "pelvis|hips?|waist")
_TRACKERS += tuple(
    f"{side}(?:{end})|(?:{end}){side}"
    for end in ("wrist|hand", "ankle|foot")
    for side in ("l(?:eft)?", "r(?:ight)?")
)
_CHANNEL = "(?:p|pos|position|t|(q|quat|quaternion|r|rot|rotation|ori|orientation))?([xyzw])m?"


@dataclass(frozen=True)
class TrackerFile:
    """A recording, and the notes from reading it."""

    trackers: Trackers
    notes: tuple[Note, ...]
    """What was inferred or assumed."""


def read_trackers(
    path: StrPath,
    *,
    unit: str | float | None = None,
    up: Literal["y", "z"] | None = None,
    source_fps: float | None = None,
) -> TrackerFile:
    """Read a recording, in metres with +Y up. `unit`, `up` and `source_fps` describe the file.

    With `up="z"`, the world and each tracker have the axes of MuJoCo and ROS: +X forward, +Z up.
    Each note is also an `AssumptionWarning`. Raises `FormatError` for a damaged or unclear file,
    and `InputError` for a bad option.
    """
    if up is not None and up not in _AXES:
        raise InputError(f"--up cannot be {up!r} for trackers. Choose from: {', '.join(_AXES)}.")
    reading = ReadContext(Path(path), {"unit": unit, "source_fps": source_fps})
    check_options(reading.options, ReadOptions)
    with file_errors(path):
        data = load_bytes(reading.path)
        is_npz = data.startswith(b"PK") or reading.path.suffix.lower() == ".npz"
        positions, xyzw, fps = (_read_npz if is_npz else _read_table)(data, reading)
        trackers = Trackers(positions * (reading.unit() or 1), xyzw, fps)
        _check_size(trackers)
        _check_gaps(np.isnan(np.concatenate([positions, xyzw], -1)), reading)
        axes = _AXES[up or _detect_up(trackers.positions, reading)]
    trackers = Trackers(
        trackers.positions[..., axes], trackers.rotations_xyzw[..., [*axes, 3]], fps
    )
    warn_about(reading.path, reading.notes)
    return TrackerFile(trackers, tuple(reading.notes))


def _check_gaps(missing: np.ndarray, reading: ReadContext) -> None:
    """Refuse a column that is empty beside filled ones, and note what is lost. [F, 6, 7] bool."""
    if (all_lost := missing.all((1, 2))).any():
        reading.note(f"all trackers are lost in {all_lost.sum():,} of {len(missing):,} frames")
    for tracker, name in enumerate(NAMES):
        for kind, first, last in (("position", 0, 3), ("rotation", 3, 7)):
            gaps = missing[:, tracker, first:last]
            if (empty := gaps.all(0)).any() and not empty.all():
                raise FormatError(
                    f"its column {COLUMNS[7 * tracker + first + empty.argmax()]} is empty, though "
                    f"the rest of that {kind} is there. Fill it, or empty all {last - first}."
                )
            if lost := np.count_nonzero(gaps.any(1) & ~all_lost):
                reading.note(f"the {kind} of {name} is lost in {lost:,} of {len(gaps):,} frames")


def _detect_up(positions: np.ndarray, reading: ReadContext) -> str:
    """Z if the head is mostly along +Z from the pelvis, unless the figure may lie on y = 0."""
    trunk = np.nansum(positions[:, HEAD] - positions[:, PELVIS], axis=0)
    if trunk[2] <= np.abs(trunk[:2]).max():
        return "y"
    if 0 <= np.nanmedian(np.fmin.reduce(positions[..., 1], 1)) < 0.3:
        raise FormatError("the figure may stand with +Z up, or lie down. Give --up z or --up y.")
    reading.note("inferred +Z up and +X forward, as in MuJoCo and ROS, from the trunk", "up", "z")
    return "z"


def _check_size(trackers: Trackers) -> None:
    across = np.fmax.reduce(trackers.positions, 1) - np.fmin.reduce(trackers.positions, 1)
    sizes = across.max(-1)[~np.isnan(across[:, 0])]
    if not sizes.size:
        raise FormatError("every tracker is lost in every frame.")
    if (size := np.median(sizes)) > 5:
        raise FormatError(f"the trackers are {size:.3g} m apart. Give their unit with --unit.")


def _read_npz(data: bytes, reading: ReadContext) -> tuple[np.ndarray, np.ndarray, float]:
    archive = Archive(data)
    if "rotations_xyzw" not in archive:
        raise FormatError("an NPZ of trackers holds positions, rotations_xyzw and fps.")
    positions, xyzw = archive.array("positions"), archive.array("rotations_xyzw")
    if max(positions.size / 18, xyzw.size / 24) > MAX_FRAMES:
        raise FormatError(f"it has more than {MAX_FRAMES:,} frames, which is the limit.")
    if {positions.dtype.kind, xyzw.dtype.kind} - set("iuf"):
        raise FormatError("positions and rotations_xyzw must be numbers.")
    return positions.astype(np.float64), xyzw, reading.archive_fps(archive)


def _read_table(data: bytes, reading: ReadContext) -> tuple[np.ndarray, np.ndarray, float]:
    table = read_table(decode_text(data), MAX_FRAMES)
    if any(table.names):
        columns = _named_columns([re.sub("[^a-z]", "", name) for name in table.names])
    else:
        columns = _unnamed_columns(table)
    clock = read_clock(table, reading, MAX_FRAMES, spare=min(columns))
    if table.first_empty_row and not clock.columns:
        raise FormatError(
            f"line {table.first_empty_row} has only empty cells. "
            "Remove it, or write NaN if all was lost."
        )
    values = np.full((clock.frames[-1] + 1, len(COLUMNS)), np.nan)
    values[clock.frames] = table.numbers(columns, allow_missing=True)
    values = values.reshape(-1, len(NAMES), 7)
    return values[..., :3], values[..., 3:], clock.fps


def _named_columns(names: list[str]) -> list[int]:
    """Where each of `COLUMNS` is. `LeftHand.rot.w` and `l_wrist_qw` are the same one."""
    found: dict[str, int] = {}
    for at, name in enumerate(names):
        for tracker, pattern in zip(NAMES, _TRACKERS, strict=True):
            if match := re.fullmatch(f"(?:{pattern}){_CHANNEL}", name):
                column = f"{tracker}_{'q' if match[1] else ''}{match[2]}"
                if found.setdefault(column, at) != at:
                    raise FormatError(f"its header has two columns for {column}.")
    if missing := [column for column in COLUMNS if column not in found]:
        raise FormatError(
            f"its header has no column {missing[0]}. Name them head_x, head_y, head_z, head_qx "
            f"to head_qw, and likewise for {', '.join(NAMES[1:])}."
        )
    return [found[column] for column in COLUMNS]


def _unnamed_columns(table: Table) -> list[int]:
    """Where `COLUMNS` are among any empty margins, and after a first column of frames or times."""
    filled = np.flatnonzero(~np.isnan(table.values).all(0))
    columns = range(len(table.columns))
    if filled.size and np.ptp(filled) + 1 >= len(COLUMNS):
        columns = range(filled[0], filled[-1] + 1)
    if len(columns) == len(COLUMNS) + 1 and (np.diff(table.values[:, columns[0]]) > 0).all():
        columns = columns[1:]
    if len(columns) != len(COLUMNS):
        raise FormatError(
            f"it has {len(columns)} columns where {len(COLUMNS)} belong: x, y, z, qx, qy, qz and "
            f"qw of {', '.join(NAMES)}. A header can name them."
        )
    return list(columns)
