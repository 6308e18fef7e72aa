"""An HTTP port of the ingress replica's own.

On one machine, Ray Serve's proxy would cost more CPU than the plan that it forwards, and it buffers
without limit for a client that has stopped reading.
"""

import asyncio
import contextlib
import logging
import sys
import time
from collections.abc import Iterator
from typing import Any

import uvicorn
from starlette.types import ASGIApp

from ...client.messages import MAX_MESSAGE_BYTES
from .. import logs
from ..background import repeat
from ..launch.ports import bind
from ..settings import Settings
from . import jobs
from .gateway import DEADLINE_SECONDS
from .middleware import BODY_SECONDS, CLIP_SECONDS

IDLE_SECONDS = 10.0
"""How long a connection may take to send a request's headers, or rest between requests."""


class Listener(uvicorn.Server):
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        listening = bind(settings.host, settings.port, shared=settings.ingress.may_be_several)
        config = uvicorn.Config(
            app,
            http="h11",  # it limits the size of headers
            ws="websockets-sansio",
            ws_max_size=2 * MAX_MESSAGE_BYTES,  # the stream itself explains a near miss
            ws_per_message_deflate=False,
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
        )
        super().__init__(config)
        logs.adopt("uvicorn.error", logging.ERROR)
        _allow_many_sockets()
        self._watched: dict[Any, tuple[Any, float]] = {}
        self._tasks = [asyncio.create_task(self.serve([listening])), repeat(self._drop_stalled, 1)]

    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Signals are Ray's."""
        yield

    async def _drop_stalled(self) -> None:
        """Uvicorn waits for ever for a client that sends half a request or reads no answer."""
        now, watched = time.monotonic(), {}
        for connection in self.server_state.connections:
            if not hasattr(connection, "cycle"):  # a WebSocket, which pings watch over
                continue
            cycle: Any = getattr(connection, "cycle", None)
            working = cycle is not None and not cycle.response_complete
            state, since = self._watched.get(connection, (None, now))
            watched[connection] = (cycle, working), since if state == (cycle, working) else now
            limit = IDLE_SECONDS + working * (BODY_SECONDS + DEADLINE_SECONDS)
            if cycle is not None and working and cycle.scope.get(jobs.AT_WORK):
                limit = IDLE_SECONDS + CLIP_SECONDS + jobs.SECONDS
            if now - watched[connection][1] > limit:
                connection.transport.abort()
        self._watched = watched


def _allow_many_sockets() -> None:
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with contextlib.suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 65536)), hard))
