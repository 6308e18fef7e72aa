"""The WebSocket of a session. A slow, silent or abusive client holds up only its own tasks."""

import asyncio
import contextlib
from collections import defaultdict
from dataclasses import replace

from starlette.websockets import WebSocket

from ...client import ServiceError
from ...client.protocol import (
    STREAMED,
    JoinMessage,
    PushMessage,
    ResetMessage,
    SteerMessage,
    parse_stream_message,
    with_humanoid_poses,
)
from ...core import InputError
from ...planner import QPOS
from ...planner.layout import checked_poses
from ..rooms.surroundings import surroundings_of
from ..rooms.visitors import Rooms, public_id
from ..sessions import operations as op
from ..settings import Settings
from ..store.base import no_session, server_full
from . import access, sockets
from .gateway import Gateway
from .rate import RateLimit

MAX_STREAMS_PER_SESSION = 4
FLOOD_MESSAGES_PER_SECOND = 200
MAX_WAITING = 8

_ENDS_THE_STREAM = ("no_session", "too_large")


class Streams:
    """All open streams of one ingress replica."""

    def __init__(self, settings: Settings, gateway: Gateway, rooms: Rooms) -> None:
        self._settings, self._gateway, self._rooms = settings, gateway, rooms
        self._open: defaultdict[str, list[_Stream]] = defaultdict(list)

    async def serve(self, socket: WebSocket, session_id: str) -> None:
        stream = _Stream(socket, session_id, self._settings, self._gateway, self._rooms)
        with contextlib.suppress(*sockets.CLIENT_LEFT):
            try:
                await sockets.accept(socket, session_id)
                await self._run(stream)
            except ServiceError as error:
                self._gateway.metrics.refusals[error.code] += 1
                await sockets.close(socket, error)

    def end(self, session_id: str) -> None:
        for stream in self._open.get(session_id, []):
            stream.interrupt(no_session())

    async def _run(self, stream: "_Stream") -> None:
        if self._gateway.metrics.streams >= self._settings.limits.streams:
            raise server_full()
        siblings = self._open[stream.session_id]
        siblings.append(stream)
        # The oldest goes, because it is the likeliest to be a connection that died unnoticed.
        for old in siblings[:-MAX_STREAMS_PER_SESSION]:
            message = f"A session has at most {MAX_STREAMS_PER_SESSION} streams."
            old.interrupt(ServiceError("too_many_sessions", message))
        self._gateway.metrics.streams += 1
        try:
            await stream.run()
        finally:
            self._gateway.metrics.streams -= 1
            siblings.remove(stream)
            if not siblings:
                del self._open[stream.session_id]
                self._rooms.leave(public_id(stream.session_id))


