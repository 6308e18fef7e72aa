"""Keyframes: what a motion must do and when, and whether that can be done at all."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Self

import numpy as np

from ...core import InputError
from ...motion import g1, metrics
from ...motion.features import FPS
from ...styles import MAX_SPEED, StyleLibrary
from ..command import is_number, whole_floats_as_ints
from ..neural.gaps import Key
from ..playback import MAX_FRAMES

MAX_KEYS = 20_000

_BEYOND_LIMITS = 0.5  # rad
_BELOW_FLOOR = 0.1  # m
_TURN_RATE = 15.0  # rad/s


@dataclass(frozen=True)
class Keyframe:
    """A key, and when it is due. A bad field raises `InputError`."""

    key: Key
    frame: int | None = None
    """At 30 FPS from the start. None leaves the time from the keyframe before to the planner."""

    def __post_init__(self) -> None:
        if not isinstance(self.key, Key):
            raise InputError(f"Expected a Key, not {self.key!r:.80}.")
        whole = isinstance(self.frame, Integral) and not isinstance(self.frame, bool)
        if self.frame is not None and not (whole and 0 <= self.frame < MAX_FRAMES):
            raise InputError(
                f"frame must be a whole number below {MAX_FRAMES:,}, not {self.frame!r:.80}."
            )

    def scaled(self, factor: float) -> Self:
        """The keyframe with its place multiplied by `factor`."""
        place = self.key.position and (factor * self.key.position[0], factor * self.key.position[1])
        return replace(self, key=replace(self.key, position=place))

    def to_json(self) -> dict[str, Any]:
        return self.key.to_json() | ({} if self.frame is None else {"frame": int(self.frame)})


def parse_keyframes(entries: Any, styles: StyleLibrary) -> list[Keyframe]:
    """From JSON. A `pose` may name one of `styles`, and `seconds` may stand for `frame`.

    Raises `InputError`, which names the key.
    """
    if not (isinstance(entries, list) and 1 <= len(entries) <= MAX_KEYS):
        raise InputError(
            f'Keys are a list of 1 to {MAX_KEYS:,}, such as [{{"seconds": 2, "position": [0, 1]}}].'
        )
    keyframes = []
    for number, entry in enumerate(entries, 1):
        try:
            keyframes.append(_keyframe(entry, styles))
        except InputError as error:
            raise InputError(f"Key {number}: {error}") from error
    return keyframes


def _keyframe(entry: Any, styles: StyleLibrary) -> Keyframe:
    if not isinstance(entry, dict):
        raise InputError(f"It must be an object, not {entry!r:.80}.")
    fields = {name: value for name, value in entry.items() if value is not None}
    frame, seconds = fields.pop("frame", None), fields.pop("seconds", None)
    if seconds is not None:
        if frame is not None:
            raise InputError("Give frame or seconds, not both.")
        if not (is_number(seconds) and 0 <= seconds < MAX_FRAMES / FPS):
            raise InputError(f"seconds must be from 0 to {MAX_FRAMES // FPS}, not {seconds!r:.80}.")
        frame = round(FPS * seconds)
    if isinstance(fields.get("pose"), str):
        fields["pose"] = styles[fields["pose"]].qpos[0]
    return Keyframe(Key.from_json(fields), whole_floats_as_ints(frame))


def check_feasible(keyframes: Sequence[Keyframe], start: np.ndarray) -> None:
    """Raise `InputError` for keys that are out of order, or that no G1 could take or reach in time.

    `start` is the qpos of frame 0, as far as no key says otherwise.
    """
    if not 1 <= len(keyframes) <= MAX_KEYS:
        raise InputError(f"Give 1 to {MAX_KEYS:,} keys, not {len(keyframes):,}.")
    known = {part: (0, value) for part, value in vars(Key.at(start)).items()}
    latest = -1
    for number, keyframe in enumerate(keyframes, 1):
        if not isinstance(keyframe, Keyframe):
            raise InputError(f"Expected a Keyframe, not {keyframe!r:.80}.")
        key, frame = keyframe.key, keyframe.frame
        name = f"Key {number}" + ("" if frame is None else f", at frame {frame},")
        if key.pose is not None and (problem := _pose_problem(key.pose)):
            raise InputError(f"{name} {problem}.")
        if frame is None:
            known |= {part: (0, value) for part, value in vars(key).items() if value is not None}
            continue
        if frame <= latest:
            raise InputError(f"{name} is not after the one before it, at frame {latest}.")
        latest = frame
        for part, value in vars(key).items():
            if value is None:
                continue
            if frame and (
                problem := _speed_problem(part, known[part][1], value, frame - known[part][0])
            ):
                raise InputError(f"{name} {problem}. Give it more time.")
            known[part] = frame, value


def _pose_problem(pose: np.ndarray) -> str:
    beyond = metrics.limit_excess(pose)
    if beyond.max() > _BEYOND_LIMITS:
        return f"takes {g1.HINGE_NAMES[beyond.argmax()]} {beyond.max():.2f} rad beyond its limit"
    depth = metrics.penetration(g1.forward_kinematics(pose)[0])
    return f"goes {depth:.2f} m below the floor" if depth > _BELOW_FLOOR else ""


def _speed_problem(part: str, before: Any, after: Any, frames: int) -> str:
    seconds = frames / FPS
    if part == "position" and (way := math.dist(before, after)) > MAX_SPEED * seconds:
        return (
            f"is {way:.2f} m on after {seconds:.2f} s: "
            f"{way / seconds:.1f} m/s, where the most is {MAX_SPEED:g}"
        )
    if (
        part == "heading"
        and (turn := abs(math.remainder(after - before, math.tau))) > _TURN_RATE * seconds
    ):
        return f"has turned by {math.degrees(turn):.0f}° after {seconds:.2f} s"
    if part == "pose":
        strain = np.abs(after - before)[7:] / (metrics.HINGE_TOP_SPEEDS * seconds)
        if strain.max() > 1.2:
            return f"needs {g1.HINGE_NAMES[strain.argmax()]} to turn faster than its motor can"
    return ""
