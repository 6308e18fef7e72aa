"""The routes whose work is done in the workshop, and the queue before it."""

import time
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Path, Request, Response
from pydantic import BaseModel
from ray.exceptions import RayActorError

from ...client import wire
from ...client.errors import ServiceError
from ...client.messages import EXPORT_PATH, IK_PATH, INBETWEEN_PATH, Keys, Tracking
from ...motion.features import FPS
from ...styles.style import checked_name
from ..actors import Actors
from ..calls import persevere, unavailable, unwrap
from ..catalog import Catalog
from ..jobs import Imported, Workshop
from ..sessions.clips import check_room_for
from ..sessions.pipeline import StageHandles
from ..sessions.session import Operation
from ..settings import Settings
from . import access
from .gateway import Gateway

MAX_WAITING = 4
SECONDS = 90.0
"""The first request on a machine compiles the IK solver."""
AT_WORK = "motionserve.job"
"""Marks the scope of a request that may take so long."""

_BYTES_PER_PLAN = 16 * 2**10
_MEDIA_TYPES = {"glb": "model/gltf-binary", "bvh": "text/plain", "csv": "text/csv"}


class Jobs:
    def __init__(
        self,
        settings: Settings,
        catalog: Catalog,
        stages: StageHandles,
        actors: Actors,
        gateway: Gateway,
    ) -> None:
        self._settings, self._actors, self._gateway = settings, actors, gateway
        self._arguments = catalog.styles, stages
        self._actor: Any = None
        self._clients: dict[object, str] = {}

    async def do(self, request: Request, cost: float, job: str, *arguments: Any) -> Any:
        """`cost` is in plans, for the client's rate."""
        client = access.client_of(request, self._settings)
        if client and client in self._clients.values():
            raise ServiceError("too_fast", "A client may have one such request at a time.", 1)
        if len(self._clients) >= MAX_WAITING:
            raise ServiceError("full", "The server is busy with others. Try again in a moment.", 1)
        self._gateway.spend(client, job, cost)
        self._clients[request], request.scope[AT_WORK] = client, True
        try:
            answer = await persevere(
                "workshop",
                lambda: self._attempt(job, *arguments),
                attempt_seconds=SECONDS,
                deadline=time.monotonic() + SECONDS,
            )
        finally:
            del self._clients[request]
        return unwrap(answer)

    async def _attempt(self, job: str, *arguments: Any) -> Any:
        """A job is not sent again: if it killed the process, it would kill the next one too."""
        # Ray's own restart would fail: by then, the constructor's arguments have left its store.
        if self._actor is None:
            self._actor = self._actors.start(Workshop, *self._arguments)
        actor, sent = self._actor, False
        try:
            await actor.do.remote("wake")
            sent = True
            return await actor.do.remote(job, *arguments)
        except RayActorError:
            if self._actor is actor:
                self._actor = None
            if not sent:
                raise
            return unavailable("The workshop stopped during this request.")


def job_routes(
    settings: Settings, catalog: Catalog, stages: StageHandles, actors: Actors, gateway: Gateway
) -> APIRouter:
    router, jobs = APIRouter(tags=["toolkit"]), Jobs(settings, catalog, stages, actors, gateway)
    crowd_walks: bytes | None = None

    @router.post(IK_PATH, summary="Full-body motion from six trackers", **_takes(Tracking))
    async def ik(request: Request) -> Response:
        access.require_api_key(request, settings)
        body = await request.body()
        answer = await jobs.do(request, 1 + len(body) / _BYTES_PER_PLAN, "ik", body)
        return Response(answer, media_type="application/json")

    @router.post(INBETWEEN_PATH, summary="Motion through keyframes", **_takes(Keys))
    async def inbetween(request: Request) -> Response:
        access.require_api_key(request, settings)
        answer = await jobs.do(request, 10, "inbetween", await request.body())
        return Response(answer, media_type="application/json")

    @router.post(EXPORT_PATH, summary="A motion file from rows of float32 qpos at 30 FPS")
    async def export(request: Request, format: Literal["glb", "bvh", "csv"]) -> Response:
        access.require_api_key(request, settings)
        file = await jobs.do(request, 5, "export", await request.body(), format)
        name = {"Content-Disposition": f'attachment; filename="motion.{format}"'}
        return Response(file, headers=name, media_type=_MEDIA_TYPES[format])

    @router.get("/v1/crowd", summary="Some walks that end as they begin, for a crowd")
    async def crowd(request: Request) -> Response:
        nonlocal crowd_walks
        access.require_api_key(request, settings)
        if crowd_walks is None:
            crowd_walks = await jobs.do(request, 10, "crowd")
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
        chunk = await gateway.apply(session_id, Operation("read"), wire.STREAMED)
        check_room_for(name, wire.Chunk.decode(chunk).clips)
        made: Imported = await jobs.do(request, 15, "import", await request.body(), name)
        await gateway.apply(session_id, Operation("clip", clip=made.clip), wire.STREAMED)
        seconds = round(len(made.clip.qpos) / FPS, 2)
        return {"name": name, "seconds": seconds, "speed": made.clip.speed, "notes": made.notes}

    return router


def _takes(model: type[BaseModel]) -> dict[str, Any]:
    """The description of a body that the workshop parses."""
    content = {"application/json": {"schema": model.model_json_schema()}}
    return {"openapi_extra": {"requestBody": {"required": True, "content": content}}}
