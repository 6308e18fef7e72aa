"""The WebSocket over which a visitor sees the others in a room. It only sends."""

import asyncio
import json
import time

from starlette.websockets import WebSocket

from ...client import ServiceError
from ..background import repeat
from ..ingress import sockets
from ..ingress.gateway import Gateway
from ..settings import Settings
from .visitors import Rooms, Visitor, public_id

MAX_PER_SESSION = 2
RELAY_SECONDS, QUIET_SECONDS = 0.1, 0.4
"""Between two exchanges with other replicas, and the extra wait while this one has no visitor."""

_SEND_SECONDS = 1 / 15  # between two messages about one visitor, at least


class RoomSubscriptions:
    """All room sockets of one ingress replica."""

    def __init__(self, settings: Settings, gateway: Gateway, rooms: Rooms) -> None:
        self._gateway, self._rooms = gateway, rooms
        self._open: list[str] = []
        self._encoded: dict[Visitor, bytes] = {}
        self._encoded_at = 0.0
        if settings.ingress.may_be_several:
            self._relaying = repeat(self._relay, RELAY_SECONDS)

    async def serve(self, socket: WebSocket, session_id: str) -> None:
        """Send the others' motion until the session leaves or the client sends anything."""
        try:
            try:
                await sockets.accept(socket, session_id)
                await self._run(socket, public_id(session_id))
            except ServiceError as error:
                await sockets.close(socket, error)
        except* sockets.CLIENT_LEFT:
            pass

    async def _run(self, socket: WebSocket, own_id: str) -> None:
        if self._open.count(own_id) >= MAX_PER_SESSION:
            limit = f"A session may watch {MAX_PER_SESSION} times at once."
            raise ServiceError("too_many_sessions", limit)
        if (own := self._rooms.find(own_id)) is None:
            raise ServiceError("no_room", "Join a room on the session's stream first.", 1)
        self._open.append(own_id)
        try:
            async with asyncio.TaskGroup() as tasks:
                sending = tasks.create_task(self._send_changes(socket, own))
                receiving = tasks.create_task(socket.receive())
                sending.add_done_callback(lambda _: receiving.cancel())
                receiving.add_done_callback(lambda _: sending.cancel())
        finally:
            self._open.remove(own_id)

    async def _send_changes(self, socket: WebSocket, own: Visitor) -> None:
        """Sends only each visitor's newest plan, so that a slow client delays no other."""
        changed, has_changes = {each.id for each in self._rooms.inside(own.room)}, asyncio.Event()

        def on_change(visitor_id: str) -> None:
            changed.add(visitor_id)
            has_changes.set()

        with self._rooms.listening(own.room, on_change):
            welcome = {"type": "room", "room": own.room, "place": own.place, "spot": own.spot}
            await sockets.send(socket, text=json.dumps(welcome))
            while (
                (now := self._rooms.find(own.id)) and now.room == own.room and now.spot == own.spot
            ):
                has_changes.clear()
                for name in changed - {own.id}:
                    changed.discard(name)
                    visitor = self._rooms.find(name)
                    if visitor is None or visitor.room != own.room:
                        await sockets.send(socket, text=json.dumps({"type": "left", "id": name}))
                    else:
                        await sockets.send(socket, bytes=self._encode(visitor))
                await asyncio.sleep(_SEND_SECONDS)
                await has_changes.wait()

    def _encode(self, visitor: Visitor) -> bytes:
        """Cached for one round of sending only, because the message states its own age."""
        if (now := time.monotonic()) - self._encoded_at > _SEND_SECONDS:
            self._encoded, self._encoded_at = {}, now
        if visitor not in self._encoded:
            self._encoded[visitor] = visitor.encode()
        return self._encoded[visitor]

    async def _relay(self) -> None:
        if not (self._rooms.own or self._open):
            await asyncio.sleep(QUIET_SECONDS)
        replica, update = self._gateway.metrics.replica, self._rooms.outgoing_update()
        self._rooms.apply_update(await self._gateway.call_directory("relay", replica, update))
