"""Measure retargeting to the G1: `python -m motionserve.benchmarks.retargeting FOLDER...`.

Each humanoid clip is retargeted whole, and again from a later frame. A line is printed for each
that fails `check` or whose pose depends on its start, and then the totals. Set OMP_NUM_THREADS=1
and OPENBLAS_NUM_THREADS=1: the speed is by CPU time.
"""

import sys
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..core import AssumptionWarning, MotionServeError
from ..motion import Clip, g1, read_clip
from ..motion.formats import clip_files
from ..motion.quality import judge
from ..motion.retarget import retarget

SETTLING_SECONDS = 0.5
TOLERANCE = 0.02  # m
_MAX_CUT_SECONDS = 5.0


def start_dependence(source: Clip, whole: Clip, start: int) -> float:
    """Metres by which a joint, relative to the root, differs from `whole` when `source` is
    retargeted from frame `start`, once `SETTLING_SECONDS` have passed."""
    cut = retarget(source[start:], "g1")
    differences = whole[-len(cut) :].positions() - cut.positions()
    differences = differences[int(np.ceil(SETTLING_SECONDS * cut.fps)) :]
    return float(np.linalg.norm(differences - differences[:, :1], axis=-1).max(initial=0))


def retargeted(folders: list[Path]) -> Iterator[tuple[Path, Clip, Clip, float]]:
    """Each humanoid's file, its clip, that on the G1, and the CPU seconds which that took."""
    for path in (path for folder in folders for path in clip_files(folder)):
        try:
            source = read_clip(path)
            if not source.skeleton.matches(g1.SKELETON):
                began = time.process_time()
                yield path, source, retarget(source, "g1"), time.process_time() - began
        except MotionServeError as error:
            print(f"{path}: left out: {str(error)[-100:]}")


def main(folders: list[Path]) -> None:
    """Print the clips that miss a bound, and the totals."""
    warnings.simplefilter("ignore", AssumptionWarning)
    random, rows = np.random.default_rng(0), []
    for path, source, clip, seconds in retargeted(folders):
        longest = min(round(_MAX_CUT_SECONDS * clip.fps), len(clip) - 1)
        start = len(source) - max(int(random.uniform(0.5, 1) * longest), 1)
        apart, verdict = start_dependence(source, clip, start), judge(clip)
        depths = [verdict.measures[name].values.max() for name in ("self_collision", "penetration")]
        rows.append([len(clip), seconds, verdict.passed, apart, *depths])
        reasons = verdict.reasons + [f"{apart:.3f} m off from frame {start}"] * (apart > TOLERANCE)
        if reasons:
            print(f"{path}: {'; '.join(reasons)}", flush=True)

    frames, seconds, passed, apart, overlaps, sunk = np.transpose(rows)
    speed = frames[1:].sum() / seconds[1:].sum()  # the first clip loads the solvers
    print(f"{len(rows)} clips of {frames.sum():,.0f} frames, at {speed:,.0f} frames a second")
    print(f"{passed.sum():.0f} pass check")
    print(f"deepest overlap {100 * overlaps.max():.1f} cm, in the floor {100 * sunk.max():.1f} cm")
    print(
        f"from another start: {(apart <= TOLERANCE).sum()} within {100 * TOLERANCE:g} cm; "
        f"median {100 * np.median(apart):.2f} cm, worst {100 * apart.max():.1f} cm"
    )


if __name__ == "__main__":
    main([Path(folder) for folder in sys.argv[1:]])
