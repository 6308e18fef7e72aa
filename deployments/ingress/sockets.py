"""What the WebSockets of a session share: the handshake, sending, and saying why one is closed."""

import asyncio
import json

from starlette.websockets import WebSocket, WebSocketDisconnect, WebSocketState

from ...client import ServiceError
from ...client.protocol import PROTOCOL
from . import access

SEND_SECONDS = 10.0
CLIENT_LEFT = (OSError, WebSocketDisconnect)  # which includes TimeoutError


async def handshake(socket: WebSocket) -> bool:
    """Accept the connection. Returns whether the client offered our subprotocol."""
    is_offered = PROTOCOL in socket.scope.get("subprotocols", [])
    await socket.accept(PROTOCOL if is_offered else None)
    return is_offered


async def accept(socket: WebSocket, session_id: str) -> None:
    """Accept, then raise `ServiceError` if need be: a browser cannot see why a handshake failed."""
    if not await handshake(socket):
        raise ServiceError("bad_request", f"Offer the subprotocol {PROTOCOL}.")
    access.require_token(socket, session_id)


async def send(socket: WebSocket, **payload: str | bytes) -> None:
    """Send `text` or `bytes`. Raises one of `CLIENT_LEFT` if the client is gone or stalls."""
    if WebSocketState.DISCONNECTED in (socket.client_state, socket.application_state):
        raise WebSocketDisconnect
    async with asyncio.timeout(SEND_SECONDS):
        await socket.send({"type": "websocket.send", **payload})


def refusal(error: ServiceError, sequence: int | None, *, closing: bool = False) -> str:
    """The JSON message that refuses the request numbered `sequence`."""
    return json.dumps(
        {"type": "error", **error.to_json(), "sequence": sequence, "closing": closing}
    )


async def close(socket: WebSocket, error: ServiceError) -> None:
    """Send the reason, then close with 4000 plus its HTTP status."""
    await send(socket, text=refusal(error, None, closing=True))
    async with asyncio.timeout(SEND_SECONDS):
        await socket.close(4000 + error.status, error.code)
