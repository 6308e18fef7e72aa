"""The routes whose work the job workers do. Bodies can be large, so they are parsed there."""

import asyncio
import functools
import json
import time
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic import StringConstraints
from starlette.requests import ClientDisconnect

from ...client import ServiceError
from ...client.protocol import (
    EXPORT_PATH,
    IK_PATH,
    INBETWEEN_PATH,
    NOTES_HEADER,
    RIG_PATH,
    SIMULATE_PATH,
    FittedRig,
    Keys,
    Rig,
    Tracking,
    wire,
)
from ...motion.physics import Shove
from ..actors import Actors
from ..catalog import Catalog
from ..jobs import T_POSE, Job, JobQueue, JobWorker, can_simulate, without_flags
from ..sessions.pipeline import StageHandles
from ..settings import Settings
from . import access, answers
from .gateway import Gateway
from .schema import gives_bytes, takes_bytes, takes_json
from .security import API_KEY

IS_JOB = "motionserve.job"
"""Marks the scope of a request that may take `limits.job_seconds`."""

_BYTES_PER_PLAN = 16 * 2**10
_NUMBERS_PER_IK_FRAME = 6 * 7
_IK_FRAME_SECONDS = 0.04  # for targets that are out of reach; others take a few percent of it
_MEDIA_TYPES = {"glb": "model/gltf-binary", "bvh": "text/plain", "csv": "text/csv"}
_ROWS = "Rows of 36 little-endian float32: MuJoCo qpos at 30 FPS"
_NOTES = {"description": "A JSON list of what the file cannot hold.", "schema": {"type": "string"}}
_KEYS = {"keys": [{"seconds": 2, "position": [0, 1], "heading": 0.5}]}

Shoves = Annotated[
    list[Annotated[str, StringConstraints(pattern=r"^[0-9]+(\.[0-9]+)?(,-?[0-9]+(\.[0-9]+)?){2}$")]]
    | None,
    Query(description="`AT,X,Z`: push the torso for 0.2 s from AT seconds, by (x, z) newtons."),
]


class JobRunner:
    """Runs a request's job for as long as its client waits, and counts it."""

    def __init__(
        self,
        settings: Settings,
        catalog: Catalog,
        stages: StageHandles,
        actors: Actors,
        gateway: Gateway,
    ) -> None:
        self._settings, self._gateway = settings, gateway
        start = functools.partial(actors.start_on_this_node, JobWorker, catalog.styles, stages)
        self.queue = JobQueue(start, actors.kill, self._report, settings.limits.job_seconds)

    async def run(
        self,
        request: Request,
        call: Callable[[Any], Awaitable[Any]],
        *,
        seconds: float,
        cost: float,
    ) -> Any:
        """The result of a `Job`. `cost` is in plans, for the client's rate.

        Raises as `JobQueue.run` does, and `ClientDisconnect` if the client leaves.
        """
        job = Job(call, seconds, access.client_of(request, self._settings))
        self.queue.check_room(job)
        self._gateway.spend(job.client, request.scope["path"], cost)
        request.scope[IS_JOB] = True
        await request.body()  # after it, the only message is that the client has left
        started, outcome = time.monotonic(), "abandoned"
        tasks = asyncio.create_task(self.queue.run(job)), asyncio.ensure_future(request.receive())
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            if not tasks[0].done():
                raise ClientDisconnect
            outcome = "failed" if tasks[0].exception() else "done"
            return tasks[0].result()
        except ServiceError as error:
            outcome = "refused" if error.code == "bad_request" else outcome
            error.message = without_flags(error.message)
            raise
        finally:
            self._gateway.metrics.jobs.append((outcome, time.monotonic() - started))
            for task in tasks:
                task.cancel()

    def _report(self, running: int, waiting: int) -> None:
        self._gateway.metrics.jobs_running, self._gateway.metrics.jobs_waiting = running, waiting


def job_routes(
    settings: Settings, catalog: Catalog, gateway: Gateway, jobs: JobRunner
) -> APIRouter:
    router = APIRouter(tags=["toolkit"], dependencies=[API_KEY])
    crowd_walks: bytes | None = None
    keys = Keys.model_json_schema()

    @router.post(
        IK_PATH,
        summary="Full-body motion from six trackers",
        response_model=answers.TrackedMotion,
        openapi_extra=takes_json(Tracking.model_json_schema(), T_POSE),
    )
    async def ik(request: Request) -> Response:
        body = await request.body()
        answer = await jobs.run(
            request,
            lambda worker: worker.ik.remote(body),
            seconds=body.count(b",") / _NUMBERS_PER_IK_FRAME * _IK_FRAME_SECONDS,
            cost=1 + len(body) / _BYTES_PER_PLAN,
        )
        return Response(answer, media_type="application/json")

    @router.post(
        INBETWEEN_PATH,
        summary="Motion through keyframes",
        response_model=answers.KeyedMotion,
        openapi_extra=takes_json({"anyOf": [keys, keys["properties"]["keys"]]}, _KEYS),
    )
    async def inbetween(request: Request) -> Response:
        body = await request.body()
        answer = await jobs.run(
            request, lambda worker: worker.inbetween.remote(body), seconds=4, cost=10
        )
        return Response(answer, media_type="application/json")

    @router.post(RIG_PATH, summary="Find a character's body, to pose it as the G1")
    async def rig(request: Request, rig: Rig) -> FittedRig:
        return await jobs.run(request, lambda worker: worker.fit_rig.remote(rig), seconds=1, cost=5)

    @router.post(
        EXPORT_PATH,
        summary="A motion file from a take",
        response_class=Response,
        responses=gives_bytes("The file.", *_MEDIA_TYPES.values(), headers={NOTES_HEADER: _NOTES}),
        openapi_extra=takes_bytes(f"{_ROWS}, for up to four minutes."),
    )
    async def export(request: Request, format: Literal["glb", "bvh", "csv"]) -> Response:
        body = await request.body()
        file, notes = await jobs.run(
            request, lambda worker: worker.export.remote(body, format), seconds=1, cost=5
        )
        disposition = f'attachment; filename="motion.{format}"'
        headers = {"Content-Disposition": disposition, NOTES_HEADER: json.dumps(notes)}
        return Response(file, headers=headers, media_type=_MEDIA_TYPES[format])

    @router.post(
        SIMULATE_PATH,
        summary="Have a physical G1 follow a take",
        response_model=answers.SimulatedTake,
        openapi_extra=takes_bytes(f"{_ROWS}, for up to a minute."),
    )
    async def simulate(request: Request, shove: Shoves = None) -> Response:
        if not can_simulate():
            raise ServiceError("not_offered", "This server does not simulate.")
        numbers = (map(float, text.split(",")) for text in shove or ())
        body, shoves = await request.body(), [Shove(at, (x, z)) for at, x, z in numbers]
        answer = await jobs.run(
            request, lambda worker: worker.simulate.remote(body, shoves), seconds=4, cost=10
        )
        return Response(answer, media_type="application/json")

    @router.get(
        "/v1/crowd",
        summary="A crowd's walks in the room, which end as they begin",
        response_class=Response,
        responses=gives_bytes("Their qpos end to end, and their lengths.", wire.MEDIA_TYPE),
    )
    async def crowd(request: Request) -> Response:
        nonlocal crowd_walks
        if crowd_walks is None:
            crowd_walks = await jobs.run(
                request, lambda worker: worker.crowd.remote(catalog.room), seconds=4, cost=10
            )
        else:
            gateway.spend(access.client_of(request, settings), "crowd", 10)
        return Response(crowd_walks, media_type=wire.MEDIA_TYPE)

    return router
