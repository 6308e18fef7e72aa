"""Time forward kinematics on one core: `python -m motionserve.benchmarks.kinematics`.

Set OMP_NUM_THREADS=1 and OPENBLAS_NUM_THREADS=1: the times are CPU times, of all threads together.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from ..motion import g1
from ..motion.geometry import rotations
from ..motion.smoothing import smooth_root
from .timing import ROUNDS, median_seconds

SIZES = (4, 1_800, 18_000, 108_000)
"""A plan's context; then a minute, ten minutes and an hour at 30 FPS."""


def kinematics_cases(poses: int) -> dict[str, Callable[[], object]]:
    """Calls of forward kinematics on random poses, in each rotation form and precision."""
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
    """Print the times of forward kinematics and of the root smoother."""
    print(f"G1 positions and world rotations; the median of {ROUNDS} rounds")
    for poses in SIZES:
        times = median_seconds(kinematics_cases(poses))
        for name, seconds in times.items():
            rate = poses / seconds / 1e6
            print(f"{poses:>7,} poses  {name:21} {seconds * 1e3:8.3f} ms  {rate:5.2f} million/s")
    for frames in SIZES[1:3]:
        path = np.random.default_rng(0).normal(0, 0.02, (frames, 3)).cumsum(axis=0)
        (seconds,) = median_seconds({"": partial(smooth_root, path)}).values()
        print(f"{frames:>7,} frames smooth_root {seconds * 1e3:18.0f} ms")


if __name__ == "__main__":
    main()
