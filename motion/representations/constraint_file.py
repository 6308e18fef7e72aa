"""Kimodo's `constraints.json`."""

from typing import Any

import numpy as np

from ...core import FormatError, InputError, StrPath, read_json
from .. import soma
from ..geometry import rotations
from ..skeleton import Skeleton
from .base import heading_of
from .constraints import Constraint

MAX_BYTES = 64 * 2**20
MAX_VALUE = 1e6

_LIMBS = ("left-hand", "right-hand", "left-foot", "right-foot")
_TYPES = ("root2d", "fullbody", "end-effector", *_LIMBS)
_END_EFFECTORS = {
    "LeftHand": "left_hand",
    "RightHand": "right_hand",
    "LeftFoot": "left_foot",
    "RightFoot": "right_foot",
    "Hips": "root",
}


def read_constraints(path: StrPath, skeleton: Skeleton) -> list[Constraint]:
    """The constraints in a file. Poses of either SOMA skeleton are accepted for the other.

    Raises `FormatError` for a file over `MAX_BYTES` or a faulty constraint, which it names.
    """
    try:
        return parse_constraints(read_json(path, MAX_BYTES), skeleton)
    except InputError as error:
        raise FormatError(f"{path}, {error}") from error


def parse_constraints(entries: Any, skeleton: Skeleton) -> list[Constraint]:
    """The constraints in parsed JSON. Raises `InputError`, naming the faulty one."""
    if not (isinstance(entries, list) and all(isinstance(entry, dict) for entry in entries)):
        raise InputError(
            "constraints: it must hold a list of constraints, each an object with a type."
        )
    constraints = []
    for number, entry in enumerate(entries, 1):
        try:
            constraints.append(_constraint(entry, skeleton))
        except InputError as error:
            raise InputError(f"constraint {number}: {error}") from error
    return constraints


def _constraint(entry: dict[str, Any], skeleton: Skeleton) -> Constraint:
    kind = entry.get("type")
    if kind not in _TYPES:
        raise InputError(f"No type {kind!r:.80}. Choose from: {', '.join(_TYPES)}.")
    frames = _numbers(entry, "frame_indices", (None,))
    if (frames != frames.round()).any():
        raise InputError("frame_indices must be whole numbers.")
    frames, count = frames.astype(np.intp), len(frames)

    def optional_pairs(key: str) -> np.ndarray | None:
        return None if entry.get(key) is None else _numbers(entry, key, (count, 2))

    if kind == "root2d":
        facing = optional_pairs("global_root_heading")
        heading = None if facing is None else heading_of(facing)
        return Constraint(frames, _numbers(entry, "smooth_root_2d", (count, 2)), heading=heading)

    local = _local_rotations(_numbers(entry, "local_joints_rot", (count, None, 3)), skeleton)
    root, root_xz = _numbers(entry, "root_positions", (count, 3)), optional_pairs("smooth_root_2d")
    positions, world = skeleton.forward_kinematics(root, local)
    if kind == "fullbody":
        return Constraint.full_body(skeleton, frames, positions, root_xz=root_xz)
    names = [kind.replace("-", "_")] if kind in _LIMBS else _end_effectors(entry.get("joint_names"))
    return Constraint.end_effectors(skeleton, frames, positions, world, names, root_xz=root_xz)


def _numbers(entry: dict[str, Any], key: str, shape: tuple[int | None, ...]) -> np.ndarray:
    """The array under `key`. None in `shape` stands for any length."""
    if key not in entry:
        raise InputError(f"{key} is missing.")
    try:
        array = np.array(entry[key])
    except ValueError:
        raise InputError(f"{key} has rows of different lengths.") from None
    if array.dtype.kind not in "iuf" or not (np.abs(array.astype(float)) <= MAX_VALUE).all():
        values = np.array(entry[key], object).ravel()
        bad = next(v for v in values if type(v) not in (int, float) or not abs(v) <= MAX_VALUE)
        raise InputError(f"{key} must hold only numbers within ±{MAX_VALUE:,.0f}, not {bad!r:.40}.")
    if array.ndim != len(shape) or any(
        wanted not in (None, found) for wanted, found in zip(shape, array.shape, strict=True)
    ):
        wanted = ", ".join("any" if length is None else str(length) for length in shape)
        raise InputError(f"{key} must have shape [{wanted}], not {list(array.shape)}.")
    return array.astype(np.float64)


def _local_rotations(axis_angles: np.ndarray, skeleton: Skeleton) -> np.ndarray:
    local = rotations.xyzw_to_matrix(rotations.axis_angle_to_xyzw(axis_angles))
    joints = local.shape[1]
    if joints == len(soma.FULL) and skeleton.matches(soma.SMALL):
        return soma.to_small(local)
    if joints == len(soma.SMALL) and skeleton.matches(soma.FULL):
        return soma.to_full(local)
    if joints != len(skeleton):
        raise InputError(
            f"Its poses have {joints} joints, but {skeleton.name} has {len(skeleton)}."
        )
    return local


def _end_effectors(names: Any) -> list[str]:
    if not (isinstance(names, list) and names and all(n in tuple(_END_EFFECTORS) for n in names)):
        raise InputError(f"joint_names must list one or more of: {', '.join(_END_EFFECTORS)}.")
    return [_END_EFFECTORS[name] for name in names]