class _Stream:
    def __init__(
        self, socket: WebSocket, session_id: str, settings: Settings, gateway: Gateway, rooms: Rooms
    ) -> None:
        self.session_id, self._visitor_id, self._rooms = session_id, public_id(session_id), rooms
        self._chunk: bytes | None = None
        self._pose = socket.query_params.get("pose", "qpos")
        self._socket, self._settings, self._gateway = socket, settings, gateway
        self._client = access.client_of(socket, settings)
        self._sent = self._acknowledged = self._newest_sequence = 0
        self._waiting: list[op.Operation] = []
        """At most a reset, some pushes and a steer."""
        self._wakeup = asyncio.Event()
        self._interruption: asyncio.Future[ServiceError] = asyncio.Future()

    def interrupt(self, reason: ServiceError) -> None:
        if not self._interruption.done():
            self._interruption.set_result(reason)

    async def run(self) -> None:
        """Returns when the client leaves. Raises the refusal that ends the stream."""
        if self._pose not in ("qpos", "humanoid"):
            raise ServiceError("bad_request", f"pose is qpos or humanoid, not {self._pose!r:.40}.")
        tasks = [asyncio.create_task(self._listen()), asyncio.create_task(self._work())]
        try:
            await asyncio.wait([*tasks, self._interruption], return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()
            outcomes = await asyncio.gather(*tasks, return_exceptions=True)
        if self._interruption.done():
            raise self._interruption.result()
        for outcome in outcomes:
            if isinstance(outcome, Exception):
                raise outcome

    @property
    def _may_send(self) -> bool:
        return self._sent - self._acknowledged < self._settings.limits.unacknowledged

    async def _listen(self) -> None:
        flood = RateLimit(FLOOD_MESSAGES_PER_SECOND)
        while True:
            async with asyncio.timeout(self._settings.sessions.expire_seconds):
                event = await self._socket.receive()
            if event["type"] != "websocket.receive":
                return
            if flood.spend(""):
                limit = f"A stream takes {FLOOD_MESSAGES_PER_SECOND} messages a second at most."
                raise ServiceError("too_fast", limit, retry_after=2)
            try:
                self._enqueue(event.get("text") or event.get("bytes") or "")
            except ServiceError as error:
                await self._refuse(error, None)
            except InputError as error:
                await self._refuse(ServiceError("bad_request", str(error)), None)
            self._wakeup.set()

    def _enqueue(self, text: str | bytes) -> None:
        message = parse_stream_message(text)
        self._acknowledged = min(max(self._acknowledged, message.ack), self._sent)
        match message:
            case ResetMessage():
                operation, kept = op.Reset(sequence=message.sequence), []
            case SteerMessage(command=command, frame=frame, context=rows):
                self._gateway.metrics.underruns += message.underruns
                context = None if rows is None else QPOS.checked_context(rows)
                operation = op.Steer(command, frame, context, sequence=message.sequence)
                kept = [each for each in self._waiting if not isinstance(each, op.Steer)]
            case PushMessage(push=push, frame=frame):
                operation, kept = op.Displace(push, frame, sequence=message.sequence), self._waiting
            case _:
                return self._join(message) if isinstance(message, JoinMessage) else None
        if self._waiting and message.sequence <= self._newest_sequence:
            raise ServiceError("stale", f"Request {message.sequence} came after a newer one.")
        self._newest_sequence = message.sequence
        if len(kept) >= MAX_WAITING:
            raise ServiceError(
                "too_fast", f"At most {MAX_WAITING} pushes may wait.", retry_after=0.1
            )
        self._waiting = [*kept, operation]

    async def _work(self) -> None:
        await self._wait_for_rate_limit(op.Read())
        await self._answer(op.Read())
        while True:
            await self._wakeup.wait()
            self._wakeup.clear()
            while self._waiting and self._may_send:
                await self._wait_for_rate_limit(
                    self._waiting[0]
                )  # a newer command may take its place
                operation = self._waiting.pop(0)
                try:
                    await self._answer(operation)
                except ServiceError as error:
                    await self._refuse(error, operation.sequence)
                    if error.code == "stale":
                        await self._answer(op.Read())

    async def _wait_for_rate_limit(self, operation: op.Operation) -> None:
        while wait := self._gateway.throttle(self._client, self.session_id, op.cost(operation)):  # noqa: ASYNC110
            await asyncio.sleep(wait)

    async def _answer(self, operation: op.Operation) -> None:
        if isinstance(operation, op.Steer):
            around = surroundings_of(self._rooms, self._visitor_id, operation.command)
            operation = replace(operation, surroundings=around) if around else operation
        self._chunk = await self._gateway.apply(self.session_id, operation, STREAMED)
        is_humanoid = self._pose == "humanoid"
        await self._send(bytes=with_humanoid_poses(self._chunk) if is_humanoid else self._chunk)
        if not isinstance(operation, op.Read):
            self._rooms.show(self._visitor_id, self._chunk)

    def _join(self, message: JoinMessage) -> None:
        if not self._settings.rooms:
            raise ServiceError("no_room", "This server has no rooms.")
        if self._chunk is None:
            raise ServiceError("no_room", "Join a room after the stream's first chunk.")
        if wait := self._gateway.throttle(self._client, self.session_id, op.LIGHT_COST):
            raise ServiceError("no_room", "Too many requests to join now.", retry_after=wait)
        visitor, paused = self._visitor_id, message.paused_qpos
        pose = None if paused is None else tuple(checked_poses([paused], "A paused pose")[0])
        self._rooms.join(visitor, message.room, message.name, self._chunk, message.spot)
        self._rooms.set_playback(visitor, message.frame, pose)

    async def _refuse(self, error: ServiceError, sequence: int | None) -> None:
        if error.code in _ENDS_THE_STREAM:
            raise error
        self._gateway.metrics.refusals[error.code] += 1
        if self._may_send or sequence is not None:
            await self._send(text=sockets.refusal(error, sequence))

    async def _send(self, **payload: str | bytes) -> None:
        self._sent += 1
        await sockets.send(self._socket, **payload)
