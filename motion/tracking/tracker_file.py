"""Reading a recording of six trackers: an NPZ, or a table with a row for each frame."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Literal

import numpy as np

from ..errors import FormatError, InputError
from ..files import StrPath
from ..formats.archive import Archive
from ..formats.clock import frames_of_times, ticks_per_second
from ..formats.limits import MAX_MAGNITUDE, MAX_TIME
from ..formats.options import Note, Reading, ReadOptions, check_options
from ..formats.rows import COMMENT, check_row_count, delimiter_of, is_number, number, numbered_lines
from ..formats.source import load_bytes, naming, plain_text
from .trackers import NAMES, Trackers

MOST_FRAMES = 500_000
COLUMNS = tuple(f"{name}_{part}" for name in NAMES for part in "x y z qx qy qz qw".split())  # noqa: SIM905

_AXES = {"y": [0, 1, 2], "z": [1, 2, 0]}
_MOST_TITLE_LINES, _MOST_COLUMNS = 100, 1000
_LOST = re.compile(r"([-+]?nan|null|none|#?n/?a)?", re.IGNORECASE)
_TRACKERS = ("head|hmd", "pelvis|hips?|waist")
_TRACKERS += tuple(
    f"{side}(?:{end})|(?:{end}){side}"
    for end in ("wrist|hand", "ankle|foot")
    for side in ("l(?:eft)?", "r(?:ight)?")
)
_CHANNEL = "(?:p|pos|position|t|(q|quat|quaternion|r|rot|rotation|ori|orientation))?([xyzw])m?"
_CLOCK = re.compile("(?:t|time|timestamp|stamp|seconds?|secs?)(?:[mun]?(?:s|sec)|seconds)?")


@dataclass(frozen=True)
class TrackerFile:
    trackers: Trackers
    notes: tuple[Note, ...]
    """What was inferred or assumed."""


def read_trackers(
    path: StrPath,
    *,
    unit: str | float | None = None,
    up: Literal["y", "z"] = "y",
    source_fps: float | None = None,
) -> TrackerFile:
    """Positions are metres unless `unit` says otherwise. `source_fps` overrides the file's rate.

    With `up="z"`, the world and each tracker have the axes of MuJoCo and ROS: +X forward, +Z up.
    """
    if up not in _AXES:
        raise InputError(f"--up cannot be {up!r} for trackers. Choose from: {', '.join(_AXES)}.")
    reading = Reading(Path(path), {"unit": unit, "source_fps": source_fps})
    check_options(reading.options, ReadOptions)
    with naming(path):
        data = load_bytes(reading.path)
        is_npz = data.startswith(b"PK") or reading.path.suffix.lower() == ".npz"
        places, turns, fps = _read_npz(data, reading) if is_npz else _read_table(data, reading)
        trackers = Trackers(places * (reading.unit() or 1), turns, fps)
        _check_size(trackers)
    places, turns = (
        trackers.positions[..., _AXES[up]],
        trackers.rotations_xyzw[..., [*_AXES[up], 3]],
    )
    return TrackerFile(Trackers(places, turns, fps), tuple(reading.notes))


def _check_size(trackers: Trackers) -> None:
    across = np.fmax.reduce(trackers.positions, 1) - np.fmin.reduce(trackers.positions, 1)
    sizes = across.max(-1)[~np.isnan(across[:, 0])]
    if not sizes.size:
        raise FormatError("every tracker is lost in every frame.")
    if (size := np.median(sizes)) > 5:
        raise FormatError(f"the trackers are {size:.3g} m apart. Give their unit with --unit.")


def _check_frames(frames: float) -> None:
    if frames > MOST_FRAMES:
        raise FormatError(f"it has more than {MOST_FRAMES:,} frames, which is the limit.")


def _read_npz(data: bytes, reading: Reading) -> tuple[np.ndarray, np.ndarray, float]:
    archive = Archive(data)
    if "rotations_xyzw" not in archive:
        raise FormatError("an NPZ of trackers holds positions, rotations_xyzw and fps.")
    places, turns = archive.array("positions"), archive.array("rotations_xyzw")
    _check_frames(max(places.size / 18, turns.size / 24))
    if {places.dtype.kind, turns.dtype.kind} - set("iuf"):
        raise FormatError("positions and rotations_xyzw must be numbers.")
    fps = reading.stated_fps(archive.scalar("fps")) if "fps" in archive else reading.unstated_fps()
    return places.astype(np.float64), turns, fps


def _read_table(data: bytes, reading: Reading) -> tuple[np.ndarray, np.ndarray, float]:
    text = plain_text(data)
    most = check_row_count(text, len(NAMES))
    _check_frames(most - _MOST_TITLE_LINES)
    rows = _rows(text)
    header: list[str] = []
    for first in islice(rows, _MOST_TITLE_LINES):
        filled = [cell for cell in first[1] if cell]
        numbers = sum(is_number(cell) or bool(_LOST.fullmatch(cell)) for cell in filled)
        counting = len(filled) > 1 and filled == [str(n) for n in range(len(filled))]  # pandas
        if len(first[1]) >= 20 and numbers > len(filled) / 2 and not counting:
            break
        if len(filled) >= 20 and not counting:
            header = header or first[1]
    else:
        raise FormatError(f"it has no rows of {len(COLUMNS)} numbers.")

    names = [re.sub("[^a-z]", "", name.lower()) for name in header]
    width = len(first[1])
    columns = _named_columns(names) if names else list(range(width))
    clock = next((at for at, name in enumerate(names) if _CLOCK.fullmatch(name)), None)
    wanted = columns if clock is None else [clock, *columns]
    if not names and width > len(COLUMNS) + 8:
        raise _wrong_width(width)
    values, lines = _numbers(chain([first], rows), wanted, most, has_clock=clock is not None)
    if not names:
        values, clock = _without_extras(values)
    if clock is None:
        fps = reading.unstated_fps()
    else:
        values, fps = _on_even_frames(values, header[clock] if header else "", lines, reading)
    values = values.reshape(-1, len(NAMES), 7)
    return values[..., :3], values[..., 3:], fps


def _rows(text: bytes) -> Iterator[tuple[int, list[str]]]:
    """Each line's number and cells. Empty cells are kept: they are lost trackers."""
    lines = text[: 2**18].decode("utf-8", "replace").split("\n")
    mark = delimiter_of(max(lines, key=lambda line: len(re.findall(r"\d", line))), 20)
    for line, content, _ in numbered_lines(text.replace(b"\t", b";") if mark == "\t" else text):
        bare = COMMENT.sub(b"", content.encode()).decode()
        if not bare.strip():  # NumPy writes its header as a comment
            bare = content.lstrip("# ") if re.search("(?i)pelvis|hip|waist", content) else ""
        if max(bare.count(each) for each in " ,;|") > 20 * _MOST_COLUMNS:
            raise FormatError(f"line {line} has more than {_MOST_COLUMNS:,} cells.")
        try:
            delimiter = ";" if mark == "\t" else mark
            cells = next(csv.reader([bare.strip()], delimiter=delimiter, skipinitialspace=True))
        except csv.Error:
            raise FormatError(f"line {line} is not a row of a table.") from None
        if cells:
            yield line, [cell.strip() for cell in cells]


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


