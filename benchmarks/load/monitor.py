"""Sampling the server during a run: its processes, `/metrics` and Redis."""

import asyncio
import contextlib
import itertools
import time
from dataclasses import dataclass, field

import httpx
import redis
from prometheus_client.parser import text_string_to_metric_families

from ...core import InputError
from .events import EventLog
from .processes import ProcessTree
from .scenario import Scenario
from .scheduler import Scheduler

GAUGES = ("stored_sessions", "active_sessions", "actors", "streams")
ANSWER_SECONDS = 2.0
# Reading a process's PSS walks its page tables, so samples are few.
_MIN_GAP_SECONDS, _SAMPLES = 10.0, 120


@dataclass
class Sample:
    """The server's counters and gauges at one time. Memory is in bytes, by part."""

    at: float
    plans: int
    """How many plans users had received by then."""
    generator_cpu: float
    cpu: dict[str, float] = field(default_factory=dict)
    """Seconds so far, by part."""
    memory: dict[str, int] = field(default_factory=dict)
    levels: dict[str, float] = field(default_factory=dict)
    """Gauges that should stay flat in a soak test. One that could not be read is missing."""


def open_redis(url: str) -> redis.Redis:
    """A client that has not connected yet. Raises `InputError` for a malformed URL."""
    try:
        return redis.Redis.from_url(
            url, socket_timeout=ANSWER_SECONDS, socket_connect_timeout=ANSWER_SECONDS, retry=None
        )
    except (TypeError, ValueError):
        raise InputError("A Redis address is redis://HOST:PORT, or unix://PATH.") from None


def sample_times(scenario: Scenario) -> list[float]:
    """When to sample: at the edges of every plateau, and at even steps between them."""
    gap = max(_MIN_GAP_SECONDS, scenario.seconds / _SAMPLES)
    edges = sorted({0.0, *(edge for start, end, _ in scenario.plateaus() for edge in (start, end))})
    times = []
    for start, end in itertools.pairwise(edges):
        steps = max(round((end - start) / gap), 1)
        times += [start + (end - start) * step / steps for step in range(steps)]
    return times


class ServerMonitor:
    """Collects `samples`. Without `tree` they lack CPU and memory, and without `store`, keys."""

    def __init__(
        self,
        scheduler: Scheduler,
        events: EventLog,
        tree: ProcessTree | None,
        store: redis.Redis | None,
    ) -> None:
        self.samples: list[Sample] = []
        self.rest_cores: dict[str, float] = {}
        """The cores that each part used before the first user arrived."""
        self._scheduler, self._events, self._tree, self._store = scheduler, events, tree, store

    async def prepare(self, rest_seconds: float) -> None:
        """Measure the idle server for `rest_seconds`. Raises `InputError` if Redis fails."""
        if self._store is not None:
            try:
                await asyncio.to_thread(self._store.dbsize)
            except (TypeError, redis.RedisError) as error:
                raise InputError(f"Cannot count Redis' keys: {error}") from None
        if self._tree is not None:
            began = time.monotonic()
            before, _ = await asyncio.to_thread(self._tree.measure)
            await asyncio.sleep(rest_seconds)
            seconds = time.monotonic() - began
            after, _ = await asyncio.to_thread(self._tree.measure)
            self.rest_cores = {part: (after[part] - before[part]) / seconds for part in after}

    async def sample_at(self, http: httpx.AsyncClient, times: list[float]) -> None:
        """Take a sample at each of `times`, skipping one if the next is due already."""
        for at, following in zip(times, [*times[1:], None], strict=True):
            await asyncio.sleep(at - self._scheduler.now())
            if following is None or self._scheduler.now() < following:
                await self.sample(http)

    async def sample(self, http: httpx.AsyncClient) -> None:
        """Take a sample now."""
        sample = Sample(self._scheduler.now(), self._events.count("answer"), time.process_time())
        if self._tree is not None:
            sample.cpu, sample.memory = await asyncio.to_thread(self._tree.measure)
            if sample.memory:
                sample.levels["memory_mb"] = sum(sample.memory.values()) / 1e6
        self.samples.append(sample)
        with contextlib.suppress(TimeoutError, ValueError, httpx.HTTPError):
            async with asyncio.timeout(ANSWER_SECONDS):
                text = (await http.get("metrics")).raise_for_status().text
            for metric in text_string_to_metric_families(text):
                if (name := metric.name.removeprefix("motionserve_")) in GAUGES and metric.samples:
                    sample.levels[name] = metric.samples[0].value
        if self._store is not None:
            with contextlib.suppress(redis.RedisError):
                sample.levels["redis_keys"] = await asyncio.to_thread(self._store.dbsize)
