"""The WebSocket over which a visitor sees the others in a room. It only sends."""

import asyncio
import contextlib
import json
import time

from starlette.websockets import WebSocket

from ...client.errors import ServiceError
from ..background import repeat
from ..room import Rooms, Visitor, public_id
from ..settings import Settings
from . import sockets
from .gateway import Gateway

MAX_WATCHES_PER_SESSION = 2
RELAY_SECONDS, QUIET_SECONDS = 0.1, 0.4
"""Between two exchanges with other replicas, and more while this one has no visitor."""

_POSTS_A_SECOND = 15  # of any one visitor, at most


class Watches:
    """All open watches of one ingress replica."""

    def __init__(self, settings: Settings, gateway: Gateway, rooms: Rooms) -> None:
        self._gateway, self._rooms = gateway, rooms
        self._open: list[str] = []
        self._posts: dict[Visitor, bytes] = {}
        self._posts_since = 0.0
        if settings.ingress.may_be_several:
            self._relaying = repeat(self._relay, RELAY_SECONDS)

    async def serve(self, socket: WebSocket, session_id: str) -> None:
        with contextlib.suppress(*sockets.CLIENT_LEFT):
            try:
                await sockets.accept(socket, session_id)
                await self._run(socket, public_id(session_id))
            except ServiceError as error:
                await sockets.close(socket, error)

    async def _run(self, socket: WebSocket, own_id: str) -> None:
        if self._open.count(own_id) >= MAX_WATCHES_PER_SESSION:
            limit = f"A session may watch {MAX_WATCHES_PER_SESSION} times at once."
            raise ServiceError("too_many_sessions", limit)
        self._open.append(own_id)
        # Whatever a watcher sends ends the watch.
        tasks = [
            asyncio.create_task(each) for each in (socket.receive(), self._send(socket, own_id))
        ]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
        finally:
            self._open.remove(own_id)
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _send(self, socket: WebSocket, own_id: str) -> None:
        """Only each visitor's newest plan, so a slow watcher skips some and holds up nobody."""
        if (own := self._rooms.find(own_id)) is None:
            raise ServiceError("no_room", "Join a room on the session's stream first.", 1)
        changed, has_news = {each.id for each in self._rooms.inside(own.room)}, asyncio.Event()

        def notice(visitor: Visitor) -> None:
            if visitor.room == own.room:
                changed.add(visitor.id)
                has_news.set()

        self._rooms.watchers.add(notice)
        try:
            await sockets.send(socket, text=json.dumps({"type": "room", "place": own.place}))
            while (now := self._rooms.find(own_id)) and (now.room, now.spot) == (
                own.room,
                own.spot,
            ):
                has_news.clear()
                for name in changed - {own_id}:
                    changed.discard(name)
                    visitor = self._rooms.find(name)
                    if visitor is None or visitor.room != own.room:
                        await sockets.send(socket, text=json.dumps({"type": "left", "id": name}))
                    else:
                        await sockets.send(socket, bytes=self._post(visitor))
                await asyncio.sleep(1 / _POSTS_A_SECOND)
                await has_news.wait()
        finally:
            self._rooms.watchers.discard(notice)

    def _post(self, visitor: Visitor) -> bytes:
        """Made once for all who are sent it at about the same time, since it says its age."""
        if (now := time.monotonic()) - self._posts_since > 1 / _POSTS_A_SECOND:
            self._posts, self._posts_since = {}, now
        if visitor not in self._posts:
            self._posts[visitor] = visitor.post()
        return self._posts[visitor]

    async def _relay(self) -> None:
        if not (self._rooms.own or self._open):
            await asyncio.sleep(QUIET_SECONDS)
        replica = self._gateway.tally.replica
        self._rooms.hear(await self._gateway.ask_directory("relay", replica, self._rooms.news()))