def _numbers(
    rows: Iterator[tuple[int, list[str]]], columns: list[int], most: int, *, has_clock: bool
) -> tuple[np.ndarray, list[int]]:
    """The values [F, columns], and each row's line."""
    values, lines, empty, width = np.empty((most, len(columns))), [], 0, 0
    largest = [MAX_TIME] * has_clock + [MAX_MAGNITUDE] * (len(columns) - has_clock)
    for line, cells in rows:
        if not any(cells):
            empty = empty or line
            continue
        if empty and not has_clock:
            raise FormatError(
                f"line {empty} has only empty cells. Remove it, or write NaN if all was lost."
            )
        width = max(width or len(cells), max(columns) + 1)
        if any(cells[width:]) or len(cells) < width:
            raise FormatError(f"line {line} has {len(cells)} cells where {width} belong.")
        values[len(lines)] = [
            np.nan if _LOST.fullmatch(cells[column]) else number(cells[column], line, limit)
            for column, limit in zip(columns, largest, strict=True)
        ]
        lines.append(line)
    return values[: len(lines)], lines


def _without_extras(values: np.ndarray) -> tuple[np.ndarray, int | None]:
    """A table without a header may have empty margins, and a first column of frames or seconds."""
    empty = np.isnan(values).min(0)
    first, last = int(empty.argmin()), len(empty) - int(empty[::-1].argmin())
    if len(empty) > len(COLUMNS) and last - first >= len(COLUMNS):
        values = values[:, first:last]
    if values.shape[1] == len(COLUMNS):
        return values, None
    if values.shape[1] != len(COLUMNS) + 1 or not (np.diff(values[:, 0]) > 0).all():
        raise _wrong_width(values.shape[1])
    return (values, 0) if (values[:, 0] % 1).any() else (values[:, 1:], None)


def _wrong_width(width: int) -> FormatError:
    return FormatError(
        f"it has {width} columns where {len(COLUMNS)} belong: x, y, z, qx, qy, qz and qw of "
        f"{', '.join(NAMES)}. A header can name them."
    )


def _on_even_frames(
    rows: np.ndarray, clock: str, lines: list[int], reading: Reading
) -> tuple[np.ndarray, float]:
    """The frames, with lost ones where rows were skipped, and their rate. The first column of
    `rows` is the time, and `clock` is its name."""
    times, values = rows[:, 0], rows[:, 1:]
    if len(rows) < 2 or reading.option("source_fps"):
        return values, reading.unstated_fps()
    seconds = times / ticks_per_second(clock.lower(), times, reading)
    frames, fps = frames_of_times(seconds, lines.__getitem__, reading, MOST_FRAMES)
    even = np.full((frames[-1] + 1, values.shape[1]), np.nan)
    even[frames] = values
    if skipped := len(even) - len(values):
        reading.note(f"the times skip {skipped:,} frames, in which all trackers count as lost")
    return even, fps
