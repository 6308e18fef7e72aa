"""What every request passes first: checks of host, origin, size and time, and security headers."""

import asyncio
import contextlib
import math
import re
from collections import Counter
from collections.abc import Callable, Iterator

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocket

from ...client import ServiceError
from ...client.protocol import messages
from .. import logs
from ..settings import Settings
from . import access, sockets

CLIP_SECONDS = 25.0
"""How long the upload of a clip may take."""
MAX_UPLOADS = 8
"""Clips that are being received at once, each from another client."""

_BODY_BYTES = {
    messages.IK_PATH: messages.MAX_IK_BYTES,
    messages.INBETWEEN_PATH: messages.MAX_INBETWEEN_BYTES,
    messages.RIG_PATH: messages.MAX_RIG_BYTES,
    messages.EXPORT_PATH: messages.MAX_EXPORT_BYTES,
    messages.SIMULATE_PATH: messages.MAX_EXPORT_BYTES,
}
_CLIP_PATH = re.compile("/v1/sessions/([^/]+)/clips/[^/]+")

SECURITY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data: blob:; connect-src 'self' data: blob:; "
        "object-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'self'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


def error_response(error: ServiceError, status: int | None = None) -> Response:
    """The HTTP answer for a refusal."""
    headers = {"WWW-Authenticate": "Bearer"} if error.code == "unauthorized" else {}
    if error.retry_after is not None:
        headers["Retry-After"] = str(math.ceil(error.retry_after))
    return JSONResponse({"error": error.to_json()}, status or error.status, headers)


class LimitsMiddleware:
    """Refuses a request before it reaches a route. `refuse` counts a refusal and words it."""

    def __init__(
        self, app: ASGIApp, settings: Settings, refuse: Callable[[ServiceError], Response]
    ) -> None:
        self._app, self._settings, self._refuse = app, settings, refuse
        self._uploads: Counter[str] = Counter()
        self._sockets: Counter[str] = Counter()
        self._headers = dict(SECURITY_HEADERS)
        for origin in settings.allowed_origins:  # a page that may call the API may embed the viewer
            self._headers["Content-Security-Policy"] += f" {origin}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        handlers = {"http": self._serve_http, "websocket": self._serve_socket}
        await handlers.get(scope["type"], self._app)(scope, receive, send)

    async def _serve_socket(self, scope: Scope, receive: Receive, send: Send) -> None:
        socket = WebSocket(scope, receive, send)
        try:
            access.require_allowed_site(socket, self._settings)
        except ServiceError as error:
            self._refuse(error)
            return await socket.close(1008)  # before the handshake, this is a 403
        client, limit = access.client_of(socket, self._settings), self._settings.sockets_per_client
        if client and self._sockets[client] >= limit:
            error = ServiceError("too_many_sessions", f"A client may have {limit} WebSockets.", 3)
            self._refuse(error)
            with contextlib.suppress(*sockets.CLIENT_LEFT):
                await sockets.handshake(socket)
                await sockets.close(socket, error)
            return
        with _counted(self._sockets, client):
            await self._app(scope, receive, send)

    async def _serve_http(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, started = Request(scope, receive), False

        async def send_with_headers(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started, headers = True, MutableHeaders(scope=message)
                for name, value in self._headers.items():
                    headers.setdefault(name, value)
            await send(message)

        try:
            access.require_allowed_site(request, self._settings)
            unread = [{"type": "http.request", "body": await self._body(request)}]

            async def receive_again() -> Message:
                return unread.pop() if unread else await receive()

            # Every body that FastAPI parses is JSON, whatever `curl -d` calls it.
            MutableHeaders(scope=scope)["content-type"] = "application/json"
            return await self._app(scope, receive_again, send_with_headers)
        except ClientDisconnect:
            return
        except ServiceError as error:
            refusal = error
        except Exception as error:
            logs.failure("request_failed", error)
            refusal = ServiceError("internal", "The server failed to answer this request.")
        if not started:
            await self._refuse(refusal)(scope, receive, send_with_headers)

    async def _body(self, request: Request) -> bytes:
        path = request.scope["path"]
        if not (request.method == "POST" and (upload := _CLIP_PATH.fullmatch(path))):
            limit = _BODY_BYTES.get(path, messages.MAX_MESSAGE_BYTES)
            return await _read_body(request, limit, self._settings.limits.request_seconds)
        access.require_token(request, upload[1])
        client = access.client_of(request, self._settings)
        if self._uploads.total() >= MAX_UPLOADS or (client and client in self._uploads):
            raise ServiceError("full", "Too many clips are on their way. Try again soon.", 1)
        with _counted(self._uploads, client):
            return await _read_body(request, messages.MAX_CLIP_BYTES, CLIP_SECONDS)


@contextlib.contextmanager
def _counted(counts: Counter[str], client: str) -> Iterator[None]:
    counts[client] += 1
    try:
        yield
    finally:
        counts -= Counter([client])  # which also removes a count of 0


async def _read_body(request: Request, limit: int, seconds: float) -> bytes:
    declared, body = request.headers.get("content-length", ""), bytearray()
    if len(declared) > 9 or (declared.isdecimal() and int(declared) > limit):
        raise messages.too_large(limit)
    try:
        async with asyncio.timeout(seconds):
            async for part in request.stream():
                if len(body) + len(part) > limit:
                    raise messages.too_large(limit)
                body += part
    except TimeoutError:
        raise ServiceError("bad_request", f"The body took over {seconds:g} s.") from None
    return bytes(body)
