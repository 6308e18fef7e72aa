"""The synchronous client."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

import httpx
import numpy as np
from anyio.from_thread import start_blocking_portal

from ..core import StrPath
from ..motion import Clip
from ..planner import Command, EngineName, Inbetween, Keyframe, Plan, Sampling, playback
from . import rest
from .protocol.errors import ServiceError
from .protocol.messages import Credentials
from .protocol.wire import Chunk
from .retry import Backoff, unreachable
from .stream import AsyncStream, Stream


class Client:
    """A connection to a motionserve service.

    `timeout` is the seconds for one attempt. A request that fails for a passing reason, such as a
    restart or a full server, is repeated for `patience` seconds. After that, and for any other
    refusal, every method raises `ServiceError`. What the server had to assume or change is issued
    as an `AssumptionWarning`.
    """

    def __init__(
        self,
        url: str = "http://127.0.0.1:8000",
        *,
        api_key: str | None = None,
        timeout: float = 30.0,
        patience: float = 30.0,
    ) -> None:
        self.http = httpx.Client(**rest.http_options(url, api_key, timeout))
        self.timeout, self.patience = timeout, patience

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connections. Sessions live on until they are closed or expire."""
        self.http.close()

    def model(self) -> dict[str, Any]:
        """The model, its skeleton and the server's limits, as `/v1/model` gives them."""
        return self.send({"method": "GET", "url": "v1/model"}).json()

    def styles(self, engine: EngineName | None = None) -> list[dict[str, Any]]:
        """The styles that a command can name, of `engine` or of the server's default one."""
        return self.send(rest.listing_call("styles", engine)).json()

    def actions(self, engine: EngineName | None = None) -> list[dict[str, Any]]:
        """The built-in actions that a command can name. The motion graph has none."""
        return self.send(rest.listing_call("actions", engine)).json()

    def agent(
        self,
        seed: int = 0,
        *,
        sampling: Sampling = "argmax",
        foot_lock: bool = True,
        engine: EngineName | None = None,
        fallback: bool = True,
    ) -> "RemoteAgent":
        """A new session: a robot that stands at the origin, facing +Z."""
        created = self.send(rest.create_call(seed, sampling, foot_lock, engine, fallback))
        return self.resume(Credentials(**created.json()))

    def inbetween(
        self,
        keyframes: Sequence[Keyframe | dict[str, Any]],
        *,
        style: str = "walk",
        seed: int = 0,
        foot_lock: bool = True,
    ) -> Inbetween:
        """Motion through keyframes, as `Planner.inbetween` makes it."""
        call = rest.inbetween_call(keyframes, style=style, seed=seed, foot_lock=foot_lock)
        return rest.inbetween_of(rest.json_with_notes(self.send(call)))

    def export(self, clip: Clip, format: str = "glb") -> bytes:
        """A "glb", "bvh" or "csv" file of G1 motion at 30 FPS, written by the server."""
        return rest.file_with_notes(self.send(rest.export_call(clip, format)))

    def resume(self, credentials: Credentials) -> "RemoteAgent":
        """The agent of an existing session."""
        response = self.send(rest.session_call(credentials, "GET"))
        return RemoteAgent(self, credentials, Chunk.decode(response.content))

    def send(self, call: rest.Call) -> httpx.Response:
        """Make a request, with retries."""
        patience = Backoff(self.patience)
        while True:
            try:
                return rest.checked(self.http.request(**call))
            except httpx.TransportError as error:
                failure = unreachable(self.http.base_url, error)
            except ServiceError as error:
                failure = error
            time.sleep(patience.wait_after(failure))


class RemoteAgent(rest.RemoteSession):
    """A served agent, with the methods of `planner.Agent`."""

    def __init__(self, client: Client, credentials: Credentials, chunk: Chunk) -> None:
        super().__init__(credentials, chunk)
        self.client = client

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def plan(self, command: Command) -> Plan:
        """Plan on from the frame that is due next."""
        self._apply(self._plan_call(command))
        return self.playhead.plan

    def advance(self, frames: int) -> None:
        """Count `frames` more as played."""
        self._apply(self._advance_call(frames))

    def play(
        self, command: Command, frames: int | None = None, *, replan_on_change: bool = True
    ) -> Clip:
        return playback.play(self, command, frames, replan_on_change=replan_on_change)

    def push(self, by: tuple[float, float] = (0.0, 0.0), turn: float = 0.0) -> None:
        """Move the robot `by` (x, z) metres and `turn` it by radians, in mid-stride."""
        self._apply(self._push_call(by, turn))

    def add_clip(self, name: str, path: StrPath) -> dict[str, Any]:
        """Give the session a BVH or GLB file, for commands to name as a style or an action."""
        return rest.json_with_notes(self.client.send(self._clip_call(name, path)))

    def set_context(self, context: Clip | np.ndarray) -> None:
        """Go on from four given frames: a clip, or qpos [4, 36]."""
        self._apply(self._context_call(context))

    def reset(self) -> None:
        """Stand at the origin again."""
        self._apply(self._numbered("/reset"))

    def close(self) -> None:
        """End the session."""
        self.client.send(rest.session_call(self.credentials, "DELETE"))

    @contextmanager
    def stream(self) -> Iterator[Stream]:
        """Steer in real time over a WebSocket, which a thread keeps connected."""
        client = self.client
        stream = AsyncStream(client.http.base_url, self, client.timeout, client.patience)
        with start_blocking_portal() as portal, portal.wrap_async_context_manager(stream):
            yield Stream(stream, portal)

    def _apply(self, call: rest.Call) -> None:
        self.chunk = Chunk.decode(self.client.send(call).content)
