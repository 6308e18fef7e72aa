"""What happened in a run, and when."""

import math
from array import array
from collections import Counter, defaultdict
from typing import Literal

import numpy as np

Kind = Literal[
    "plan",  # at the time it was due: the seconds until it came
    "motion",  # at the time of a command: the seconds until its first frame was played
    "join",  # at a user's arrival: the seconds until their stream was open
    "lag",  # at each tick: the seconds that the generator was behind
    "idle",  # each second: the idle connections that were open
    "answer",
    "never",
    "underrun",
    "reconnect",
    "refusal",
    "left",
    "dropped",
]


class Record:
    def __init__(self) -> None:
        self.refusals: Counter[str] = Counter()
        """By the server's code."""
        self.failures: Counter[str] = Counter()
        """Why the client gave up on a session, by code."""
        self._events: defaultdict[Kind, array[float]] = defaultdict(lambda: array("f"))

    def add(self, kind: Kind, at: float, value: float = 1.0) -> None:
        self._events[kind].extend((at, value))

    def refused(self, code: str, at: float) -> None:
        self.refusals[code] += 1
        self.add("refusal", at)

    def count(self, kind: Kind) -> int:
        return len(self._events[kind]) // 2

    def values(self, kind: Kind, start: float = 0.0, end: float = math.inf) -> np.ndarray:
        times, values = np.frombuffer(self._events[kind], np.float32).reshape(-1, 2).T
        return values[(start <= times) & (times < end)].astype(float)
