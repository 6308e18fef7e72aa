"""How like captured walking a motion is: the Fréchet distance between Gaussians of its features.

The features of a frame are the places of 13 joints about the pelvis (m) and their velocities (m/s),
in the axes of the pelvis's heading. An engine is judged on the route that the captures took, so
that the speeds and turns are alike and the gait is what differs.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np
from safetensors.numpy import load_file, save_file

from ...core import InputError, StrPath, atomic_path
from ...motion import dynamics, g1, metrics
from ...motion.features import FPS
from ...motion.geometry import heading_to_xz, rotations
from ..command import Command
from ..plan import REPLAN_FRAMES
from ..script import Playable, Step, play_script

SPEEDS = (0.4, 1.2)
"""m/s ahead: what counts as walking."""
MAX_ROUTE = 400
"""Commands, of 16 frames each."""

_HELD_OUT = Path(__file__).parent / "data" / "walking.safetensors"
_PARTS = ("knee_skel", "ankle_roll_skel", "toe_base", "shoulder_roll_skel", "elbow_skel")
_JOINTS = [0] + [
    g1.SKELETON.index(f"{side}_{part}")
    for side in ("left", "right")
    for part in (*_PARTS, "hand_roll_skel")
]
_MIN_FRAMES = 10 * FPS


@dataclass(frozen=True, eq=False)
class WalkingStatistics:
    """The feature mean [78] and covariance of forward walking, mirrored too, and its route."""

    mean: np.ndarray
    covariance: np.ndarray
    route: np.ndarray
    """[N, 3] for every 16 of the frames: m/s to the left and ahead, and the radians turned."""

    @classmethod
    def of(cls, takes: Iterable[np.ndarray]) -> Self:
        """Fit to clips of qpos [F, 36] at 30 FPS. Raises `InputError` if they walk under 10 s."""
        features, route = [], []
        for qpos in takes:
            chosen = is_walking(qpos)
            features += [_features(each)[chosen] for each in (qpos, g1.mirrored(qpos))]
            route.append(_route(qpos)[chosen][REPLAN_FRAMES // 2 :: REPLAN_FRAMES])
        if sum(map(len, features)) < 2 * _MIN_FRAMES:
            raise InputError(
                f"The motion has under {_MIN_FRAMES // FPS} s of walking ahead at "
                f"{SPEEDS[0]} to {SPEEDS[1]} m/s."
            )
        rows = np.concatenate(features)
        return cls(rows.mean(0), np.cov(rows.T), np.concatenate(route)[:MAX_ROUTE])

    def write(self, path: StrPath) -> None:
        """Save as safetensors, the form that `held_out_walking` reads."""
        arrays = {name: np.ascontiguousarray(x, np.float32) for name, x in vars(self).items()}
        with atomic_path(path) as partial:
            save_file(arrays, partial, {"format": "motionserve-walking", "version": "1"})

    def follow_route(self, agent: Playable, style: str = "walk") -> Self:
        """Drive `agent` along this route, and return the statistics of its motion."""
        headings = np.cumsum(self.route[:, 2])
        velocities = rotations.turn_ground(self.route[:, :2], headings - self.route[:, 2] / 2)
        steps = []
        for velocity, heading in zip(velocities, headings.tolist(), strict=True):
            speed, face = float(np.hypot(*velocity)), heading_to_xz(heading)
            command = Command(style, tuple(velocity / speed), face, speed)
            steps.append(Step(REPLAN_FRAMES / FPS, command))
        return self.of([play_script(agent, steps).qpos()])

    def distance(self, other: "WalkingStatistics") -> float:
        """The Fréchet distance, squared, as is usual for generative models."""
        values, vectors = np.linalg.eigh(self.covariance)
        root = vectors * np.sqrt(np.maximum(values, 0)) @ vectors.T
        shared = np.sqrt(np.maximum(np.linalg.eigvalsh(root @ other.covariance @ root), 0)).sum()
        spreads = self.covariance.trace() + other.covariance.trace() - 2 * shared
        return float(np.square(self.mean - other.mean).sum() + spreads)


@cache
def held_out_walking() -> WalkingStatistics:
    """Load the statistics of the plain walks held out from the starter model's training."""
    return WalkingStatistics(
        **{name: x.astype(np.float64) for name, x in load_file(_HELD_OUT).items()}
    )


def is_walking(qpos: np.ndarray) -> np.ndarray:
    """Tell which frames [F] of qpos [F, 36] go forward within `SPEEDS`."""
    left, ahead = metrics.travel(qpos, FPS).T
    return (ahead > SPEEDS[0]) & (ahead < SPEEDS[1]) & (np.abs(left) < 0.3 * ahead)


def _route(qpos: np.ndarray) -> np.ndarray:
    """[F, 3] as `Walking.route`, smoothed over a second."""
    heading = np.pad(np.unwrap(g1.heading(qpos)), FPS // 2, "edge")
    turn = (heading[FPS:] - heading[:-FPS]) * REPLAN_FRAMES / FPS
    return np.column_stack([metrics.travel(qpos, FPS), turn])


def _features(qpos: np.ndarray) -> np.ndarray:
    positions = g1.forward_kinematics(qpos)[0][:, _JOINTS]
    vectors = np.concatenate([positions, dynamics.velocity(positions, FPS, axis=0)], 1)
    vectors[:, : len(_JOINTS), ::2] -= positions[:, :1, ::2]
    vectors[..., ::2] = rotations.turn_ground(vectors[..., ::2], -g1.heading(qpos)[:, None])
    return vectors.reshape(len(qpos), -1)
