"""Judging a clip: its faults frame by frame, and whether a robot or a game can use it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from ...core import InputError
from .. import g1
from ..clip import Clip
from ..humanoid import NotHumanoidError, calibration_frames, find_feet, find_humanoid, with_ends
from .measures import G1_STANDING, measure_figure, measure_robot, pelvis_height

MAX_FLOOR = 10_000.0  # m
MAX_WORST = 100

PEAK_SECONDS = 0.25
"""The worst frames are at least this far apart, so that they show different events."""

# Each measure's unit, its limit for the G1, and its limit for another figure of the G1's size. Such
# a figure is only joints, which lie inside its flesh, so its limits are wider.
_LIMITS = {
    "self_collision": ("m", 0.015, None),
    "penetration": ("m", 0.02, 0.04),
    "joint_limits": ("rad", 0.01, None),
    "joint_speed": ("rad/s", 2.0, None),
    "root_speed": ("m/s", 10.0, 15.0),
    "floating": ("m", 0.03, 0.1),
    "slide": ("m/s", 0.15, 0.25),
    "jerk": ("m/s³", None, None),
}


@dataclass(frozen=True)
class Peak:
    """A local maximum of a measure."""

    frame: int
    seconds: float
    value: float
    joint: str
    """The joint or link at fault; for a self-collision, both links."""


@dataclass(frozen=True, eq=False)
class Measure:
    """One measure over a whole clip."""

    name: str
    unit: str
    threshold: float | None
    """One frame above this fails the clip. Jerk has none, as it depends on the action."""
    values: np.ndarray
    """[F]."""
    worst: tuple[Peak, ...]
    """Among the frames above the threshold, highest first."""

    @property
    def frames_over(self) -> int | None:
        """The number of frames above the threshold, if there is one."""
        return None if self.threshold is None else int((self.values > self.threshold).sum())

    def to_json(self) -> dict[str, Any]:
        """Its summary and worst frames."""
        return {
            "unit": self.unit,
            "mean": float(self.values.mean()),
            "p95": float(np.percentile(self.values, 95)),
            "max": float(self.values.max()),
            "threshold": self.threshold,
            "frames_over": self.frames_over,
            "worst": [asdict(peak) for peak in self.worst],
        }


@dataclass(frozen=True, eq=False)
class Verdict:
    """What `judge` found."""

    skeleton: str
    frames: int
    fps: float
    feet: tuple[str, ...]
    """The ankles and toes."""
    foot_height: float
    """The usual (median) height of the lowest of them above the floor, in metres."""
    measures: dict[str, Measure]
    """`penetration`, `root_speed`, `floating`, `slide` and `jerk`; for the G1 also
    `self_collision`, `joint_limits` and `joint_speed`."""

    @property
    def failures(self) -> dict[str, Measure]:
        """The measures that pass their threshold in some frame."""
        return {name: measure for name, measure in self.measures.items() if measure.frames_over}

    @property
    def passed(self) -> bool:
        """Whether every measure is within its threshold in every frame."""
        return not self.failures

    @property
    def reasons(self) -> list[str]:
        """Each failure in words, such as "slide 0.61 m/s at frame 20 (limit 0.25)"."""
        return [
            f"{name.replace('_', ' ')} {measure.values.max():.3g} {measure.unit} "
            f"at frame {measure.values.argmax()} (limit {measure.threshold:.3g})"
            for name, measure in self.failures.items()
        ]

    def to_json(self) -> dict[str, Any]:
        """The verdict, the names of the `failures`, and a summary of every measure."""
        verdict = {"passed": self.passed, "failures": list(self.failures), "reasons": self.reasons}
        measures = {name: measure.to_json() for name, measure in self.measures.items()}
        return verdict | vars(self) | {"feet": list(self.feet), "measures": measures}


def judge(
    clip: Clip, *, feet: Sequence[str] | None = None, floor: float = 0.0, worst: int = 3
) -> Verdict:
    """Judge a humanoid's motion on a level floor, listing up to `worst` peaks of each measure.

    `floor` is a height in metres. `feet` names the ankles and toes of a figure that is not the G1.
    Raises `InputError` for an argument out of range, or if the feet are neither named nor found.
    """
    check_options(feet=feet, floor=floor, worst=worst)
    skeleton, is_robot = clip.skeleton, clip.skeleton.matches(g1.SKELETON)
    named = None if feet is None else skeleton.indices(feet)
    if is_robot:
        points, skipped, series = g1.FOOT_POINTS, 0, measure_robot(clip, floor)
        limits = {name: limit for name, (_, limit, _) in _LIMITS.items()}
    else:
        points = find_feet(clip) if named is None else named
        skipped, scale = _calibration_frames(clip), pelvis_height(skeleton) / G1_STANDING
        series = measure_figure(clip[skipped:], points, floor)
        limits = {name: limit and round(limit * scale, 3) for name, (*_, limit) in _LIMITS.items()}

    measures = {}
    for name, (unit, *_) in _LIMITS.items():
        if name in series:
            values, causes = np.pad(series[name], (skipped, 0)), series[f"{name} by"]
            peaks = [
                Peak(frame, frame / clip.fps, float(values[frame]), causes[frame - skipped])
                for frame in _peaks(values, limits[name] or 0.0, worst, PEAK_SECONDS * clip.fps)
            ]
            measures[name] = Measure(name, unit, limits[name], values, tuple(peaks))
    foot_names = tuple(dict.fromkeys(skeleton.joint_names[joint] for joint in points))
    foot_height = float(np.median(series["foot_height"]))
    return Verdict(skeleton.name, len(clip), clip.fps, foot_names, foot_height, measures)


def check_options(*, feet: Sequence[str] | None, floor: float, worst: int) -> None:
    """Raise `InputError` if one of these arguments of `judge` is out of range."""
    if not abs(floor) <= MAX_FLOOR:
        raise InputError(f"The floor's height must be within ±{MAX_FLOOR:g} m, not {floor}.")
    if not 0 <= worst <= MAX_WORST:
        raise InputError(f"From 0 to {MAX_WORST} worst frames can be listed, not {worst}.")
    if feet is not None and len(feet) == 0:
        raise InputError("feet must name at least one joint.")


def _calibration_frames(clip: Clip) -> int:
    """The leading frames of a capture's T-pose, which are no part of its motion."""
    try:
        return calibration_frames(with_ends(clip), find_humanoid(clip))
    except NotHumanoidError:
        return 0


def _peaks(values: np.ndarray, threshold: float, count: int, apart: float) -> list[int]:
    beside = np.pad(values, 1)
    left, frames = np.where(values >= np.maximum(beside[:-2], beside[2:]), values, 0), []
    while len(frames) < count and left.max() > threshold:
        frames.append(int(left.argmax()))
        reach = max(round(apart), 1)
        left[max(frames[-1] - reach + 1, 0) : frames[-1] + reach] = 0
    return frames
