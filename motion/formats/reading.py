"""Reading any motion file. Its content tells its format, so its name need not."""

import io
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from ..clip import Clip
from ..errors import FormatError
from ..files import StrPath
from . import bvh, htr, keypoint_file, kimodo, native
from .archive import NPY_MAGIC, Archive, read_npy
from .known import recognised
from .options import Note, Reading, ReadOptions, check_options, flag
from .robot import csv_file, sonic, tracking
from .source import load_bytes, naming, plain_text

if TYPE_CHECKING:
    from .glb.character import Character

FBX_ADVICE = "FBX is not supported. Blender converts between FBX and GLB (glTF 2.0), which is."

_ADVICE = {
    ".fbx": FBX_ADVICE,
    ".pkl": "it is a pickle, which is never loaded. Save its qpos as CSV or NPZ.",
    ".style": "it is a style, not a clip.",
    ".mbstyle": "it is a style, not a clip. `motionserve style add` takes it.",
}
_BVH = re.compile(rb"(?im)^[ \t]*(HIERARCHY\b|ROOT\b.*\s*\{)")
_HTR = re.compile(rb"(?im)^[ \t]*\[ *(Header|SegmentNames *& *Hierarchy) *\]")
_NUMBER = re.compile(rb"\d[\d.]*")


@dataclass(frozen=True)
class ClipFile:
    """A clip, and what was learnt while reading it."""

    clip: Clip
    format: str
    """In words, such as "BVH" or "Unitree CSV"."""
    notes: tuple[Note, ...]
    """Everything that was inferred, assumed or put right."""
    animations: tuple[str, ...] = ()
    """The names of all the animations in a GLB."""


def read_clip(path: StrPath, **options: Unpack[ReadOptions]) -> Clip:
    """The motion in a file, in metres with +Y up. `read_clip_file` also tells what was inferred."""
    return read_clip_file(path, **options).clip


def read_clip_file(path: StrPath, **options: Unpack[ReadOptions]) -> ClipFile:
    """Like `read_clip`, with the file's format and notes on what it did not state."""
    check_options(options, ReadOptions)
    reading = Reading(Path(path), options)
    with naming(path):
        clip = recognised(_read(reading), reading)
    for name, value in options.items():
        if value is not None and name not in reading.used:
            reading.note(f"{flag(name)} does not apply to this {reading.format}, and is ignored")
    return ClipFile(clip, reading.format, tuple(reading.notes), reading.animations)


def read_figure(path: StrPath) -> "tuple[Clip, Character | None]":
    """A skeleton to retarget onto, which needs no motion, and a GLB's character to carry it."""
    reading = Reading(Path(path), {}, figure_only=True)
    with naming(path):
        data = load_bytes(reading.path) if reading.path.is_file() else b""
        if not data.startswith(b"glTF") and reading.path.suffix.lower() not in (".glb", ".gltf"):
            return recognised(_read(reading), reading), None
        from .glb import character

        found = character.read(data or load_bytes(reading.path), reading)
        return found.figure, found if found.can_be_copied else None


def _read(reading: Reading) -> Clip:
    path = reading.path
    if path.is_dir():
        return sonic.read(path, reading)
    if path.name in sonic.FILES and all(path.with_name(name).exists() for name in sonic.FILES):
        return sonic.read(path.parent, reading)
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    data = load_bytes(path)
    if data.startswith((b"Kaydara FBX", b"; FBX")):
        raise FormatError(FBX_ADVICE)
    if data.startswith(b"glTF"):
        return _read_gltf(data, reading)
    if suffix in (".xlsx", ".ods") and data.startswith(b"PK"):
        raise FormatError("it is a spreadsheet. Save its sheet as CSV.")
    if data.startswith(b"PK"):
        return _read_npz(Archive(data), reading)
    if data.startswith(NPY_MAGIC):
        array = read_npy(io.BytesIO(data), len(data), "its array")
        is_keypoints = keypoint_file.holds_keypoints(array)
        return (keypoint_file.read if is_keypoints else tracking.read_qpos_npy)(array, reading)
    if suffix in _ADVICE:
        raise FormatError(_ADVICE[suffix])
    if suffix in (".glb", ".npz", ".npy"):
        raise FormatError(f"it does not begin as {suffix} files do. Is it damaged or misnamed?")

    data = plain_text(data)
    start = data[:16384]
    if _BVH.search(start):
        return bvh.read(data, reading)
    if _HTR.search(start):
        return htr.read(data, reading)
    if suffix == ".gltf":
        return _read_gltf(data, reading)
    if suffix in (".bvh", ".htr"):
        return (bvh if suffix == ".bvh" else htr).read(data, reading)
    if suffix in (".csv", ".tsv") or (b"\0" not in start and has_wide_rows(start)):
        return csv_file.read(data, reading)
    raise FormatError("it is not BVH, HTR, GLB, NPZ or a table of G1 motion.")


def has_wide_rows(text: bytes) -> bool:
    """Whether some line has as many numbers as a frame of the G1."""
    return any(len(_NUMBER.findall(line)) >= 30 for line in text.splitlines())


def _read_gltf(data: bytes, reading: Reading) -> Clip:
    from .glb import reader  # pydantic is slow to import

    return reader.read(data, reading)


def _read_npz(archive: Archive, reading: Reading) -> Clip:
    if "local_rotation_xyzw" in archive or "format_version" in archive:
        return native.read(archive, reading)
    if any(key in archive for key in kimodo.ROTATION_KEYS):
        return kimodo.read(archive, reading)
    if "joint_pos" in archive:
        return tracking.read(archive, reading)
    if "qpos" in archive:
        return tracking.read_qpos_npz(archive, reading)
    if key := next((key for key in keypoint_file.KEYS if key in archive), None):
        fps = archive.scalar("fps") if "fps" in archive else None
        return keypoint_file.read(archive.array(key), reading, fps)
    held = ", ".join(repr(key[:30]) for key in archive.keys()[:6]) or "nothing"
    raise FormatError(
        f"it holds {held}, and a motion NPZ has local_rotation_xyzw (motionserve), "
        "global_rot_mats (Kimodo), joint_pos (trackers), qpos or joints (keypoints)."
    )
