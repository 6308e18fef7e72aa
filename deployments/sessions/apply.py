"""What each operation does to a session."""

from dataclasses import dataclass, field, replace

from ...client import ServiceError
from ...planner import Command, Engine
from ..catalog import Catalog
from . import operations as op
from .clips import with_clip
from .planning import BatchPlanner, PlanRequest, StageCalls
from .record import Session


@dataclass(frozen=True)
class Outcome:
    """What an operation did."""

    session: Session
    """The very same object as before, if nothing changed."""
    planned: bool = False
    calls: StageCalls = field(default_factory=dict)
    """Empty unless the networks made the plan."""


async def apply(
    session: Session, operation: op.Operation, catalog: Catalog, planner: BatchPlanner
) -> Outcome:
    """Apply `operation`, unless it repeats the last one.

    Raises `InputError` for a bad request, and `ServiceError` for a stale one, for a session of
    another model, or if the networks do not answer.
    """
    if isinstance(operation, op.Read) or _is_repeat(session, operation):
        return Outcome(session)
    engine, agent = catalog.engine(session.engine), session.agent
    if isinstance(operation, op.AddClip):
        engine.with_clips([])  # refuses, if it takes none
        return Outcome(replace(session, clips=with_clip(session.clips, operation.clip)))
    if isinstance(operation, op.RemoveClip):
        kept = tuple(clip for clip in session.clips if clip.name != operation.name)
        return Outcome(replace(session, clips=kept))
    if not isinstance(operation, op.Reset | op.SetContext):
        _check_model(session, engine, catalog)
    if session.clips:
        engine = engine.with_clips(clip.style for clip in session.clips)

    command: Command | None = None
    match operation:
        case op.Reset():
            agent = agent.reset(engine.standing)
        case op.SetContext(qpos):
            agent = agent.with_context(qpos)
        case op.Advance(frames):
            agent = agent.advanced(frames)
        case op.Displace(push, frame):
            agent = agent.advanced(max(frame - agent.playhead.frame, 0)).pushed(push)
        case op.Replan(command):
            pass
        case op.Steer(wanted, frame, None):
            agent = agent.advanced(max(frame - agent.playhead.frame, 0))
            command = wanted if agent.playhead.is_due(wanted) else None
        case op.Steer(command, frame, context) if context is not None:
            agent = agent.relocated(context, frame)

    calls: StageCalls = {}
    if command is not None:
        is_streamed = isinstance(operation, op.Steer)
        wanted = PlanRequest(agent, command, operation.surroundings if is_streamed else None)
        if is_streamed and session.fallback and engine.uses_networks and catalog.fallback:
            agent, calls = await planner.plan_or_fall_back(engine, catalog.fallback, *wanted)
        else:
            agent, calls = await planner.plan(engine, *wanted)
    session = replace(session, agent=agent, model=catalog.identity, nonce=operation.nonce)
    if operation.sequence is not None:
        session = replace(session, sequence=operation.sequence, digest=op.digest(operation))
    return Outcome(session, command is not None, calls)


def _is_repeat(session: Session, operation: op.Operation) -> bool:
    if operation.nonce == session.nonce:
        return True
    if operation.sequence is None or operation.sequence > session.sequence:
        return False
    if (operation.sequence, op.digest(operation)) == (session.sequence, session.digest):
        return True
    message = f"Request {operation.sequence} is stale: the session is at {session.sequence}."
    raise ServiceError("stale", message)


def _check_model(session: Session, engine: Engine, catalog: Catalog) -> None:
    if engine.uses_networks and session.model not in catalog.continues:
        raise ServiceError(
            "other_model",
            f"This session was planned with another model than the server's "
            f"{catalog.manifest.name!r}. Reset it, give it a context, or end it.",
        )
