"""The work that would hold up a stream: IK, keyframes, and reading and writing files.

It has a process of its own, which starts with the first such request. Bodies are parsed here too,
since they can be large.
"""

import functools
import json
import logging
import tempfile
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from ..client.errors import ServiceError
from ..client.messages import MAX_CLIP_SECONDS, MAX_INBETWEEN_SECONDS, Keys, Tracking
from ..motion import Clip, InputError, MotionServeError, g1, write_clip
from ..motion.editing import resampled
from ..motion.errors import first_problem
from ..motion.features import FPS
from ..motion.formats import limits, read_clip_file
from ..planner import envelope
from ..planner.asking import answered_async
from ..planner.crowd import crowd_walks
from ..planner.key_file import through
from ..planner.state import checked_poses
from ..styles import StyleLibrary
from ..styles.authoring import author_style
from . import logs, tracking
from .sessions import pipeline
from .sessions.clips import OwnClip

MAX_JOINT_FRAMES = 2_000_000
"""Of a file that a visitor sends: a minute of 270 joints at 120 FPS."""


@dataclass(frozen=True)
class Imported:
    clip: OwnClip
    notes: list[str]


class Workshop:
    """Refusals are returned, not raised."""

    def __init__(self, styles: StyleLibrary, stages: pipeline.StageHandles) -> None:
        logs.adopt("ray.serve", logging.WARNING)
        limits.tighten(MAX_JOINT_FRAMES)
        self._styles, self._networks = styles, functools.partial(pipeline.infer, stages, {})

    async def do(self, job: str, *arguments: Any) -> Any:
        work: Callable[..., Awaitable[Any]] = getattr(self, f"_{job}")
        try:
            return await work(*arguments)
        except ServiceError as refusal:
            return refusal
        except ValidationError as error:
            return ServiceError("bad_request", f"{first_problem(error):.300}.")
        except MotionServeError as error:
            return ServiceError("bad_request", str(error))

    async def _ik(self, body: bytes) -> bytes:
        return json.dumps(tracking.solve(Tracking.model_validate_json(body))).encode()

    async def _inbetween(self, body: bytes) -> bytes:
        request = Keys.model_validate_json(
            b'{"keys":%b}' % body if body.lstrip()[:1] == b"[" else body
        )
        options = request.model_dump(exclude={"keys"}) | {
            "max_frames": MAX_INBETWEEN_SECONDS * FPS + 1
        }
        made = await answered_async(through(request.keys, self._styles, **options), self._networks)
        arrays = {"qpos": made.clip.qpos(), "contacts": np.asarray(made.clip.contacts, np.uint8)}
        answer = {"fps": FPS, "frames": made.frames, "misses": made.misses}
        return json.dumps(
            answer | {name: array.tolist() for name, array in arrays.items()}
        ).encode()

    async def _crowd(self) -> bytes:
        walks = await answered_async(crowd_walks(self._styles), self._networks)
        qpos = np.concatenate([np.zeros((0, g1.QPOS_WIDTH)), *walks]).astype(np.float32)
        return envelope.seal({"type": "crowd", "lengths": [*map(len, walks)]}, {"qpos": qpos})

    async def _import(self, body: bytes, name: str) -> Imported:
        return import_clip(body, name)

    async def _export(self, body: bytes, suffix: str) -> bytes:
        return export_clip(body, suffix)


def export_clip(rows: bytes, suffix: str) -> bytes:
    if not rows or len(rows) % (4 * g1.QPOS_WIDTH):
        raise InputError(f"The body must be rows of {g1.QPOS_WIDTH} little-endian float32.")
    qpos = checked_poses(np.frombuffer(rows, "<f4").reshape(-1, g1.QPOS_WIDTH), "A frame")
    with tempfile.TemporaryDirectory() as folder:
        write_clip(Clip.from_qpos(qpos), path := Path(folder, f"motion.{suffix}"))
        return path.read_bytes()


def import_clip(data: bytes, name: str) -> Imported:
    """The start of a BVH or GLB file of any humanoid, on the G1."""
    from ..motion.retarget import retarget

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "clip.glb" if data.startswith(b"glTF") else "clip.bvh")
        path.write_bytes(data)
        try:
            file = read_clip_file(path)
        except MotionServeError as error:
            raise InputError(str(error).replace(str(path), "the file")) from None
    clip, notes = file.clip, [note.message for note in file.notes]
    if clip.seconds > MAX_CLIP_SECONDS:
        notes.append(f"only the first {MAX_CLIP_SECONDS} of its {clip.seconds:.0f} s are kept")
        clip = clip[: max(int(MAX_CLIP_SECONDS * clip.fps), 1)]
    if not clip.skeleton.matches(g1.SKELETON):
        clip = retarget(clip, "g1")
    style = author_style(name, [resampled(clip, FPS)]).style
    return Imported(OwnClip(name, style.speed or 0.8, style.qpos.astype(np.float32)), notes)
