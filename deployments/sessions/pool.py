"""The warm pool of session actors."""

import asyncio
import time
from dataclasses import dataclass, field
from typing import Any

from .. import logs
from ..actors import Actors
from ..calls import LOST
from ..catalog import Catalog
from ..settings import Settings
from .actor import SessionActor
from .pipeline import StageHandles

START_SECONDS = 600.0
"""Long enough for an autoscaler to bring a node."""
SILENT_SECONDS = 10.0
"""An actor that does not answer for this long is killed."""


@dataclass(eq=False)
class Member:
    handle: Any
    sessions: dict[str, float] = field(default_factory=dict)
    """When each was last placed here."""
    unstored: int = 0
    busy_at: float = field(default_factory=time.monotonic)


class ActorPool:
    """One actor for each active session and a few spares, up to a cap.

    The actors belong to the process that holds the pool and end with it. None is left behind to
    run old code, and their sessions wake elsewhere from the store.
    """

    def __init__(
        self, settings: Settings, catalog: Catalog, stages: StageHandles, actors: Actors
    ) -> None:
        self.members: list[Member] = []
        self._limits = settings.sessions
        self._arguments = settings, catalog, stages
        self._actors = actors
        self._starting: asyncio.Task[None] | None = None

    @property
    def active(self) -> int:
        return sum(len(member.sessions) for member in self.members)

    def home_of(self, session_id: str) -> Member | None:
        return next((member for member in self.members if session_id in member.sessions), None)

    def least_loaded(self) -> Member | None:
        return min(self.members, key=lambda member: len(member.sessions), default=None)

    def discard(self, member: Member, reason: str) -> None:
        if member in self.members:
            self.members.remove(member)
            self._actors.kill(member.handle)
            log = logs.info if reason == "spare" else logs.warning
            log("actor_stopped", reason=reason, sessions=len(member.sessions))

    def grow(self) -> None:
        """Start an actor if one is wanted. Starting several at once would starve the rest."""
        if len(self.members) < self._wanted() and (self._starting is None or self._starting.done()):
            self._starting = asyncio.create_task(self._start_one())

    async def tend(self) -> None:
        """Learn which sessions fell asleep, replace dead actors, and even out the load."""
        await asyncio.gather(*map(self._take_census, list(self.members)))
        self.grow()
        if not self.members:
            return
        by_load = sorted(self.members, key=lambda member: (len(member.sessions), member.busy_at))
        emptiest, fullest = by_load[0], by_load[-1]
        unused = time.monotonic() - emptiest.busy_at > 2 * self._limits.idle_seconds
        if len(fullest.sessions) > len(emptiest.sessions) + 1:
            # It wakes on the emptiest actor with its next request.
            fullest.handle.release.remote(next(reversed(fullest.sessions)))
        elif len(self.members) > self._wanted() and not emptiest.sessions and unused:
            self.discard(emptiest, "spare")

    def _wanted(self) -> int:
        return min(self.active + self._limits.spare_actors, self._limits.max_actors)

    async def _start_one(self) -> None:
        handle = self._actors.start(SessionActor, *self._arguments)
        try:
            pid = await asyncio.wait_for(handle.warm_up.remote(), START_SECONDS)
        except LOST as error:
            self._actors.kill(handle)
            logs.failure("actor_did_not_start", error)
        else:
            self.members.append(Member(handle))
            logs.info("actor_ready", actor_pid=pid, actors=len(self.members))

    async def _take_census(self, member: Member) -> None:
        asked = time.monotonic()
        try:
            census = await asyncio.wait_for(member.handle.census.remote(), SILENT_SECONDS)
        except LOST as error:
            return self.discard(member, type(error).__name__)
        member.sessions = {
            session_id: placed
            for session_id, placed in member.sessions.items()
            if session_id in census or placed > asked
        }
        member.unstored = sum(not stored for stored in census.values())
        if member.sessions:
            member.busy_at = asked
