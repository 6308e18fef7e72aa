"""The options of reading and writing, and the notes that both give back."""

import math
import re
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field
from numbers import Real
from pathlib import Path
from typing import Any, Literal, TypedDict, get_args

from ...core import AssumptionWarning, FormatError, InputError, Remedy, StrPath, flag
from .archive import Archive
from .limits import MAX_FPS, MIN_FPS

Axis = Literal["x", "y", "z", "-x", "-y", "-z"]
QuaternionOrder = Literal["wxyz", "xyzw"]
JointOrder = Literal["mujoco", "isaaclab", "23dof", "locked-wrists"]
Dialect = Literal[
    "mujoco",
    "unitree",
    "beyondmimic",
    "mjlab",
    "bones-seed",
    "sonic",
    "kimodo",
    "amass",
    "smpl",
    "smplh",
    "smplx",
]

UNITS = {"m": 1.0, "dm": 0.1, "cm": 0.01, "mm": 0.001, "in": 0.0254, "ft": 0.3048}
UNITS["cmu"] = 0.0254 / 0.45
DEFAULT_FPS = 30.0

_RATE_IN_NAME = re.compile(r"(?<![\d.])([1-9]\d{0,3}(?:\.\d+)?)[ _-]?(?:hz|fps)", re.IGNORECASE)


class ReadOptions(TypedDict, total=False):
    """Each overrides what the file states or what would be inferred. None means unset."""

    unit: str | float | None
    """A name in `UNITS`, or metres per unit."""
    up: Axis | None
    quaternion_order: QuaternionOrder | None
    joint_order: JointOrder | None
    source_fps: float | None
    animation: str | int | None
    """The name or index of a GLB's animation, or the index of a motion in a batch of keypoints."""
    allow_truncated: bool | None
    """Read what there is of a file that is cut off, instead of refusing it."""


class WriteOptions(TypedDict, total=False):
    """How to write a clip. None means unset."""

    fps: float | None
    """Resample to this rate. See `output_fps` for the default."""
    dialect: Dialect | None
    output_unit: str | float | None
    """Of BVH and HTR; centimetres by default."""
    keep_limits: bool
    """Clamp a G1's hinges to their ranges."""
    in_place: bool
    """Put the travel and heading on a root joint of their own."""


@dataclass(frozen=True)
class Note:
    """Something that was inferred, assumed or changed."""

    message: str
    option: str | None = None
    """The keyword that overrides it, if there is one."""
    value: str | float | None = None
    """What that keyword was taken to be."""

    def __str__(self) -> str:
        return f"{self.message} ({flag(self.option)} overrides)" if self.option else self.message


@dataclass(frozen=True)
class AnimationInfo:
    """One of a file's animations."""

    name: str
    """Unique in the file. The option `animation` takes it."""
    seconds: float
    """From its first key to its last."""
    moves: bool
    """False for a single pose, and for an animation of something other than the figure."""

    def __str__(self) -> str:
        return f"{self.name[:60]!r} ({f'{self.seconds:.2f} s' if self.moves else 'still'})"


def warn_about(path: StrPath, notes: Iterable[Note]) -> None:
    """Issue each note as an `AssumptionWarning` that points at the caller's caller."""
    for note in notes:
        warnings.warn(f"{path}: {note}", AssumptionWarning, stacklevel=3)


