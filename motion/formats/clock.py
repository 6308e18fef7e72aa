"""Finding a table's clock: its frame rate, and the frame that each row stands for.

A column of times gives both, even if they are rounded or jittery. A column of frame numbers gives
only the frames. With neither, the rows are consecutive frames.
"""

import re
from dataclasses import dataclass

import numpy as np

from ...core import FormatError, Remedy, Table
from .options import DEFAULT_FPS, ReadContext

MAX_TIME = 1e19
"""Times may count nanoseconds from 1970."""

_TIME = re.compile("time.*|(t|stamp|secs?|seconds?)([mun]?(s|sec)|seconds)?")
_COUNTER = re.compile("unnamed.*|index|frame.*|step")
_UNITS = {
    "milliseconds": (1e3, re.compile(r"ms|milli")),
    "microseconds": (1e6, re.compile(r"[uµμ]s\b|usec|micro")),
    "nanoseconds": (1e9, re.compile(r"ns\b|nsec|nano")),
}
_NO_TIMES = Remedy("source_fps", "{flag} ignores the times.")
_DATES = 1e9, 4e9
"""Seconds since 1970: from 2001 to 2096."""


@dataclass(frozen=True, eq=False)
class Clock:
    """When the rows of a table happen."""

    columns: list[int]
    """Those that hold times or frame numbers, and so no motion."""
    frames: np.ndarray
    """[rows] rising frame numbers from 0."""
    fps: float

    @property
    def skipped(self) -> int:
        """How many frames have no row."""
        return int(self.frames[-1]) + 1 - len(self.frames)


def read_clock(
    table: Table, reading: ReadContext, max_frames: int, *, spare: int = 0, fps: float = DEFAULT_FPS
) -> Clock:
    """Find the clock. The first `spare` columns may be one without a name.

    `fps` is assumed if neither the table, the file's name nor the caller gives a rate. Raises
    `FormatError` for times that are missing, run backward, or span over `max_frames`.
    """
    columns, seconds, counts = [], None, None
    for column, name in enumerate(table.names):
        letters, values = re.sub("[^a-z]", "", name), table.values[:, column]
        steps = np.diff(values)
        if _TIME.fullmatch(letters) and _holds_times(values, name):
            is_counter = "step" in name or (steps == 1).sum() > steps.size / 2
            values = table.numbers([column], allow_missing=True, largest=MAX_TIME)[:, 0]
        elif (_COUNTER.fullmatch(letters) if name else column < spare) and (steps > 0).all():
            is_counter, values = True, table.numbers([column])[:, 0]
        else:
            continue
        columns.append(column)
        if len(values) < 2 or seconds is not None:
            continue
        ticks = _ticks_per_second(name, values, reading)
        if ticks == 1 and is_counter and not (values % 1).any():
            counts = values if counts is None and (steps > 0).all() else counts
        elif reading.option("source_fps") is None:
            seconds = values / ticks

    if seconds is not None:
        _check_times(seconds, table.lines)
        frames = _frame_numbers(seconds, max_frames)
        fps = float(frames[-1]) / float(seconds[-1] - seconds[0])
        fps = reading.stated_fps(np.rint(fps) if abs(fps - np.rint(fps)) < 9e-4 * fps else fps)
        reading.note(f"inferred {fps:g} FPS from the column of times", "source_fps", fps)
        return Clock(columns, frames, fps)
    frames = np.arange(len(table.lines)) if counts is None else _frame_numbers(counts, max_frames)
    return Clock(columns, frames, reading.unstated_fps(fps))


def _holds_times(values: np.ndarray, name: str) -> bool:
    """False for a column of text, of one constant, or of the durations of steps."""
    steps = np.diff(values)
    if np.isnan(values).all() or (steps.size and not steps.any()):
        return False
    return not re.search("step|delta", name) or bool((steps > 0).sum() >= 0.75 * steps.size)


def _ticks_per_second(name: str, times: np.ndarray, reading: ReadContext) -> float:
    """By the column's name, or by the unit in which the times are dates."""
    for ticks, pattern in _UNITS.values():
        if pattern.search(name):
            return ticks
    for unit, (ticks, _) in _UNITS.items():
        # A finer clock that counts from a machine's start may be as large, but takes longer steps.
        if _DATES[0] <= times[0] / ticks < _DATES[1] and np.median(np.diff(times)) < ticks / 2:
            reading.note(f"inferred that its times are {unit} since 1970")
            return ticks
    return 1.0


def _check_times(seconds: np.ndarray, lines: list[int]) -> None:
    steps = np.diff(seconds)
    if (missing := np.isnan(seconds)).any():
        raise FormatError(f"line {lines[missing.argmax()]} has no time.", remedy=_NO_TIMES)
    if not (steps > 0).all():
        raise FormatError(
            f"the time on line {lines[(steps > 0).argmin() + 1]} is not after the one before it.",
            remedy=_NO_TIMES,
        )
    if np.median(steps) > 1:
        raise FormatError(
            f"its rows are {np.median(steps):.3g} s apart. If the times are not seconds, name "
            "their column time_ms, time_us or time_ns.",
            remedy=_NO_TIMES,
        )


def _frame_numbers(times: np.ndarray, max_frames: int) -> np.ndarray:
    """The frame that each of these rising times stands for.

    Rounded or jittery times make many uneven steps, yet never stray from an even beat by more
    than one. Rows that were really dropped do.
    """
    steps = np.diff(times)
    usual = np.median(steps)
    short, counts = steps < 2.75 * usual, np.maximum(np.rint(steps / usual), 1)
    if usual != 1 and np.count_nonzero(np.abs(steps[short] / usual - 1) > 0.25) >= 5:
        beats, elapsed = np.arange(short.sum()), steps[short].cumsum() / usual
        period, start = np.polyfit(beats, elapsed, 1)
        if np.ptp(elapsed - start - period * beats) < (1.2 if short.all() else 2):
            counts = np.where(short, 1, np.rint(steps / (period * usual)))
    if counts.sum() >= max_frames:
        raise FormatError(f"its times span more than {max_frames:,} frames, which is the limit.")
    return np.append(0, counts.cumsum()).astype(np.intp)
