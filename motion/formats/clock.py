"""From a table's column of times, which may be rounded, jittery or have gaps, to even frames."""

import re
from collections.abc import Callable

import numpy as np

from ..errors import FormatError
from .options import Reading

_UNITS = {
    "milliseconds": (1e3, re.compile("ms|milli")),
    "microseconds": (1e6, re.compile(r"[uµμ]s\b|usec|micro")),
    "nanoseconds": (1e9, re.compile(r"ns\b|nsec|nano")),
}
_DATES = 1e9, 4e9
"""Seconds since 1970: from 2001 to 2096."""


def ticks_per_second(name: str, times: np.ndarray, reading: Reading) -> float:
    """Of a column of two or more times: by its name, or by the unit in which they are dates."""
    for ticks, pattern in _UNITS.values():
        if pattern.search(name):
            return ticks
    for unit, (ticks, _) in _UNITS.items():
        # A finer clock that counts from a machine's start may be as large, but takes longer steps.
        if _DATES[0] <= times[0] / ticks < _DATES[1] and np.median(np.diff(times)) < ticks / 2:
            reading.note(f"inferred that its times are {unit} since 1970")
            return ticks
    return 1.0


def frames_of_times(
    seconds: np.ndarray, line_of: Callable[[int], int], reading: Reading, most: int
) -> tuple[np.ndarray, float]:
    """The frame, below `most`, that each of two or more rows stands for; and the rate."""
    steps = np.diff(seconds)
    if (timeless := np.isnan(seconds)).any():
        line = line_of(int(timeless.argmax()))
        raise FormatError(f"line {line} has no time. --source-fps needs none.")
    if not (steps > 0).all():
        line = line_of(int((steps > 0).argmin()) + 1)
        raise FormatError(
            f"the time on line {line} is not after the one before it. "
            "--source-fps ignores the times."
        )
    if np.median(steps) > 1:
        raise FormatError(
            f"its rows are {np.median(steps):.3g} s apart. If the times are not seconds, name "
            "their column time_ms, time_us or time_ns; or give --source-fps."
        )
    with np.errstate(over="ignore"):
        frames = np.append(0, _frames_between(steps).cumsum())
    if frames[-1] >= most:
        raise FormatError(f"its times span more than {most:,} frames, which is the limit.")
    fps = float(frames[-1]) / float(seconds[-1] - seconds[0])
    fps = reading.stated_fps(np.rint(fps) if abs(fps - np.rint(fps)) < 9e-4 * fps else fps)
    reading.note(f"inferred {fps:g} FPS from the column of times", "source_fps", fps)
    return frames.astype(np.intp), fps


def _frames_between(steps: np.ndarray) -> np.ndarray:
    """How many frames each step of the clock stands for.

    Rounded or jittery times make many uneven steps, yet never stray from an even beat by more
    than one. Rows that were really dropped do.
    """
    usual = np.median(steps)
    short = steps < 2.75 * usual
    if np.count_nonzero(np.abs(steps[short] / usual - 1) > 0.25) >= 5:
        beats, times = np.arange(short.sum()), steps[short].cumsum() / usual
        period, start = np.polyfit(beats, times, 1)
        if np.ptp(times - start - period * beats) < (1.2 if short.all() else 2):
            return np.where(short, 1, np.rint(steps / (period * usual)))
    return np.maximum(np.rint(steps / usual), 1)