@dataclass
class ReadContext:
    """One file being read: the caller's options, and the notes so far."""

    path: Path
    options: ReadOptions
    format: str = ""
    notes: list[Note] = field(default_factory=list)
    animations: tuple[AnimationInfo, ...] = ()
    used: set[str] = field(default_factory=set)
    figure_only: bool = False
    """Whether a skeleton without motion will do."""

    def option(self, name: str) -> Any:
        """An option's value or None. The option then counts as used."""
        self.used.add(name)
        return self.options.get(name)

    def unit(self) -> float | None:
        """Metres per unit, if the caller gave a unit."""
        unit = self.option("unit")
        return None if unit is None else metres_per_unit(unit)

    def note(
        self, message: str, option: str | None = None, value: str | float | None = None
    ) -> None:
        """Add a `Note`."""
        self.notes.append(Note(message, option, value))

    def truncated(self, reason: str) -> None:
        """Raise `FormatError` because the file is cut off, or only note it if that is allowed."""
        if not self.options.get("allow_truncated") and not self.figure_only:
            remedy = Remedy("allow_truncated", "{flag} reads what is there.")
            raise FormatError(f"it is cut off: {reason}.", remedy=remedy)
        self.note(f"it is cut off: {reason}")

    def check_frame_count(self, declared: float | None, held: int) -> None:
        """Note a count that is a little off. With over a tenth missing, the file is truncated."""
        if declared is not None and declared != held:
            report = self.truncated if declared - held > max(2, declared / 10) else self.note
            report(f"it declares {declared:.0f} frames and holds {held}")

    def stated_fps(self, fps: float) -> float:
        """The rate that the file states, unless the caller gave one."""
        fps = self.option("source_fps") or fps
        if not MIN_FPS <= fps <= MAX_FPS:
            raise FormatError(
                f"its frame rate of {fps:g} FPS is outside {MIN_FPS:g} to {MAX_FPS:g}.",
                remedy=Remedy("source_fps", "Give the rate with {flag}."),
            )
        return float(fps)

    def assumed_fps(self, fps: float, reason: str) -> float:
        """The caller's rate, or else `fps` with a note that gives the `reason`."""
        if self.option("source_fps") is None:
            self.note(f"no frame rate is stored; assumed {fps:g} FPS, {reason}", "source_fps", fps)
        return self.stated_fps(fps)

    def archive_fps(self, archive: Archive, usual: float = DEFAULT_FPS) -> float:
        """The rate that an NPZ stores as `fps`, or else `unstated_fps`."""
        if "fps" in archive:
            return self.stated_fps(archive.scalar("fps"))
        return self.unstated_fps(usual)

    def unstated_fps(self, usual: float = DEFAULT_FPS) -> float:
        """The rate that a name such as dance_60hz.csv gives, or else `usual`, with a note."""
        if rate := rate_in_name(self.path):
            return self.assumed_fps(rate, "from the file's name")
        return self.assumed_fps(usual, "the format's usual rate")


@dataclass
class WriteContext:
    """One file being written: the caller's options, and the notes so far."""

    path: Path
    options: WriteOptions
    notes: list[Note] = field(default_factory=list)
    extras: dict[str, Any] = field(default_factory=dict)
    """More arrays for our NPZ."""

    def unit(self) -> float:
        """Metres per unit of the output."""
        return metres_per_unit(self.options.get("output_unit") or "cm")

    def note(self, message: str) -> None:
        """Add a `Note`."""
        self.notes.append(Note(message))


def rate_in_name(path: Path) -> float | None:
    """The frames a second that a name such as dance_60hz.csv gives, if any."""
    rates = _RATE_IN_NAME.findall(path.name)
    return float(rates[-1]) if rates else None


def metres_per_unit(unit: str | float) -> float:
    """The size of a unit, given by name or in metres. Raises `InputError` for anything else."""
    try:
        metres = UNITS.get(str(unit).lower()) or float(unit)
    except (TypeError, ValueError):
        metres = math.nan
    if not 1e-9 <= metres <= 1e9:
        raise InputError(f"No unit {unit!r}. Give metres per unit, or one of: {', '.join(UNITS)}.")
    return metres


_CHOICES = {
    "up": Axis,
    "quaternion_order": QuaternionOrder,
    "joint_order": JointOrder,
    "dialect": Dialect,
}


def check_options(options: ReadOptions | WriteOptions, kind: type) -> None:
    """Raise `InputError` for an option that the TypedDict `kind` lacks, or a bad value."""
    for name, value in options.items():
        if name not in kind.__annotations__:
            raise InputError(f"No option {name!r}. Choose from: {', '.join(kind.__annotations__)}.")
        if value is None:
            continue
        if name in _CHOICES and value not in (choices := get_args(_CHOICES[name])):
            raise InputError(
                f"{flag(name)} cannot be {value!r}. Choose from: {', '.join(choices)}."
            )
        if name.endswith("unit"):
            metres_per_unit(str(value))
        if name.endswith("fps") and not (
            isinstance(value, Real) and MIN_FPS <= float(value) <= MAX_FPS
        ):
            raise InputError(f"{flag(name)} must be from {MIN_FPS:g} to {MAX_FPS:g}, not {value}.")
