"""Calling a part of the service on the same machine, through a Unix socket.

A call through Ray Serve costs as much CPU as a whole plan of the starter model, and a plan takes
four. Where there is only one replica to route to, `motionserve serve` calls it this way. Ray Serve
still starts, checks and replaces it. The sockets lie in a folder that only this user can enter, so
nothing from outside is unpickled.
"""

import asyncio
import functools
import pickle
import struct
import traceback
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any, cast

_LENGTH = struct.Struct("<Q")
_MAX_IDLE = 8  # connections that a handle keeps open
_BACKLOG = 4096


class UnreachableError(ConnectionError):
    """The part does not listen, or went away during the call."""


class _Connection(asyncio.Protocol):
    """Carries one call at a time: a pickled value each way, after its length."""

    def __init__(self, on_message: Callable[["_Connection", Any], None] | None = None) -> None:
        self.pending: asyncio.Future[Any] | None = None
        """The caller's answer, or the callee's work. It ends with the connection."""
        self._on_message, self._received = on_message, bytearray()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def send(self, value: Any) -> None:
        data = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
        self.transport.writelines([_LENGTH.pack(len(data)), data])

    def data_received(self, data: bytes) -> None:
        self._received += data
        size = len(self._received) - _LENGTH.size
        if size < 0 or size < _LENGTH.unpack_from(self._received)[0]:
            return
        message, self._received = memoryview(self._received)[_LENGTH.size :], bytearray()
        if self._on_message is not None:
            self._on_message(self, pickle.loads(message))
        elif self.pending is not None and not self.pending.done():
            self.pending.set_result(pickle.loads(message))

    def connection_lost(self, exc: Exception | None) -> None:
        if isinstance(self.pending, asyncio.Task):
            self.pending.cancel()
        elif self.pending is not None and not self.pending.done():
            self.pending.set_exception(UnreachableError())


async def listen(part: object, path: Path) -> asyncio.AbstractServer:
    """Answer calls of `part`'s async methods at `path`. A call ends when its caller leaves."""

    async def answer(connection: _Connection, method: str, arguments: tuple[Any, ...]) -> None:
        try:
            connection.send((await getattr(part, method)(*arguments), None))
        except Exception:
            if not connection.transport.is_closing():
                connection.send((None, traceback.format_exc()))

    def on_call(connection: _Connection, call: tuple[str, tuple[Any, ...]]) -> None:
        connection.pending = asyncio.create_task(answer(connection, *call))

    loop = asyncio.get_running_loop()
    return await loop.create_unix_server(lambda: _Connection(on_call), path, backlog=_BACKLOG)


class SocketHandle:
    """Stands in for Ray's handle of a part that `listen`s: `await handle.method.remote(...)`.

    A call raises `UnreachableError` if the part is gone, and `RuntimeError` for an exception of its
    own. A handle belongs to one event loop; its pickled copy starts afresh.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._idle: list[_Connection] = []

    def __reduce__(self) -> tuple[Any, ...]:
        return SocketHandle, (self._path,)

    def __getattr__(self, method: str) -> Any:
        if method.startswith("_"):
            raise AttributeError(method)
        return SimpleNamespace(remote=functools.partial(self._call, method))

    async def remote(self, *arguments: Any) -> Any:
        """Call the part itself."""
        return await self._call("__call__", *arguments)

    def __del__(self) -> None:
        for connection in self._idle:
            connection.transport.close()

    async def _call(self, method: str, *arguments: Any) -> Any:
        connection = await self._connection()
        connection.pending = asyncio.get_running_loop().create_future()
        try:
            connection.send((method, arguments))
            result, failure = await connection.pending
        except BaseException:
            connection.pending = None
            connection.transport.abort()
            raise
        connection.pending = None
        if len(self._idle) < _MAX_IDLE:
            self._idle.append(connection)
        else:
            connection.transport.close()
        if failure is not None:
            raise RuntimeError(f"{self._path.stem}.{method} failed.\n{failure}")
        return result

    async def _connection(self) -> _Connection:
        while self._idle:
            if not (connection := self._idle.pop()).transport.is_closing():
                return connection
        loop = asyncio.get_running_loop()
        try:
            return (await loop.create_unix_connection(_Connection, str(self._path)))[1]
        except OSError as error:
            raise UnreachableError(str(error)) from None
