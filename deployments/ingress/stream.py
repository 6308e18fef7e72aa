"""The WebSocket of a session. A slow, silent or abusive client holds up only its own tasks."""

import asyncio
import contextlib
import json
from collections import defaultdict

import numpy as np
from starlette.websockets import WebSocket, WebSocketDisconnect, WebSocketState

from ...client.errors import ServiceError
from ...client.messages import PROTOCOL, Reset, Steer, parse_stream_message
from ..sessions.session import Operation
from ..settings import Settings
from ..store.base import no_session, server_full
from . import access
from .gateway import Gateway
from .rate import RateLimit

MAX_STREAMS_PER_SESSION = 4
FLOOD_MESSAGES_PER_SECOND = 200
SEND_SECONDS = 10.0

_ENDS_THE_STREAM = ("no_session", "too_large")
_CLIENT_LEFT = (OSError, WebSocketDisconnect)  # which includes TimeoutError


class Streams:
    """All open streams of one ingress replica."""

    def __init__(self, settings: Settings, gateway: Gateway) -> None:
        self._settings, self._gateway = settings, gateway
        self._open: defaultdict[str, list[_Stream]] = defaultdict(list)

    async def serve(self, socket: WebSocket, session_id: str) -> None:
        stream = _Stream(socket, session_id, self._settings, self._gateway)
        with contextlib.suppress(*_CLIENT_LEFT):
            # A browser cannot see why a handshake failed, so refusals come after it.
            offered = socket.scope.get("subprotocols", [])
            await socket.accept(PROTOCOL if PROTOCOL in offered else None)
            try:
                if PROTOCOL not in offered:
                    raise ServiceError("bad_request", f"Offer the subprotocol {PROTOCOL}.")
                access.require_token(socket, session_id)
                await self._run(stream)
            except ServiceError as error:
                await stream.close(error)

    def end(self, session_id: str) -> None:
        for stream in self._open.get(session_id, []):
            stream.interrupt(no_session())

    async def _run(self, stream: "_Stream") -> None:
        if self._gateway.tally.streams >= self._settings.limits.streams:
            raise server_full()
        siblings = self._open[stream.session_id]
        siblings.append(stream)
        # The oldest goes, because it is the likeliest to be a connection that died unnoticed.
        for old in siblings[:-MAX_STREAMS_PER_SESSION]:
            message = f"A session has at most {MAX_STREAMS_PER_SESSION} streams."
            old.interrupt(ServiceError("too_many_sessions", message))
        self._gateway.tally.streams += 1
        try:
            await stream.run()
        finally:
            self._gateway.tally.streams -= 1
            siblings.remove(stream)
            if not siblings:
                del self._open[stream.session_id]


class _Stream:
    def __init__(
        self, socket: WebSocket, session_id: str, settings: Settings, gateway: Gateway
    ) -> None:
        self.session_id = session_id
        self._socket, self._settings, self._gateway = socket, settings, gateway
        self._client = access.client_of(socket, settings)
        self._sent = self._acknowledged = self._newest_sequence = 0
        self._waiting: list[Operation] = []
        """At most a reset and a steer."""
        self._has_news = asyncio.Event()
        self._interruption: asyncio.Future[ServiceError] = asyncio.Future()

    def interrupt(self, reason: ServiceError) -> None:
        if not self._interruption.done():
            self._interruption.set_result(reason)

    async def run(self) -> None:
        """Returns when the client leaves. Raises the refusal that ends the stream."""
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

    async def close(self, error: ServiceError) -> None:
        await self._refuse(error, None, closing=True)
        async with asyncio.timeout(SEND_SECONDS):
            await self._socket.close(4000 + error.status, error.code)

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
                self._take(event.get("text") or event.get("bytes") or "")
            except ServiceError as error:
                await self._refuse(error, None)
            self._has_news.set()

    def _take(self, text: str | bytes) -> None:
        message = parse_stream_message(text)
        self._acknowledged = min(max(self._acknowledged, message.ack), self._sent)
        if isinstance(message, Reset):
            operation = Operation("reset", message.sequence)
        elif isinstance(message, Steer):
            self._gateway.tally.underruns += message.underruns
            operation = Operation("steer", message.sequence, message.command, message.frame)
        else:
            return
        if self._waiting and message.sequence <= self._newest_sequence:
            raise ServiceError("stale", f"Request {message.sequence} came after a newer one.")
        self._newest_sequence = message.sequence
        kept = [o for o in self._waiting if o.kind == "reset" and operation.kind == "steer"]
        self._waiting = [*kept, operation]

    async def _work(self) -> None:
        await self._pace("read")
        await self._answer(Operation("read"))
        while True:
            await self._has_news.wait()
            self._has_news.clear()
            while self._waiting and self._may_send:
                await self._pace(self._waiting[0].kind)  # a newer command may take its place
                operation = self._waiting.pop(0)
                try:
                    await self._answer(operation)
                except ServiceError as error:
                    await self._refuse(error, operation.sequence)
                    if error.code == "stale":
                        await self._answer(Operation("read"))

    async def _pace(self, kind: str) -> None:
        while wait := self._gateway.throttle(self._client, self.session_id, kind):  # noqa: ASYNC110
            await asyncio.sleep(wait)

    async def _answer(self, operation: Operation) -> None:
        await self._send(bytes=await self._gateway.apply(self.session_id, operation, np.float32))

    async def _refuse(
        self, error: ServiceError, sequence: int | None, *, closing: bool = False
    ) -> None:
        if error.code in _ENDS_THE_STREAM and not closing:
            raise error
        self._gateway.tally.refusals[error.code] += 1
        if closing or self._may_send or sequence is not None:
            fields = {"type": "error", **error.to_json(), "sequence": sequence, "closing": closing}
            await self._send(text=json.dumps(fields))

    async def _send(self, **payload: str | bytes) -> None:
        if WebSocketState.DISCONNECTED in (
            self._socket.client_state,
            self._socket.application_state,
        ):
            raise WebSocketDisconnect
        self._sent += 1
        async with asyncio.timeout(SEND_SECONDS):
            await self._socket.send({"type": "websocket.send", **payload})
