"""The classes that Ray Serve deploys. They adapt the service's parts to running in a replica."""

import asyncio
import functools
from pathlib import Path
from typing import Any

import ray
import uvicorn
from fastapi import FastAPI

from ..core import MotionServeError
from .ingress.app import create_app
from .ingress.listener import SERVER_OPTIONS, Listener
from .launch.loopback import confine_replica
from .sessions.directory import SessionDirectory
from .settings import Settings
from .stages.worker import StageWorker
from .unix_calls import listen


class _Replica:
    def __init__(self, socket: Path | None, *arguments: Any) -> None:
        confine_replica()
        super().__init__(*arguments)
        self._listening = socket and asyncio.create_task(listen(self, socket))


class Stage(_Replica, StageWorker):
    pass


class Directory(_Replica, SessionDirectory):
    pass


class _Ingress:
    def __init__(self, *arguments: Any, parts: object) -> None:
        """`parts` are named only so that Ray Serve deploys those that are called by socket."""
        confine_replica()
        self._app = create_app(*arguments)

    def __serve_build_asgi_app__(self) -> FastAPI:
        return self._app


class ListeningIngress(_Ingress):
    """The ingress on a Ray of our own: it listens on the service's port itself."""

    def __init__(self, settings: Settings, *arguments: Any, parts: object) -> None:
        super().__init__(settings, *arguments, parts=parts)
        self._listener = Listener(self._app, settings)


class ProxiedIngress(_Ingress):
    """The ingress behind Ray Serve's proxy, on a cluster that someone else has started."""

    def __init__(self, settings: Settings, *arguments: Any, parts: object) -> None:
        if settings.redis_url is None and sum(node["Alive"] for node in ray.nodes()) > 1:
            raise MotionServeError("On a cluster, give redis_url: a Redis that every node reaches.")
        # Ray Serve is about to start a server here for HAProxy, and has no settings for it.
        uvicorn.Config = functools.partial(uvicorn.Config, **SERVER_OPTIONS)
        super().__init__(settings, *arguments, parts=parts)
