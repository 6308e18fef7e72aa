"""The report's arithmetic, on made-up events."""

import pytest

from motionserve.benchmarks.load.events import EventLog
from motionserve.benchmarks.load.latency import LatencyMeter
from motionserve.benchmarks.load.monitor import Sample, ServerMonitor, sample_times
from motionserve.benchmarks.load.processes import PARTS
from motionserve.benchmarks.load.report import summarise
from motionserve.benchmarks.load.scenario import Scenario, Stage, read_scenario
from motionserve.benchmarks.load.scheduler import Scheduler
from motionserve.planner import Command

METADATA = {"expire_seconds": 60, "sessions_not_ended": 0}


def report_of(*stages, samples=()):
    """Each stage is (users, late plans of 200, seconds to motion), and takes 10 s."""
    events = EventLog()
    for number, (_, late, delay) in enumerate(stages):
        for plan in range(200):
            events.add("plan", 10 * number + plan / 20, 0.3 if plan < late else 0.02)
        events.add("motion", 10 * number, delay)
    monitor = ServerMonitor(Scheduler(), events, None, None)
    monitor.samples, monitor.rest_cores = list(samples), dict.fromkeys(PARTS, 0.01)
    scenario = Scenario(stages=[Stage(users=users, seconds=10) for users, _, _ in stages])
    return summarise(METADATA | {"seconds": scenario.seconds}, scenario, events, monitor)


def test_held_means_under_one_percent_late_and_under_150_ms():
    report = report_of((10, 0, 0.1), (20, 1, 0.149), (30, 2, 0.1), (40, 0, 0.151))
    assert [stage["held"] for stage in report["stages"]] == [True, True, False, False]
    assert report["users_held"] == 20
    assert report["total"]["late_share"] == 3 / 800
    assert report["stages"][2]["plan_ms"] == pytest.approx(
        {"p50": 20, "p95": 20, "p99": 20, "max": 300}
    )


def test_a_number_of_users_must_hold_every_time():
    assert report_of((10, 0, 0.1), (60, 99, 0.5), (10, 9, 0.1))["users_held"] == 0


def test_cost_and_trends():
    def sample(at):
        cpu = dict.fromkeys(PARTS, 7.0) | {"pose": 0.2 * at, "ingress": 0.05 * at}
        levels = {"memory_mb": 1000 + 10 * at, "redis_keys": 50 if at >= 2 else 0}
        return Sample(at, 50 * at, 0.1 * at, cpu, {"pose": 10**8}, levels)

    report = report_of((10, 0, 0.1), samples=map(sample, range(11)))
    assert report["server"]["pose"] == pytest.approx(
        {"cpu_ms_per_plan": 4, "cores": 0.2, "cores_at_rest": 0.01, "memory_mb": 100}
    )
    assert report["server"]["total"]["cpu_ms_per_plan"] == pytest.approx(5)
    assert report["generator"]["cpu_ms_per_plan"] == pytest.approx(2)
    memory, keys = report["trends"]["levels"].values()
    assert (memory["first_third"], memory["last_third"]) == (1030, 1090)
    assert keys["change"] == 0


def test_the_plans_of_admitted_users_are_counted_apart():
    events = EventLog()
    meter = LatencyMeter(events)
    for joined, is_refused in ((0.0, False), (2.0, True)):
        meter.on_join(joined)
        meter.on_command(Command(move=(0, 1)), joined + 0.5)
        if is_refused:
            meter.on_full()
        meter.close(joined + 1)
    assert (events.count("plan"), events.count("admitted_plan")) == (2, 1)


def test_samples_fall_on_the_edges_of_plateaus():
    ramp = read_scenario("ramp")
    assert {start for start, _, _ in ramp.plateaus()} <= set(sample_times(ramp))
    assert len(sample_times(read_scenario("soak"))) == 120
