"""What every request passes through first: origin, size and time limits, and security headers."""

import asyncio
import math
import re
from collections.abc import Callable

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, HTTPConnection, Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ...client import messages
from ...client.errors import ServiceError
from ...client.messages import too_large
from .. import logs
from ..settings import Settings
from .access import client_of, origin_is_allowed, require_token

BODY_SECONDS, CLIP_SECONDS = 10.0, 25.0
MAX_UPLOADS = 8
"""Clips that are being received, each from another client."""

_BODY_BYTES = {
    messages.IK_PATH: messages.MAX_IK_BYTES,
    messages.INBETWEEN_PATH: messages.MAX_INBETWEEN_BYTES,
    messages.EXPORT_PATH: messages.MAX_EXPORT_BYTES,
}
_CLIP_PATH = re.compile("/v1/sessions/([^/]+)/clips/[^/]+")

SECURITY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; "
        "form-action 'none'; frame-ancestors 'self'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}

Refuse = Callable[[ServiceError], Response]


def error_response(error: ServiceError, status: int | None = None) -> Response:
    headers = {"WWW-Authenticate": "Bearer"} if error.code == "unauthorized" else {}
    if error.retry_after is not None:
        headers["Retry-After"] = str(math.ceil(error.retry_after))
    return JSONResponse({"error": error.to_json()}, status or error.status, headers)


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings, refuse: Refuse) -> None:
        self._app, self._settings, self._refuse = app, settings, refuse
        self._uploading: list[str] = []
        self._headers = dict(SECURITY_HEADERS)
        # The pages that may call the API may also embed the viewer.
        self._headers["Content-Security-Policy"] += "".join(
            f" {o}" for o in settings.allowed_origins
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            return await self._guard_http(scope, receive, send)
        try:
            if scope["type"] == "websocket":
                self._check_origin(scope)
        except ServiceError as error:
            self._refuse(error)
            # Before the handshake, this is a 403. Ray Serve's proxy insists on a code.
            return await send({"type": "websocket.close", "code": 1008})
        await self._app(scope, receive, send)

    def _check_origin(self, scope: Scope) -> None:
        if not origin_is_allowed(HTTPConnection(scope), self._settings):
            message = "This page's origin is not among the server's allowed_origins."
            raise ServiceError("forbidden_origin", message)

    async def _guard_http(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = False

        async def send_with_headers(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started, headers = True, MutableHeaders(scope=message)
                for name, value in self._headers.items():
                    headers.setdefault(name, value)
            await send(message)

        try:
            self._check_origin(scope)
            unread = [{"type": "http.request", "body": await self._body(Request(scope, receive))}]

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
        if not (upload := _CLIP_PATH.fullmatch(path := request.scope["path"])):
            limit = _BODY_BYTES.get(path, messages.MAX_MESSAGE_BYTES)
            return await _read_body(request, limit, BODY_SECONDS)
        require_token(request, upload[1])
        client = client_of(request, self._settings)
        if len(self._uploading) >= MAX_UPLOADS or (client and client in self._uploading):
            raise ServiceError("full", "Too many clips are on their way. Try again soon.", 1)
        self._uploading.append(client)
        try:
            return await _read_body(request, messages.MAX_CLIP_BYTES, CLIP_SECONDS)
        finally:
            self._uploading.remove(client)


async def _read_body(request: Request, limit: int, seconds: float) -> bytes:
    declared, body = request.headers.get("content-length", ""), bytearray()
    if len(declared) > 9 or (declared.isdecimal() and int(declared) > limit):
        raise too_large(limit)
    try:
        async with asyncio.timeout(seconds):
            async for part in request.stream():
                if len(body) + len(part) > limit:
                    raise too_large(limit)
                body += part
    except TimeoutError:
        raise ServiceError("bad_request", f"The body took over {seconds:g} s.") from None
    return bytes(body)
