"""A session as it is stored."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ...client import ServiceError
from ...client.protocol import Chunk
from ...core import FormatError, envelope
from ...planner import AgentState
from .clips import SessionClip

VERSION = 1

_FIELDS = ("model", "sequence", "digest", "nonce", "engine", "fallback")


@dataclass(frozen=True)
class Session:
    """An agent's state, and what the service needs around it."""

    agent: AgentState
    model: str
    """The identity of the model that made its motion."""
    sequence: int = 0
    """Of the last numbered request."""
    digest: str = ""
    """Of that request."""
    nonce: str = ""
    """Of the last request."""
    engine: str = "neural"
    fallback: bool = True
    """Whether its streams may go on from the motion graph."""
    clips: tuple[SessionClip, ...] = ()

    def to_bytes(self) -> bytes:
        header = {name: getattr(self, name) for name in _FIELDS}
        header["clips"] = {clip.name: clip.speed for clip in self.clips}
        arrays = {"agent": np.frombuffer(self.agent.to_bytes(), np.uint8)}
        arrays |= {f"clip {clip.name}": clip.qpos for clip in self.clips}
        return envelope.pack({"type": "session", "version": VERSION} | header, arrays)

    @classmethod
    def from_bytes(cls, record: bytes) -> Self:
        """The inverse of `to_bytes`. Raises `ServiceError` (`no_session`) if it is unreadable."""
        try:
            header, arrays = envelope.unpack(record)
            if (header["type"], header["version"]) != ("session", VERSION):
                raise FormatError(f"Its format is {header['version']}, not {VERSION}.")
            agent = AgentState.from_bytes(arrays["agent"].tobytes())
            speeds = header["clips"].items()
            clips = tuple(
                SessionClip(name, speed, arrays[f"clip {name}"]) for name, speed in speeds
            )
            return cls(agent, **{name: header[name] for name in _FIELDS}, clips=clips)
        except (FormatError, KeyError) as error:
            message = f"This server cannot read the stored session. {error} Start a new one."
            raise ServiceError("no_session", message) from error

    @property
    def has_fallen_back(self) -> bool:
        """Whether its plan came from the motion graph, because the networks did not answer."""
        return self.agent.engine not in (None, self.engine)

    def chunk(self, *, stored: bool = True, milliseconds: dict[str, float] | None = None) -> Chunk:
        """What a client is told of the session."""
        fields = self.sequence, self.agent.take, stored, milliseconds or {}, self.has_fallen_back
        return Chunk(self.agent.playhead, *fields, tuple(clip.name for clip in self.clips))
