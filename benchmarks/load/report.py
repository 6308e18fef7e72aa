"""A run's figures, as plain data for text, JSON and the plot."""

import itertools
import json
import math
from typing import Any

import numpy as np

from ...motion.features import FPS
from .events import EventKind, EventLog
from .latency import LATE_SECONDS
from .monitor import GAUGES, Sample, ServerMonitor
from .processes import PARTS
from .scenario import Scenario

VERSION = 1
MAX_LATE_SHARE, MAX_MEDIAN_DELAY_MS = 0.01, 150.0
LEVELS = ("memory_mb", *GAUGES, "redis_keys")
WARM_UP_SHARE = 0.2
_TIMELINE_POINTS = 120

Figures = dict[str, Any]


def summarise(
    metadata: Figures, scenario: Scenario, events: EventLog, monitor: ServerMonitor
) -> Figures:
    """The report that `--json` prints; docs/load.md defines its figures.

    `metadata` is copied into it, and must have `seconds`, `expire_seconds` and
    `sessions_not_ended`.
    """
    seconds, samples = metadata["seconds"], monitor.samples
    lone, stages = metadata.get("lone_plan_cpu_ms"), []
    for start, planned_end, users in scenario.plateaus():
        if (end := min(planned_end, seconds)) > start:
            stage = {"users": users} | _window_figures(events, start, end)
            stage |= _cost(samples, start, end)
            cpu = stage["server_cpu_ms_per_plan"]
            stage["cpu_over_lone_plan"] = cpu / lone if cpu and lone else None
            stages.append(stage | {"held": _is_held(stage)})
    failed = {stage["users"] for stage in stages if not stage["held"]}
    ramped = stages[0]["start"] if stages else 0.0
    lag, cost = events.values("lag"), _cost(samples, ramped, seconds)
    report = {
        "version": VERSION,
        **metadata,
        "lone_plan_cpu_ms": lone,
        "scenario": scenario.model_dump(),
        "users_held": max({stage["users"] for stage in stages} - failed, default=0),
        "total": _window_figures(events, 0, seconds),
        "stages": stages,
        "join_ms": _percentiles(events.values("join")),
        "refusal_ms": _percentiles(events.values("refusal")),
        "departures": {"polite": events.count("left"), "dropped": events.count("dropped")},
        "refusals": dict(events.refusals),
        "failures": dict(events.failures),
        "generator": {
            "lag_ms": _percentiles(lag),
            "cores": cost["generator_cores"],
            "cpu_ms_per_plan": cost["generator_cpu_ms_per_plan"],
        },
        "server": _cost_by_part(monitor, ramped, seconds),
        "trends": _trends(samples, max(ramped, WARM_UP_SHARE * seconds), seconds),
        "timeline": _timeline(scenario, events, seconds),
        "samples": [{"at": sample.at} | sample.levels for sample in samples],
    }
    text = json.dumps(report | {"warnings": _warnings(report)})
    return json.loads(text, parse_float=lambda number: round(float(number), 5))


def _percentiles(seconds: np.ndarray) -> Figures:
    """In milliseconds. Each is a value that was measured."""
    ranks = {"p50": 50, "p95": 95, "p99": 99, "max": 100}
    if not len(seconds):
        return dict.fromkeys(ranks)
    values = np.percentile(1000 * seconds, list(ranks.values()), method="inverted_cdf")
    return dict(zip(ranks, values.tolist(), strict=True))


def _ratio(amount: float, per: float) -> float | None:
    return amount / per if per > 0 else None


def _window_figures(events: EventLog, start: float, end: float) -> Figures:
    """A wait counts in the window in which it began."""
    waits, delays = events.values("plan", start, end), events.values("motion", start, end)
    late, admitted = int((waits > LATE_SECONDS).sum()), events.values("admitted_plan", start, end)

    def last(kind: EventKind) -> int:
        return int(events.values(kind, 0, end)[-1:].sum())

    return {
        "start": start,
        "end": end,
        "idle": last("idle"),
        "admitted": last("admitted"),
        "plans_due": len(waits),
        "plans_late": late,
        "plans_never": len(events.values("never", start, end)),
        "late_share": _ratio(late, len(waits)),
        "admitted_late_share": _ratio(int((admitted > LATE_SECONDS).sum()), len(admitted)),
        "admitted_plan_ms": _percentiles(admitted),
        "room_plans_per_second": _ratio(events.values("room_plans", start, end).sum(), end - start),
        "plans_per_second": _ratio(len(events.values("answer", start, end)), end - start),
        "plan_ms": _percentiles(waits),
        "commands": len(delays),
        "command_to_motion_ms": _percentiles(delays),
        "underruns": len(events.values("underrun", start, end)),
        "refusals": len(events.values("refusal", start, end)),
        "reconnects": len(events.values("reconnect", start, end)),
    }


