"""The requests about one session, one type each."""

import hashlib
import secrets
from dataclasses import dataclass, field

import numpy as np

from ...planner import Command, Push, Surroundings
from .clips import SessionClip

LIGHT_COST = 0.2
"""What a request that makes no plan counts against a client's rate, in plans."""


@dataclass(frozen=True, kw_only=True)
class Operation:
    """What every request has."""

    sequence: int | None = None
    """The client's number for it, which makes it safe to retry."""
    nonce: str = field(default_factory=lambda: secrets.token_hex(8))
    """Lets the ingress repeat a request that has no number, without its being applied twice."""


@dataclass(frozen=True)
class Read(Operation):
    """Answer with the current plan, and change nothing."""


@dataclass(frozen=True)
class Replan(Operation):
    """Plan on from the frame that is due next."""

    command: Command


@dataclass(frozen=True)
class Steer(Operation):
    """Advance to `frame`, and plan if the command has changed or a plan is due."""

    command: Command
    frame: int = 0
    context: np.ndarray | None = None
    """qpos [4, 36] to go on from at `frame`, where the client has left the session's plan."""
    surroundings: Surroundings | None = None
    """Of a session that is in a room. The ingress adds them, so they are not in the `digest`."""


@dataclass(frozen=True)
class Advance(Operation):
    """Count frames as played."""

    frames: int


@dataclass(frozen=True)
class Displace(Operation):
    """Advance to `frame`, and push the robot."""

    push: Push
    frame: int = 0


@dataclass(frozen=True)
class SetContext(Operation):
    """Break off, and go on from qpos [4, 36]."""

    qpos: np.ndarray


@dataclass(frozen=True)
class Reset(Operation):
    """Stand at the origin again."""


@dataclass(frozen=True)
class AddClip(Operation):
    """Keep a clip, for commands to name."""

    clip: SessionClip


@dataclass(frozen=True)
class RemoveClip(Operation):
    """Drop a clip, if the session has it. The current plan plays on."""

    name: str


def may_plan(operation: Operation) -> bool:
    """Whether it may ask an engine for a plan. The others are quick."""
    return isinstance(operation, Replan | Steer)


def cost(operation: Operation) -> float:
    """What it counts against a client's rate, in plans."""
    return 1 if may_plan(operation) else LIGHT_COST


def digest(operation: Operation) -> str:
    """Tells a repeated request from another with the same number. Session records store it."""
    match operation:
        case Replan(command):
            parts = "plan", command.to_json(), 0, None
        case Steer(command, frame, context):
            parts = "steer", command.to_json(), frame, None if context is None else context.tolist()
        case Advance(frames):
            parts = "advance", None, frames, None
        case Displace(push, frame):
            parts = "push", push, frame, None
        case SetContext(qpos):
            parts = "context", None, 0, qpos.tolist()
        case _:
            parts = type(operation).__name__.lower(), None, 0, None
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
