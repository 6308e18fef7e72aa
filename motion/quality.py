"""Checking a clip: each measure of `metrics` frame by frame, and its worst frames."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..core import InputError
from . import dynamics, g1, metrics
from .clip import Clip
from .edit import centred_qpos
from .humanoid import body_joints, find_feet

MAX_FLOOR = 10_000.0  # m
MAX_WORST = 100

PEAK_SECONDS = 0.25
"""The worst frames are at least this far apart, so that they show different events."""

_BLOCK_JOINTS = 2**19  # posed at a time
_OVERLAP = 3  # frames that a third difference reaches

# The unit and the threshold. That of joint limits allows for rounding in a file.
_MEASURES = {
    "slide": ("m/s", dynamics.CONTACT_SPEED),
    "penetration": ("m", 0.015),
    "jerk": ("m/s³", None),
    "joint_limits": ("rad", 1e-4),
    "joint_speed": ("rad/s", 0.0),
}


@dataclass(frozen=True)
class Peak:
    """A local maximum of a measure, with the joint that causes it."""

    frame: int
    seconds: float
    value: float
    joint: str


@dataclass(frozen=True, eq=False)
class Measure:
    """One measure over a whole clip."""

    name: str
    unit: str
    threshold: float | None
    """A frame above this counts as a fault. Jerk has none, as it depends on the action."""
    values: np.ndarray
    """[F]."""
    worst: tuple[Peak, ...]
    """Among the frames above the threshold, highest first."""

    @property
    def frames_over(self) -> int | None:
        """The number of frames above the threshold, if there is one."""
        return None if self.threshold is None else int((self.values > self.threshold).sum())


@dataclass(frozen=True, eq=False)
class Quality:
    """What `check_clip` found."""

    fps: float
    feet: tuple[str, ...]
    """The joints that slide was measured on."""
    foot_height: float
    """The usual (median) height of the lowest of them above the floor, in metres."""
    measures: dict[str, Measure]
    """`slide`, `penetration` and `jerk`; for the G1 also `joint_limits` and `joint_speed`."""


def check_clip(
    clip: Clip, *, feet: Sequence[str] | None = None, floor: float = 0.0, worst: int = 3
) -> Quality:
    """Measure a humanoid clip, listing up to `worst` peaks of each measure.

    `feet` names the ankles and toes, and `floor` is a height in metres. Raises `InputError` for an
    argument out of range, or if the feet are neither named nor found.
    """
    if not abs(floor) <= MAX_FLOOR:
        raise InputError(f"The floor's height must be within ±{MAX_FLOOR:g} m, not {floor}.")
    if not 0 <= worst <= MAX_WORST:
        raise InputError(f"From 0 to {MAX_WORST} worst frames can be listed, not {worst}.")
    if feet is not None and len(feet) == 0:
        raise InputError("feet must name at least one joint.")
    points = find_feet(clip) if feet is None else clip.skeleton.indices(feet)
    parts: dict[str, list[np.ndarray]] = {}
    size = max(_BLOCK_JOINTS // len(clip.skeleton), 1)
    for start in range(0, len(clip), size):
        first = max(start - _OVERLAP, 0)
        block = _frame_by_frame(clip[first : start + size + _OVERLAP], points, floor)
        for name, rows in block.items():
            parts.setdefault(name, []).append(rows[:, start - first :][:, :size])

    series = {name: np.concatenate(rows, axis=1) for name, rows in parts.items()}
    names, measures = clip.skeleton.joint_names, {}
    for name, (unit, threshold) in _MEASURES.items():
        if name in series:
            values, joints = series[name]
            peaks = [
                Peak(frame, frame / clip.fps, float(values[frame]), names[int(joints[frame])])
                for frame in _peaks(values, threshold or 0.0, worst, PEAK_SECONDS * clip.fps)
            ]
            measures[name] = Measure(name, unit, threshold, values, tuple(peaks))
    foot_names = tuple(dict.fromkeys(names[joint] for joint in points))
    return Quality(clip.fps, foot_names, float(np.median(series["foot_height"][0])), measures)


def _frame_by_frame(clip: Clip, feet: np.ndarray, floor: float) -> dict[str, np.ndarray]:
    """For each measure [2, F]: its values, and the joint that causes each."""
    positions = clip.forward_kinematics_xyzw()[0] - (0, floor, 0)
    heights, body = positions[..., 1], body_joints(clip.skeleton)
    speeds = np.stack([metrics.slide(positions, clip.fps, foot) for foot in feet[:, None]], -1)
    jerk = metrics.jerk(positions, clip.fps)
    found = {
        "slide": (speeds.min(-1), feet[speeds.argmin(-1)]),
        "penetration": (metrics.penetration(positions[:, body]), body[heights[:, body].argmin(-1)]),
        "jerk": (jerk.max(-1), jerk.argmax(-1)),
        "foot_height": (heights[:, feet].min(-1), feet[heights[:, feet].argmin(-1)]),
    }
    if clip.skeleton.matches(g1.SKELETON):
        qpos = centred_qpos(clip)
        beyond, too_fast = metrics.limit_excess(qpos), metrics.speed_excess(qpos, clip.fps)
        found["joint_limits"] = beyond.max(-1), g1.HINGE_JOINTS[beyond.argmax(-1)]
        found["joint_speed"] = too_fast.max(-1), g1.HINGE_JOINTS[too_fast.argmax(-1)]
    return {name: np.array(rows) for name, rows in found.items()}


def _peaks(values: np.ndarray, threshold: float, count: int, apart: float) -> list[int]:
    beside = np.pad(values, 1)
    left, frames = np.where(values >= np.maximum(beside[:-2], beside[2:]), values, 0), []
    while len(frames) < count and left.max() > threshold:
        frames.append(int(left.argmax()))
        reach = max(round(apart), 1)
        left[max(frames[-1] - reach + 1, 0) : frames[-1] + reach] = 0
    return frames
