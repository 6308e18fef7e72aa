"""How much of a clip's footwork its gait keeps: `python -m motionserve.benchmarks.gaits CLIP...`.

Each clip becomes a style, which is steered ahead, through a right-angle turn, and to a stop.
"""

import math
import sys
import warnings
from dataclasses import dataclass

import numpy as np
from scipy.signal import find_peaks

from ..motion import AssumptionWarning, Clip, g1, metrics, read_clip
from ..motion.features import FPS
from ..motion.quality import judge
from ..motion.retarget import as_g1
from ..planner import Command, Planner
from ..styles import Style
from ..styles.authoring import author_style

_STRIDES = 4  # that are measured in each direction
_SETTLING = 3 * FPS  # frames before those
_DOWN = 0.02  # m between a foot and the floor


@dataclass(frozen=True)
class Footwork:
    """Medians over a motion's steps, found as the peaks of the ankles' heights."""

    lifts: np.ndarray
    """[2] metres by which the left and the right ankle rise."""
    seconds: float
    """Of a stride."""
    timing: float
    """The share of a stride by which the right foot follows the left."""

    @classmethod
    def of(cls, qpos: np.ndarray) -> "Footwork":
        """Of qpos [F, 36] at 30 FPS. It takes two steps of a foot, and is NaN with fewer."""
        ankles = g1.forward_kinematics(qpos)[0][:, g1.FOOT_POINTS[::2], 1].T
        left, right = peaks = [
            find_peaks(h, prominence=0.6 * np.ptp(h), distance=8)[0] for h in ankles
        ]
        lifts = [np.median(h[at]) - h.min() for h, at in zip(ankles, peaks, strict=True)]
        frames = float(np.median(np.r_[np.diff(left), np.diff(right)]))
        delays = right[np.abs(right - left[:, None]).argmin(axis=1)] - left
        timing = np.angle(np.exp(2j * np.pi * delays / frames).sum()) / math.tau % 1
        return cls(np.array(lifts), frames / FPS, float(timing))

    def errors(self, source: "Footwork") -> tuple[float, float, float]:
        """In the worse ankle's lift (m), and as shares in the cadence and in the timing."""
        timing = abs(math.remainder(self.timing - source.timing, 1))
        return (
            np.abs(self.lifts - source.lifts).max(),
            abs(source.seconds / self.seconds - 1),
            timing,
        )


@dataclass(frozen=True)
class Trial:
    """A gait, steered."""

    footwork: Footwork
    """Straight ahead."""
    turn_error: float
    """Degrees by which its travel misses the way, 3 s after a right-angle turn was asked for."""
    slide: float
    """m/s of the stillest ankle or toe while one is down, on average over the whole motion."""
    failures: list[str]
    """Of `check`."""


def try_gait(planner: Planner, style: Style) -> Trial:
    """Steer a style that has a stride."""
    assert style.stride is not None
    agent = planner.with_styles([*planner.styles.values(), style]).agent()
    frames = _SETTLING + _STRIDES * len(style.stride)
    ahead, left = (agent.play(Command(style.name, way), frames).qpos() for way in ((0, 1), (1, 0)))
    whole = np.concatenate([ahead, left, agent.play(Command(), _SETTLING).qpos()])
    z, x = left[_SETTLING + len(style.stride), :2] - left[_SETTLING, :2]
    verdict, footwork = judge(Clip.from_qpos(whole)), Footwork.of(ahead[_SETTLING:])
    return Trial(footwork, abs(math.degrees(math.atan2(z, x))), slide(whole), verdict.reasons)


def slide(qpos: np.ndarray) -> float:
    """The mean speed in m/s of the stillest ankle or toe, in the frames in which one is down."""
    positions = g1.forward_kinematics(qpos)[0]
    heights = (positions[:, g1.FOOT_POINTS, 1] - (0.035, 0, 0.035, 0)).min(axis=1)
    speeds = metrics.slide(positions, FPS)[:-1]
    return float(speeds[np.maximum(heights[1:], heights[:-1]) < _DOWN].mean())


def main(paths: list[str]) -> None:
    """Print a Markdown table with a row for each clip."""
    warnings.simplefilter("ignore", AssumptionWarning)
    planner = Planner.load("starter", threads=1)
    print(
        "| Clip | m/s | Lifts, cm | Lift error | Cadence | Timing | Turn | Slide, m/s | `check` |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|--:|---|")
    for path in paths:
        style = author_style("gait", [as_g1(read_clip(path))]).style
        if style.stride is None:
            print(f"| {path} | a posture |")
            continue
        source, trial = Footwork.of(style.qpos), try_gait(planner, style)
        lift, cadence, timing = trial.footwork.errors(source)
        left, right = 100 * source.lifts
        print(
            f"| {path} | {style.speed:.2f} | {left:.0f}, {right:.0f} "
            f"| {100 * lift:.1f} cm | {cadence:.0%} | {timing:.0%} | {trial.turn_error:.1f}° "
            f"| {trial.slide:.3f} | {'; '.join(trial.failures) or 'passes'} |",
            flush=True,
        )


if __name__ == "__main__":
    main(sys.argv[1:])
