"""A style: key poses, a default speed, the plan lengths that suit them, and perhaps a stride."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np

from ..core import InputError
from ..motion import features, g1
from ..motion.geometry import rotations
from .stride import Stride

KEY_FRAMES = 4
"""A plan starts with this many frames of context and aims at this many frames of a style."""
DURATIONS = tuple(range(6, 17))
"""The lengths that a plan can have, in tokens of four frames."""
DEFAULT_DURATIONS = DURATIONS[:6]
MAX_SPEED = 5.0  # m/s
FRAME_FIELDS = ("positions", "rotations", "headings", "track")
"""The arrays of a style that have a row for each frame."""
MAX_FRAMES = 100_000

_MAX_NAME, _MAX_NAME_BYTES = 64, 192


def checked_name(name: str) -> str:
    """Return `name`, or raise `InputError` unless it is valid for a style and so for a file."""
    if not (isinstance(name, str) and _is_name(name)):
        raise InputError(
            f"{name!r:.80} cannot name a style. Use up to 64 lower-case letters, digits, _ and -."
        )
    return name


def _is_name(name: str) -> bool:
    """Letters of any script count, with their combining marks."""
    return (
        name[:1].isalnum()
        and all(each in "_-" or unicodedata.category(each)[0] in "LMN" for each in name)
        and name == unicodedata.normalize("NFC", name.lower())
        and len(name) <= _MAX_NAME
        and len(name.encode()) <= _MAX_NAME_BYTES
    )


def checked_durations(durations: Iterable[int]) -> tuple[int, ...]:
    """Return plan lengths in tokens, sorted. Raises `InputError` for one outside `DURATIONS`."""
    values = list(durations) if isinstance(durations, Iterable) else []
    if not values or not all(isinstance(n, Integral) and n in DURATIONS for n in values):
        raise InputError(
            f"durations must list one or more plan lengths from {DURATIONS[0]} to {DURATIONS[-1]} "
            f"tokens of four frames, not {durations!r:.80}."
        )
    return tuple(sorted({int(n) for n in values}))


@dataclass(frozen=True, eq=False)
class Style:
    """Key poses of the G1, in metres and radians. With a `stride` it is a gait, which has its own
    steps. Without, it is a posture, and the networks supply them.

    Raises `InputError` for a setting out of range, or an array of the wrong shape.
    """

    name: str
    speed: float
    """The pace in m/s when a command gives none."""
    positions: np.ndarray
    """[F, 34, 3] in the world, less the root's x and z."""
    rotations: np.ndarray
    """[F, 34, 3, 3] in the world."""
    headings: np.ndarray
    """[F] the way each frame counts as facing; usually the pelvis's heading."""
    track: np.ndarray
    """[F, 2] the root's x and z."""
    durations: tuple[int, ...] = DEFAULT_DURATIONS
    clip_starts: tuple[int, ...] = (0,)
    """The first frame of each clip that the style was made from."""
    key: str = ""
    """The key that selects the style in the viewer."""
    description: str = ""
    source_sha256: tuple[str, ...] = ()
    """The hashes of the files that the style was made from."""
    stride: Stride | None = None

    def __post_init__(self) -> None:
        checked_name(self.name)
        if not 0 <= self.speed <= MAX_SPEED:
            raise InputError(f"A style's speed is from 0 to {MAX_SPEED:g} m/s, not {self.speed}.")
        if not re.fullmatch("[a-z0-9]?", self.key):
            raise InputError(f"A style's key is one lower-case letter or digit, not {self.key!r}.")
        if not all(isinstance(text, str) for text in (self.description, *self.source_sha256)):
            raise InputError("A style's description and source hashes are text.")
        if not all(isinstance(start, Integral) for start in self.clip_starts):
            raise InputError("A style's clip_starts are frame numbers.")
        object.__setattr__(self, "durations", checked_durations(self.durations))

        frames, joints = np.size(self.headings), len(g1.SKELETON)
        lengths = np.diff([*self.clip_starts, frames])
        if self.clip_starts[:1] != (0,) or lengths.min() < KEY_FRAMES or frames > MAX_FRAMES:
            raise InputError(
                f"A style needs at least {KEY_FRAMES} frames from each clip and at most "
                f"{MAX_FRAMES:,} in all; {self.name!r} has {' + '.join(map(str, lengths))}."
            )
        shapes = {"positions": (joints, 3), "rotations": (joints, 3, 3), "track": (2,)}
        for field, shape in {**shapes, "headings": ()}.items():
            array = np.ascontiguousarray(getattr(self, field), np.float32)
            if array.shape != (frames, *shape) or not np.isfinite(array).all():
                raise InputError(
                    f"The {field} of style {self.name!r} must be finite numbers of shape "
                    f"{[frames, *shape]}; their shape is {list(array.shape)}."
                )
            object.__setattr__(self, field, array)

    @classmethod
    def from_qpos(
        cls, name: str, clips: Sequence[np.ndarray], *, speed: float, **details: Any
    ) -> Self:
        """A style from one or more runs of qpos [F, 36] at 30 FPS.

        `details` are the optional fields. Raises `InputError` for qpos of the wrong shape.
        """
        qpos = np.concatenate([g1.checked_qpos(clip) for clip in clips])
        positions, world = g1.forward_kinematics(qpos)
        track = qpos[:, g1.ROOT_GROUND]
        positions[..., ::2] -= track[:, None]
        starts = tuple(np.cumsum([0, *map(len, clips[:-1])]).tolist())
        headings = rotations.matrix_to_heading(world[:, 0])
        return cls(name, speed, positions, world, headings, track, clip_starts=starts, **details)

    def __len__(self) -> int:
        return len(self.headings)

    def __repr__(self) -> str:
        return f"Style({self.name!r}, {self.speed:g} m/s, {len(self)} frames)"

    @property
    def kind(self) -> Literal["gait", "posture"]:
        return "posture" if self.stride is None else "gait"

    @cached_property
    def poses(self) -> np.ndarray:
        """[F, 303] `POSE` features."""
        return features.pose_features(self.positions, self.rotations)

    @cached_property
    def qpos(self) -> np.ndarray:
        """The frames as qpos [F, 36]."""
        root = self.positions[:, 0].astype(np.float64)
        root[:, ::2] = self.track
        return g1.qpos_from_local(root, g1.SKELETON.local_rotations(self.rotations))

    @cached_property
    def _window_starts(self) -> list[int]:
        # As in MotionBricks, a clip's last window is never taken unless it is the only one.
        ends = [*self.clip_starts[1:], len(self)]
        return [
            frame
            for start, end in zip(self.clip_starts, ends, strict=True)
            for frame in range(start, max(end - KEY_FRAMES, start + 1))
        ]

    def window(self, seed: int) -> slice:
        """The four frames that `seed` picks. They never straddle two clips."""
        start = self._window_starts[seed % len(self._window_starts)]
        return slice(start, start + KEY_FRAMES)
