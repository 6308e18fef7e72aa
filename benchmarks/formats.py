"""Time motion files on one core: `python -m motionserve.benchmarks.formats [BVH...]`.

With no arguments, it writes and reads a G1 clip of growing length in each format. Given BVH files,
it reads each with motionserve and with pybvh, which must be installed. Set OMP_NUM_THREADS=1 and
OPENBLAS_NUM_THREADS=1: the times are CPU times.
"""

import importlib
import sys
import tempfile
import time
import tracemalloc
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from ..motion import Clip, g1, read_clip, write_clip
from .timing import median_seconds

MINUTES = (6, 60)
SUFFIXES = (".bvh", ".htr", ".glb", ".npz", ".csv")


def swaying_robot(frames: int) -> Clip:
    """A G1 clip at 30 FPS in which every hinge moves."""
    seconds = np.arange(frames)[:, None] / 30
    qpos = np.tile([0, 0, 0.78, 1.0, *np.zeros(g1.QPOS_WIDTH - 4)], (frames, 1))
    qpos[:, :2] = np.sin(seconds * [0.1, 0.13])
    qpos[:, 7:] = 0.08 * np.sin(seconds * np.linspace(1, 3, g1.QPOS_WIDTH - 7))
    return Clip.from_qpos(qpos)


def time_and_memory(call: Callable[[], object]) -> str:
    """CPU time, and then the peak memory of a second call."""
    start = time.process_time()
    call()
    seconds = time.process_time() - start
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{seconds:6.2f} s {peak / 1e6:5.0f} MB"


def print_growth() -> None:
    """Print each format's size, time and memory for clips of `MINUTES`."""
    with tempfile.TemporaryDirectory() as folder:
        for suffix in SUFFIXES:
            for minutes in MINUTES:
                clip, path = swaying_robot(minutes * 1800), Path(folder, f"clip{suffix}")
                writing = time_and_memory(partial(write_clip, clip, path))
                reading = time_and_memory(partial(read_clip, path))
                size = path.stat().st_size / 1e6
                print(f"{suffix} {minutes:2} min {size:4.0f} MB  write {writing}  read {reading}")


def print_against_pybvh(paths: list[str]) -> None:
    """Print reading speed over pybvh's: up to its Euler angles, and on to quaternions."""
    read = importlib.import_module("pybvh").read_bvh_file
    warnings.simplefilter("ignore")
    totals = np.zeros(3)
    for path in paths:
        try:
            read(path)
        except ValueError:
            print(f"{Path(path).name:36} pybvh refuses it")
            continue
        cases = {
            "ours": partial(read_clip, path),
            "pybvh": partial(read, path),
            "with quaternions": lambda path=path: read(path).to_quat(),
        }
        times = np.array(list(median_seconds(cases).values()))
        totals += times
        _print_ratios(Path(path).name, times)
    _print_ratios("all", totals)


def _print_ratios(name: str, times: np.ndarray) -> None:
    plain, converted = times[1:] / times[0]
    print(f"{name:36} {times[0] * 1e3:8.1f} ms  {plain:.2f}× and {converted:.2f}× pybvh's speed")


if __name__ == "__main__":
    if sys.argv[1:]:
        print_against_pybvh(sys.argv[1:])
    else:
        print_growth()
