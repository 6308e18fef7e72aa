"""The actor that runs jobs."""

import contextlib
import json
import warnings
from collections.abc import Iterator

import numpy as np

from ...client.protocol import MAX_INBETWEEN_SECONDS, FittedRig, Keys, Rig, Tracking
from ...core import AssumptionWarning, envelope
from ...motion import g1
from ...motion.features import FPS
from ...motion.formats import limits
from ...motion.physics import Shove
from ...planner.keyframes import InbetweenOptions, inbetween
from ...planner.neural import NeuralEngine
from ...styles import StyleLibrary
from .. import logs
from ..calls import returns_refusals
from ..rooms.layout import RoomLayout
from ..sessions import pipeline
from ..sessions.clips import SessionClip
from . import files, rigs, simulation, tracking
from .visitor_text import without_flags

MAX_JOINT_FRAMES = 2_000_000
"""Of a file that a visitor sends: a minute of 270 joints at 120 FPS."""


class JobWorker:
    """One method for each job, of which it runs one at a time.

    What a job had to assume or change comes back as its notes.
    """

    def __init__(self, styles: StyleLibrary, stages: pipeline.StageHandles) -> None:
        logs.configure("ray.serve")
        limits.lower_limits(MAX_JOINT_FRAMES)
        warnings.simplefilter("ignore", AssumptionWarning)  # they are for the client, not the log
        self._styles, self._stages = styles, stages

    async def ping(self) -> None:
        """Returns once the process is there."""

    @returns_refusals
    async def ik(self, body: bytes) -> bytes:
        """The JSON answer to a `Tracking` request."""
        with _recorded_notes() as notes:
            answer = tracking.solve(Tracking.model_validate_json(body))
        return json.dumps(answer | {"notes": notes}).encode()

    @returns_refusals
    async def inbetween(self, body: bytes) -> bytes:
        """The JSON answer to a `Keys` request, or to a bare list of keys."""
        request = Keys.model_validate_json(
            b'{"keys":%b}' % body if body.lstrip()[:1] == b"[" else body
        )
        options = InbetweenOptions(
            **request.model_dump(exclude={"keys"}), max_frames=MAX_INBETWEEN_SECONDS * FPS + 1
        )
        with _recorded_notes() as notes:
            made = await pipeline.run(self._stages, inbetween(request.keys, self._styles, options))
        arrays = {"qpos": made.clip.qpos(), "contacts": np.asarray(made.clip.contacts, np.uint8)}
        answer = {"fps": FPS, "frames": made.frames, "misses": made.misses, "notes": notes}
        return json.dumps(answer | arrays, default=np.ndarray.tolist).encode()

    @returns_refusals
    async def simulate(self, body: bytes, shoves: list[Shove]) -> bytes:
        """The JSON of a physical G1 that follows the qpos in `body`."""
        return json.dumps(simulation.simulate_take(body, shoves=shoves)).encode()

    @returns_refusals
    async def crowd(self, room: RoomLayout) -> bytes:
        """Looping walks for the viewer's crowd, in the binary format."""
        from ...planner.scenes import plan_crowd

        steps = plan_crowd(NeuralEngine(self._styles), room.scene())
        walks, copies = await pipeline.run(self._stages, steps)
        qpos = np.concatenate([np.zeros((0, g1.QPOS_WIDTH)), *walks]).astype(np.float32)
        header = {"type": "crowd", "lengths": [*map(len, walks)], "copies": copies}
        return envelope.pack(header, {"qpos": qpos})

    @returns_refusals
    async def import_clip(
        self, body: bytes, name: str, animation: str | None
    ) -> tuple[SessionClip, list[str]]:
        return files.import_clip(body, name, animation)

    @returns_refusals
    async def fit_rig(self, rig: Rig) -> FittedRig:
        return rigs.fit_rig(rig)

    @returns_refusals
    async def export(self, body: bytes, suffix: str) -> tuple[bytes, list[str]]:
        return files.export_clip(body, suffix)


@contextlib.contextmanager
def _recorded_notes() -> Iterator[list[str]]:
    """Yields a list that gets the block's `AssumptionWarning`s when the block ends."""
    notes: list[str] = []
    with warnings.catch_warnings(
        record=True, action="always", category=AssumptionWarning
    ) as caught:
        yield notes
    messages = (str(each.message) for each in caught if each.category is AssumptionWarning)
    notes += dict.fromkeys(map(without_flags, messages))
