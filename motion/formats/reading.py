"""Reading any motion file. Its content tells its format, so its name need not."""

import io
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import numpy as np

from ...core import (
    FormatError,
    StrPath,
    count_number_cells,
    decode_text,
    drop_partial_row,
    file_errors,
    flag,
    load_bytes,
)
from ..clip import Clip
from ..shapes.skinned_mesh import SkinnedMesh
from ..skeleton import Skeleton
from . import bvh, htr, keypoint_file, kimodo, native, smpl
from .archive import Archive, read_npy
from .known_skeletons import match_known_skeleton
from .options import AnimationInfo, Note, ReadContext, ReadOptions, check_options, warn_about
from .robot import csv_file, numpy_files, sonic

if TYPE_CHECKING:
    from .glb.character import Character

FBX_ADVICE = "FBX is not supported. Blender converts between FBX and GLB (glTF 2.0), which is."

_ADVICE = {
    ".fbx": FBX_ADVICE,
    ".pkl": "it is a pickle, which is never loaded. Save its arrays with `np.savez`.",
    ".style": "it is a style, not a clip.",
    ".mbstyle": "it is a style, not a clip. `motionserve style add` takes it.",
}
_BVH = re.compile(r"(?im)^[ \t]*(HIERARCHY\b|ROOT\b.*\s*\{)")
_HTR = re.compile(r"(?im)^[ \t]*\[ *(Header|SegmentNames *& *Hierarchy) *\]")


@dataclass(frozen=True)
class ClipFile:
    """A clip, and what was learnt while reading it."""

    clip: Clip
    format: str
    """In words, such as "BVH" or "Unitree CSV"."""
    notes: tuple[Note, ...]
    """Everything that was inferred, assumed or put right."""
    animations: tuple[str, ...] = ()
    """The names of all the animations in a GLB. `list_animations` tells more."""


def read_clip(path: StrPath, **options: Unpack[ReadOptions]) -> Clip:
    """Read the motion in a file, in metres with +Y up.

    Issues an `AssumptionWarning` for everything that had to be inferred, assumed or repaired.
    Raises `FormatError` if the file cannot be read, which is an `AnimationChoiceError` if it has
    several animations and none is chosen, and `InputError` for a bad option.
    """
    file = read_clip_file(path, **options)
    warn_about(path, file.notes)
    return file.clip


def read_clip_file(path: StrPath, **options: Unpack[ReadOptions]) -> ClipFile:
    """Like `read_clip`, but returns the notes, with the file's format, instead of warning."""
    check_options(options, ReadOptions)
    reading = ReadContext(Path(path), options)
    with file_errors(path):
        clip = match_known_skeleton(_read(reading), reading)
    for name, value in options.items():
        if value is not None and name not in (*reading.used, "allow_truncated"):
            reading.note(f"{flag(name)} does not apply to this {reading.format}, and is ignored")
    names = tuple(each.name for each in reading.animations)
    return ClipFile(clip, reading.format, tuple(reading.notes), names)


def list_animations(path: StrPath) -> tuple[AnimationInfo, ...]:
    """The animations of a glTF file, in its order; none for any other format.

    Raises `FormatError` if the file cannot be read.
    """
    reading = ReadContext(Path(path), {})
    with file_errors(path):
        if (data := _gltf_data(reading.path)) is None:
            return ()
        from .glb import reader

        return reader.list_animations(data, reading)


def read_figure(path: StrPath) -> "tuple[Clip, Character | None]":
    """Read a skeleton to retarget onto, which needs no motion, and a GLB's character if it has one.

    Warns and raises as `read_clip` does.
    """
    reading = ReadContext(Path(path), {}, figure_only=True)
    with file_errors(path):
        if (data := _gltf_data(reading.path)) is not None:
            from .glb import character

            found = character.read(data, reading)
            # A .gltf depends on the files beside it, so it cannot be copied.
            result = found.figure, found if data.startswith(b"glTF") else None
        else:
            result = match_known_skeleton(_read(reading), reading), None
    warn_about(reading.path, (note for note in reading.notes if note.option != "source_fps"))
    return result


