"""An HTTP port of the ingress replica's own.

On one machine, Ray Serve's proxy would cost more CPU than the plan that it forwards, and it buffers
without limit for a client that has stopped reading.
"""

import asyncio
import contextlib
import time
from collections.abc import Iterator
from typing import Any, cast

import uvicorn
from starlette.types import ASGIApp

from ...client.protocol import MAX_MESSAGE_BYTES
from .. import logs
from ..background import repeat
from ..launch.ports import bind
from ..settings import Settings
from . import jobs
from .gateway import DEADLINE_SECONDS
from .middleware import CLIP_SECONDS

SERVER_OPTIONS: dict[str, Any] = {
    "http": "h11",  # it limits the size of headers
    "ws_max_size": 2 * MAX_MESSAGE_BYTES,  # the stream itself explains a near miss
    "ws_per_message_deflate": False,  # compressing chunks costs too much CPU
    "proxy_headers": False,  # it would believe any X-Forwarded-For that came by loopback
    "server_header": False,
}


class Listener(uvicorn.Server):
    """Serves `app` on the settings' host and port, as a task of the running event loop."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        listening = bind(settings.host, settings.port, shared=settings.ingress.may_be_several)
        own = {
            "ws": "websockets-sansio",
            "lifespan": "off",
            "log_config": None,
            "access_log": False,
        }
        super().__init__(uvicorn.Config(app, **SERVER_OPTIONS | own))
        logs.configure("uvicorn.error")
        self._request_seconds = settings.limits.request_seconds
        self._job_seconds = settings.limits.job_seconds
        self._watched: dict[Any, tuple[Any, float]] = {}
        self._tasks = [asyncio.create_task(self.serve([listening])), repeat(self._drop_stalled, 1)]

    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Leave the signal handlers to Ray."""
        yield

    async def _drop_stalled(self) -> None:
        """Drop clients that send half a request or read no answer. Uvicorn would wait for ever."""
        now, watched = time.monotonic(), {}
        for connection in self.server_state.connections:
            if not hasattr(connection, "cycle"):  # a WebSocket, where pings find a dead client
                continue
            cycle = cast(Any, connection).cycle
            working = bool(cycle) and not cycle.response_complete
            state, since = self._watched.get(connection, (None, now))
            watched[connection] = (cycle, working), since if state == (cycle, working) else now
            limit = self._request_seconds
            if working and cycle.scope.get(jobs.IS_JOB):
                limit += CLIP_SECONDS + self._job_seconds
            elif working:
                limit += self._request_seconds + DEADLINE_SECONDS
            if now - watched[connection][1] > limit:
                connection.transport.abort()
        self._watched = watched
