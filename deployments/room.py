"""Who is in which room, and the plan that each one's robot plays. It does no I/O.

Every ingress replica keeps the visitors of all replicas. Each tells the directory of its own, and
hears of the others'.
"""

import hashlib
import itertools
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from ..client.errors import ServiceError
from ..client.wire import Chunk
from ..planner import envelope

MAX_VISITORS = 32
"""In one room."""
FORGET_SECONDS = 5.0
"""After which a replica that has not been heard from has lost its visitors."""

_SPACING = 0.9  # m between the places where visitors start, about


@dataclass(frozen=True)
class Visitor:
    id: str
    """Public. Nothing can be done with it, and the session's id does not follow from it."""
    room: str
    name: str
    spot: int
    """Its place in a spiral. Each session has the origin for itself, and is shown from there."""
    chunk: bytes = field(repr=False)
    since: float = field(default_factory=time.time)
    """When its chunk was made."""

    @property
    def place(self) -> tuple[float, float]:
        radius, angle = _SPACING * math.sqrt(self.spot) * 1.3, 2.39996 * self.spot
        return round(radius * math.sin(angle), 3), round(radius * math.cos(angle), 3)

    def post(self) -> bytes:
        """What the others are told: the motion, and nothing of the commands."""
        chunk = Chunk.decode(self.chunk)
        header = {
            "type": "visitor",
            **{"id": self.id, "name": self.name, "place": self.place, "take": chunk.take},
            **{"start": chunk.playhead.plan.start, "cursor": chunk.playhead.cursor},
            "age": round(max(time.time() - self.since, 0.0), 3),
        }
        return envelope.seal(header, {"qpos": chunk.playhead.plan.qpos.astype(np.float32)})


def public_id(session_id: str) -> str:
    return hashlib.sha256(f"room {session_id}".encode()).hexdigest()[:12]


class Rooms:
    def __init__(self) -> None:
        self.own: dict[str, Visitor] = {}
        self._others: dict[str, Visitor] = {}
        self._told: dict[str, Visitor] = {}
        self._telling, self._stamp = self._told, ("", 0)
        self.watchers: set[Callable[[Visitor], None]] = set()
        """Each is told of a visitor who has come, changed or left."""

    def find(self, visitor_id: str) -> Visitor | None:
        return self.own.get(visitor_id) or self._others.get(visitor_id)

    def inside(self, room: str) -> list[Visitor]:
        return [each for each in (self._others | self.own).values() if each.room == room]

    def join(self, visitor_id: str, room: str, name: str, chunk: bytes) -> Visitor:
        """Or change one's name. A visitor who is there already keeps the spot."""
        before, inside = self.find(visitor_id), self.inside(room)
        if before is not None and before.room == room:
            spot = before.spot
        elif len(inside) >= MAX_VISITORS:
            raise ServiceError("no_room", f"This room has {MAX_VISITORS} visitors, the limit.")
        else:
            self.leave(visitor_id)
            taken = {each.spot for each in inside}
            spot = next(number for number in itertools.count() if number not in taken)
        since = before.since if before is not None and before.chunk == chunk else time.time()
        self.own[visitor_id] = visitor = Visitor(visitor_id, room, name, spot, chunk, since)
        self._tell([visitor])
        return visitor

    def show(self, visitor_id: str, chunk: bytes) -> None:
        if (visitor := self.own.get(visitor_id)) is not None:
            self.own[visitor_id] = replace(visitor, chunk=chunk, since=time.time())
            self._tell([visitor])

    def leave(self, visitor_id: str) -> None:
        if (visitor := self.own.pop(visitor_id, None)) is not None:
            self._tell([visitor])

    def news(self) -> "News":
        """What the relay has not yet been told. Its answer is for `hear`."""
        self._telling = dict(self.own)
        changed = [each for name, each in self.own.items() if self._told.get(name) is not each]
        return News(list(self.own), changed, self._stamp)

    def hear(self, answer: "News") -> None:
        """Of the other replicas' visitors."""
        self._told, self._stamp = self._telling if answer.stamp[0] else {}, answer.stamp
        before, news, present = (
            self._others,
            {each.id: each for each in answer.changed},
            answer.present,
        )
        self._others = {
            name: (before | news)[name] for name in present if name in before or name in news
        }
        self._tell(
            [*news.values(), *(before[name] for name in before.keys() - self._others.keys())]
        )

    def _tell(self, visitors: list[Visitor]) -> None:
        for watcher, visitor in itertools.product(self.watchers, visitors):
            watcher(visitor)


@dataclass(frozen=True)
class News:
    """Of a replica's visitors, or of all the other replicas'."""

    present: list[str]
    changed: list[Visitor]
    stamp: tuple[str, int] = ("", 0)
    """The relay's identity and its count of changes: what the replica has heard up to."""


class Relay:
    """In the directory: it passes each replica's news on to the others."""

    def __init__(self, identity: str) -> None:
        self._identity, self._count = identity, 0
        self._replicas: dict[str, tuple[float, dict[str, tuple[int, Visitor]]]] = {}

    def exchange(self, replica: str, news: News) -> News:
        """The stamp that comes back names no relay if this one lacks some of the replica's
        visitors, being new or having forgotten them: it must then be told of everyone again."""
        now, self._count = time.monotonic(), self._count + 1
        self._replicas = {n: e for n, e in self._replicas.items() if now - e[0] < FORGET_SECONDS}
        known = self._replicas.get(replica, (now, {}))[1]
        known |= {each.id: (self._count, each) for each in news.changed}
        self._replicas[replica] = now, {name: known[name] for name in news.present if name in known}
        heard = news.stamp[1] if news.stamp[0] == self._identity else 0
        others = [
            e
            for name, (_, all_) in self._replicas.items()
            if name != replica
            for e in all_.values()
        ]
        whole = known.keys() >= set(news.present)
        return News(
            [visitor.id for _, visitor in others],
            [visitor for count, visitor in others if count > heard],
            (self._identity if whole else "", self._count),
        )
