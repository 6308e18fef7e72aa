"""Who is in which room, and the plan that each one's robot plays. It does no I/O.

Every ingress replica keeps the visitors of all replicas, and exchanges changes through the relay.
"""

import contextlib
import hashlib
import itertools
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...client import ServiceError
from ...client.protocol import LOBBY, Chunk
from ...core import envelope
from ...motion.features import FPS
from ...styles import KEY_FRAMES
from .layout import RoomLayout

MAX_VISITORS = 32
"""In one room."""


class Track(NamedTuple):
    """Where a visitor goes, as ground points z + ix in its own coordinates."""

    ground: list[complex]
    """The root at each frame, from the one that it played at `Visitor.since`."""
    claim: complex | None
    """The place at which it holds a pose, or to which its action is pinned."""
    held: bool


@dataclass(frozen=True)
class Visitor:
    """A session as the others in its room see it."""

    id: str
    """Public. Nothing can be done with it, and the session's id does not follow from it."""
    room: str
    name: str
    spot: int
    """The number of its starting place."""
    place: tuple[float, float]
    """The (x, z) in metres of the session's origin in the room."""
    chunk: bytes = field(repr=False)
    since: float = field(default_factory=time.time)
    """When its chunk was made, or when it played `frame`."""
    frame: int | None = None
    """How far its client had played, if that has said so since the chunk was made."""
    paused_qpos: tuple[float, ...] | None = field(default=None, repr=False)

    @property
    def origin(self) -> complex:
        """`place` as a ground point z + ix."""
        return complex(self.place[1], self.place[0])

    @cached_property
    def track(self) -> Track:
        """What others need of the chunk to keep clear of it."""
        header, arrays = envelope.unpack(self.chunk)
        ground = (arrays["qpos"][:, :2] @ [1, 1j]).tolist()
        at, held = (header["command"] or {}).get("at"), header.get("action", {}).get("held", False)
        claim = ground[-1] if held else complex(at[1], at[0]) if at else None
        row = header["cursor"] if self.frame is None else max(self.frame - header["start"], 0)
        return Track(ground[min(row, len(ground) - 1) :], claim, held)

    def root_ahead(self) -> tuple[complex, complex]:
        """Its place and velocity in the room, z + ix, when a plan that is asked for now begins."""
        if self.paused_qpos is not None:
            return self.origin + complex(*self.paused_qpos[:2]), 0j
        ground, row = self.track.ground, round(max(time.time() - self.since, 0) * FPS)
        first, last = (ground[min(row + ahead, len(ground) - 1)] for ahead in (0, KEY_FRAMES))
        return self.origin + last, (last - first) * FPS / KEY_FRAMES

    def encode(self) -> bytes:
        """The message for the others in the room: the motion, without the commands."""
        chunk = Chunk.decode(self.chunk)
        plan, cursor = chunk.playhead.plan, chunk.playhead.cursor
        qpos = plan.qpos if self.paused_qpos is None else np.array([self.paused_qpos])
        cursor = cursor if self.frame is None else max(self.frame - plan.start, 0)
        header = {
            "type": "visitor",
            **{"id": self.id, "name": self.name, "place": self.place, "take": chunk.take},
            **{"start": plan.start, "cursor": min(cursor, len(qpos) - 1)},
            "paused": self.paused_qpos is not None,
            "age": round(max(time.time() - self.since, 0.0), 3),
        }
        return envelope.pack(header, {"qpos": qpos.astype(np.float32)})


def public_id(session_id: str) -> str:
    """The id under which a session is shown to others."""
    return hashlib.sha256(f"room {session_id}".encode()).hexdigest()[:12]


