"""The actor, and its jobs."""

import functools
import json
import logging
from collections.abc import Awaitable, Callable
from typing import Any

import numpy as np
from pydantic import ValidationError

from ...client.errors import ServiceError
from ...client.messages import MAX_INBETWEEN_SECONDS, Keys, Tracking
from ...motion import MotionServeError, g1
from ...motion.errors import first_problem
from ...motion.features import FPS
from ...motion.formats import limits
from ...planner import envelope
from ...planner.asking import answered_async
from ...planner.crowd import crowd_walks
from ...planner.key_file import through
from ...styles import StyleLibrary
from .. import logs
from ..sessions import pipeline
from . import tracking
from .files import Imported, export_clip, import_clip

MAX_JOINT_FRAMES = 2_000_000
"""Of a file that a visitor sends: a minute of 270 joints at 120 FPS."""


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

    async def _wake(self) -> None:
        """Answers once the process is there."""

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
