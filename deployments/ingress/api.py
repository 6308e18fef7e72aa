"""The routes under /v1."""

import contextlib
import re
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Body, Path, Query, Request, Response, WebSocket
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
from ...planner import QPOS, Command, EngineName, Push, StyleInfo, TopSpeed, measure_top_speed
from ...planner.actions import ActionInfo
from ..catalog import Catalog
from ..jobs import can_simulate
from ..rooms.subscriptions import RoomSubscriptions
from ..rooms.visitors import Rooms
from ..sessions import operations as op
from ..sessions import pipeline
from ..settings import Settings
from . import access, answers
from .gateway import Gateway
from .health import Health, SingleFlight
from .schema import gives_bytes
from .security import ADMIN_KEY, API_KEY, TOKEN
from .stream import Streams

Sequence = Annotated[
    int | None,
    Query(
        ge=1, le=MAX_COUNT, description="Number a session's requests to make them safe to retry."
    ),
]
SessionId = Annotated[str, Path(description="The `id` with which the session was created.")]

_COMMANDS: dict[str, Any] = {
    "walk": {"summary": "Walk forward", "value": {"move": [0, 1]}},
    "strafe": {
        "summary": "Step left at 0.4 m/s",
        "value": {"move": [1, 0], "face": [0, 1], "speed": 0.4},
    },
    "go_to": {
        "summary": "Walk to a place, and stand facing left",
        "value": {"go_to": [1, 2, 1.57]},
    },
    "stand": {"summary": "Stop", "value": {}},
}
_STANDING = [0, 0, 0.79, 1, *[0] * 32]
_CHUNK: dict[str, Any] = {
    "dependencies": [TOKEN],
    "response_model": answers.Chunk,
    "responses": gives_bytes("The session's plan; binary, if `Accept` asks.", wire.MEDIA_TYPE),
}


def _body(example: dict[str, Any]) -> Any:
    return Body(openapi_examples={"example": {"value": example}})


def model_routes(
    settings: Settings,
    catalog: Catalog,
    stages: pipeline.StageHandles,
    health: SingleFlight[Health],
    *,
    has_meshes: bool,
) -> APIRouter:
    router = APIRouter(prefix="/v1", tags=["model"], dependencies=[API_KEY])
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

    @router.get(
        "/model",
        summary="The model, its skeleton and top speeds, its stages, the limits",
        response_model=answers.Model,
    )
    async def model() -> Response:
        nonlocal top_speed
        now = await health()
        if top_speed is None and now.ready:
            with contextlib.suppress(ServiceError):
                top_speed = await measure()
        measured = {"stages": now.stages, "top_speed": top_speed and top_speed._asdict()}
        measured["simulation"] = can_simulate()
        return JSONResponse(description | measured)

    @router.get(
        "/styles", summary="The styles that a command can name", response_model=list[StyleInfo]
    )
    async def styles(engine: EngineName | None = None) -> Response:
        return JSONResponse(catalog.describe_styles(engine or settings.engine))

    @router.get("/actions", summary="The built-in actions", response_model=list[ActionInfo])
    async def actions(engine: EngineName | None = None) -> Response:
        return JSONResponse(catalog.describe_actions(engine or settings.engine))

    return router


def session_routes(settings: Settings, catalog: Catalog, gateway: Gateway) -> APIRouter:
    router = APIRouter(prefix="/v1/sessions", tags=["sessions"])
    rooms = Rooms(catalog.room)
    streams, watches = (
        Streams(settings, gateway, rooms),
        RoomSubscriptions(settings, gateway, rooms),
    )

    def throttle(request: Request, session_id: str, cost: float) -> None:
        gateway.spend(access.client_of(request, settings), session_id, cost)

    async def answer(request: Request, session_id: str, operation: op.Operation) -> Response:
        throttle(request, session_id, op.cost(operation))
        chunk = await gateway.apply(session_id, operation, np.float64)
        if wire.MEDIA_TYPE in request.headers.get("accept", ""):
            return Response(chunk, media_type=wire.MEDIA_TYPE)
        return JSONResponse(wire.Chunk.decode(chunk).to_json())

    @router.post("", status_code=201, summary="Start a session", dependencies=[API_KEY])
    async def create_session(
        request: Request, options: Annotated[NewSession | None, _body({"seed": 7})] = None
    ) -> Credentials:
        if client := access.client_of(request, settings):
            throttle(request, "", 1)
        return await gateway.create(options or NewSession(), client)

    @router.get(
        "", summary="The most recently used sessions, for the operator", dependencies=[ADMIN_KEY]
    )
    async def list_sessions() -> list[answers.ListedSession]:
        sessions = await gateway.call_directory("listing")
        return [answers.ListedSession(id=name, expires_in=round(left)) for name, left in sessions]

    @router.get("/{session_id}", summary="The session's current plan", **_CHUNK)
    async def read_session(request: Request, session_id: SessionId) -> Response:
        return await answer(request, session_id, op.Read())

    @router.delete(
        "/{session_id}",
        status_code=204,
        summary="End the session",
        openapi_extra={"security": [{"token": []}, {"adminKey": []}]},
    )
    async def end_session(request: Request, session_id: SessionId) -> None:
        if not access.is_operator(request, settings):
            access.require_token(request, session_id)
            throttle(request, session_id, op.LIGHT_COST)
        elif not re.fullmatch("[0-9a-f]{32}", session_id):
            raise ServiceError("bad_request", "A session's id is 32 hexadecimal digits.")
        await gateway.end(session_id)
        streams.end(session_id)

    @router.post("/{session_id}/plan", summary="Plan on from the frame that is due next", **_CHUNK)
    async def plan(
        request: Request,
        session_id: SessionId,
        command: Annotated[Command, Body(openapi_examples=_COMMANDS)],
        sequence: Sequence = None,
    ) -> Response:
        return await answer(request, session_id, op.Replan(command, sequence=sequence))

    @router.post("/{session_id}/advance", summary="Count frames as played", **_CHUNK)
    async def advance(
        request: Request,
        session_id: SessionId,
        body: Annotated[Advance, _body({"frames": 16})],
        sequence: Sequence = None,
    ) -> Response:
        return await answer(request, session_id, op.Advance(body.frames, sequence=sequence))

    @router.post("/{session_id}/context", summary="Go on from four given frames", **_CHUNK)
    async def set_context(
        request: Request,
        session_id: SessionId,
        body: Annotated[Context, _body({"qpos": [_STANDING] * 4})],
        sequence: Sequence = None,
    ) -> Response:
        qpos = QPOS.checked_context(body.qpos)
        return await answer(request, session_id, op.SetContext(qpos, sequence=sequence))

    @router.post("/{session_id}/push", summary="Move and turn the robot in mid-stride", **_CHUNK)
    async def push(
        request: Request,
        session_id: SessionId,
        body: Annotated[Push, _body({"by": [0.3, 0]})],
        sequence: Sequence = None,
    ) -> Response:
        return await answer(request, session_id, op.Displace(body, sequence=sequence))

    @router.post("/{session_id}/reset", summary="Stand at the origin again", **_CHUNK)
    async def reset(request: Request, session_id: SessionId, sequence: Sequence = None) -> Response:
        return await answer(request, session_id, op.Reset(sequence=sequence))

    @router.websocket("/{session_id}/stream")
    async def stream(socket: WebSocket, session_id: str) -> None:
        await streams.serve(socket, session_id)

    @router.websocket("/{session_id}/room")
    async def watch(socket: WebSocket, session_id: str) -> None:
        await watches.serve(socket, session_id)

    return router
