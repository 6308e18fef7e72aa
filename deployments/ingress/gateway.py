"""Routing a session's requests to its actor, and to another one when that dies."""

import asyncio
import contextlib
import time
import uuid
from typing import Any

from ray.serve.handle import DeploymentHandle

from ...client import Credentials, ServiceError
from ...client.protocol import NewSession
from ...planner import AgentState
from ..background import repeat
from ..calls import TRANSIENT_ERRORS, call_with_retry, unavailable, unwrap
from ..catalog import Catalog
from ..metrics import REPORT_SECONDS, MetricsDelta
from ..sessions import pipeline
from ..sessions.host import Reply
from ..sessions.operations import Operation, Read
from ..sessions.record import Session
from ..settings import Settings
from .access import new_credentials
from .rate import RateLimit

DEADLINE_SECONDS = pipeline.DEADLINE_SECONDS + 5


class Gateway:
    """What the routes use to reach sessions. It also counts their rates and metrics."""

    def __init__(self, settings: Settings, catalog: Catalog, directory: DeploymentHandle) -> None:
        self.metrics = MetricsDelta(uuid.uuid4().hex)
        self._settings, self._catalog, self._directory = settings, catalog, directory
        self._rate = RateLimit(settings.limits.commands_per_second)
        self._routes: dict[str, Any] = {}
        self._max_routes = 2 * settings.sessions.max_active
        self._reporting = repeat(self.report, REPORT_SECONDS)

    def throttle(self, client: str, session_id: str, cost: float) -> float:
        """Seconds until the client may spend `cost` plans; 0 if it may, and they are counted.

        On this machine, each session counts as a client of its own.
        """
        return self._rate.spend(client or session_id, cost)

    def spend(self, client: str, session_id: str, cost: float) -> None:
        """Count a request that is worth `cost` plans, or refuse it."""
        rate = self._settings.limits.commands_per_second
        if wait := self._rate.spend(client or session_id, min(cost, rate)):
            limit = f"A client may ask for {rate:g} plans a second."
            raise ServiceError("too_fast", limit, retry_after=round(wait + 0.001, 3))

    async def create(self, options: NewSession, client: str) -> Credentials:
        """Store a new session. Raises `ServiceError` if the server or the client is at a limit."""
        own = options.model_dump(exclude={"engine", "fallback"})
        catalog, engine = self._catalog, options.engine or self._settings.engine
        agent = AgentState.initial(catalog.engine(engine).standing, **own)
        session = Session(agent, catalog.identity, engine=engine, fallback=options.fallback)
        record, credentials = session.to_bytes(), new_credentials()
        await self.call_directory("create", credentials.id, client, record)
        return credentials

    async def end(self, session_id: str) -> None:
        await self.call_directory("end", session_id)
        self._routes.pop(session_id, None)

    async def apply(self, session_id: str, operation: Operation, dtype: type) -> bytes:
        """The session's chunk after `operation`, which goes on even if the caller leaves."""
        task = asyncio.create_task(self._apply(session_id, operation, dtype))
        task.add_done_callback(lambda done: done.cancelled() or done.exception())
        return await asyncio.shield(task)

    async def call_directory(self, method: str, *arguments: Any) -> Any:
        """Call a method of the directory, through a restart of it. Its refusal is raised."""
        call = getattr(self._directory, method).remote
        deadline = time.monotonic() + DEADLINE_SECONDS
        return unwrap(
            await call_with_retry(
                "session directory", lambda: call(*arguments), attempt_seconds=15, deadline=deadline
            )
        )

    async def report(self) -> None:
        """Send the metrics to the directory. They are dropped while it restarts, as its own are."""
        delta = self.metrics
        self.metrics = delta.following()
        self._rate.forget_full_buckets()
        with contextlib.suppress(*TRANSIENT_ERRORS):
            async with asyncio.timeout(2 * REPORT_SECONDS):
                await self._directory.report.remote(delta)  # pyright: ignore[reportGeneralTypeIssues]

    async def _apply(self, session_id: str, operation: Operation, dtype: type) -> bytes:
        started = time.monotonic()
        self.metrics.requests_in_flight += 1
        try:
            async with asyncio.timeout(DEADLINE_SECONDS):
                while (reply := await self._attempt(session_id, operation, dtype)) is None:
                    if self._routes.pop(session_id, None) is None:
                        await asyncio.sleep(0.1)
        except TimeoutError:
            raise unavailable("The session's actor does not answer.") from None
        finally:
            self.metrics.requests_in_flight -= 1
        self.metrics.fallbacks += reply.fell_back
        if reply.planned:
            self.metrics.plan_seconds.append(time.monotonic() - started)
            self.metrics.stage_calls.append(reply.calls)
        return reply.chunk

    async def _attempt(self, session_id: str, operation: Operation, dtype: type) -> Reply | None:
        """None if the session was not where it was thought to be."""
        if (actor := self._routes.get(session_id)) is None:
            if isinstance(operation, Read):  # looking at a session does not wake it
                actor = await self.call_directory("find", session_id, dtype)
            else:
                actor = await self.call_directory("place", session_id)
            if isinstance(actor, Reply):
                return actor
        try:
            reply = unwrap(await actor.apply.remote(session_id, operation, dtype))
        except TRANSIENT_ERRORS:
            return None
        if reply is not None:
            self._routes.pop(session_id, None)
            self._routes[session_id] = actor
            if len(self._routes) > self._max_routes:
                del self._routes[next(iter(self._routes))]  # the one unused for longest
        return reply
