"""The time of plans, stage by stage, next to the PyTorch baseline and the roofline floor."""

import math
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from ..inference import STAGES, Precision
from ..motion.features import FPS
from ..planner import MAX_BATCH, REPLAN_FRAMES, Command, Planner
from . import roofline
from .baseline import TorchBaseline
from .recording import record_stages
from .timing import Clock, Seconds, Workload, clock_for, interleave, timed

TOKENS = 11
_SINGLE_PLAN_SECONDS = 0.3  # a single plan gives the headline figures, so it gets the most samples


class _Walkers:
    """Agents with foot locking that walk off in all directions."""

    def __init__(
        self, planner: Planner, count: int, clock: Clock, durations: tuple[int, ...] | None
    ) -> None:
        self.clock = clock
        self.planner, self.stages = record_stages(planner, clock)
        self.agents = [self.planner.agent(seed) for seed in range(count)]
        style = "walk" if "walk" in planner.styles else next(iter(planner.styles))
        self.commands = [
            Command(style, (math.sin(turn), math.cos(turn)), durations=durations)
            for turn in range(count)
        ]
        self.step()  # the first run of each size allocates

    def step(self) -> Seconds:
        """Plan for all of them, and play 16 frames."""
        for stage in self.stages:
            stage.seconds = 0.0
        start = self.clock()
        self.planner.plan_many(self.agents, self.commands)
        for agent in self.agents:
            agent.advance(REPLAN_FRAMES)
        whole = self.clock() - start
        seconds = {name: stage.seconds for name, stage in zip(STAGES, self.stages, strict=True)}
        return seconds | {"outside": whole - sum(seconds.values()), "whole": whole}


def measure_speed(
    planners: Mapping[Precision, Planner],
    baseline: TorchBaseline | None,
    *,
    on_cpu: bool,
    batches: Sequence[int],
    rounds: int,
) -> dict[str, Any]:
    """One entry of the report's `speed`: milliseconds a batch, and ratios within the run.

    The planners are of one model and have the same threads; one of them is `float32`.
    """
    exact = planners["float32"]
    threads = max(stage.threads for stage in exact.stages)
    clock = clock_for(on_cpu and threads == 1)
    costs: dict[Precision, roofline.PlanCost] = {
        p: roofline.plan_cost(exact.bundle, TOKENS, p) for p in planners if on_cpu
    }

    workloads: dict[tuple[str, int | str], Workload] = {}
    equal_codes = None if baseline is None else True
    for batch in batches:
        workload = partial(Workload, min_seconds=_SINGLE_PLAN_SECONDS) if batch == 1 else Workload
        walkers = {p: _Walkers(planners[p], batch, clock, (TOKENS,)) for p in planners}
        workloads |= {(p, batch): workload(walkers[p].step) for p in planners}
        if baseline:
            root, pose, _ = walkers["float32"].stages
            request = root.inputs
            codes = baseline.infer(request, threads)["codes"]
            equal_codes &= codes.tolist() == pose.outputs["codes"].tolist()
            workloads["pytorch", batch] = workload(
                partial(baseline.seconds, request, threads, clock)
            )
    for p, planner in planners.items():
        workloads[p, "crowd"] = Workload(_Walkers(planner, MAX_BATCH, clock, None).step)
    with ThreadPoolExecutor(threads) as pool:
        for p in costs:
            probe = roofline.BandwidthProbe(costs[p].weight_bytes, threads, pool)
            workloads[p, "bandwidth"] = Workload(timed(probe, clock))
            workloads[p, "matmul"] = Workload(timed(roofline.MatmulProbe(p, threads), clock))
        times = interleave(workloads, rounds)

    whole = {key: parts["whole"] for key, parts in times.items()}
    rates: dict[Precision, float] = {
        p: roofline.MatmulProbe.OPERATIONS / whole[p, "matmul"] for p in costs
    }
    rows = []
    for engine in [*(["pytorch"] if baseline else []), *planners]:
        for batch in batches:
            seconds, floor = whole[engine, batch], None
            if engine in costs:
                floor = costs[engine].seconds(batch, whole[engine, "bandwidth"], rates)
            rows.append(
                {"engine": engine, "batch": batch}
                | {f"{part}_ms": 1e3 * value for part, value in times[engine, batch].items()}
                | {
                    "floor_ms": floor and 1e3 * floor,
                    "plans_per_second": batch / seconds,
                    "times_baseline": baseline and whole["pytorch", batch] / seconds,
                    "times_lone": batch * whole[engine, 1] / seconds if 1 in batches else None,
                }
            )
    return {
        "threads": threads,
        "clock": "cpu" if clock is time.thread_time else "wall",
        "provider": exact.stages[0].provider,
        "tokens": TOKENS,
        "codes_equal_baseline": equal_codes,
        "rows": rows,
        "agents": {p: int(MAX_BATCH / whole[p, "crowd"] * REPLAN_FRAMES / FPS) for p in planners},
        "floor": {
            p: {
                "weights_mb": costs[p].weight_bytes / 1e6,
                "giga_operations": sum(costs[p].operations.values()) / 1e9,
                "read_gb_per_second": costs[p].weight_bytes / whole[p, "bandwidth"] / 1e9,
                "giga_operations_per_second": rates[p] / 1e9,
            }
            for p in costs
        },
    }
