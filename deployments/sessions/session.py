"""A session's stored record, and what each request does to it."""

import hashlib
import secrets
from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np

from ...client.errors import ServiceError
from ...client.wire import Chunk
from ...motion import FormatError, InputError
from ...planner import AgentState, Command, envelope
from ...planner.directing import checked_action
from ...planner.graph.sessions import plan_on_graph, standing_on
from ...planner.plan import Push
from ...planner.state import Engine
from ...styles import IDLE, StyleLibrary
from ..catalog import Catalog
from .clips import OwnClip, check_room_for
from .engines import Networks, plan_on_networks, plan_or_fall_back

VERSION = 1
MAX_ACTION_SECONDS = 20
"""An action is one plan, which is stored and sent whole."""

_SCALARS = ("model", "sequence", "digest", "nonce")
_OPTIONAL = ("engine", "fallback")


@dataclass(frozen=True)
class Operation:
    """A request about one session."""

    kind: Literal["read", "plan", "steer", "advance", "context", "reset", "push", "clip"]
    sequence: int | None = None
    command: Command | None = None
    """For `plan` and `steer`."""
    frames: int = 0
    """How far to `advance`, or the frame to `steer` or `push` from."""
    context: np.ndarray | None = None
    push: Push | None = None
    clip: OwnClip | None = None
    nonce: str = field(default_factory=lambda: secrets.token_hex(8))
    """Lets the ingress repeat a request that has no number, without its being applied twice."""

    def digest(self) -> str:
        """Tells a repeated request from another one with the same number."""
        context = None if self.context is None else self.context.tolist()
        asked = self.push or (self.command and self.command.to_json())
        text = repr((self.kind, asked, self.frames, context))
        return hashlib.sha256(text.encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Session:
    agent: AgentState
    model: str
    """The identity of the model that made its motion."""
    sequence: int = 0
    digest: str = ""
    """Of the request numbered `sequence`."""
    nonce: str = ""
    """Of the last request."""
    engine: Engine = "neural"
    fallback: bool = True
    clips: tuple[OwnClip, ...] = ()

    def to_bytes(self) -> bytes:
        header = {name: getattr(self, name) for name in _SCALARS + _OPTIONAL}
        agent = np.frombuffer(self.agent.to_bytes(), np.uint8)
        header["clips"] = {clip.name: clip.speed for clip in self.clips}
        arrays = {"agent": agent} | {f"clip {clip.name}": clip.qpos for clip in self.clips}
        return envelope.seal({"type": "session", "version": VERSION} | header, arrays)

    @classmethod
    def from_bytes(cls, record: bytes) -> Self:
        try:
            header, arrays = envelope.unseal(record)
            if (header["type"], header["version"]) != ("session", VERSION):
                raise FormatError(f"Its format is {header['version']}, not {VERSION}.")
            agent = AgentState.from_bytes(arrays["agent"].tobytes())
            names = [*_SCALARS, *header.keys() & _OPTIONAL]
            speeds = header.get("clips", {}).items()
            clips = tuple(OwnClip(name, speed, arrays[f"clip {name}"]) for name, speed in speeds)
            return cls(agent, **{name: header[name] for name in names}, clips=clips)
        except (FormatError, KeyError) as error:
            message = f"This server cannot read the stored session. {error} Start a new one."
            raise ServiceError("no_session", message) from error

    @property
    def has_fallen_back(self) -> bool:
        """Whether its plan came from the graph because the networks did not answer."""
        return self.engine == "neural" and self.agent.bookmark is not None

    def chunk(self, *, stored: bool = True, milliseconds: dict[str, float] | None = None) -> Chunk:
        agent, timings = self.agent, milliseconds or {}
        fields = self.sequence, agent.take, stored, timings, self.has_fallen_back
        return Chunk(agent.playhead, *fields, tuple(clip.name for clip in self.clips))

    def with_clip(self, clip: OwnClip) -> Self:
        others = [each for each in self.clips if each.name != clip.name]
        if self.engine == "graph":
            raise InputError("A session on the motion graph takes no clips.")
        check_room_for(clip.name, [each.name for each in self.clips])
        return replace(self, clips=(*others, clip))


async def apply(
    session: Session,
    operation: Operation,
    catalog: Catalog,
    infer: Networks,
) -> Session:
    """The session after `operation`: the very same object if that changes nothing."""
    if operation.kind == "read" or operation.nonce == session.nonce:
        return session
    if operation.sequence is not None and operation.sequence <= session.sequence:
        if (operation.sequence, operation.digest()) == (session.sequence, session.digest):
            return session
        message = f"Request {operation.sequence} is stale: the session is at {session.sequence}."
        raise ServiceError("stale", message)

    if operation.clip is not None:
        return session.with_clip(operation.clip)
    if session.clips:
        styles = [*catalog.styles.values(), *(clip.style for clip in session.clips)]
        catalog = replace(catalog, styles=StyleLibrary(styles))

    agent, command = session.agent, operation.command
    if command is not None and command.action is not None and session.engine == "neural":
        checked_action(catalog.styles[command.action], MAX_ACTION_SECONDS)
    if operation.kind == "reset":
        agent = agent.reset(catalog.styles[IDLE])
        agent = standing_on(catalog.graph, agent) if session.engine == "graph" else agent
    elif operation.context is not None:
        agent = agent.with_context(operation.context)
    elif session.model != catalog.identity and session.engine == "neural":
        raise ServiceError(
            "other_model",
            f"This session was planned with another model than the server's "
            f"{catalog.manifest.name!r}. Reset it, give it a context, or end it.",
        )
    elif operation.kind == "advance":
        agent = agent.advanced(operation.frames)
    elif operation.kind in ("steer", "push"):
        agent = agent.advanced(max(operation.frames - agent.playhead.frame, 0))
        agent = agent.displaced(operation.push) if operation.push else agent

    if command is not None and (operation.kind == "plan" or agent.playhead.is_due(command)):
        if session.engine == "graph":
            agent = plan_on_graph(catalog.graph, agent, command)
        elif (
            operation.kind == "steer"
            and session.fallback
            and catalog.fallback
            and not command.action
        ):
            agent = await plan_or_fall_back(agent, command, catalog, infer)
        else:
            agent = await plan_on_networks(agent, command, catalog, infer)

    session = replace(session, agent=agent, model=catalog.identity, nonce=operation.nonce)
    if operation.sequence is None:
        return session
    return replace(session, sequence=operation.sequence, digest=operation.digest())
