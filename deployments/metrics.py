"""Prometheus metrics. Each ingress replica sends what it has counted to the directory, which adds
it up, so that whichever replica is scraped answers for the whole service."""

import time
from collections import Counter
from dataclasses import dataclass, field

import prometheus_client as prometheus

from ..client.protocol import STATUS
from ..inference import STAGES, StageName
from .sessions.planning import StageCall

REPORT_SECONDS = 1.0
_GONE_SECONDS = 5 * REPORT_SECONDS
_TIME_BUCKETS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.15, 0.25, 0.5, 1, 2.5, 10)
_JOB_BUCKETS = (0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120)


@dataclass(frozen=True)
class SessionStatus:
    """The state of the store and the session actors."""

    store: str
    store_is_up: bool
    stored_sessions: int
    active_sessions: int
    unstored_sessions: int
    actors: int


@dataclass
class MetricsDelta:
    """What one ingress replica has seen since its last report."""

    replica: str
    streams: int = 0
    requests_in_flight: int = 0
    jobs_running: int = 0
    jobs_waiting: int = 0
    underruns: int = 0
    fallbacks: int = 0
    refusals: Counter[str] = field(default_factory=Counter)
    plan_seconds: list[float] = field(default_factory=list)
    stage_calls: list[dict[StageName, StageCall]] = field(default_factory=list)
    jobs: list[tuple[str, float]] = field(default_factory=list)
    """Each job's outcome, and its seconds from the request on."""

    def following(self) -> "MetricsDelta":
        """The next report's delta: the same gauges, and nothing counted."""
        gauges = self.streams, self.requests_in_flight, self.jobs_running, self.jobs_waiting
        return MetricsDelta(self.replica, *gauges)


class Metrics:
    """The totals of all ingress replicas."""

    def __init__(self) -> None:
        prometheus.disable_created_metrics()
        self._registry = prometheus.CollectorRegistry()
        self._latest: dict[str, tuple[float, MetricsDelta]] = {}
        common = {"namespace": "motionserve", "registry": self._registry}

        def histogram(name: str, text: str, *labels: str, buckets: tuple) -> prometheus.Histogram:
            return prometheus.Histogram(name, text, labels, buckets=buckets, **common)

        self._plans = prometheus.Counter("plans", "Plans made.", **common)
        self._underruns = prometheus.Counter(
            "underruns", "Times that a client ran out of frames, as clients report it.", **common
        )
        self._fallbacks = prometheus.Counter(
            "fallbacks", "Plans that the graph made because the networks did not.", **common
        )
        self._refusals = prometheus.Counter("refusals", "Requests refused.", ["code"], **common)
        self._plan_seconds = histogram(
            "plan_seconds", "From the ingress to a plan and back.", buckets=_TIME_BUCKETS
        )
        self._stage_seconds = histogram(
            "stage_seconds", "From an actor to a stage and back.", "stage", buckets=_TIME_BUCKETS
        )
        self._batch_size = histogram(
            "batch_size", "Of the batch that a plan was in.", "stage", buckets=(1, 2, 4, 8, 16, 32)
        )
        self._job_seconds = histogram(
            "job_seconds", "Of a job, waiting included.", "outcome", buckets=_JOB_BUCKETS
        )
        self._gauges = {
            name: prometheus.Gauge(name, text, **common)
            for name, text in {
                "stored_sessions": "Sessions in the store, awake or asleep.",
                "active_sessions": "Sessions that are awake on an actor.",
                "unstored_sessions": "Sessions whose newest state is only in memory.",
                "actors": "Session actors, spares included.",
                "store_is_up": "1 if the session store answers.",
                "streams": "Open WebSockets.",
                "requests_in_flight": "Session requests that are being worked on.",
                "jobs_running": "IK, keyframes, files and simulations that have a worker.",
                "jobs_waiting": "Jobs that wait for a worker.",
            }.items()
        }
        for code in STATUS:
            self._refusals.labels(code)
        for outcome in ("done", "refused", "failed", "abandoned"):
            self._job_seconds.labels(outcome)
        for stage in STAGES:
            self._stage_seconds.labels(stage)
            self._batch_size.labels(stage)

    def add(self, delta: MetricsDelta) -> None:
        self._latest[delta.replica] = time.monotonic(), delta
        self._plans.inc(len(delta.plan_seconds))
        self._underruns.inc(delta.underruns)
        self._fallbacks.inc(delta.fallbacks)
        for code, count in delta.refusals.items():
            self._refusals.labels(code).inc(count)
        for seconds in delta.plan_seconds:
            self._plan_seconds.observe(seconds)
        for outcome, seconds in delta.jobs:
            self._job_seconds.labels(outcome).observe(seconds)
        for calls in delta.stage_calls:
            for stage, call in calls.items():
                self._stage_seconds.labels(stage).observe(call.seconds)
                self._batch_size.labels(stage).observe(call.batch_size)

    def render(self, status: SessionStatus) -> bytes:
        """The metrics in Prometheus's text format."""
        since = time.monotonic() - _GONE_SECONDS
        self._latest = {name: last for name, last in self._latest.items() if last[0] > since}
        for name, gauge in self._gauges.items():
            if hasattr(status, name):
                gauge.set(getattr(status, name))
            else:
                gauge.set(sum(getattr(delta, name) for _, delta in self._latest.values()))
        return prometheus.generate_latest(self._registry)
