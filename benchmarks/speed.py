"""How long plans take, stage by stage, next to the baseline and the machine's floor."""

import math
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from ..inference.architecture import STAGES
from ..inference.options import Precision
from ..inference.packing import Arrays
from ..inference.request import infer
from ..inference.stages import Stage
from ..motion.features import FPS
from ..planner import Command, Planner, planning
from ..planner.plan import REPLAN_FRAMES
from ..planner.planner import MAX_BATCH
from . import floor
from .baseline import Baseline
from .timing import Clock, Seconds, Workload, clock_for, interleave, timed

TOKENS = 11
_LONE_TURN = 0.3  # s; a lone plan gives the headline figures, so it gets the most samples


class _TimedStage(Stage):
    def __init__(self, stage: Stage, clock: Clock) -> None:
        self.stage, self.clock, self.seconds = stage, clock, 0.0

    def __call__(self, arrays: Arrays) -> Arrays:
        start = self.clock()
        results = self.stage(arrays)
        self.seconds += self.clock() - start
        return results


class _Walkers:
    """Agents with foot locking that walk off in all directions."""

    def __init__(
        self, planner: Planner, count: int, clock: Clock, durations: tuple[int, ...] | None
    ) -> None:
        self.clock = clock
        self.stages = [_TimedStage(stage, clock) for stage in planner.stages]
        self.planner = Planner(planner.bundle, self.stages, planner.styles)
        self.agents = [self.planner.agent(seed) for seed in range(count)]
        style = "walk" if "walk" in planner.styles else next(iter(planner.styles))
        self.commands = [
            Command(style, (math.sin(turn), math.cos(turn)), durations=durations)
            for turn in range(count)
        ]
        self.step()  # the first run of each size allocates

    def request(self) -> Arrays:
        states = [agent.state for agent in self.agents]
        return planning.ask(states, self.commands, self.planner.styles).request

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
    baseline: Baseline | None,
    *,
    on_cpu: bool,
    batches: Sequence[int],
    rounds: int,
) -> dict[str, Any]:
    """All planners are of one model and have the same threads."""
    exact = planners["float32"]
    threads = max(stage.threads for stage in exact.stages)
    clock = clock_for(on_cpu and threads == 1)
    work: dict[Precision, floor.Work] = {
        p: floor.plan_work(exact.bundle, TOKENS, p) for p in planners if on_cpu
    }

    workloads: dict[tuple[str, int | str], Workload] = {}
    equal_codes = None if baseline is None else True
    for batch in batches:
        workload = partial(Workload, turn=_LONE_TURN) if batch == 1 else Workload
        walkers = {p: _Walkers(planners[p], batch, clock, (TOKENS,)) for p in planners}
        workloads |= {(p, batch): workload(walkers[p].step) for p in planners}
        if baseline:
            request = walkers["float32"].request()
            codes = baseline.answer(request, threads)["codes"]
            equal_codes &= codes.tolist() == infer(exact.stages, request)["codes"].tolist()
            workloads["pytorch", batch] = workload(
                partial(baseline.seconds, request, threads, clock)
            )
    for p, planner in planners.items():
        workloads[p, "crowd"] = Workload(_Walkers(planner, MAX_BATCH, clock, None).step)
    with ThreadPoolExecutor(threads) as pool:
        for p in work:
            reading = floor.Reading(work[p].weight_bytes, threads, pool)
            workloads[p, "reading"] = Workload(timed(reading, clock))
            workloads[p, "multiplying"] = Workload(timed(floor.Multiplying(p, threads), clock))
        times = interleave(workloads, rounds)

    whole = {key: parts["whole"] for key, parts in times.items()}
    rates: dict[Precision, float] = {
        p: floor.Multiplying.OPERATIONS / whole[p, "multiplying"] for p in work
    }
    rows = []
    for engine in [*(["pytorch"] if baseline else []), *planners]:
        for batch in batches:
            seconds, least = whole[engine, batch], None
            if engine in work:
                least = work[engine].seconds(batch, whole[engine, "reading"], rates)
            rows.append(
                {"engine": engine, "batch": batch}
                | {f"{part}_ms": 1e3 * value for part, value in times[engine, batch].items()}
                | {
                    "floor_ms": least and 1e3 * least,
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
                "weights_mb": work[p].weight_bytes / 1e6,
                "giga_operations": sum(work[p].operations.values()) / 1e9,
                "read_gb_per_second": work[p].weight_bytes / whole[p, "reading"] / 1e9,
                "giga_operations_per_second": rates[p] / 1e9,
            }
            for p in work
        },
    }
