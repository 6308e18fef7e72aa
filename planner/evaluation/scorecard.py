"""The figures of a model card, for any model. Foot locking is off, so the networks are judged."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from ...core import InputError
from ...inference import FRAMES_PER_TOKEN
from ...motion import g1, metrics
from ...motion.features import FPS
from ...styles import DEFAULT_DURATIONS, KEY_FRAMES, Style
from ...styles.style import MAX_FRAMES
from ..agent import MAX_BATCH, Agent
from ..command import Command
from ..neural.gaps import Gap, Key
from ..planner import Planner
from .legs import Evaluation, evaluate
from .naturalness import WalkingStatistics, held_out_walking

LEGS = 120
"""Ten minutes."""
JOG_SPEED = 2.0  # m/s
MAX_CLIPS = 40
"""Of more clips than this, so many are picked evenly."""

FIGURES = {
    "slide_mean": ("slide, mean", "{:.3f} m/s", 1),
    "slide_p95": ("slide, 95th percentile", "{:.3f} m/s", 1),
    "speed_error": ("speed error, worst leg", "{:.1f}%", 100),
    "direction_error_degrees": ("direction error, worst leg", "{:.1f}°", 1),
    "facing_error_degrees": ("facing error, worst leg", "{:.1f}°", 1),
    "deepest_toe": ("deepest toe below the floor", "{:.1f} cm", 100),
    "acceleration_p99": ("joint acceleration, 99th percentile", "{:.0f} m/s²", 1),
    "beyond_limits": ("frames beyond a joint limit", "{:.2f}%", 100),
    "stop_drift": ("drift after a stop", "{:.1f} cm", 100),
    "jog_speed": ("speed when asked for 2 m/s", "{:.2f} m/s", 1),
    "frechet_distance": ("Fréchet distance to captured walking", "{:.2f}", 1),
    "arm_error": ("arms from an unseen key pose", "{:.2f} rad", 1),
    "key_pose_error": ("joints from an unseen end pose", "{:.1f} cm", 100),
}
"""For each figure of `Scorecard.to_json`: its name, its form, and the factor to its unit."""

_GAP = FRAMES_PER_TOKEN * DEFAULT_DURATIONS[-1]


@dataclass(frozen=True)
class Scorecard:
    """A model's quality, as `score` measures it."""

    legs: Evaluation
    jog_speed: float
    """m/s that it holds when asked for 2."""
    frechet_distance: float | None
    """To captured walking; None if the model walked too little to tell."""
    arm_error: float | None
    """rad RMS from the key poses of styles made from clips, on average. None without clips."""
    key_pose_error: float | None
    """Metres from a joint to its place in key poses cut from clips, on average."""

    def to_json(self) -> dict[str, Any]:
        """Flatten to one dictionary, with the keys of `FIGURES` among others."""
        figures = asdict(self)
        return figures.pop("legs") | figures


def score(
    planner: Planner,
    *,
    legs: int = LEGS,
    style: str = "walk",
    clips: Sequence[np.ndarray] = (),
    walking: WalkingStatistics | None = None,
) -> Scorecard:
    """Measure `planner`'s model with its own styles.

    `clips` are qpos [F, 36] at 30 FPS that the model never saw. `walking` is the reference for the
    Fréchet distance, by default the starter model's held-out captures.
    """
    planner = planner.with_styles(planner.bundle.styles)
    clips = [qpos for qpos in clips if len(qpos) >= _GAP]
    clips = clips[:: -(-len(clips) // MAX_CLIPS) or 1]
    walking = walking or held_out_walking()
    try:
        distance = walking.distance(walking.follow_route(planner.agent(foot_lock=False), style))
    except InputError:
        distance = None
    jog = Command("jog" if "jog" in planner.styles else style, move=(0, 1), speed=JOG_SPEED)
    return Scorecard(
        evaluate(planner, legs=legs, style=style),
        steady_speed(planner.agent(foot_lock=False), jog),
        distance,
        float(np.mean([arm_error(planner, qpos) for qpos in clips])) if clips else None,
        float(np.mean([key_pose_error(planner, qpos) for qpos in clips])) if clips else None,
    )


def steady_speed(agent: Agent, command: Command) -> float:
    """Measure the speed (m/s) along +Z from the third to the eighth second of `command`."""
    ground = agent.play(command, 8 * FPS).root_translation[3 * FPS :, 2]
    return float(np.polyfit(np.arange(len(ground)) / FPS, ground, 1)[0])


def arm_error(planner: Planner, qpos: np.ndarray) -> float:
    """Measure the arms' error (rad RMS) while walking in a style cut from `qpos` [F, 36]."""
    middle = min(len(qpos), MAX_FRAMES) // 2
    keys = qpos[middle : middle + KEY_FRAMES]
    styles = [*planner.styles.values(), Style.from_qpos("cut", [keys], speed=0.8)]
    agent = planner.with_styles(styles).agent(foot_lock=False)
    walked = agent.play(Command("cut", move=(0, 1)), 5 * FPS).qpos()[2 * FPS :]
    return float(np.sqrt(np.mean(np.square(walked - keys.mean(0))[:, g1.ARMS])))


def key_pose_error(planner: Planner, qpos: np.ndarray) -> float:
    """Measure the mean joint error (m) at the end of in-betweens cut from `qpos` [F, 36]."""
    starts = np.unique(np.linspace(0, len(qpos) - _GAP, MAX_BATCH // 2).astype(int))
    windows = qpos[starts[:, None] + np.arange(_GAP)]
    gaps = [
        Gap(
            each[:KEY_FRAMES],
            list(map(Key.at, each[-KEY_FRAMES:])),
            _GAP // FRAMES_PER_TOKEN,
        )
        for each in windows
    ]
    ends = np.array([clip[-KEY_FRAMES:].qpos() for clip in planner.fill(gaps)])
    return float(metrics.joint_error(ends, windows[:, -KEY_FRAMES:]).mean())
