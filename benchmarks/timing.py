"""Timing workloads in interleaved rounds, so that a busy machine slows them all alike."""

import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import TypeVar

Clock = Callable[[], float]
Seconds = dict[str, float]
Key = TypeVar("Key", bound=Hashable)

ROUNDS = 9


@dataclass(frozen=True)
class Workload:
    """Something to time."""

    run: Callable[[], Seconds]
    """Does the work once, and returns the seconds that each part took."""
    min_seconds: float = 0.02
    """In each round it repeats for this long, and at least once."""


def clock_for(on_one_thread: bool) -> Clock:
    """CPU time for work on one thread, since other programs disturb it less; else wall time."""
    coarse = sys.platform == "win32"  # it counts in steps of 16 ms
    return time.thread_time if on_one_thread and not coarse else time.perf_counter


def timed(call: Callable[[], object], clock: Clock) -> Callable[[], Seconds]:
    """A `Workload.run` that times `call` as its one part, `whole`."""

    def run() -> Seconds:
        start = clock()
        call()
        return {"whole": clock() - start}

    return run


def interleave(workloads: Mapping[Key, Workload], rounds: int) -> dict[Key, Seconds]:
    """The median seconds of each part of each workload."""
    samples: dict[Key, dict[str, list[float]]] = {key: defaultdict(list) for key in workloads}
    for _ in range(rounds):
        for key, workload in workloads.items():
            end = time.perf_counter() + workload.min_seconds
            while True:
                for part, seconds in workload.run().items():
                    samples[key][part].append(seconds)
                if time.perf_counter() >= end:
                    break
    return {
        key: {part: statistics.median(values) for part, values in parts.items()}
        for key, parts in samples.items()
    }


def median_seconds(cases: Mapping[Key, Callable[[], object]]) -> dict[Key, float]:
    """The median CPU time of one call of each case, summed over all threads."""
    workloads = {key: Workload(timed(call, time.process_time)) for key, call in cases.items()}
    return {key: parts["whole"] for key, parts in interleave(workloads, ROUNDS).items()}
