"""The parameters of SMPL, SMPL-H and SMPL-X, as AMASS and the body models' own code spell them.

All three models begin with the 22 joints of `smplx22`, and turn them from the same rest pose. So
their motion needs no body model, whose licence forbids passing it on; only body shape is lost.
"""

from typing import Any, BinaryIO

import numpy as np

from ...core import FormatError
from ..clip import Clip
from ..edit import rotated
from ..geometry import rotations
from ..skeletons import SKELETONS
from . import limits
from .archive import Archive, checked_numbers
from .detect_units import to_metres_y_up
from .options import ReadContext, WriteContext
from .padding import unpadded_frames

SKELETON = SKELETONS["smplx22"]
DIALECTS = {"amass": "SMPL-X", "smplx": "SMPL-X", "smplh": "SMPL-H", "smpl": "SMPL"}

_JOINTS = {"SMPL": 24, "SMPL-H": 52, "SMPL-X": 55}
_PELVIS = dict.fromkeys(_JOINTS, np.array([0, -0.22, 0])) | {"SMPL-X": SKELETON.offsets[0]}
"""Metres from each model's origin, which `trans` moves. It does not turn with the body."""

_WHOLE = ("poses", "smpl_poses", "pose_aa")
_ROOT, _BODY = ("root_orient", "global_orient"), ("pose_body", "body_pose")
_TRANSLATION = ("trans", "transl", "smpl_trans")
_RATE = ("mocap_framerate", "mocap_frame_rate")
_HANDS = ("pose_hand", "left_hand_pose", "right_hand_pose")
_TO_Z_UP = rotations.axis_angle_to_xyzw(np.array([np.pi / 2, 0, 0]))


def holds_parameters(archive: Archive) -> bool:
    """Whether an NPZ has SMPL's poses."""
    return _first(archive, _WHOLE + _BODY) is not None


def read(archive: Archive, reading: ReadContext) -> Clip:
    """Read the body's motion onto `smplx22`. Raises `FormatError` for arrays of other shapes."""
    model, axis_angle = _poses(archive)
    reading.format = f"{model} parameters"
    frames = len(axis_angle)
    if key := _first(archive, _TRANSLATION):
        translation = checked_numbers(_frames_first(archive.array(key)), key, frames, 3)
    else:
        translation = np.zeros((frames, 3))
        reading.note("it has no translation, so the figure stays at the origin")
    kept = unpadded_frames(np.column_stack([translation, axis_angle.reshape(frames, -1)]), reading)
    rate = _first(archive, _RATE)
    fps = reading.stated_fps(archive.scalar(rate)) if rate else reading.archive_fps(archive)

    if axis_angle[:, len(SKELETON) :].any() or _any_numbers(archive, _HANDS):
        reading.note(f"its hands and face are left out: {SKELETON.name} has only the body")
    if _any_numbers(archive, ("betas",)):
        reading.note("its body shape needs a licensed model, so the figure has the mean shape")
    local = rotations.axis_angle_to_xyzw(axis_angle[kept, : len(SKELETON)])
    clip = Clip(SKELETON, translation[kept] + _PELVIS[model], rotations.continuous(local), fps)
    stated = "z" if "up_axis" in archive and archive.names("up_axis") == ["z"] else None
    usual = "y" if "global_orient" in archive else "z"
    return to_metres_y_up(clip, reading, unit=1.0, up=stated, has_rest=False, usual_up=usual)


def write(clip: Clip, file: BinaryIO, writing: WriteContext) -> None:
    """Write a clip of `smplx22` as AMASS does, with +Z up, flat hands and the mean shape."""
    model = DIALECTS[str(writing.options.get("dialect"))]
    clip = rotated(clip, _TO_Z_UP)
    poses = np.zeros((len(clip), 3 * _JOINTS[model]))
    body = rotations.xyzw_to_axis_angle(clip.local_rotation_xyzw).reshape(len(clip), -1)
    poses[:, : body.shape[1]] = body
    arrays: dict[str, Any] = dict.fromkeys(_RATE, float(clip.fps)) | {
        "poses": poses,
        "trans": clip.root_translation - _PELVIS[model],
        "betas": np.zeros(10 if model == "SMPL" else 16),
        "gender": "neutral",
        "up_axis": "z",
    }
    if model == "SMPL-H":
        arrays["dmpls"] = np.zeros((len(clip), 8))
    if model == "SMPL-X":
        parts = "root_orient", "pose_body", "pose_jaw", "pose_eye", "pose_hand"
        arrays |= zip(parts, np.split(poses, [3, 66, 69, 75], axis=1), strict=True)
        arrays |= {"surface_model_type": "smplx", "num_betas": 16}
    np.savez(file, **arrays)


def _first(archive: Archive, keys: tuple[str, ...]) -> str | None:
    return next((key for key in keys if key in archive), None)


def _any_numbers(archive: Archive, keys: tuple[str, ...]) -> bool:
    """Whether any of these optional arrays is not zero. One that cannot be read is passed over."""
    try:
        arrays = [archive.array(key) for key in keys if key in archive]
    except FormatError:
        return False
    return any(array.dtype.kind == "f" and array.any() for array in arrays)


def _frames_first(array: np.ndarray) -> np.ndarray:
    """[F, N] from [N], or from a batch of one, [1, F, N]."""
    return array[0] if array.ndim == 3 and len(array) == 1 else np.atleast_2d(array)


def _poses(archive: Archive) -> tuple[str, np.ndarray]:
    """The model's name, and axis-angle rotations [F, J, 3] of at least the body."""
    if key := _first(archive, _WHOLE):
        axis_angle = _axis_angle(archive, key, (22, *_JOINTS.values()))
        by_size = {joints: model for model, joints in _JOINTS.items()}
        return by_size.get(axis_angle.shape[1], "SMPL-H"), axis_angle
    root = _axis_angle(archive, _first(archive, _ROOT) or _ROOT[0], (1,))
    body = _axis_angle(archive, _first(archive, _BODY) or _BODY[0], (21, 23))
    if len(root) != len(body):
        raise FormatError(f"its root turns in {len(root):,} frames, and its body in {len(body):,}.")
    return "SMPL" if body.shape[1] == 23 else "SMPL-X", np.concatenate([root, body], axis=1)


def _axis_angle(archive: Archive, key: str, counts: tuple[int, ...]) -> np.ndarray:
    """[F, J, 3] from [F, 3J], [F, J, 3] or matrices [F, J, 3, 3], for J in `counts`."""
    array = np.atleast_2d(archive.array(key))
    forms = {form: j for j in counts for form in ((3 * j,), (j, 3), (j, 3, 3))}
    forms |= {(3, 3): 1} if 1 in counts and len(array) > 1 else {}
    if array.shape[1:] not in forms and len(array) == 1:
        array = array[0]
    if (joints := forms.get(array.shape[1:])) is None:
        widths = ", ".join(str(3 * each) for each in counts)
        raise FormatError(
            f"{key} has shape {list(array.shape)}, and SMPL's has [frames, N], where N is one of: "
            f"{widths}."
        )
    limits.check_size(len(array), joints)
    values = checked_numbers(array, key, *array.shape).reshape(len(array), joints, -1)
    if values.shape[2] == 3:
        return values
    matrices = values.reshape(len(array), joints, 3, 3)
    if np.abs(matrices @ matrices.mT - np.eye(3)).max() > 0.1:
        raise FormatError(f"{key} holds matrices that are not rotations.")
    return rotations.xyzw_to_axis_angle(rotations.matrix_to_xyzw(matrices))
