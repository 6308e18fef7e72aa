"""The files that visitors send and download."""

import tempfile
from pathlib import Path

import numpy as np

from ...client import ServiceError
from ...client.protocol import MAX_CLIP_SECONDS
from ...core import InputError, MotionServeError
from ...motion import Clip, g1, read_clip_file, write_clip
from ...motion.edit import resampled
from ...motion.features import FPS
from ...motion.formats import AnimationChoiceError
from ...planner.layout import checked_poses
from ...styles import write_style
from ...styles.authoring import author_style
from ..sessions.clips import SessionClip
from .visitor_text import without_flags

NOT_HUMANOID = "Its skeleton has no humanoid's legs, arms and trunk."

_DEFAULT_SPEED = 0.8  # m/s of a style whose clip stays in one place


def read_take(rows: bytes) -> Clip:
    """The clip of float32 qpos [F, 36] at 30 FPS. Raises `InputError` for anything else."""
    if not rows or len(rows) % (4 * g1.QPOS_WIDTH):
        raise InputError(f"The body must be rows of {g1.QPOS_WIDTH} little-endian float32.")
    qpos = np.frombuffer(rows, "<f4").reshape(-1, g1.QPOS_WIDTH)
    return Clip.from_qpos(checked_poses(qpos, "A frame"))


def export_clip(rows: bytes, suffix: str) -> tuple[bytes, list[str]]:
    """A file of the format `suffix` from what `read_take` reads, and notes on it."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"motion.{suffix}")
        notes = [note.message for note in write_clip(read_take(rows), path)]
        if suffix == "csv":
            notes.append(f"a CSV stores no rate, so give its reader --input_fps {FPS}")
        return path.read_bytes(), notes


def style_file(clip: SessionClip) -> bytes:
    """The `.style` file with which a planner elsewhere moves as the clip's session does."""
    with tempfile.TemporaryDirectory() as folder:
        write_style(clip.style, path := Path(folder, "clip.style"))
        return path.read_bytes()


def import_clip(data: bytes, name: str, animation: str | None) -> tuple[SessionClip, list[str]]:
    """The start of a BVH or GLB file of any humanoid, on the G1, and notes on it.

    Raises `ServiceError` if the file cannot be read, and `InputError` if its motion will not do.
    """
    from ...motion.humanoid import NotHumanoidError
    from ...motion.retarget import retarget_with_report

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "clip.glb" if data.startswith(b"glTF") else "clip.bvh")
        path.write_bytes(data)
        try:
            file = read_clip_file(path, animation=animation)
        except MotionServeError as error:
            raise _refusal(error, path) from None
    clip, notes = file.clip, [note.message for note in file.notes]
    if clip.seconds > MAX_CLIP_SECONDS:
        notes.append(f"only the first {MAX_CLIP_SECONDS} of its {clip.seconds:.4g} s are kept")
        clip = clip[: max(int(MAX_CLIP_SECONDS * clip.fps), 1)]
    if clip.fps > FPS:  # now, so that the file's rate does not decide how long retargeting takes
        clip = resampled(clip, FPS)
    if not clip.skeleton.matches(g1.SKELETON):
        try:
            retargeted = retarget_with_report(clip, "g1")
        except NotHumanoidError:  # its advice is for the command line
            raise InputError(NOT_HUMANOID) from None
        clip = retargeted.clip
        notes += [note.message for note in retargeted.notes]
    authored = author_style(name, [clip])
    notes = [without_flags(note) for note in (*notes, *authored.notes, authored.outcome)]
    if not (speed := authored.style.speed):
        speed = _DEFAULT_SPEED
        notes = [note for note in notes if not note.startswith("the speed")]
        notes.append(f"it stays in one place, so as a style it moves at {speed:g} m/s")
    return SessionClip(name, speed, authored.style.qpos.astype(np.float32)), notes


def _refusal(error: MotionServeError, path: Path) -> ServiceError:
    """A reader's error, with the animations to choose from if that is what it asks for."""
    message = error.reason.replace(str(path), "the file")
    if not isinstance(error, AnimationChoiceError):
        return ServiceError("bad_request", message)
    if not error.humanoid:
        return ServiceError("bad_request", NOT_HUMANOID)
    listed = [{"name": each.name, "seconds": round(each.seconds, 2)} for each in error.animations]
    return ServiceError("bad_request", message, details={"animations": listed})
