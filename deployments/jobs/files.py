"""The files that visitors send and download."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...client.messages import MAX_CLIP_SECONDS
from ...motion import Clip, InputError, MotionServeError, g1, write_clip
from ...motion.editing import resampled
from ...motion.features import FPS
from ...motion.formats import read_clip_file
from ...planner.state import checked_poses
from ...styles.authoring import author_style
from ..sessions.clips import OwnClip

_PACE = 0.8  # m/s of a clip that stays in one place


@dataclass(frozen=True)
class Imported:
    clip: OwnClip
    notes: list[str]


def export_clip(rows: bytes, suffix: str) -> bytes:
    if not rows or len(rows) % (4 * g1.QPOS_WIDTH):
        raise InputError(f"The body must be rows of {g1.QPOS_WIDTH} little-endian float32.")
    qpos = checked_poses(np.frombuffer(rows, "<f4").reshape(-1, g1.QPOS_WIDTH), "A frame")
    with tempfile.TemporaryDirectory() as folder:
        write_clip(Clip.from_qpos(qpos), path := Path(folder, f"motion.{suffix}"))
        return path.read_bytes()


def import_clip(data: bytes, name: str) -> Imported:
    """The start of a BVH or GLB file of any humanoid, on the G1."""
    from ...motion.retarget import NotHumanoidError, retarget

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "clip.glb" if data.startswith(b"glTF") else "clip.bvh")
        path.write_bytes(data)
        try:
            file = read_clip_file(path)
        except MotionServeError as error:
            raise InputError(str(error).replace(str(path), "the file")) from None
    clip, notes = file.clip, [note.message for note in file.notes]
    if clip.seconds > MAX_CLIP_SECONDS:
        notes.append(f"only the first {MAX_CLIP_SECONDS} of its {clip.seconds:.4g} s are kept")
        clip = clip[: max(int(MAX_CLIP_SECONDS * clip.fps), 1)]
    if not clip.skeleton.matches(g1.SKELETON):
        try:
            clip = retarget(clip, "g1")
        except NotHumanoidError:  # its advice is for the command line
            raise InputError("Its skeleton has no humanoid's legs, arms and trunk.") from None
    style = author_style(name, [resampled(clip, FPS)]).style
    return Imported(OwnClip(name, style.speed or _PACE, style.qpos.astype(np.float32)), notes)
