"""The REST calls, as values that the synchronous and the asynchronous client both send."""

import ipaddress
import json
import warnings
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import httpx
import numpy as np

from ..core import AssumptionWarning, InputError, StrPath
from ..motion import Clip
from ..motion.features import FPS
from ..planner import QPOS, Command, Inbetween, Keyframe, Playhead, Push, checked_command
from ..planner.command import checked_seed
from ..planner.plan import checked_frames
from ..styles import checked_name
from .protocol.errors import NOTES_HEADER, ServiceError
from .protocol.messages import (
    EXPORT_PATH,
    INBETWEEN_PATH,
    MAX_CLIP_BYTES,
    MAX_COUNT,
    Credentials,
    too_large,
)
from .protocol.wire import MEDIA_TYPE, Chunk

JOB_TIMEOUT = 120.0  # s

Call = dict[str, Any]
"""The arguments of `httpx.Client.request`."""


def http_options(url: str, api_key: str | None, timeout: float) -> dict[str, Any]:
    """The arguments of an httpx client. Raises `InputError` if `url` is not an HTTP address."""
    try:
        parsed = httpx.URL(url)
    except httpx.InvalidURL:
        parsed = None
    if parsed is None or parsed.scheme not in ("http", "https") or not parsed.host:
        raise InputError(f"{url!r} is not a server's address, such as http://127.0.0.1:8000.")
    return {
        "base_url": parsed,
        "headers": {"X-API-Key": api_key} if api_key else {},
        "timeout": timeout,
        "trust_env": not is_loopback(parsed.host),  # a proxy cannot reach this machine's loopback
    }


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def checked(response: httpx.Response) -> httpx.Response:
    """Returns a successful `response`, and raises any other as a `ServiceError`."""
    if response.is_success:
        return response
    try:
        error = ServiceError.from_json(response.json()["error"])
    except (KeyError, TypeError, ValueError):  # from a proxy, or from another program
        message = f"{response.url} answered {response.status_code} {response.reason_phrase}."
        error = ServiceError("unavailable", message, 0 if response.is_server_error else None)
    raise error


def listing_call(what: str, engine: str | None) -> Call:
    return {"method": "GET", "url": f"v1/{what}", "params": {"engine": engine} if engine else {}}


def create_call(
    seed: int, sampling: str, foot_lock: bool, engine: str | None = None, fallback: bool = True
) -> Call:
    body = {"seed": checked_seed(seed), "sampling": sampling, "foot_lock": foot_lock}
    body |= {"engine": engine, "fallback": fallback}
    return {"method": "POST", "url": "v1/sessions", "json": body}


def inbetween_call(keys: Sequence[Keyframe | dict[str, Any]], **options: Any) -> Call:
    body = {"keys": [key.to_json() if isinstance(key, Keyframe) else key for key in keys]}
    url = INBETWEEN_PATH.lstrip("/")
    return {"method": "POST", "url": url, "json": body | options, "timeout": JOB_TIMEOUT}


def inbetween_of(answer: dict[str, Any]) -> Inbetween:
    clip = Clip.from_qpos(answer["qpos"], contacts=np.array(answer["contacts"], bool))
    return Inbetween(clip, answer["frames"], answer["misses"])


def export_call(clip: Clip, format: str) -> Call:
    if clip.fps != FPS:
        raise InputError(f"The service exports motion at {FPS} FPS, not {clip.fps:g}. Resample it.")
    call = {"method": "POST", "url": EXPORT_PATH.lstrip("/"), "params": {"format": format}}
    return call | {"content": clip.qpos().astype("<f4").tobytes(), "timeout": JOB_TIMEOUT}


def json_with_notes(response: httpx.Response) -> dict[str, Any]:
    """A job's JSON answer. Each of its `notes` is issued as an `AssumptionWarning`."""
    answer = response.json()
    _warn(answer.get("notes", []))
    return answer


def file_with_notes(response: httpx.Response) -> bytes:
    """The file that a job made. Each note in its header is issued as an `AssumptionWarning`."""
    _warn(json.loads(response.headers.get(NOTES_HEADER, "[]")))
    return response.content


def _warn(notes: list[str]) -> None:
    for note in notes:
        warnings.warn(AssumptionWarning(note), stacklevel=4)  # the caller of the client's method


def session_call(credentials: Credentials, method: str, action: str = "") -> Call:
    headers = {"Authorization": f"Bearer {credentials.token}", "Accept": MEDIA_TYPE}
    return {"method": method, "url": f"v1/sessions/{credentials.id}{action}", "headers": headers}


class RemoteSession:
    """What a client knows of a session. Calls are numbered, so that repeating one is safe."""

    def __init__(self, credentials: Credentials, chunk: Chunk) -> None:
        self.credentials = credentials
        """Keep these to `resume` the session from another program."""
        self.chunk = chunk
        """The last answer. `chunk.stored` says whether it would survive a crash."""
        self._sequence = 0

    @property
    def playhead(self) -> Playhead:
        return self.chunk.playhead

    def spend(self, sequence: int) -> None:
        """Never use `sequence` again: a request that was given up may still have been applied."""
        self._sequence = max(self._sequence, sequence)

    def _plan_call(self, command: Command) -> Call:
        return self._numbered("/plan", checked_command(command).to_json())

    def _advance_call(self, frames: int) -> Call:
        return self._numbered("/advance", {"frames": min(checked_frames(frames), MAX_COUNT)})

    def _push_call(self, by: tuple[float, float], turn: float) -> Call:
        return self._numbered("/push", asdict(Push(by, turn)))

    def _clip_call(self, name: str, path: StrPath) -> Call:
        if Path(path).stat().st_size > MAX_CLIP_BYTES:
            raise too_large(MAX_CLIP_BYTES)
        call = session_call(self.credentials, "POST", f"/clips/{checked_name(name)}")
        return call | {"content": Path(path).read_bytes(), "timeout": JOB_TIMEOUT}

    def _context_call(self, context: Clip | np.ndarray) -> Call:
        return self._numbered("/context", {"qpos": QPOS.checked_context(context).tolist()})

    def _numbered(self, action: str, body: Any = None) -> Call:
        self.spend(max(self._sequence, self.chunk.sequence) + 1)
        call = session_call(self.credentials, "POST", action)
        return call | {"json": body, "params": {"sequence": self._sequence}}
