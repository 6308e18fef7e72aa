"""The asyncio client. Its methods are those of `Client` and `RemoteAgent`, awaited."""

import asyncio
from collections.abc import Sequence
from typing import Any, Self

import httpx
import numpy as np

from ..core import StrPath
from ..motion import Clip
from ..planner import Command, EngineName, Inbetween, Keyframe, Plan, Sampling
from . import rest
from .protocol.errors import ServiceError
from .protocol.messages import Credentials
from .protocol.wire import Chunk
from .retry import Backoff, unreachable
from .stream import AsyncStream


class AsyncClient:
    """`Client` for asyncio."""

    def __init__(
        self,
        url: str = "http://127.0.0.1:8000",
        *,
        api_key: str | None = None,
        timeout: float = 30.0,
        patience: float = 30.0,
    ) -> None:
        self.http = httpx.AsyncClient(**rest.http_options(url, api_key, timeout))
        self.timeout, self.patience = timeout, patience

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self.http.aclose()

    async def model(self) -> dict[str, Any]:
        return (await self.send({"method": "GET", "url": "v1/model"})).json()

    async def styles(self, engine: EngineName | None = None) -> list[dict[str, Any]]:
        return (await self.send(rest.listing_call("styles", engine))).json()

    async def actions(self, engine: EngineName | None = None) -> list[dict[str, Any]]:
        return (await self.send(rest.listing_call("actions", engine))).json()

    async def agent(
        self,
        seed: int = 0,
        *,
        sampling: Sampling = "argmax",
        foot_lock: bool = True,
        engine: EngineName | None = None,
        fallback: bool = True,
    ) -> "AsyncAgent":
        created = await self.send(rest.create_call(seed, sampling, foot_lock, engine, fallback))
        return await self.resume(Credentials(**created.json()))

    async def inbetween(
        self,
        keyframes: Sequence[Keyframe | dict[str, Any]],
        *,
        style: str = "walk",
        seed: int = 0,
        foot_lock: bool = True,
    ) -> Inbetween:
        call = rest.inbetween_call(keyframes, style=style, seed=seed, foot_lock=foot_lock)
        return rest.inbetween_of(rest.json_with_notes(await self.send(call)))

    async def export(self, clip: Clip, format: str = "glb") -> bytes:
        return rest.file_with_notes(await self.send(rest.export_call(clip, format)))

    async def resume(self, credentials: Credentials) -> "AsyncAgent":
        response = await self.send(rest.session_call(credentials, "GET"))
        return AsyncAgent(self, credentials, Chunk.decode(response.content))

    async def send(self, call: rest.Call) -> httpx.Response:
        patience = Backoff(self.patience)
        while True:
            try:
                return rest.checked(await self.http.request(**call))
            except httpx.TransportError as error:
                failure = unreachable(self.http.base_url, error)
            except ServiceError as error:
                failure = error
            await asyncio.sleep(patience.wait_after(failure))


class AsyncAgent(rest.RemoteSession):
    """`RemoteAgent` for asyncio. It has no `play`."""

    def __init__(self, client: AsyncClient, credentials: Credentials, chunk: Chunk) -> None:
        super().__init__(credentials, chunk)
        self.client = client

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def plan(self, command: Command) -> Plan:
        await self._apply(self._plan_call(command))
        return self.playhead.plan

    async def advance(self, frames: int) -> None:
        await self._apply(self._advance_call(frames))

    async def push(self, by: tuple[float, float] = (0.0, 0.0), turn: float = 0.0) -> None:
        await self._apply(self._push_call(by, turn))

    async def add_clip(self, name: str, path: StrPath) -> dict[str, Any]:
        return rest.json_with_notes(await self.client.send(self._clip_call(name, path)))

    async def set_context(self, context: Clip | np.ndarray) -> None:
        await self._apply(self._context_call(context))

    async def reset(self) -> None:
        await self._apply(self._numbered("/reset"))

    async def close(self) -> None:
        await self.client.send(rest.session_call(self.credentials, "DELETE"))

    def stream(self) -> AsyncStream:
        """Use it with `async with`."""
        client = self.client
        return AsyncStream(client.http.base_url, self, client.timeout, client.patience)

    async def _apply(self, call: rest.Call) -> None:
        self.chunk = Chunk.decode((await self.client.send(call)).content)
