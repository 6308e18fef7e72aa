"""What the WebSockets of a session share: the handshake, sending, and saying why one is closed."""

import asyncio
import json

from starlette.websockets import WebSocket, WebSocketDisconnect, WebSocketState

from ...client.errors import ServiceError
from ...client.messages import PROTOCOL
from . import access

SEND_SECONDS = 10.0
CLIENT_LEFT = (OSError, WebSocketDisconnect)  # which includes TimeoutError


async def accept(socket: WebSocket, session_id: str) -> None:
    """A browser cannot see why a handshake failed, so refusals come after it."""
    offered = socket.scope.get("subprotocols", [])
    await socket.accept(PROTOCOL if PROTOCOL in offered else None)
    if PROTOCOL not in offered:
        raise ServiceError("bad_request", f"Offer the subprotocol {PROTOCOL}.")
    access.require_token(socket, session_id)


async def send(socket: WebSocket, **payload: str | bytes) -> None:
    if WebSocketState.DISCONNECTED in (socket.client_state, socket.application_state):
        raise WebSocketDisconnect
    async with asyncio.timeout(SEND_SECONDS):
        await socket.send({"type": "websocket.send", **payload})


def refusal(error: ServiceError, sequence: int | None, *, closing: bool = False) -> str:
    return json.dumps(
        {"type": "error", **error.to_json(), "sequence": sequence, "closing": closing}
    )


async def close(socket: WebSocket, error: ServiceError) -> None:
    await send(socket, text=refusal(error, None, closing=True))
    async with asyncio.timeout(SEND_SECONDS):
        await socket.close(4000 + error.status, error.code)
