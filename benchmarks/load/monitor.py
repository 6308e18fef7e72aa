"""The server as seen from outside during a run: its processes, `/metrics` and Redis."""

import asyncio
import contextlib
import itertools
import time
from dataclasses import dataclass, field

import httpx
import redis
from prometheus_client.parser import text_string_to_metric_families

from ...motion import InputError
from .clock import Clock
from .processes import ProcessTree
from .record import Record
from .scenario import Scenario

GAUGES = ("stored_sessions", "active_sessions", "actors", "streams")
ANSWER_SECONDS = 2.0
# Reading a process's PSS walks its page tables, so samples are few.
_MIN_GAP_SECONDS, _SAMPLES = 5.0, 120


@dataclass
class Sample:
    at: float
    plans: int
    """That users had received by then."""
    generator_cpu: float
    cpu: dict[str, float] = field(default_factory=dict)
    """Seconds so far, by part."""
    memory: dict[str, int] = field(default_factory=dict)
    levels: dict[str, float] = field(default_factory=dict)
    """What should stay flat. One that could not be read is missing."""


def open_redis(url: str) -> redis.Redis:
    """It does not connect yet."""
    try:
        return redis.Redis.from_url(
            url, socket_timeout=ANSWER_SECONDS, socket_connect_timeout=ANSWER_SECONDS, retry=None
        )
    except (TypeError, ValueError):
        raise InputError("A Redis address is redis://HOST:PORT, or unix://PATH.") from None


def sample_times(scenario: Scenario) -> list[float]:
    """The edges of every plateau, and even steps between them."""
    gap = max(_MIN_GAP_SECONDS, scenario.seconds / _SAMPLES)
    edges = sorted({0.0, *(edge for start, end, _ in scenario.plateaus() for edge in (start, end))})
    times = []
    for start, end in itertools.pairwise(edges):
        steps = max(round((end - start) / gap), 1)
        times += [start + (end - start) * step / steps for step in range(steps)]
    return times


class Monitor:
    def __init__(
        self, clock: Clock, record: Record, tree: ProcessTree | None, store: redis.Redis | None
    ) -> None:
        self.samples: list[Sample] = []
        self.rest_cores: dict[str, float] = {}
        """What each part used before any user came."""
        self._clock, self._record, self._tree, self._store = clock, record, tree, store

    async def prepare(self, rest_seconds: float) -> None:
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

    async def follow(self, http: httpx.AsyncClient, times: list[float]) -> None:
        for at, following in zip(times, [*times[1:], None], strict=True):
            await asyncio.sleep(at - self._clock.now())
            if following is None or self._clock.now() < following:
                await self.sample(http)

    async def sample(self, http: httpx.AsyncClient) -> None:
        sample = Sample(self._clock.now(), self._record.count("answer"), time.process_time())
        if self._tree is not None:
            sample.cpu, sample.memory = await asyncio.to_thread(self._tree.measure)
            if sample.memory:
                sample.levels["memory_mb"] = sum(sample.memory.values()) / 1e6
        self.samples.append(sample)
        with contextlib.suppress(TimeoutError, ValueError, httpx.HTTPError):
            async with asyncio.timeout(ANSWER_SECONDS):
                text = (await http.get("metrics")).raise_for_status().text
            names = tuple(f"motionserve_{name} " for name in GAUGES)
            wanted = "\n".join(line for line in text.splitlines() if line.startswith(names))
            for family in text_string_to_metric_families(wanted):
                sample.levels[family.name.removeprefix("motionserve_")] = family.samples[0].value
        if self._store is not None:
            with contextlib.suppress(redis.RedisError):
                sample.levels["redis_keys"] = await asyncio.to_thread(self._store.dbsize)
