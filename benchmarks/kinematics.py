"""Time forward kinematics on one core: `python -m motionserve.benchmarks.kinematics`.

Set OMP_NUM_THREADS=1 and OPENBLAS_NUM_THREADS=1: the times are CPU times, of all threads together.
"""

import statistics
import time
from collections.abc import Callable
from functools import partial

import numpy as np

from ..motion import g1, rotations
from ..motion.smoothing import smooth_root

SIZES = (4, 1_800, 18_000, 108_000)
"""A plan's context; then a minute, ten minutes and an hour at 30 FPS."""
ROUNDS = 9


def median_seconds(cases: dict[str, Callable[[], object]], repeats: int) -> dict[str, float]:
    """The CPU time of one call of each. They take turns, so that a busy machine slows all alike."""
    times: dict[str, list[float]] = {name: [] for name in cases}
    for _ in range(ROUNDS):
        for name, call in cases.items():
            start = time.process_time()
            for _ in range(repeats):
                call()
            times[name].append((time.process_time() - start) / repeats)
    return {name: statistics.median(values) for name, values in times.items()}


def kinematics_cases(poses: int) -> dict[str, Callable[[], object]]:
    skeleton, random = g1.SKELETON, np.random.default_rng(0)
    xyzw = rotations.normalize(random.normal(size=(poses, len(skeleton), 4)))
    root = random.normal(size=(poses, 3))
    ways = {
        "quaternions": (skeleton.forward_kinematics_xyzw, xyzw),
        "matrices": (skeleton.forward_kinematics, rotations.xyzw_to_matrix(xyzw)),
    }
    return {
        f"{name}, {dtype}": partial(call, root.astype(dtype), local.astype(dtype))
        for name, (call, local) in ways.items()
        for dtype in ("float32", "float64")
    }


def main() -> None:
    print(f"G1 positions and world rotations; the median of {ROUNDS} rounds")
    for poses in SIZES:
        times = median_seconds(kinematics_cases(poses), repeats=max(2000 // poses, 1))
        for name, seconds in times.items():
            rate = poses / seconds / 1e6
            print(f"{poses:>7,} poses  {name:21} {seconds * 1e3:8.3f} ms  {rate:5.2f} million/s")
    for frames in SIZES[1:3]:
        path = np.random.default_rng(0).normal(0, 0.02, (frames, 3)).cumsum(axis=0)
        (seconds,) = median_seconds({"": partial(smooth_root, path)}, repeats=1).values()
        print(f"{frames:>7,} frames smooth_root {seconds * 1e3:18.0f} ms")


if __name__ == "__main__":
    main()
