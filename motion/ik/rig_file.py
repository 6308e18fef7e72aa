"""Rigs as TOML: the presets in `data/`, and users' own. Angles in a file are degrees."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from ...core import (
    FormatError,
    InputError,
    StrPath,
    describe_validation_error,
    file_errors,
    read_toml,
)
from .. import g1
from ..skeleton import Skeleton
from ..skeletons import named_skeleton
from .joint_limits import Fixed, Hinge, Limit, Range, SwingTwist
from .rig import Rig

PRESETS = ("g1skel34", "somaskel77", "somaskel30", "smplx22", "cmu")

_DATA = Path(__file__).parent / "data"
_Vector = tuple[float, float, float]
_Degrees = Annotated[Range, AfterValidator(lambda span: tuple(np.radians(span).tolist()))]
"""A range that a file gives in degrees, as radians."""


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class _Fixed(_Table):
    type: Literal["fixed"]

    def limit(self) -> Limit:
        return Fixed()


class _Hinge(_Table):
    type: Literal["hinge"]
    axis: _Vector
    range: _Degrees = (-np.pi, np.pi)
    mount_xyzw: tuple[float, float, float, float] = (0, 0, 0, 1)

    def limit(self) -> Limit:
        return Hinge(**self.model_dump(exclude={"type"}))


class _SwingTwist(_Table):
    type: Literal["spherical", "direct"]
    axis: _Vector
    bend_axis: _Vector
    twist: _Degrees
    bend: _Degrees
    spread: _Degrees
    mount_xyzw: tuple[float, float, float, float] = (0, 0, 0, 1)

    def limit(self) -> Limit:
        return SwingTwist(clamp=self.type, **self.model_dump(exclude={"type"}))


class _RigFile(_Table):
    version: Literal[1]
    preset: Literal["g1skel34", "somaskel77", "somaskel30", "smplx22", "cmu"] | None = None
    """A preset to start from."""
    g1_hinges: bool = False
    parts: dict[str, str] = {}
    groups: dict[str, list[str]] = {}
    stiffness: dict[str, float] = {}
    limits: dict[str, Annotated[_Fixed | _Hinge | _SwingTwist, Field(discriminator="type")]] = {}

    def rig(self, skeleton: Skeleton) -> Rig:
        base = _preset(self.preset).rig(skeleton) if self.preset else Rig(skeleton)
        limits = {name: entry.limit() for name, entry in self.limits.items()}
        return Rig(
            skeleton,
            {**base.limits, **(_g1_limits() if self.g1_hinges else {}), **limits},
            {**base.groups, **self.groups},
            {**base.stiffness, **self.stiffness},
            {**base.parts, **self.parts},
        )


def find_rig(skeleton: Skeleton) -> Rig | None:
    """The preset whose joint names the skeleton has, with the skeleton's own bone lengths.

    A preset's axes hold only for its own rest pose, so the limbs must point as the limits say.
    """
    for name in PRESETS:
        try:
            rig = _preset(name).rig(skeleton)
        except InputError:
            continue
        if _limbs_agree(rig):
            return rig
    return None


def preset_rig(skeleton: Skeleton | str) -> Rig:
    """The preset that `find_rig` finds. A name is one of `skeletons.SKELETONS`, or `g1`.

    Raises `InputError` if none fits.
    """
    if isinstance(skeleton, str):
        return _named_rig(skeleton)
    if (rig := find_rig(skeleton)) is None:
        raise InputError(
            f"No preset rig fits the joints and rest pose of {skeleton}. "
            f"Write a rig file for it, or use the skeleton of one of: {', '.join(PRESETS)}."
        )
    return rig


def read_rig(path: StrPath, skeleton: Skeleton) -> Rig:
    """The rig that a TOML file describes for `skeleton`. Raises `FormatError` for a faulty file."""
    with file_errors(path):
        try:
            return _RigFile.model_validate(read_toml(Path(path))).rig(skeleton)
        except ValidationError as error:
            raise FormatError(f"it is not a rig: {describe_validation_error(error)}.") from None


@cache
def _preset(name: str) -> _RigFile:
    return _RigFile.model_validate(tomllib.loads((_DATA / f"{name}.toml").read_text("utf-8")))


@cache
def _named_rig(name: str) -> Rig:
    skeleton = named_skeleton(name)
    return _preset(skeleton.name).rig(skeleton)


def _limbs_agree(rig: Rig) -> bool:
    for upper, lower in (("left_upper_arm", "left_forearm"), ("left_thigh", "left_shin")):
        if isinstance(limit := rig.limits.get(rig.parts[upper]), SwingTwist):
            bone = rig.skeleton.offsets[rig.skeleton.index(rig.parts[lower])]
            if bone @ limit.axis < 0.95 * np.linalg.norm(bone) * np.linalg.norm(limit.axis):
                return False
    return True


def _g1_limits() -> dict[str, Limit]:
    names = g1.SKELETON.joint_names
    hinges = zip(g1.HINGE_JOINTS, g1.HINGE_AXES, g1.HINGE_LIMITS, g1.HINGE_MOUNTS_XYZW, strict=True)
    return {
        **{names[joint]: Hinge(axis, tuple(span), mount) for joint, axis, span, mount in hinges},
        **{names[joint]: Fixed() for joint in g1.TIPS},
    }