def read_meshes(path: StrPath, skeleton: Skeleton) -> list[SkinnedMesh]:
    """The surface of the character in a glTF file, for a clip of `skeleton` that was read from it.

    Any other file has none. Raises `FormatError` for meshes that are compressed or damaged.
    """
    reading = ReadContext(Path(path), {})
    with file_errors(path, "read the meshes of"):
        if (data := _gltf_data(reading.path)) is None:
            return []
        from .glb import character

        return character.read_meshes(data, skeleton, reading)


def _gltf_data(path: Path) -> bytes | None:
    """A file's content if it is glTF."""
    data = b"" if path.is_dir() else load_bytes(path, on_truncated=lambda _: None)
    if data.startswith(b"glTF") or path.suffix.lower() == ".glb":
        return data
    return decode_text(data).encode() if path.suffix.lower() == ".gltf" else None


def _read(reading: ReadContext) -> Clip:
    path = reading.path
    if path.is_dir():
        return sonic.read(path, reading)
    if path.name in sonic.FILES and all(path.with_name(name).exists() for name in sonic.FILES):
        return sonic.read(path.parent, reading)
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    data = load_bytes(path, on_truncated=reading.truncated)
    if data.startswith((b"Kaydara FBX", b"; FBX")):
        raise FormatError(FBX_ADVICE)
    if data.startswith(b"glTF"):
        return _read_gltf(data, reading)
    if data.startswith(b"PK") and suffix not in (".xlsx", ".ods"):
        return _read_npz(Archive(data), reading)
    if data.startswith(np.lib.format.MAGIC_PREFIX):
        array = read_npy(io.BytesIO(data), len(data), "its array", reading.truncated)
        is_keypoints = keypoint_file.holds_keypoints(array)
        return (keypoint_file.read if is_keypoints else numpy_files.read_qpos_npy)(array, reading)
    if data.startswith(b"PK"):
        raise FormatError("it is a spreadsheet. Save its sheet as CSV.")
    if suffix in _ADVICE:
        raise FormatError(_ADVICE[suffix])
    if suffix in (".glb", ".vrm", ".vrma", ".npz", ".npy"):
        raise FormatError(f"it does not begin as {suffix} files do. Is it damaged or misnamed?")

    text = decode_text(data)
    del data  # it may be large
    start = text[:16384]
    if _BVH.search(start):
        read = bvh.read
    elif _HTR.search(start):
        read = htr.read
    elif suffix == ".gltf":
        return _read_gltf(text.encode(), reading)
    elif suffix in (".bvh", ".htr"):
        read = bvh.read if suffix == ".bvh" else htr.read
    elif suffix in (".csv", ".tsv") or has_wide_rows(start):
        read = csv_file.read
    else:
        raise FormatError("it is not BVH, HTR, GLB, VRMA, NPZ or a table of G1 motion.")
    return read(drop_partial_row(text, reading.truncated), reading)


def has_wide_rows(text: str) -> bool:
    """Whether some line has as many numbers as a frame of the G1."""
    return any(count_number_cells(line) >= 30 for line in text.splitlines())


def _read_gltf(data: bytes, reading: ReadContext) -> Clip:
    from .glb import reader  # pydantic is slow to import

    return reader.read(data, reading)


def _read_npz(archive: Archive, reading: ReadContext) -> Clip:
    if "local_rotation_xyzw" in archive or "format_version" in archive:
        return native.read(archive, reading)
    if any(key in archive for key in kimodo.ROTATION_KEYS):
        return kimodo.read(archive, reading)
    if any(key in archive for key in numpy_files.KEYS):
        return numpy_files.read_npz(archive, reading)
    if smpl.holds_parameters(archive):
        return smpl.read(archive, reading)
    if key := next((key for key in keypoint_file.KEYS if key in archive), None):
        return keypoint_file.read(archive.array(key), reading, archive)
    held = ", ".join(repr(key[:30]) for key in archive.keys()[:6]) or "nothing"
    raise FormatError(
        f"it holds {held}, and a motion NPZ has local_rotation_xyzw (motionserve), "
        "global_rot_mats (Kimodo), joint_pos or dof_pos (robots), qpos, poses or body_pose "
        "(SMPL), or joints (keypoints)."
    )
