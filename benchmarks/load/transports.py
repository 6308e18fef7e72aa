"""How a simulated user is connected: by a stream, by one that visits the lobby, or by REST."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from typing import Self

import numpy as np
from websockets import Subprotocol, WebSocketException
from websockets.asyncio.client import ClientConnection, connect

from ...client import AsyncAgent, AsyncStream, ServiceError
from ...client.buffer import Frame, StreamBuffer
from ...client.protocol import PROTOCOL, Chunk, JoinMessage, Request, SteerMessage
from ...planner import Command, Plan
from ...styles import KEY_FRAMES
from .sessions import without_retries

_REJOIN_SECONDS = 0.2
_STOP_FRAMES = 32


class UnrenderedBuffer(StreamBuffer):
    """The client's buffer, less the work that a real user's own machine would do.

    It asks for the same plans at the same times, but blends no poses, and its emergency stop holds
    the last pose where the client's would plan steps.
    """

    def tick(self) -> Frame:
        if self.buffered == 0 and self._runs_out:
            self._begin_stop()
        plan, number = self._playing(), self.playhead
        self.playhead += self.buffered > 0
        return Frame(number, plan.qpos[number - plan.start], plan.contacts[number - plan.start])

    def _begin_stop(self) -> None:
        last, rows = self._playing(), [-1] * _STOP_FRAMES
        qpos, start = last.qpos[rows], self.playhead + 1 - KEY_FRAMES
        self._stop = Plan(qpos, last.contacts[rows], qpos[:KEY_FRAMES], start=start)
        self.underruns += 1


class RestStream:
    """What a user needs of `AsyncStream`, with a call of `advance` and one of `plan` for each plan.

    It plays from the same buffer, so the two are asked for the same plans at the same times.
    """

    reconnects = 0

    def __init__(self, agent: AsyncAgent) -> None:
        self.buffer = StreamBuffer(agent.chunk)
        self.observe: Callable[[Request | Chunk | ServiceError], None] = lambda event: None
        self._agent = AsyncAgent(without_retries(agent.client), agent.credentials, agent.chunk)
        self._wakeup = asyncio.Event()

    async def __aenter__(self) -> Self:
        self._task = asyncio.create_task(self._keep_planning())
        return self

    async def __aexit__(self, *exception: object) -> None:
        self.cut()
        await asyncio.gather(self._task, return_exceptions=True)

    def tick(self) -> Frame:
        """The next frame. Raises `ServiceError` after a final refusal."""
        if self._task.done() and not self._task.cancelled():
            self._task.result()
        frame = self.buffer.tick()
        if self.buffer.wants_to_send(time.monotonic()):
            self._wakeup.set()
        return frame

    def steer(self, command: Command) -> None:
        self.buffer.steer(command)
        self._wakeup.set()

    def cut(self) -> None:
        self._task.cancel()

    async def _keep_planning(self) -> None:
        agent = self._agent
        while True:
            if not isinstance(message := self.buffer.request(time.monotonic(), 0), SteerMessage):
                self._wakeup.clear()
                await self._wakeup.wait()
                continue
            self.observe(message)
            try:
                if message.context is None:
                    await agent.advance(max(message.frame - agent.playhead.frame, 0))
                else:
                    await agent.set_context(np.array(message.context))
                await agent.plan(message.command)
            except ServiceError as error:
                if error.retry_after is None:
                    raise
                self.buffer.refused(time.monotonic(), error.retry_after)
                self.observe(error)
            else:
                self.buffer.receive(agent.chunk, time.monotonic())
                self.observe(agent.chunk)


class LobbyStream(AsyncStream):
    """A stream that also joins the lobby and watches it, as the viewer does.

    `on_visitor` is called for each plan of another visitor that arrives.
    """

    def __init__(self, agent: AsyncAgent, on_visitor: Callable[[], None]) -> None:
        client = agent.client
        super().__init__(client.http.base_url, agent, client.timeout, client.patience)
        self._on_visitor = on_visitor

    async def _keep_sending(self, socket: ClientConnection) -> None:
        async with asyncio.TaskGroup() as tasks:
            watching = tasks.create_task(self._keep_watching(socket))
            await super()._keep_sending(socket)
            watching.cancel()

    async def _keep_watching(self, socket: ClientConnection) -> None:
        while True:
            with contextlib.suppress(EOFError, OSError, WebSocketException):
                await socket.send(JoinMessage(ack=0, name="Load test").model_dump_json())
                async with connect(
                    str(self._url.join("room")),
                    subprotocols=[Subprotocol(PROTOCOL)],
                    additional_headers={
                        "Authorization": f"Bearer {self._session.credentials.token}"
                    },
                    compression=None,
                    proxy=None,
                    close_timeout=1,
                ) as room:
                    async for message in room:
                        if isinstance(message, bytes):
                            self._on_visitor()
            await asyncio.sleep(_REJOIN_SECONDS)
