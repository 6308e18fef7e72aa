"""Steering a session in real time, over a WebSocket that reconnects and resumes by itself."""

import asyncio
import contextlib
import functools
import json
import ssl
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import replace
from typing import Self

import httpx
from anyio.from_thread import BlockingPortal
from websockets import Subprotocol, WebSocketException
from websockets.asyncio.client import ClientConnection, connect

from ..core import MotionServeError
from ..motion.features import FPS
from ..motion.reference import PlannedFrames, RobotState, robot_states
from ..planner import Command, Push, checked_command
from .buffer import Frame, StreamBuffer
from .emergency_stop import local_planner
from .protocol.errors import ServiceError
from .protocol.messages import PROTOCOL, Request
from .protocol.wire import Chunk
from .rest import RemoteSession, is_loopback
from .retry import Backoff, unreachable

_CLOSING_SECONDS = 1.0
_MAX_CATCH_UP = 1.0  # s; a reader that pauses for longer resumes at the normal pace

_tls = functools.cache(ssl.create_default_context)  # making one reads every trusted certificate


class AsyncStream:
    """Frames at 30 a second, for as long as they are read.

        async with agent.stream() as stream:
            stream.steer(Command(move=(0, 1)))
            async for frame in stream:
                robot.track(frame.qpos)

    A refused command is raised once, by the next frame, and the last good one goes on. If the
    server sends no more, the robot comes to a stop, in frames marked `emergency_stop`. Once it
    stands and the client's patience is over, every frame raises the `ServiceError`.
    """

    def __init__(
        self, url: httpx.URL, session: RemoteSession, timeout: float, patience: float
    ) -> None:
        self.buffer = StreamBuffer(session.chunk)
        self.reconnects = 0
        self.observe: Callable[[Request | Chunk | ServiceError], None] = lambda event: None
        """Called with each new request, each chunk once it is in the buffer, and each refusal."""
        self._socket: ClientConnection | None = None
        self._session = session
        self._url = url.join(f"v1/sessions/{session.credentials.id}/stream").copy_with(
            scheme={"http": "ws", "https": "wss"}[url.scheme]
        )
        self._timeout, self._patience_seconds = timeout, patience
        self._patience: Backoff | None = None  # while things are going wrong
        self._refusal: ServiceError | None = None
        self._received = 0
        self._next_tick = 0.0

    async def __aenter__(self) -> Self:
        await asyncio.to_thread(local_planner)
        self._connected, self._wakeup = asyncio.Event(), asyncio.Event()
        self._task = asyncio.create_task(self._stay_connected())
        connected = asyncio.create_task(self._connected.wait())
        try:
            await asyncio.wait([self._task, connected], return_when=asyncio.FIRST_COMPLETED)
            if self._task.done():
                self._task.result()
        except BaseException:
            self._task.cancel()
            raise
        finally:
            connected.cancel()
        return self

    async def __aexit__(self, *exception: object) -> None:
        try:
            with contextlib.suppress(TimeoutError, WebSocketException):
                await asyncio.wait_for(self._send_closing_message(), _CLOSING_SECONDS)
        finally:
            self._task.cancel()
            await asyncio.gather(self._task, return_exceptions=True)
            if (unanswered := self.buffer.in_flight) is not None:
                self._session.spend(unanswered.sequence)

    async def _send_closing_message(self) -> None:
        """Leave the session at the playhead, so that what comes next goes on from there."""
        if self._socket is None or self._socket.transport.is_closing():
            return
        if message := self.buffer.closing_message(self._received):
            await self._socket.send(message.model_dump_json(exclude_none=True))
        await self._answered()

    async def _answered(self) -> None:
        while self.buffer.in_flight is not None:
            self._wakeup.clear()
            await self._wakeup.wait()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Frame:
        now = time.monotonic()
        if now - self._next_tick > _MAX_CATCH_UP:
            self._next_tick = now
        await asyncio.sleep(self._next_tick - now)
        self._next_tick += 1 / FPS
        return self.tick()

    def tick(self) -> Frame:
        """The next frame at once, for a caller that has its own 30 Hz clock."""
        self._raise_failure()
        return self._tick()

    def _tick(self) -> Frame:
        frame = self.buffer.tick()
        if self.buffer.wants_to_send(time.monotonic()):
            self._wakeup.set()
        return frame

    def steer(self, command: Command) -> None:
        """Follow this command from a few frames on, until the next."""
        self.buffer.steer(checked_command(command))
        self._wakeup.set()

    def reset(self) -> None:
        """Cut to standing at the origin."""
        self.buffer.reset()
        self._wakeup.set()

    def push(self, by: tuple[float, float] = (0.0, 0.0), turn: float = 0.0) -> None:
        """Move the robot `by` (x, z) and `turn` it, a few frames from now. Its stride goes on."""
        self.buffer.push(Push(by, turn))
        self._wakeup.set()

    async def states(self, rate: float) -> AsyncIterator[RobotState]:
        """In place of the frames: states within the joint limits, `rate` times a second.

        A push is taken in gradually. Before it raises a `ServiceError`, the robot comes to a stop.
        """
        start, count = time.monotonic(), 0
        while True:
            recent: deque[Frame] = deque(maxlen=3)  # a state is two frames behind
            for state in robot_states(self._frames_of_take(recent), rate):
                seconds, count, frame = count / rate, count + 1, recent[0]
                if (wait := start + seconds - time.monotonic()) < -_MAX_CATCH_UP:
                    start -= wait
                await asyncio.sleep(wait)
                self._next_tick = time.monotonic()  # frames that are read next go on from here
                yield replace(
                    state,
                    time=seconds,
                    emergency_stop=frame.emergency_stop,
                    fallback=frame.fallback,
                )
            self._raise_failure()

    def _frames_of_take(self, recent: deque[Frame]) -> Iterator[PlannedFrames]:
        """Each frame up to a reset, or until the robot stands after a failure."""
        take, standing = self.buffer.chunk.take, 0
        while self.buffer.chunk.take == take and standing < 4:
            if self._refusal is not None and self.buffer.command != Command():
                self.steer(Command())
            failed = self._task.done() or self._refusal is not None
            standing = standing + 1 if failed and self.buffer.is_at_rest else 0
            recent.append(self._tick())
            yield recent[-1].planned

    def cut(self) -> None:
        """Break the connection without a goodbye, as a failing network does. It is reopened."""
        if self._socket is not None:
            self._socket.transport.abort()

    def _raise_failure(self) -> None:
        if self._task.done() and self.buffer.is_at_rest:
            self._task.result()
        refusal, self._refusal = self._refusal, None
        if refusal is not None:
            raise refusal

    def _wait_after(self, error: ServiceError) -> float:
        self._patience = self._patience or Backoff(self._patience_seconds)
        return self._patience.wait_after(error)

    async def _stay_connected(self) -> None:
        while True:
            try:
                await self._run_connection()
                failure = unreachable(self._url, ConnectionError("the server closed the stream"))
            except (EOFError, OSError, WebSocketException) as error:
                failure = unreachable(self._url, error)
            except ServiceError as error:
                failure = error
            await asyncio.sleep(self._wait_after(failure))
            self.reconnects += 1

    async def _run_connection(self) -> None:
        async with connect(
            str(self._url),
            subprotocols=[Subprotocol(PROTOCOL)],
            additional_headers={"Authorization": f"Bearer {self._session.credentials.token}"},
            compression=None,
            ssl=_tls() if self._url.scheme == "wss" else None,
            proxy=None if is_loopback(self._url.host) else True,
            open_timeout=self._timeout,
            close_timeout=1,
        ) as socket:
            self._socket, self._received = socket, 0
            self._receive(await asyncio.wait_for(socket.recv(), self._timeout))
            self._connected.set()
            sender = asyncio.create_task(self._keep_sending(socket))
            try:
                async for message in socket:
                    self._receive(message)
            except asyncio.CancelledError:
                await socket.close()  # left to itself, the library reports an internal error
                raise
            finally:
                sender.cancel()

    async def _keep_sending(self, socket: ClientConnection) -> None:
        # What was in flight when the last connection broke is sent again as it was.
        message = self.buffer.in_flight and self.buffer.in_flight.model_copy(update={"ack": 1})
        with contextlib.suppress(WebSocketException):
            while True:
                if message is None:
                    message = self.buffer.request(time.monotonic(), self._received)
                    if message is None:
                        self._wakeup.clear()
                        await self._wakeup.wait()
                        continue
                    self.observe(message)
                await socket.send(message.model_dump_json(exclude_none=True))
                try:
                    async with asyncio.timeout(self._timeout):
                        await self._answered()
                except TimeoutError:
                    return await socket.close()
                message = None

    def _receive(self, message: str | bytes) -> None:
        now = time.monotonic()
        self._received += 1
        self._wakeup.set()
        if isinstance(message, bytes):
            self._session.chunk = Chunk.decode(message)
            self.buffer.receive(self._session.chunk, now)
            if self.buffer.in_flight is None:
                self._patience = None
            self.observe(self._session.chunk)
            return
        try:
            fields = json.loads(message)
            error = ServiceError.from_json(fields)
        except (KeyError, TypeError, ValueError):
            raise MotionServeError(f"{self._url} does not speak {PROTOCOL}.") from None
        self.observe(error)
        if fields.get("closing"):
            raise error
        if error.code == "stale":  # another client spoke first; the session's chunk follows
            return
        if error.retry_after is None:
            self._refusal = error
        self.buffer.refused(now, None if error.retry_after is None else self._wait_after(error))


class Stream:
    """`AsyncStream` for code without an event loop: `for frame in stream`."""

    def __init__(self, stream: AsyncStream, portal: BlockingPortal) -> None:
        self.buffer = stream.buffer
        self._stream, self._portal = stream, portal

    def __iter__(self) -> Iterator[Frame]:
        return self

    def __next__(self) -> Frame:
        return self._portal.call(self._stream.__anext__)

    def tick(self) -> Frame:
        return self._portal.call(self._stream.tick)

    def steer(self, command: Command) -> None:
        self._portal.call(self._stream.steer, command)

    def reset(self) -> None:
        self._portal.call(self._stream.reset)

    def push(self, by: tuple[float, float] = (0.0, 0.0), turn: float = 0.0) -> None:
        self._portal.call(self._stream.push, by, turn)

    def states(self, rate: float) -> Iterator[RobotState]:
        states = self._stream.states(rate)
        while True:
            yield self._portal.call(states.__anext__)