def _is_held(stage: Figures) -> bool:
    late, delay = stage["late_share"], stage["command_to_motion_ms"]["p50"]
    return None not in (late, delay) and late < MAX_LATE_SHARE and delay < MAX_MEDIAN_DELAY_MS


def _nearest(samples: list[Sample], at: float) -> Sample:
    return min(samples, key=lambda sample: abs(sample.at - at), default=Sample(0, 0, 0))


def _cost(samples: list[Sample], start: float, end: float) -> Figures:
    first, last = _nearest(samples, start), _nearest(samples, end)
    plans, seconds = last.plans - first.plans, last.at - first.at
    own = last.generator_cpu - first.generator_cpu
    server = sum(last.cpu.values()) - sum(first.cpu.values())
    return {
        "generator_cores": _ratio(own, seconds),
        "generator_cpu_ms_per_plan": _ratio(1000 * own, plans),
        "server_cores": _ratio(server, seconds) if last.cpu else None,
        "server_cpu_ms_per_plan": _ratio(1000 * server, plans) if last.cpu else None,
    }


def _cost_by_part(monitor: ServerMonitor, start: float, end: float) -> Figures | None:
    first, last = _nearest(monitor.samples, start), _nearest(monitor.samples, end)
    if not last.cpu:
        return None

    def figures(*parts: str) -> Figures:
        used = sum(last.cpu[part] - first.cpu[part] for part in parts)
        return {
            "cpu_ms_per_plan": _ratio(1000 * used, last.plans - first.plans),
            "cores": _ratio(used, last.at - first.at),
            "cores_at_rest": sum(monitor.rest_cores[part] for part in parts),
            "memory_mb": sum(last.memory.get(part, 0) for part in parts) / 1e6,
        }

    present = [part for part in PARTS if part in last.memory or last.cpu[part]]
    return {part: figures(part) for part in present} | {"total": figures(*PARTS)}


def _trends(samples: list[Sample], start: float, end: float) -> Figures:
    """The mean of each level over the first and the last third of the time after warm-up."""
    third, levels = (end - start) / 3, {}
    for name in LEVELS:
        known = [(s.at, s.levels[name]) for s in samples if name in s.levels and s.at >= start]
        first = [value for at, value in known if at < start + third]
        last = [value for at, value in known if at >= end - third]
        if first and last:
            before, after = float(np.mean(first)), float(np.mean(last))
            levels[name] = {
                "first_third": before,
                "last_third": after,
                "change": _ratio(after - before, before),
                "max": max(value for _, value in known),
            }
    return {"warm_up_seconds": start, "levels": levels}


def _timeline(scenario: Scenario, events: EventLog, seconds: float) -> list[Figures]:
    count = min(math.ceil(seconds / 2), _TIMELINE_POINTS)
    edges, steps = np.linspace(0, seconds, count + 1).tolist(), list(scenario.steps())
    points = []
    for start, end in itertools.pairwise(edges):
        users = next((users for at, users in reversed(steps) if at <= (start + end) / 2), 0)
        lag = _percentiles(events.values("lag", start, end))["max"]
        points.append(
            {"users": users, "generator_lag_ms": lag} | _window_figures(events, start, end)
        )
    return points


def _warnings(report: Figures) -> list[str]:
    warnings, lag = [], report["generator"]["lag_ms"]
    if lag["max"] is not None and (lag["p99"] > 1000 / FPS or lag["max"] > 1000 * LATE_SECONDS):
        warnings.append(
            f"The generator fell behind its clock, by up to {lag['max']:.0f} ms (p99 "
            f"{lag['p99']:.0f} ms). That counts as delay, so the server may be better than this."
        )
    best = [s for s in report["stages"] if s["held"] and s["users"] == report["users_held"]]
    if 0 < (plans := sum(stage["plans_due"] for stage in best)) < 1 / MAX_LATE_SHARE:
        warnings.append(f"The most users held rests on {plans} plans, too few to tell 1% from 0.")
    idle = report["scenario"]["idle"]
    if (fewest := min((stage["idle"] for stage in report["stages"]), default=idle)) < idle:
        warnings.append(f"Only {fewest} of {idle} idle connections were open.")
    expiry, trends = report["expire_seconds"], report["trends"]
    if report["departures"]["dropped"] and trends["levels"] and expiry > trends["warm_up_seconds"]:
        warnings.append(
            f"This server keeps an abandoned session for {expiry:g} s, which is longer than the "
            "warm-up, so stored sessions and keys still rise after it."
        )
    if left := report["sessions_not_ended"]:
        warnings.append(f"Sessions that could not be ended: {left}. They expire in {expiry:g} s.")
    return warnings
