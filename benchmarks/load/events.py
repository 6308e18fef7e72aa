"""The event log of a load test."""

import math
from array import array
from collections import Counter, defaultdict
from typing import Literal

import numpy as np

EventKind = Literal[
    "plan",  # at the time it was due: the seconds until it came
    "admitted_plan",  # the same again, for a user whom the server had let in by then
    "motion",  # at the time of a command: the seconds until its first frame was played
    "join",  # at a user's arrival: the seconds until their stream was open
    "lag",  # at each tick: the seconds that the generator was behind
    "idle",  # each second: the idle connections that were open
    "admitted",  # each second: the steering users whom the server had let in
    "room_plans",  # each second: the other visitors' plans that users received in it
    "answer",  # a plan arrived
    "never",  # at the time it was due: a plan that never arrived
    "underrun",
    "reconnect",
    "refusal",  # the seconds from the request until it was refused
    "left",  # a user closed their stream and ended their session
    "dropped",  # a user dropped their socket
]


class EventLog:
    """A time and a value for each event, by kind. Times are seconds since the run began."""

    def __init__(self) -> None:
        self.refusals: Counter[str] = Counter()
        """By the server's code."""
        self.failures: Counter[str] = Counter()
        """Why the client gave up on a session, by code."""
        self.room_plans = 0
        """Other visitors' plans since they were last logged. They are too many to log singly."""
        self._events: defaultdict[EventKind, array[float]] = defaultdict(lambda: array("f"))

    def add(self, kind: EventKind, at: float, value: float = 1.0) -> None:
        """Log an event. `EventKind` says what `value` means."""
        self._events[kind].extend((at, value))

    def refused(self, code: str, at: float, seconds: float) -> None:
        """Log that the server refused a request with the error `code`, after `seconds`."""
        self.refusals[code] += 1
        self.add("refusal", at, seconds)

    def count(self, kind: EventKind) -> int:
        """The number of events of `kind` so far."""
        return len(self._events[kind]) // 2

    def values(self, kind: EventKind, start: float = 0.0, end: float = math.inf) -> np.ndarray:
        """The values [N] of the events from `start` up to, but not including, `end`."""
        times, values = np.frombuffer(self._events[kind], np.float32).reshape(-1, 2).T
        return values[(start <= times) & (times < end)].astype(float)
