"""The routes under /v1."""

import contextlib
import re
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Body, Query, Request, Response, WebSocket
from fastapi.responses import JSONResponse

from ...client import Credentials, ServiceError
from ...client.protocol import (
    MAX_CLIP_BYTES,
    MAX_CLIP_SECONDS,
    MAX_COUNT,
    MAX_MESSAGE_BYTES,
    Advance,
    Context,
    NewSession,
    wire,
)
from ...planner import QPOS, Command, EngineName, Push, TopSpeed, measure_top_speed
from ..catalog import Catalog
from ..rooms.subscriptions import RoomSubscriptions
from ..rooms.visitors import Rooms
from ..sessions import operations as op
from ..sessions import pipeline
from ..settings import Settings
from . import access
from .gateway import Gateway
from .health import Health, SingleFlight
from .stream import Streams

Sequence = Annotated[
    int | None,
    Query(
        ge=1, le=MAX_COUNT, description="Number a session's requests to make them safe to retry."
    ),
]


def model_routes(
    settings: Settings,
    catalog: Catalog,
    stages: pipeline.StageHandles,
    health: SingleFlight[Health],
    *,
    has_meshes: bool,
) -> APIRouter:
    router = APIRouter(prefix="/v1", tags=["model"])
    limits = settings.limits.model_dump() | {
        "message_bytes": MAX_MESSAGE_BYTES,
        "clip_bytes": MAX_CLIP_BYTES,
        "clip_seconds": MAX_CLIP_SECONDS,
        "expire_seconds": settings.sessions.expire_seconds,
    }
    description = catalog.describe_model() | {
        "protocol": wire.VERSION,
        "limits": limits,
        "engine": settings.engine,
        "meshes": has_meshes,
        "rooms": settings.rooms,
    }

    top_speed: TopSpeed | None = None

    @SingleFlight
    async def measure() -> TopSpeed:
        return await pipeline.run(stages, measure_top_speed(catalog.engine(settings.engine)))

    @router.get("/model", summary="The model, its skeleton and top speeds, its stages, the limits")
    async def model(request: Request) -> Response:
        nonlocal top_speed
        access.require_api_key(request, settings)
        now = await health()
        if top_speed is None and now.ready:
            with contextlib.suppress(ServiceError):
                top_speed = await measure()
        measured = {"stages": now.stages, "top_speed": top_speed and top_speed._asdict()}
        return JSONResponse(description | measured)

    @router.get("/styles", summary="The styles that a command can name")
    async def styles(request: Request, engine: EngineName | None = None) -> Response:
        access.require_api_key(request, settings)
        return JSONResponse(catalog.describe_styles(engine or settings.engine))

    return router


def session_routes(settings: Settings, gateway: Gateway) -> APIRouter:
    router = APIRouter(prefix="/v1/sessions", tags=["sessions"])
    rooms = Rooms()
    streams, watches = (
        Streams(settings, gateway, rooms),
        RoomSubscriptions(settings, gateway, rooms),
    )

    def throttle(request: Request, session_id: str, cost: float) -> None:
        gateway.spend(access.client_of(request, settings), session_id, cost)

    async def answer(request: Request, session_id: str, operation: op.Operation) -> Response:
        access.require_token(request, session_id)
        throttle(request, session_id, op.cost(operation))
        chunk = await gateway.apply(session_id, operation, np.float64)
        if wire.MEDIA_TYPE in request.headers.get("accept", ""):
            return Response(chunk, media_type=wire.MEDIA_TYPE)
        return JSONResponse(wire.Chunk.decode(chunk).to_json())

    @router.post("", status_code=201, summary="Start a session")
    async def create(request: Request, options: NewSession | None = None) -> Credentials:
        access.require_api_key(request, settings)
        if client := access.client_of(request, settings):
            throttle(request, "", 1)
        return await gateway.create(options or NewSession(), client)

    @router.get("", summary="The most recently used sessions, for the operator")
    async def listing(request: Request) -> list[dict[str, Any]]:
        if not access.is_operator(request, settings):
            raise ServiceError("unauthorized", "Give the server's admin_key as the bearer token.")
        sessions = await gateway.call_directory("listing")
        return [{"id": name, "expires_in": round(seconds)} for name, seconds in sessions]

    @router.get("/{session_id}", summary="The session's current plan")
    async def read(request: Request, session_id: str) -> Response:
        return await answer(request, session_id, op.Read())

    @router.delete("/{session_id}", status_code=204, summary="End the session")
    async def end(request: Request, session_id: str) -> None:
        if not access.is_operator(request, settings):
            access.require_token(request, session_id)
            throttle(request, session_id, op.LIGHT_COST)
        elif not re.fullmatch("[0-9a-f]{32}", session_id):
            raise ServiceError("bad_request", "A session's id is 32 hexadecimal digits.")
        await gateway.end(session_id)
        streams.end(session_id)

    @router.post("/{session_id}/plan", summary="Plan on from the frame that is due next")
    async def plan(
        request: Request,
        session_id: str,
        command: Annotated[Command, Body()],
        sequence: Sequence = None,
    ) -> Response:
        return await answer(request, session_id, op.Replan(command, sequence=sequence))

    @router.post("/{session_id}/advance", summary="Count frames as played")
    async def advance(
        request: Request, session_id: str, body: Advance, sequence: Sequence = None
    ) -> Response:
        return await answer(request, session_id, op.Advance(body.frames, sequence=sequence))

    @router.post("/{session_id}/context", summary="Go on from four given frames")
    async def context(
        request: Request, session_id: str, body: Context, sequence: Sequence = None
    ) -> Response:
        qpos = QPOS.checked_context(body.qpos)
        return await answer(request, session_id, op.SetContext(qpos, sequence=sequence))

    @router.post("/{session_id}/push", summary="Move and turn the robot in mid-stride")
    async def push(
        request: Request, session_id: str, body: Annotated[Push, Body()], sequence: Sequence = None
    ) -> Response:
        return await answer(request, session_id, op.Displace(body, sequence=sequence))

    @router.post("/{session_id}/reset", summary="Stand at the origin again")
    async def reset(request: Request, session_id: str, sequence: Sequence = None) -> Response:
        return await answer(request, session_id, op.Reset(sequence=sequence))

    @router.websocket("/{session_id}/stream")
    async def stream(socket: WebSocket, session_id: str) -> None:
        await streams.serve(socket, session_id)

    @router.websocket("/{session_id}/room")
    async def watch(socket: WebSocket, session_id: str) -> None:
        await watches.serve(socket, session_id)

    return router
