"""The health and metrics routes. The other parts are probed at most twice a second."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from dataclasses import asdict, dataclass
from typing import Any, Generic, TypeVar

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST
from ray.serve.handle import DeploymentHandle

from ...client import ServiceError
from ..calls import TRANSIENT_ERRORS
from ..jobs import JobQueue
from ..metrics import SessionStatus
from ..sessions.pipeline import StageHandles
from ..settings import Settings
from . import access, answers
from .gateway import Gateway
from .schema import gives_bytes

PROBE_SECONDS = 2.0
FRESH_SECONDS = 0.5

T = TypeVar("T")


class SingleFlight(Generic[T]):
    """Shares one call among all who ask while it is under way or its result is fresh."""

    def __init__(self, call: Callable[[], Awaitable[T]]) -> None:
        self._call = call
        self._task: asyncio.Task[T] | None = None
        self._fresh_until = 0.0

    async def __call__(self) -> T:
        if self._task is None or time.monotonic() > self._fresh_until:
            self._fresh_until = math.inf
            self._task = asyncio.create_task(self._refresh())
        return await asyncio.shield(self._task)

    async def _refresh(self) -> T:
        try:
            return await self._call()
        finally:
            self._fresh_until = time.monotonic() + FRESH_SECONDS


@dataclass(frozen=True)
class Health:
    stages: dict[str, dict[str, Any] | None]
    """How each runs, or None if it did not answer."""
    sessions: SessionStatus | None
    jobs: str
    """The state of this replica's `JobQueue`."""

    @property
    def ready(self) -> bool:
        """Whether a plan can be made. Live sessions need no store and no jobs."""
        return all(self.stages.values()) and self.sessions is not None and self.sessions.actors > 0

    def to_json(self, *, with_counts: bool) -> dict[str, Any]:
        whole = self.ready and self.sessions is not None and self.sessions.store_is_up
        whole = whole and self.jobs == "ok"
        return {
            "status": "ok" if whole else "degraded" if self.ready else "unavailable",
            "stages": {name: "ok" if how else "no answer" for name, how in self.stages.items()},
            "store": self.sessions and ("ok" if self.sessions.store_is_up else "down"),
            "jobs": self.jobs,
            "sessions": asdict(self.sessions) if self.sessions and with_counts else None,
        }


async def probe(stages: StageHandles, directory: DeploymentHandle, jobs: JobQueue) -> Health:
    """Ask the directory and every stage how they are, all at once."""

    async def answer(method: DeploymentHandle) -> Any:
        try:
            async with asyncio.timeout(PROBE_SECONDS):
                return await method.remote()  # pyright: ignore[reportGeneralTypeIssues]
        except TRANSIENT_ERRORS:
            return None

    methods = [directory.status, *(stage.describe for stage in stages.values())]
    status, *descriptions = await asyncio.gather(*map(answer, methods))
    return Health(dict(zip(stages, descriptions, strict=True)), status, jobs.state)


def health_routes(settings: Settings, health: SingleFlight[Health], gateway: Gateway) -> APIRouter:
    router = APIRouter(tags=["operations"])

    @SingleFlight
    async def collect() -> bytes:
        await gateway.report()
        return await gateway.call_directory("metrics")

    @router.get(
        "/healthz",
        summary="200 while the ingress lives, with the state of each part",
        response_model=answers.Health,
    )
    async def healthz(request: Request) -> Response:
        return JSONResponse(
            (await health()).to_json(with_counts=access.may_monitor(request, settings))
        )

    @router.get(
        "/readyz",
        summary="200 if a plan can be made now, else 503",
        response_model=answers.Health,
        responses={503: {"model": answers.Health, "description": "Not ready."}},
    )
    async def readyz(request: Request) -> Response:
        now = await health()
        return JSONResponse(
            now.to_json(with_counts=access.may_monitor(request, settings)),
            200 if now.ready else 503,
        )

    @router.get(
        "/metrics",
        summary="Prometheus metrics of the whole service",
        response_class=Response,
        responses=gives_bytes("In the text format.", "text/plain"),
        openapi_extra={"security": [{"adminKey": []}, {"apiKey": []}]},
    )
    async def metrics(request: Request) -> Response:
        if not access.may_monitor(request, settings):
            raise ServiceError(
                "unauthorized", "Give the server's api_key or admin_key as the bearer token."
            )
        return Response(await collect(), media_type=CONTENT_TYPE_LATEST)

    return router
