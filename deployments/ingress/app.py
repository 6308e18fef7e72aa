"""The FastAPI application of an ingress replica."""

import functools
from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from ray.serve.handle import DeploymentHandle
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware

from ...client import ServiceError
from ...client.protocol import NOTES_HEADER, bad_request
from ...core import InputError
from ...motion.shapes.meshes import find_meshes
from .. import logs
from ..actors import Actors
from ..catalog import Catalog
from ..sessions.pipeline import StageHandles
from ..settings import Settings
from . import schema
from .api import model_routes, session_routes
from .clips import clip_routes
from .gateway import Gateway
from .health import SingleFlight, health_routes, probe
from .jobs import JobRunner, job_routes
from .middleware import LimitsMiddleware, error_response
from .pages import page_routes


def create_app(
    settings: Settings,
    catalog: Catalog,
    stages: StageHandles,
    actors: Actors,
    directory: DeploymentHandle,
) -> FastAPI:
    """All routes. It needs a running event loop, and keeps no state that a session needs."""
    # FastAPI's own documentation pages load from other hosts; ours is among the viewer's files.
    app = FastAPI(
        title="motionserve",
        version=version("motionserve"),
        description=schema.DESCRIPTION,
        responses=schema.REFUSALS,
        generate_unique_id_function=lambda route: route.name,
        separate_input_output_schemas=False,
        docs_url=None,
        redoc_url=None,
    )
    app.state.settings = settings
    schema.complete_schema(app, settings)
    gateway = Gateway(settings, catalog, directory)
    jobs = JobRunner(settings, catalog, stages, actors, gateway)
    health = SingleFlight(functools.partial(probe, stages, directory, jobs.queue))
    meshes = find_meshes(settings.meshes)
    app.include_router(model_routes(settings, catalog, stages, health, has_meshes=bool(meshes)))
    app.include_router(session_routes(settings, catalog, gateway))
    app.include_router(clip_routes(settings, catalog, gateway, jobs))
    app.include_router(job_routes(settings, catalog, gateway, jobs))
    app.include_router(health_routes(settings, health, gateway))
    app.include_router(page_routes(meshes, settings.allowed_origins))

    def refuse(error: ServiceError, status: int | None = None) -> Response:
        gateway.metrics.refusals[error.code] += 1
        return error_response(error, status)

    @app.exception_handler(InputError)
    @app.exception_handler(RequestValidationError)
    async def bad_input(request: Request, error: Exception) -> Response:
        return refuse(bad_request(error))

    @app.exception_handler(HTTPException)
    async def bad_route(request: Request, error: HTTPException) -> Response:
        message = f"{error.detail}. The routes are listed at /docs."
        response = refuse(ServiceError("bad_request", message), error.status_code)
        if error.status_code == 405:
            methods = schema.allowed_methods(app, request.scope["path"]) or ["GET"]
            response.headers["Allow"] = ", ".join(methods)
        return response

    app.add_middleware(LimitsMiddleware, settings=settings, refuse=refuse)
    if settings.allowed_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.allowed_origins,
            allow_methods=["GET", "POST", "DELETE"],
            allow_headers=["Authorization", "X-API-Key"],
            expose_headers=["Retry-After", NOTES_HEADER],
        )
    logs.info("ingress_ready")
    return app
