"""The route `/v1/ik`."""

import time
from typing import Any

import ray
from fastapi import APIRouter, Request, Response

from ...client.errors import ServiceError
from ...client.messages import IK_PATH, Tracking
from ..calls import persevere, unwrap
from ..settings import Settings
from ..tracking import TrackingActor
from . import access
from .gateway import Gateway

MAX_WAITING = 4
SECONDS = 90.0
"""The first request on a machine compiles the solver."""
_BYTES_PER_PLAN = 16 * 2**10


def ik_routes(settings: Settings, gateway: Gateway) -> APIRouter:
    router = APIRouter(tags=["ik"])
    actor: Any = None
    solving: dict[object, str] = {}
    schema = {"content": {"application/json": {"schema": Tracking.model_json_schema()}}}

    @router.post(
        IK_PATH,
        summary="Full-body motion from six trackers",
        openapi_extra={"requestBody": {"required": True, **schema}},
    )
    async def ik(request: Request) -> Response:
        nonlocal actor
        access.require_api_key(request, settings)
        body, client = await request.body(), access.client_of(request, settings)
        if client and client in solving.values():
            raise ServiceError("too_fast", "A client may solve one recording at a time.", 1)
        if len(solving) >= MAX_WAITING:
            raise ServiceError("full", "The solver is busy. Try again in a moment.", 1)
        gateway.spend(client, "ik", 1 + len(body) / _BYTES_PER_PLAN)
        if actor is None:
            options = {"num_cpus": settings.sessions.actor_cpus, "max_restarts": -1}
            actor = ray.remote(**options)(TrackingActor).remote()
        solving[request] = client
        try:
            answer = await persevere(
                "IK solver",
                lambda: actor.solve.remote(body),
                attempt_seconds=SECONDS,
                deadline=time.monotonic() + SECONDS,
            )
        finally:
            del solving[request]
        return Response(unwrap(answer), media_type="application/json")

    return router
