"""The routes whose work the job worker does, and the queue before it."""

import asyncio
import functools
import json
import time
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Path, Request, Response
from pydantic import BaseModel
from ray.exceptions import RayActorError

from ...client import ServiceError
from ...client.protocol import (
    EXPORT_PATH,
    IK_PATH,
    INBETWEEN_PATH,
    NOTES_HEADER,
    RIG_PATH,
    FittedRig,
    Keys,
    Rig,
    Tracking,
    wire,
)
from ...motion.features import FPS
from ...styles import checked_name
from ..actors import Actors
from ..calls import call_with_retry, unavailable, unwrap
from ..catalog import Catalog
from ..jobs import JobWorker
from ..sessions.clips import check_room_for
from ..sessions.operations import AddClip, Read
from ..sessions.pipeline import StageHandles
from ..settings import Settings
from . import access
from .gateway import Gateway

MAX_WAITING = 4
JOB_SECONDS = 90.0
"""The first request on a machine compiles the IK solver."""
IS_JOB = "motionserve.job"
"""Marks the scope of a request that may take so long."""

_BYTES_PER_PLAN = 16 * 2**10
_MEDIA_TYPES = {"glb": "model/gltf-binary", "bvh": "text/plain", "csv": "text/csv"}


class JobQueue:
    """Starts the job worker when it is first needed, and limits what waits for it."""

    def __init__(
        self,
        settings: Settings,
        catalog: Catalog,
        stages: StageHandles,
        actors: Actors,
        gateway: Gateway,
    ) -> None:
        self._settings, self._gateway = settings, gateway
        self._start_worker = functools.partial(actors.start, JobWorker, catalog.styles, stages)
        self._worker: Any = None
        self._clients: dict[object, str] = {}

    async def run(self, request: Request, cost: float, job: Callable[[Any], Awaitable[Any]]) -> Any:
        """The result of `job(worker)`. `cost` is in plans, for the client's rate.

        Raises `ServiceError` if the job is refused, or if the worker dies during it.
        """
        client = access.client_of(request, self._settings)
        if client and client in self._clients.values():
            raise ServiceError("too_fast", "A client may have one such request at a time.", 1)
        if len(self._clients) >= MAX_WAITING:
            raise ServiceError("full", "The server is busy with others. Try again in a moment.", 1)
        self._gateway.spend(client, request.scope["path"], cost)
        self._clients[request], request.scope[IS_JOB] = client, True
        deadline = time.monotonic() + JOB_SECONDS
        try:
            async with asyncio.timeout(JOB_SECONDS):
                worker = await call_with_retry(
                    "job worker", self._live_worker, attempt_seconds=JOB_SECONDS, deadline=deadline
                )
                return unwrap(await job(worker))
        except (RayActorError, TimeoutError):
            # It is not sent again: if it killed the process, it would kill the next one too.
            raise unavailable("The job worker did not finish this request.") from None
        finally:
            del self._clients[request]

    async def _live_worker(self) -> Any:
        # Ray's own restart would fail: by then, the constructor's arguments have left its store.
        worker = self._worker = self._worker or self._start_worker()
        try:
            await worker.ping.remote()
        except RayActorError:
            if self._worker is worker:
                self._worker = None
            raise
        return worker


def job_routes(
    settings: Settings, catalog: Catalog, stages: StageHandles, actors: Actors, gateway: Gateway
) -> APIRouter:
    router, jobs = APIRouter(tags=["toolkit"]), JobQueue(settings, catalog, stages, actors, gateway)
    crowd_walks: bytes | None = None

    @router.post(IK_PATH, summary="Full-body motion from six trackers", **_takes(Tracking))
    async def ik(request: Request) -> Response:
        access.require_api_key(request, settings)
        body = await request.body()
        cost = 1 + len(body) / _BYTES_PER_PLAN
        answer = await jobs.run(request, cost, lambda worker: worker.ik.remote(body))
        return Response(answer, media_type="application/json")

    @router.post(INBETWEEN_PATH, summary="Motion through keyframes", **_takes(Keys))
    async def inbetween(request: Request) -> Response:
        access.require_api_key(request, settings)
        body = await request.body()
        answer = await jobs.run(request, 10, lambda worker: worker.inbetween.remote(body))
        return Response(answer, media_type="application/json")

    @router.post(RIG_PATH, summary="Find a character's body, to pose it as the G1")
    async def rig(request: Request, rig: Rig) -> FittedRig:
        access.require_api_key(request, settings)
        return await jobs.run(request, 5, lambda worker: worker.fit_rig.remote(rig))

    @router.post(EXPORT_PATH, summary="A motion file from rows of float32 qpos at 30 FPS")
    async def export(request: Request, format: Literal["glb", "bvh", "csv"]) -> Response:
        access.require_api_key(request, settings)
        body = await request.body()
        file, notes = await jobs.run(request, 5, lambda worker: worker.export.remote(body, format))
        disposition = f'attachment; filename="motion.{format}"'
        headers = {"Content-Disposition": disposition, NOTES_HEADER: json.dumps(notes)}
        return Response(file, headers=headers, media_type=_MEDIA_TYPES[format])

    @router.get("/v1/crowd", summary="Some walks that end as they begin, for a crowd")
    async def crowd(request: Request) -> Response:
        nonlocal crowd_walks
        access.require_api_key(request, settings)
        if crowd_walks is None:
            crowd_walks = await jobs.run(request, 10, lambda worker: worker.crowd.remote())
        else:
            gateway.spend(access.client_of(request, settings), "crowd", 10)
        return Response(crowd_walks, media_type=wire.MEDIA_TYPE)

    @router.post(
        "/v1/sessions/{session_id}/clips/{name}",
        summary="Give the session a BVH or GLB file, as a style and an action",
    )
    async def add_clip(
        request: Request, session_id: str, name: Annotated[str, Path(max_length=64)]
    ) -> dict[str, Any]:
        access.require_token(request, session_id)
        if checked_name(name) in catalog.styles:
            raise ServiceError(
                "bad_request", f"{name} is a style of the server's. Rename the clip."
            )
        gateway.spend(access.client_of(request, settings), session_id, 1)
        chunk = await gateway.apply(session_id, Read(), wire.STREAMED)
        check_room_for(name, wire.Chunk.decode(chunk).clips)
        body = await request.body()
        clip, notes = await jobs.run(
            request, 15, lambda worker: worker.import_clip.remote(body, name)
        )
        await gateway.apply(session_id, AddClip(clip), wire.STREAMED)
        seconds = round(len(clip.qpos) / FPS, 2)
        return {"name": name, "seconds": seconds, "speed": clip.speed, "notes": notes}

    return router


def _takes(model: type[BaseModel]) -> dict[str, Any]:
    """The description of a body that the job worker parses."""
    content = {"application/json": {"schema": model.model_json_schema()}}
    return {"openapi_extra": {"requestBody": {"required": True, "content": content}}}