class Rooms:
    """The visitors that one ingress replica knows. `own` are those whose streams it holds."""

    def __init__(self, layout: RoomLayout | None = None) -> None:
        self._spots = (layout or RoomLayout()).spots
        self.own: dict[str, Visitor] = {}
        self._others: dict[str, Visitor] = {}
        self._confirmed: dict[str, Visitor] = {}
        self._sent, self._cursor = self._confirmed, ("", 0)
        self._listeners: dict[str, set[Callable[[str], None]]] = {}

    @contextlib.contextmanager
    def listening(self, room: str, listener: Callable[[str], None]) -> Iterator[None]:
        """Have `listener` called with the id of each visitor who enters, changes or leaves."""
        self._listeners.setdefault(room, set()).add(listener)
        try:
            yield
        finally:
            self._listeners[room].remove(listener)
            if not self._listeners[room]:
                del self._listeners[room]

    def find(self, visitor_id: str) -> Visitor | None:
        return self.own.get(visitor_id) or self._others.get(visitor_id)

    def inside(self, room: str) -> list[Visitor]:
        return [each for each in (self._others | self.own).values() if each.room == room]

    def join(
        self, visitor_id: str, room: str, name: str, chunk: bytes, spot: int | None = None
    ) -> Visitor:
        """Add a visitor, on `spot` or else on a free one, or rename one, who keeps the spot.

        A full lobby overflows into `lobby-2`, and so on. Any other full room raises `no_room`.
        """
        before = self.find(visitor_id)
        room = self._lobby_for(before) if room == LOBBY else room
        inside = self.inside(room)
        if before is not None and before.room == room:
            spot = before.spot
        elif len(inside) >= MAX_VISITORS:
            raise ServiceError("no_room", f"This room has {MAX_VISITORS} visitors, the limit.")
        else:
            self.leave(visitor_id)
            taken = {each.spot for each in inside}
            free = (number for number in itertools.count() if number not in taken)
            spot = next(free) if spot is None else spot
        since = before.since if before is not None and before.chunk == chunk else time.time()
        place = self._spots[spot % len(self._spots)]
        self.own[visitor_id] = visitor = Visitor(visitor_id, room, name, spot, place, chunk, since)
        self._notify([visitor])
        return visitor

    def set_playback(
        self, visitor_id: str, frame: int | None, paused_qpos: tuple[float, ...] | None
    ) -> None:
        """Note the frame that a visitor plays now, or the pose in which it has paused."""
        visitor = self.own[visitor_id]
        since = visitor.since if frame is None else time.time()
        self.own[visitor_id] = replace(visitor, frame=frame, since=since, paused_qpos=paused_qpos)
        self._notify([visitor])

    def show(self, visitor_id: str, chunk: bytes) -> None:
        """Replace the plan of a visitor, if it is in a room."""
        if (visitor := self.own.get(visitor_id)) is not None:
            self.own[visitor_id] = replace(visitor, chunk=chunk, since=time.time(), frame=None)
            self._notify([visitor])

    def leave(self, visitor_id: str) -> None:
        if (visitor := self.own.pop(visitor_id, None)) is not None:
            self._notify([visitor])

    def outgoing_update(self) -> "RoomUpdate":
        """The changes that the relay has not confirmed. Pass its answer to `apply_update`."""
        self._sent = dict(self.own)
        changed = [each for name, each in self.own.items() if self._confirmed.get(name) is not each]
        return RoomUpdate(list(self.own), changed, self._cursor)

    def apply_update(self, update: "RoomUpdate") -> None:
        """Take in the relay's answer about the other replicas' visitors."""
        self._confirmed, self._cursor = self._sent if update.cursor[0] else {}, update.cursor
        before, known = self._others, self._others | {each.id: each for each in update.changed}
        self._others = {name: known[name] for name in update.present if name in known}
        self._notify([each for name, each in before.items() if self._others.get(name) is not each])
        self._notify(update.changed)

    def _lobby_for(self, visitor: Visitor | None) -> str:
        """The lobby that the visitor is in, or else the first that has room."""
        if visitor is not None and re.fullmatch(rf"{LOBBY}(-\d+)?", visitor.room):
            return visitor.room
        counts = Counter(each.room for each in (self._others | self.own).values())
        names = itertools.chain([LOBBY], (f"{LOBBY}-{number}" for number in itertools.count(2)))
        return next(name for name in names if counts[name] < MAX_VISITORS)

    def _notify(self, visitors: list[Visitor]) -> None:
        for visitor in visitors:
            for listener in self._listeners.get(visitor.room, ()):
                listener(visitor.id)


@dataclass(frozen=True)
class RoomUpdate:
    """The visitors of one replica, or of all the others: every id, and those that changed."""

    present: list[str]
    changed: list[Visitor]
    cursor: tuple[str, int] = ("", 0)
    """The relay's identity and the version of it that the replica has seen."""
