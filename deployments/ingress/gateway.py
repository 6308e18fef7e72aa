"""Routing a session's requests to its actor, and to another one when that dies."""

import asyncio
import contextlib
import math
import time
import uuid
import weakref
from collections import OrderedDict
from typing import Any, NamedTuple

from ray.serve.handle import DeploymentHandle

from ...client import Credentials, ServiceError
from ...client.protocol import NewSession
from ...planner import AgentState
from ..background import repeat
from ..calls import TRANSIENT_ERRORS, call_with_retry, unavailable, unwrap
from ..catalog import Catalog
from ..metrics import REPORT_SECONDS, MetricsDelta
from ..sessions import pipeline
from ..sessions.actor import Request
from ..sessions.host import Reply
from ..sessions.operations import Operation, Read
from ..sessions.record import Session
from ..settings import Settings
from .access import new_credentials
from .actor_client import ActorClient
from .rate import RateLimit
from .refusals import FullRefusals

DEADLINE_SECONDS = pipeline.DEADLINE_SECONDS + 5
PLAN_REPORT_SECONDS = 0.25
"""Between reports while plans are being made, because admission goes by them."""


class _Route(NamedTuple):
    actor: ActorClient
    used: float
    """When a request other than a read was last sent there, by `time.monotonic()`."""


class Gateway:
    """What the routes use to reach sessions. It also counts their rates and metrics."""

    def __init__(self, settings: Settings, catalog: Catalog, directory: DeploymentHandle) -> None:
        self.metrics = MetricsDelta(uuid.uuid4().hex)
        self._settings, self._catalog, self._directory = settings, catalog, directory
        self._rate = RateLimit(settings.limits.commands_per_second)
        self._routes: OrderedDict[str, _Route] = OrderedDict()
        self._actors = weakref.WeakValueDictionary[str, ActorClient]()
        self._full = FullRefusals()
        self._reported_at = 0.0
        self._reporting = repeat(self._report_if_due, PLAN_REPORT_SECONDS)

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
        self._full.check()
        own = options.model_dump(exclude={"engine", "fallback"})
        catalog, engine = self._catalog, options.engine or self._settings.engine
        agent = AgentState.initial(catalog.engine(engine).standing, **own)
        session = Session(agent, catalog.identity, engine=engine, fallback=options.fallback)
        record, credentials = session.to_bytes(), new_credentials()
        try:
            await self.call_directory("create", credentials.id, client, record)
        except ServiceError as refusal:
            if refusal.code == "full":
                raise self._full.remember(refusal) from None
            raise
        return credentials

    async def end(self, session_id: str) -> None:
        await self.call_directory("end", session_id)
        self._routes.pop(session_id, None)
        self._full.forget()

    async def apply(self, session_id: str, operation: Operation, dtype: type) -> bytes:
        """The session's chunk after `operation`, which goes on even if the caller leaves."""
        task = asyncio.create_task(self._apply(Request(session_id, operation, dtype)))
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
        self._reported_at = time.monotonic()
        with contextlib.suppress(*TRANSIENT_ERRORS):
            async with asyncio.timeout(2 * REPORT_SECONDS):
                await self._directory.report.remote(delta)  # pyright: ignore[reportGeneralTypeIssues]

    async def _report_if_due(self) -> None:
        if self.metrics.plan_seconds or time.monotonic() - self._reported_at > REPORT_SECONDS:
            await self.report()

    async def _apply(self, request: Request) -> bytes:
        started = time.monotonic()
        self.metrics.requests_in_flight += 1
        try:
            async with asyncio.timeout(DEADLINE_SECONDS):
                reply = await self._send(request)
        except TimeoutError:
            raise unavailable("The session's actor does not answer.") from None
        finally:
            self.metrics.requests_in_flight -= 1
        self.metrics.fallbacks += reply.fell_back
        if reply.planned:
            self.metrics.plan_seconds.append(time.monotonic() - started)
            self.metrics.stage_calls.append(reply.calls)
        return reply.chunk

    async def _send(self, request: Request) -> Reply:
        """Try the actor that last had the session, and then those that the directory names."""
        session_id, is_read = request.session_id, isinstance(request.operation, Read)
        actor, used = self._routes.get(session_id) or (None, -math.inf)
        was_active = time.monotonic() - used < self._settings.sessions.idle_seconds
        misses = 0
        while actor is None or (reply := await actor.apply(request)) is None:
            if (misses := misses + (actor is not None)) > 1:
                await asyncio.sleep(0.1)
            if is_read:  # looking at a session does not wake it
                found = await self.call_directory("find", session_id, request.dtype, misses > 0)
            else:
                found = await self.call_directory("place", session_id, was_active)
            if isinstance(found, Reply):
                return found
            actor = self._actors.setdefault(found.name, ActorClient(found.handle))
        self._routes[session_id] = _Route(actor, used if is_read else time.monotonic())
        self._routes.move_to_end(session_id)
        if len(self._routes) > self._settings.sessions.max_stored:
            self._routes.popitem(last=False)
        return reply
