"""The chunk: the service's answer to every request about a session."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from ...core import FormatError, envelope
from ...motion.avatar import BONES, STANDARD_AVATAR
from ...planner import Playhead

VERSION = 1
MEDIA_TYPE = "application/x-motionserve"
STREAMED = np.float32

_FIELD_TYPES = {"sequence": int, "take": int, "stored": bool, "milliseconds": dict}
_FIELD_TYPES |= {"fallback": bool, "clips": list}


@dataclass(frozen=True)
class Chunk:
    """A session's current plan, and where the session is in it."""

    playhead: Playhead
    sequence: int = 0
    """Of the last numbered request that the session applied."""
    take: int = 0
    """Changes when the motion breaks off: at a reset, or when a context is set."""
    stored: bool = True
    """Whether the store has confirmed that it holds this state."""
    milliseconds: dict[str, float] = field(default_factory=dict)
    """What each stage took, if this request made a plan."""
    fallback: bool = False
    """Whether the plan is from the motion graph, because the networks did not answer in time."""
    clips: tuple[str, ...] = ()
    """The names of the clips that were given to the session."""

    @property
    def replan_at(self) -> int | None:
        """The frame at which the next plan is due, or None if the robot stays at rest."""
        plan = self.playhead.plan
        return (
            None if plan.command is None or plan.ends_at_rest else plan.start + plan.replan_cursor
        )

    def encode(self, dtype: type = STREAMED) -> bytes:
        """The binary form, with poses as `dtype`."""
        return envelope.pack(*self._parts(dtype))

    def to_json(self) -> dict[str, Any]:
        """The form in which REST answers by default."""
        header, arrays = self._parts(np.float64)
        return header | {name: array.tolist() for name, array in arrays.items()}

    def _parts(self, dtype: type) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        header, arrays = self.playhead.to_parts(dtype)
        own = {name: getattr(self, name) for name in (*_FIELD_TYPES, "replan_at")}
        return {"type": "chunk", "version": VERSION} | own | header, arrays

    @classmethod
    def decode(cls, data: bytes) -> Self:
        """The inverse of `encode`. Raises `FormatError` for anything else."""
        header, arrays = envelope.unpack(data)
        if header.get("type") != "chunk" or header.get("version") != VERSION:
            raise FormatError(f"This is not a chunk of version {VERSION}, which this client reads.")
        for name, kind in _FIELD_TYPES.items():
            if not isinstance(header.get(name), kind):
                raise FormatError(f"The chunk is damaged: its {name} is missing or mistyped.")
        fields = {name: header[name] for name in _FIELD_TYPES}
        fields["clips"] = tuple(fields["clips"])
        return cls(Playhead.from_parts(header, arrays), **fields)


def with_humanoid_poses(chunk: bytes) -> bytes:
    """An encoded chunk with `hips` and `bones` of the standard avatar in place of its qpos."""
    header, arrays = envelope.unpack(chunk)
    pose, height = STANDARD_AVATAR.pose(arrays["qpos"]), STANDARD_AVATAR.offsets[0, 1]
    header |= {"bone_names": BONES, "hips_height": float(height), "scale": STANDARD_AVATAR.scale}
    poses = {"hips": pose.hips.astype(STREAMED), "bones": pose.rotations_xyzw.astype(STREAMED)}
    return envelope.pack(header, poses | {"contacts": arrays["contacts"]})
